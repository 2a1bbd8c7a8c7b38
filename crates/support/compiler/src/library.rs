//! Finds and loads ROCm's two compiler libraries.

use std::env;
use std::ffi::c_uint;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libloading::Library;

use crate::{Error, Result};

pub(crate) const COMGR: &str = "libamd_comgr.so.2";

/// Loads `library` from under `ROCM_PATH`, the loader's path or `/opt/rocm`, and `resolve`s its
/// symbols. It stays loaded for good.
pub(crate) fn load<T>(
    library: &'static str,
    resolve: impl Fn(&'static Library) -> std::result::Result<T, libloading::Error>,
) -> Result<T> {
    let under = |root: &Path| root.join("lib").join(library);
    let chosen = env::var_os("ROCM_PATH").map(|root| under(root.as_ref()));
    let mut reasons = Vec::new();
    for path in chosen.into_iter().chain([PathBuf::from(library), under("/opt/rocm".as_ref())]) {
        // SAFETY: the initialisers of ROCm's compiler libraries only set up their own state.
        match unsafe { Library::new(path) }.and_then(|found| resolve(Box::leak(Box::new(found)))) {
            Ok(symbols) => return Ok(symbols),
            Err(error) => reasons.push(error.to_string()),
        }
    }
    Err(Error::Missing { library, reason: reasons.join("; ") })
}

/// The text of `hiprtc_runtime.h`, the header that declares HIP's device functions and types.
pub(crate) fn hip_runtime_header() -> Result<&'static [u8]> {
    static HEADER: LazyLock<Result<&'static [u8]>> = LazyLock::new(|| {
        // SAFETY: the library holds just these two constants, the text and its size.
        load("libhiprtc-builtins.so.6", |library| unsafe {
            let text = *library.get::<*const u8>(b"__hipRTC_header")?;
            let size = library.get::<*const c_uint>(b"__hipRTC_header_size")?.read();
            Ok(std::slice::from_raw_parts(text, size as usize))
        })
    });
    HEADER.clone()
}

/// comgr's major and minor version. Asking loads it.
pub fn version() -> Result<[usize; 2]> {
    static VERSION: LazyLock<Result<[usize; 2]>> = LazyLock::new(|| {
        type GetVersion = unsafe extern "C" fn(&mut usize, &mut usize);
        let get = load(COMGR, |library| {
            // SAFETY: the signature is that of amd_comgr.h.
            unsafe { library.get::<GetVersion>(b"amd_comgr_get_version") }
        })?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: it only writes the two numbers.
        unsafe { get(&mut major, &mut minor) };
        Ok([major, minor])
    });
    VERSION.clone()
}

/// The path of clang's header of OpenCL C's types and macros, if ROCm's clang is installed.
pub(crate) fn opencl_header() -> Option<&'static str> {
    static HEADER: LazyLock<Option<String>> = LazyLock::new(|| {
        let root = PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
        let folders = ["lib/clang", "llvm/lib/clang"].map(|folder| root.join(folder).read_dir());
        let versions = folders.into_iter().flatten().flatten().flatten();
        let headers = versions.map(|version| version.path().join("include/opencl-c-base.h"));
        headers.filter(|header| header.exists()).max()?.into_os_string().into_string().ok()
    });
    HEADER.as_deref()
}
