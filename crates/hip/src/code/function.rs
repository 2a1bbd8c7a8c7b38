//! Handles of kernels.

use std::collections::HashMap;
use std::ffi::{CString, c_int};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI32;

use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::{Kernel, Module};

use crate::c::{Plain, int};
use crate::error::{Error, Result};
use crate::handle::{Ref, Table, Tag};

static FUNCTIONS: Table<ihipModuleSymbol_t, Function> = Table::new(Tag::Function);

/// A kernel on one device.
pub struct Function {
    pub kernel: Kernel,
    pub(super) name: CString,
    /// These two only read back. A launch may always use all of the LDS.
    pub(super) dynamic_shared_limit: AtomicI32,
    pub(super) carveout: AtomicI32,
    /// The library that it was got from, which has it for every device.
    pub(super) library: OnceLock<Plain<hipLibrary_t>>,
}

pub type FunctionRef = Ref<ihipModuleSymbol_t, Function>;

#[inline]
pub fn resolve(function: hipFunction_t) -> Result<FunctionRef> {
    FUNCTIONS.get(function).ok_or(Error::InvalidHandle)
}

/// Null once its module has been unloaded.
pub(super) fn handle_of(kernel: &Kernel) -> hipFunction_t {
    FUNCTIONS.all().find(|it| it.kernel == *kernel).map_or(ptr::null_mut(), |it| it.handle())
}

/// A module, and the handles given out for its kernels.
pub(super) struct Functions {
    pub module: Module,
    by_name: Mutex<HashMap<String, FunctionRef>>,
}

impl Functions {
    pub fn new(module: Module) -> Self {
        module.device().runtime().memory().announce_code(None);
        Self { module, by_name: Mutex::default() }
    }

    /// The names of the kernels that a program can launch, in order.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(self.module.kernel_names());
        names.sort_unstable();
        names
    }

    pub fn get(&self, name: &str) -> Result<FunctionRef> {
        let mut by_name = self.by_name.lock();
        if let Some(known) = by_name.get(name) {
            return Ok(known.clone());
        }
        let kernel = self.module.kernel(name)?;
        let function = FUNCTIONS.insert_and_get(Function {
            name: CString::new(name).unwrap_or_default(),
            dynamic_shared_limit: spare_lds(&kernel).into(),
            carveout: 0.into(),
            library: OnceLock::new(),
            kernel,
        })?;
        by_name.insert(name.into(), function.clone());
        Ok(function)
    }

    /// Waits for the device, and runs the module's destructors.
    pub fn unload(&self) -> Result {
        // SAFETY: the program vouches for its own code.
        Ok(unsafe { self.module.clone().unload() }?)
    }
}

impl Drop for Functions {
    fn drop(&mut self) {
        for function in self.by_name.get_mut().values() {
            FUNCTIONS.remove(function.handle());
        }
    }
}

pub(super) fn spare_lds(kernel: &Kernel) -> c_int {
    int(kernel.device().properties().lds_bytes.saturating_sub(kernel.metadata().group_segment_size))
}
