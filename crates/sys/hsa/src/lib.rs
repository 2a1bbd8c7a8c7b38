//! Raw declarations of AMD's ROCr runtime (`libhsa-runtime64`), and the search that finds it.
//!
//! Nothing is linked: [`Api`] is a table of functions filled at run time, so this crate builds on
//! a machine without ROCm. The declarations are generated from ROCr's headers by `generate.sh`,
//! with their layouts asserted at compile time. Ownership and errors are left to `rocdev-hsa`.

use std::env;
use std::path::{Path, PathBuf};

#[allow(missing_docs, nonstandard_style, clippy::all, clippy::undocumented_unsafe_blocks)]
mod bindings;
mod hooks;

pub use bindings::*;
pub use hooks::Hooks;

const SONAME: &str = "libhsa-runtime64.so.1";

/// Where ROCr may be, best first: under `ROCM_PATH`, on the loader's path, under `/opt/rocm`.
pub fn search_paths() -> Vec<PathBuf> {
    let under = |root: &Path| root.join("lib").join(SONAME);
    let chosen = env::var_os("ROCM_PATH").map(|root| under(root.as_ref()));
    chosen.into_iter().chain([SONAME.into(), under("/opt/rocm".as_ref())]).collect()
}

/// The type of `hsa_amd_agent_set_async_scratch_limit`.
pub type SetScratchLimit = unsafe extern "C" fn(hsa_agent_t, usize) -> hsa_status_t;

/// That function of the ROCr that `_loaded` came from. It is not in [`Api`], since ROCm 6.0 lacks it.
pub fn set_scratch_limit(_loaded: &'static Api) -> Option<SetScratchLimit> {
    // SAFETY: the name finds the library that is loaded already and stays so, and the type is that
    // of ROCr's header.
    unsafe {
        let library = libloading::Library::new(SONAME).ok()?;
        library.get(b"hsa_amd_agent_set_async_scratch_limit\0").ok().map(|function| *function)
    }
}
