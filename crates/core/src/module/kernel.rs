//! A kernel, with everything that its launches need worked out once.

use std::fmt;
use std::sync::Arc;

use properties::KernelResources;

use super::{Layout, Module, Needs};
use crate::device::{Device, demangle};
use crate::error::{Error, Result};

/// A kernel of a [`Module`], which it keeps loaded.
#[derive(Clone)]
pub struct Kernel(Arc<Prepared>);

struct Prepared {
    object: u64,
    device: Device,
    layout: Layout,
    resident_threads: u32,
    metadata: code_object::Kernel,
    module: Module,
}

impl Module {
    /// The kernel with this name, which for C++ is the mangled one.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let missing = || Error::NoSuchSymbol { what: "kernel", name: name.into() };
        let metadata = self.code().kernels.get(name).ok_or_else(missing)?;
        let object = self.code().executable.kernel_object(&metadata.symbol).ok_or_else(missing)?;
        trace::name_kernel(object, || demangle(name));
        Ok(Kernel(Arc::new(Prepared {
            object,
            device: self.device(),
            layout: Layout::new(metadata, Needs::of(metadata, self)),
            resident_threads: self.device().properties().resident_threads(&resources(metadata, 0)),
            metadata: metadata.clone(),
            module: self.clone(),
        })))
    }
}

impl Kernel {
    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The module that it belongs to.
    pub fn module(&self) -> &Module {
        &self.0.module
    }

    /// Its name, parameters and needs, as the compiler recorded them.
    #[inline]
    pub fn metadata(&self) -> &code_object::Kernel {
        &self.0.metadata
    }

    /// The size of the block that holds the values of its parameters.
    #[inline]
    pub fn argument_bytes(&self) -> usize {
        self.0.layout.explicit_bytes
    }

    /// The work-items that registers allow on one compute unit at once.
    pub fn resident_threads(&self) -> u32 {
        self.0.resident_threads
    }

    /// The workgroups that one compute unit holds at once, if each has `group_size` work-items and
    /// `shared_bytes` of dynamic shared memory.
    #[inline]
    pub fn resident_groups(&self, group_size: u32, shared_bytes: usize) -> u32 {
        let resources = resources(self.metadata(), shared_bytes);
        self.device().properties().groups_within(self.resident_threads(), &resources, group_size)
    }

    #[inline]
    pub(crate) fn object(&self) -> u64 {
        self.0.object
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    /// Its name as the source has it.
    pub fn display_name(&self) -> String {
        demangle(&self.metadata().name)
    }
}

#[inline]
fn resources(metadata: &code_object::Kernel, shared_bytes: usize) -> KernelResources {
    KernelResources {
        vector_registers: metadata.vgpr_count,
        scalar_registers: metadata.sgpr_count,
        wave_size: metadata.wavefront_size,
        wgp_mode: metadata.wgp_mode,
        lds_bytes: (shared_bytes as u64).saturating_add(metadata.group_segment_size.into()),
    }
}

/// Clones are equal. Kernels from separate calls of [`Module::kernel`] are not.
impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {:?}", self.display_name(), self.device())
    }
}
