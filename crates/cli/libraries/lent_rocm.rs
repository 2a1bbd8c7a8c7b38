//! Takes back the `ROCM_PATH` that `rocdev run` has set, from a process that has a ROCm of its own.
//!
//! The command cannot know of one that a child finds by its run path, or that Python opens in a
//! wheel. Its compiler would look for clang and for headers in ours.

use std::env;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::redirects::LENT_VARIABLE;

/// The variable's name is overwritten with this, which is as long.
const WITHDRAWN_NAME: &[u8; 9] = b"ROCDEV_NO";

pub struct LentRocm {
    root: PathBuf,
    /// The name in the text `ROCM_PATH=...`. This library has a C library of its own, so
    /// `unsetenv` would miss the program's list of variables; but all lists point to this text.
    name: &'static [AtomicU8; WITHDRAWN_NAME.len()],
}

impl LentRocm {
    /// `None` if `ROCM_PATH` is unset, or is somebody else's choice. Call it before the program runs.
    pub fn find() -> Option<Self> {
        let root = env::var_os("ROCM_PATH")
            .filter(|root| env::var_os(LENT_VARIABLE).as_ref() == Some(root))?;
        // SAFETY: the variable is set, so its value follows its name and `=`. That text is on the
        // process's first stack, which is writable and never goes away.
        let name = unsafe { &*libc::getenv(c"ROCM_PATH".as_ptr()).sub("ROCM_PATH=".len()).cast() };
        Some(Self { root: Path::new(&root).canonicalize().ok()?, name })
    }

    /// Withdraws it if `file`, a real path, is a part of some other ROCm.
    pub fn withdraw_unless_it_holds(&self, file: &Path) {
        if !file.starts_with(&self.root) {
            self.name.iter().zip(WITHDRAWN_NAME).for_each(|(old, new)| old.store(*new, Relaxed));
        }
    }

    /// Withdraws it from `hipcc` and the programs beside it, which load none of ROCm's libraries.
    pub fn withdraw_from_rocm_tools(&self) {
        // A script's own path is lost in `current_exe`, which is its interpreter.
        // SAFETY: the kernel gives every process this entry, which points to a C string.
        let started = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as _) };
        let started = OsStr::from_bytes(started.to_bytes());
        if let Ok(hipcc) = Path::new(started).with_file_name("hipcc").canonicalize() {
            self.withdraw_unless_it_holds(&hipcc);
        }
    }
}
