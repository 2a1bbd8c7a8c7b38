//! Finds and loads ROCm's two compiler libraries.

use std::env;
use std::error::Error as _;
use std::ffi::{CStr, OsStr, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libloading::Library;

use crate::{Error, Result};

/// Loads one of `names` from under `ROCM_PATH`, the loader's path or `/opt/rocm`, and `resolve`s
/// its symbols.
fn load<T>(
    names: &[&'static str],
    resolve: impl Fn(Library) -> std::result::Result<T, libloading::Error>,
) -> Result<T> {
    let chosen = env::var_os("ROCM_PATH").map(|root| Path::new(&root).join("lib"));
    let mut reasons = Vec::new();
    for folder in chosen.into_iter().chain([PathBuf::new(), "/opt/rocm/lib".into()]) {
        for name in names {
            // SAFETY: the initialisers of ROCm's compiler libraries only set up their own state.
            let found = unsafe { Library::new(folder.join(name)) };
            match found.and_then(&resolve) {
                Ok(symbols) => return Ok(symbols),
                Err(error) => reasons.push(error.source().unwrap_or(&error).to_string()),
            }
        }
    }
    Err(Error::Missing { library: names[0], reason: reasons.join("; ") })
}

pub(crate) fn comgr() -> Result<&'static comgr_sys::Api> {
    static API: LazyLock<Result<comgr_sys::Api>> = LazyLock::new(|| {
        // SAFETY: a library of one of these names is comgr.
        load(&comgr_sys::SONAMES, |library| unsafe { comgr_sys::Api::from_library(library) })
    });
    API.as_ref().map_err(Error::clone)
}

/// The text of `hiprtc_runtime.h`, the header that declares HIP's device functions and types.
pub(crate) fn hip_runtime_header() -> Result<&'static [u8]> {
    static HEADER: LazyLock<Result<&'static [u8]>> = LazyLock::new(|| {
        // SAFETY: the library holds just these two constants, the text and its size.
        load(&["libhiprtc-builtins.so.6"], |library| unsafe {
            let library = Box::leak(Box::new(library));
            let text = *library.get::<*const u8>(b"__hipRTC_header")?;
            let size = library.get::<*const c_uint>(b"__hipRTC_header_size")?.read();
            Ok(std::slice::from_raw_parts(text, size as usize))
        })
    });
    HEADER.clone()
}

/// The comgr that this process uses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Installation {
    /// Its major and minor version.
    pub version: [usize; 2],
    /// The real path of its file.
    pub file: PathBuf,
}

/// Which comgr compiles. Asking loads it.
pub fn installation() -> Result<&'static Installation> {
    static FOUND: LazyLock<Result<Installation>> = LazyLock::new(|| {
        let get = comgr()?.amd_comgr_get_version;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: each call only writes its answer. The function is in a file, so that has a name.
        let file = unsafe {
            get(&mut major, &mut minor);
            let mut place: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(get as *const _, &mut place);
            Path::new(OsStr::from_bytes(CStr::from_ptr(place.dli_fname).to_bytes()))
        };
        Ok(Installation {
            version: [major, minor],
            file: file.canonicalize().unwrap_or(file.into()),
        })
    });
    FOUND.as_ref().map_err(Error::clone)
}

/// comgr's major and minor version. Asking loads it.
pub fn version() -> Result<[usize; 2]> {
    Ok(installation()?.version)
}

/// The path of clang's header of OpenCL C's types and macros, if comgr's clang is installed beside it.
pub(crate) fn opencl_header() -> Option<&'static str> {
    static HEADER: LazyLock<Option<String>> = LazyLock::new(|| {
        let libraries = installation().ok()?.file.parent()?;
        let folders = ["clang", "llvm/lib/clang", "../llvm/lib/clang"];
        let versions =
            folders.iter().flat_map(|it| libraries.join(it).read_dir()).flatten().flatten();
        let headers = versions.map(|version| version.path().join("include/opencl-c-base.h"));
        headers.filter(|header| header.exists()).max()?.into_os_string().into_string().ok()
    });
    HEADER.as_deref()
}
