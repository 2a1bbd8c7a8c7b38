//! Code that ROCr has loaded.

use std::collections::HashMap;

/// One code object on one GPU. Dropping it unloads it.
pub(crate) struct Code {
    pub executable: hsa::Executable,
    pub kernels: HashMap<String, code_object::Kernel>,
}

impl Code {
    /// The demangled name of the kernel whose descriptor is at `object`.
    pub(super) fn kernel_name(&self, object: u64) -> Option<String> {
        let is_it = |kernel: &&code_object::Kernel| {
            self.executable.kernel_object(&kernel.symbol) == Some(object)
        };
        self.kernels.values().find(is_it).map(|kernel| demangle(&kernel.name))
    }
}

pub(crate) fn demangle(name: &str) -> String {
    let mangled = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    mangled.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.into())
}
