//! Finds and loads ROCm's two compiler libraries.

use std::env;
use std::error::Error as _;
use std::ffi::{CStr, OsStr, c_uint, c_void};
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

/// Finds all that a build needs. A child could not finish what another thread had begun to find.
pub(crate) fn prepare() -> Result<()> {
    installation()?;
    _ = (opencl_header(), device_library_switch());
    Ok(())
}

type Switch =
    unsafe extern "C" fn(comgr_sys::amd_comgr_action_info_t, bool) -> comgr_sys::amd_comgr_status_t;

/// `amd_comgr_action_info_set_device_lib_linking`, which comgr 2 lacks.
pub(crate) fn device_library_switch() -> Result<Switch> {
    static SWITCH: LazyLock<Result<Switch>> = LazyLock::new(|| {
        let missing = |error: libloading::Error| Error::Missing {
            library: comgr_sys::SONAMES[1],
            reason: error.to_string(),
        };
        // SAFETY: comgr is loaded already and stays so, and the function has this type.
        unsafe {
            let library = Library::new(&installation()?.file).map_err(missing)?;
            library
                .get(b"amd_comgr_action_info_set_device_lib_linking")
                .map(|it| *it)
                .map_err(missing)
        }
    });
    SWITCH.clone()
}

/// The text of `hiprtc_runtime.h`, the header that declares HIP's device functions and types.
pub(crate) fn hip_runtime_header() -> Result<&'static [u8]> {
    static HEADER: LazyLock<Result<&'static [u8]>> = LazyLock::new(|| {
        // SAFETY: the library holds just these two constants, the text and its size.
        load(&["libhiprtc-builtins.so.6", "libhiprtc-builtins.so.7"], |library| unsafe {
            let library = Box::leak(Box::new(library));
            let text = *library.get::<*const u8>(b"__hipRTC_header")?;
            let size = library.get::<*const c_uint>(b"__hipRTC_header_size")?.read();
            Ok(std::slice::from_raw_parts(text, size as usize))
        })
    });
    HEADER.clone()
}

/// The major, minor and patch version of HIP that ROCm's header is of, if its file's name says so.
pub fn hip_version() -> Option<[i32; 3]> {
    // SAFETY: the header is a constant of a library that stays loaded.
    let file = unsafe { file_of(hip_runtime_header().ok()?.as_ptr().cast()) };
    let numbers = file.file_name()?.to_str()?.split('.').skip(2).map_while(|it| it.parse().ok());
    Vec::from_iter(numbers).try_into().ok()
}

/// The real path of the library that holds `address`.
///
/// # Safety
/// A loaded library does hold it.
unsafe fn file_of(address: *const c_void) -> PathBuf {
    // SAFETY: `dladdr` only writes its answer, in which a library has a name.
    let file = unsafe {
        let mut place: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address, &mut place);
        Path::new(OsStr::from_bytes(CStr::from_ptr(place.dli_fname).to_bytes()))
    };
    file.canonicalize().unwrap_or(file.into())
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
        // SAFETY: the call only writes its answer, and the function is in comgr.
        let file = unsafe {
            get(&mut major, &mut minor);
            file_of(get as *const _)
        };
        Ok(Installation { version: [major, minor], file })
    });
    FOUND.as_ref().map_err(Error::clone)
}

/// comgr's major and minor version. Asking loads it.
pub fn version() -> Result<[usize; 2]> {
    Ok(installation()?.version)
}

/// The path of clang's header of OpenCL C's types and macros, if comgr's clang is installed beside it.
pub(crate) fn opencl_header() -> Option<&'static str> {
    const NAME: &str = "include/opencl-c-base.h";
    static HEADER: LazyLock<Option<String>> = LazyLock::new(|| {
        let libraries = installation().ok()?.file.parent()?;
        let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
        // Debian's are `../llvm-22` and so on.
        let beside = entries(libraries.join(".."))
            .filter(|it| it.file_name().as_bytes().starts_with(b"llvm"));
        let folders = ["clang", "llvm/lib/clang"].map(|it| libraries.join(it));
        let folders = folders.into_iter().chain(beside.map(|llvm| llvm.path().join("lib/clang")));
        let mut versions = Vec::from_iter(folders.flat_map(entries).map(|version| version.path()));
        versions.retain(|version| version.join(NAME).exists());
        // Of several, ROCm's has the device libraries.
        let best =
            versions.into_iter().max_by_key(|it| (it.join("amdgcn").exists(), it.clone()))?;
        best.join(NAME).into_os_string().into_string().ok()
    });
    HEADER.as_deref()
}
