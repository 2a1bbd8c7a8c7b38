//! `__managed__` variables. Device code reaches one through a pointer that bears its name.

use std::sync::Arc;

use rocdev_core::{Device, Module};
use rocdev_core::{Kind, MemoryObject, Placement, Transfer};

use crate::c::Address;
use crate::error::Result;

/// A tag that no combination of flags gives managed memory.
const VARIABLE_TAG: u32 = hip_sys::hipMemAttachGlobal;

/// Whether this is the memory of a managed variable, which a reset must leave alone.
pub fn is_managed_variable(object: &MemoryObject) -> bool {
    object.kind() == Kind::Managed && object.tag() == VARIABLE_TAG
}

pub struct ManagedVariable {
    device: Device,
    pub memory: Arc<MemoryObject>,
}

impl ManagedVariable {
    /// # Safety
    /// `initial` is the address of `size` bytes of host or device memory.
    pub unsafe fn new(device: Device, initial: Address, size: usize) -> Result<Self> {
        let memory = device.allocate(Placement::Managed, size.max(1), VARIABLE_TAG)?;
        device.runtime().memory().keep_for_runtime(&memory);
        let variable = Self { device, memory };
        // SAFETY: the target is new, and the caller vouches for the source.
        unsafe { copy(device, variable.memory.address(), initial, size) }.map(|()| variable)
    }

    /// Makes the code of `module` find this memory under `name`.
    pub fn bind(&self, module: &Module, name: &str) -> Result {
        let Ok(pointer) = module.variable(name) else { return Ok(()) };
        let address = self.memory.address();
        let size = size_of_val(&address).min(pointer.size());
        // SAFETY: both ends hold `size` bytes, and no kernel of the module has been launched yet.
        unsafe { copy(module.device(), pointer.address(), &raw const address as Address, size) }
    }
}

impl Drop for ManagedVariable {
    fn drop(&mut self) {
        if self.device.runtime().free(self.memory.address(), &[Kind::Managed]).is_err() {
            // The GPU may still be using it.
            std::mem::forget(self.memory.clone());
        }
    }
}

/// Copies on a stream of its own, so that the program's streams are neither waited for nor held up.
///
/// # Safety
/// As for `Stream::copy_raw`.
unsafe fn copy(device: Device, to: Address, from: Address, size: usize) -> Result {
    // SAFETY: promised by the caller.
    Ok(unsafe { device.new_stream()?.copy_raw_blocking(&Transfer::linear(to, from, size)) }?)
}
