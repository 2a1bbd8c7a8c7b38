//! Code objects loaded onto a GPU.

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use hsa_sys as sys;

use crate::error::{ask, call};
use crate::{Agent, Result};

/// One code object on one GPU, unloaded on drop.
#[derive(Debug)]
pub struct Executable {
    gpu: Agent,
    raw: sys::hsa_executable_t,
    // Debuggers and profilers read the image through ROCr for as long as it is loaded.
    reader: Reader,
}

/// Where a global variable of an [`Executable`] lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its first byte, in the GPU's memory.
    pub address: usize,
    /// Its size in bytes.
    pub size: usize,
}

#[derive(Debug)]
struct Reader {
    raw: sys::hsa_code_object_reader_t,
    image: Arc<Vec<u8>>,
}

impl Executable {
    /// Loads an ELF code object.
    ///
    /// # Safety
    /// `image` is well formed: ROCr's loader trusts the offsets in it.
    pub unsafe fn load(gpu: Agent, image: Arc<Vec<u8>>) -> Result<Self> {
        let no_options = ptr::null();
        // SAFETY: the reader owns the image and outlives the executable; answers are handles.
        unsafe {
            let (bytes, size) = (image.as_ptr().cast(), image.len());
            let raw = ask!(hsa_code_object_reader_create_from_memory(bytes, size))?;
            let reader = Reader { raw, image };
            let rounding = sys::HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT;
            let raw = ask!(hsa_executable_create_alt(sys::HSA_PROFILE_FULL, rounding, no_options))?;
            let executable = Self { gpu, raw, reader };
            call!(hsa_executable_load_agent_code_object(
                raw,
                gpu.raw(),
                executable.reader.raw,
                no_options,
                ptr::null_mut(),
            ))?;
            call!(hsa_executable_freeze(raw, no_options))?;
            Ok(executable)
        }
    }

    /// The code object that it was loaded from.
    pub fn image(&self) -> &Arc<Vec<u8>> {
        &self.reader.image
    }

    /// The address of the kernel descriptor with this symbol, as dispatch packets take it.
    pub fn kernel_object(&self, symbol: &str) -> Option<u64> {
        let symbol = self.symbol(symbol, sys::HSA_SYMBOL_KIND_KERNEL)?;
        attribute(symbol, sys::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)
    }

    /// The global variable with this name.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        let symbol = self.symbol(name, sys::HSA_SYMBOL_KIND_VARIABLE)?;
        Some(Variable {
            address: attribute(symbol, sys::HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS)? as usize,
            size: attribute(symbol, sys::HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE)? as usize,
        })
    }

    fn symbol(&self, name: &str, kind: u32) -> Option<sys::hsa_executable_symbol_t> {
        let (name, gpu) = (CString::new(name).ok()?, self.gpu.raw());
        // SAFETY: both pointers are valid during the call, and the answer is a handle.
        let symbol =
            unsafe { ask!(hsa_executable_get_symbol_by_name(self.raw, name.as_ptr(), &gpu)) };
        let symbol = symbol.ok()?;
        (attribute(symbol, sys::HSA_EXECUTABLE_SYMBOL_INFO_TYPE)? == kind.into()).then_some(symbol)
    }
}

fn attribute(symbol: sys::hsa_executable_symbol_t, attribute: u32) -> Option<u64> {
    // SAFETY: each attribute passed here is at most 64 bits, and the rest stays zero.
    unsafe { ask!(hsa_executable_symbol_get_info(symbol, attribute)) }.ok()
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the handle is live and destroyed once.
        let _ = unsafe { call!(hsa_executable_destroy(self.raw)) };
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // SAFETY: the handle is live and destroyed once.
        let _ = unsafe { call!(hsa_code_object_reader_destroy(self.raw)) };
    }
}
