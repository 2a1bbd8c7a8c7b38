//! Launches with Rust values and buffers as arguments, checked against the kernel's metadata.

use bytemuck::Pod;
use rocdev_core::code_object::{Argument, ArgumentKind};
use rocdev_core::graph::Executable;
use rocdev_core::{
    ArgumentError, Arguments, CooperativeGrid, Error, Kernel, KernelCall, LaunchConfig, Result,
};
use smallvec::{SmallVec, smallvec};

use self::sealed::Bound;
use crate::tracking::{Access, Region};
use crate::{Buffer, Stream, View, ViewMut};

/// An address to pass for a pointer parameter, such as null. Nothing tracks the memory behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub usize);

/// One argument of a kernel: a plain value, a buffer or view that it reads (`&`) or writes
/// (`&mut`), or an [`Address`].
pub trait KernelArgument: sealed::Argument {}
impl<T: sealed::Argument> KernelArgument for T {}

/// The arguments of a kernel: a tuple of up to 16 [`KernelArgument`]s.
pub trait KernelArguments: sealed::Arguments {}
impl<T: sealed::Arguments> KernelArguments for T {}

mod sealed {
    use super::{Access, Region, SmallVec};

    pub enum Bound<'a> {
        Value(&'a [u8]),
        Address(usize),
        Buffer(Region<'a>, Access),
    }

    pub trait Argument {
        fn bind(&self) -> Bound<'_>;
    }

    pub trait Arguments {
        fn bind(&self) -> SmallVec<[Bound<'_>; 16]>;
    }
}

impl<T: Pod> sealed::Argument for T {
    fn bind(&self) -> Bound<'_> {
        Bound::Value(bytemuck::bytes_of(self))
    }
}

impl sealed::Argument for Address {
    fn bind(&self) -> Bound<'_> {
        Bound::Address(self.0)
    }
}

macro_rules! buffer_arguments {
    ($([$($generics:tt)*] $type:ty: $access:ident;)*) => {$(
        impl<$($generics)*> sealed::Argument for $type {
            fn bind(&self) -> Bound<'_> {
                Bound::Buffer(self.region(), Access::$access)
            }
        }
    )*};
}

buffer_arguments! {
    [T: Pod, S] &Buffer<T, S>: Read;
    [T: Pod, S] &mut Buffer<T, S>: Write;
    [T: Pod] View<'_, T>: Read;
    [T: Pod] ViewMut<'_, T>: Write;
}

macro_rules! tuples {
    ($($name:ident)*) => {
        impl<$($name: KernelArgument),*> sealed::Arguments for ($($name,)*) {
            #[allow(non_snake_case)]
            fn bind(&self) -> SmallVec<[Bound<'_>; 16]> {
                let ($($name,)*) = self;
                SmallVec::from_iter([$($name.bind()),*])
            }
        }
        tuples!(@shorter $($name)*);
    };
    (@shorter) => {};
    (@shorter $first:ident $($rest:ident)*) => { tuples!($($rest)*); };
}

tuples!(A B C D E F G H I J K L M N O P);

impl Stream {
    /// Launches `kernel`, after any work on other streams that its buffers must wait for.
    ///
    /// The number of arguments, and the size and kind of each, are checked against the kernel.
    ///
    /// # Safety
    /// What cannot be checked: each value means what the kernel takes it to mean, the kernel stays
    /// inside its buffers and writes only those passed as `&mut`, and whatever else it touches is
    /// valid until it has finished.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        config: &LaunchConfig,
        arguments: impl KernelArguments,
    ) -> Result<()> {
        // SAFETY: the buffers outlive their use, and the caller vouches for the rest.
        self.with_bound(kernel, &arguments.bind(), |packed| unsafe {
            self.launch_raw(kernel, config, packed)
        })
    }

    /// Like [`Self::launch`], with all workgroups resident at once so that they can synchronise.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub unsafe fn launch_cooperative(
        &self,
        kernel: &Kernel,
        config: &LaunchConfig,
        arguments: impl KernelArguments,
    ) -> Result<()> {
        self.with_bound(kernel, &arguments.bind(), |arguments| {
            let grid = CooperativeGrid { stream: self, kernel, config: *config, arguments };
            // SAFETY: the buffers outlive their use, and the caller vouches for the rest.
            unsafe { self.device().runtime().launch_cooperative_raw(&[grid]) }
        })
    }

    /// Launches a graph, after any work on other streams that `buffers` must wait for.
    ///
    /// A graph knows memory only by its addresses. So name here the buffers that it reads (`&`)
    /// and writes (`&mut`), in a tuple and in any order, and they remember the launch.
    ///
    /// # Safety
    /// As for [`Self::launch`], for each of its kernels; and whatever its nodes touch, apart from
    /// `buffers`, is valid and free of conflicting use until the launch has finished.
    pub unsafe fn launch_graph(
        &self,
        graph: &Executable,
        buffers: impl KernelArguments,
    ) -> Result<()> {
        // SAFETY: the buffers outlive their use, and the caller vouches for the rest.
        self.using_bound(&buffers.bind(), || unsafe { self.launch_graph_raw(graph) })
    }

    fn with_bound(
        &self,
        kernel: &Kernel,
        arguments: &[Bound<'_>],
        launch: impl FnOnce(Arguments<'_>) -> Result<()>,
    ) -> Result<()> {
        let block = pack(kernel, arguments)?;
        self.using_bound(arguments, || launch(Arguments::packed(&block)))
    }

    fn using_bound(
        &self,
        arguments: &[Bound<'_>],
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let buffers = arguments.iter().filter_map(|argument| match argument {
            Bound::Buffer(region, access) => Some((*region, *access)),
            _ => None,
        });
        for object in buffers.clone().filter_map(|(region, _)| region.object()) {
            self.device().runtime().memory().grant_access(object, self.device().index())?;
        }
        self.using(buffers, submit)
    }
}

/// A call for a graph's node, with the arguments that [`Stream::launch`] takes. Of a buffer it keeps
/// the address.
pub fn kernel_call(
    kernel: &Kernel,
    config: &LaunchConfig,
    arguments: impl KernelArguments,
) -> Result<KernelCall> {
    KernelCall::new(kernel, config, Arguments::packed(&pack(kernel, &arguments.bind())?))
}

fn pack(kernel: &Kernel, arguments: &[Bound<'_>]) -> Result<SmallVec<[u8; 256]>> {
    let mismatch = |problem| Error::Argument { kernel: kernel.display_name(), problem };
    let parameters = &kernel.metadata().arguments;
    if arguments.len() != parameters.len() {
        return Err(mismatch(ArgumentError::Count {
            expected: parameters.len(),
            found: arguments.len(),
        }));
    }
    let mut block = smallvec![0; kernel.argument_bytes()];
    for (index, (argument, parameter)) in arguments.iter().zip(parameters).enumerate() {
        let address;
        let (kind, bytes) = match argument {
            Bound::Value(bytes) => (ArgumentKind::ByValue, *bytes),
            Bound::Address(at) | Bound::Buffer(Region { address: at, .. }, _) => {
                address = at.to_le_bytes();
                (ArgumentKind::GlobalBuffer, &address[..])
            }
        };
        let &Argument { offset, size, .. } = parameter;
        if (kind, bytes.len()) != (parameter.kind, size as usize) {
            let (expected, found) =
                (describe(parameter.kind, size as usize), describe(kind, bytes.len()));
            return Err(mismatch(ArgumentError::Mismatch {
                index,
                name: parameter.name.clone(),
                expected,
                found,
            }));
        }
        block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }
    Ok(block)
}

fn describe(kind: ArgumentKind, size: usize) -> String {
    match kind {
        ArgumentKind::ByValue => format!("a value of {size} bytes"),
        ArgumentKind::GlobalBuffer => "a buffer".into(),
        other => format!("an OpenCL argument ({other:?})"),
    }
}
