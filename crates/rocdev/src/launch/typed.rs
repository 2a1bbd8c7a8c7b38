//! Launches with Rust values and buffers as arguments, checked against the kernel's metadata.

use bytemuck::Pod;
use code_object::{Argument, ArgumentKind};
use smallvec::{SmallVec, smallvec};

use self::sealed::Bound;
use super::arguments::mismatch;
use super::{Arguments, CooperativeGrid, KernelCall};
use crate::buffer::{Access, Region};
use crate::{ArgumentError, Buffer, Kernel, LaunchConfig, Result, Stream, View, ViewMut};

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

    fn with_bound(
        &self,
        kernel: &Kernel,
        arguments: &[Bound<'_>],
        launch: impl FnOnce(Arguments<'_>) -> Result<()>,
    ) -> Result<()> {
        let block = pack(kernel, arguments).map_err(|problem| mismatch(kernel, problem))?;
        self.using_bound(arguments, || launch(Arguments::packed(&block)))
    }

    /// Has `submit` add work that uses the buffers among `arguments`.
    pub(crate) fn using_arguments(
        &self,
        arguments: &impl KernelArguments,
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.using_bound(&arguments.bind(), submit)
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

impl KernelCall {
    /// A call with the arguments that [`Stream::launch`] takes. Of a buffer it keeps the address.
    pub fn typed(
        kernel: &Kernel,
        config: &LaunchConfig,
        arguments: impl KernelArguments,
    ) -> Result<Self> {
        let block = pack(kernel, &arguments.bind()).map_err(|problem| mismatch(kernel, problem))?;
        Self::new(kernel, config, Arguments::packed(&block))
    }
}

fn pack(kernel: &Kernel, arguments: &[Bound<'_>]) -> Result<SmallVec<[u8; 256]>, ArgumentError> {
    let parameters = &kernel.metadata().arguments;
    if arguments.len() != parameters.len() {
        return Err(ArgumentError::Count { expected: parameters.len(), found: arguments.len() });
    }
    let mut block = smallvec![0; kernel.layout().explicit_bytes];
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
            return Err(ArgumentError::Mismatch {
                index,
                name: parameter.name.clone(),
                expected,
                found,
            });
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
