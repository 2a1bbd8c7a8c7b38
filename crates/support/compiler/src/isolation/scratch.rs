//! A folder for a child's temporary files, which comgr does not remove if it crashes.

use std::ffi::{CStr, CString, OsStr};
use std::fs::{self, DirBuilder};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::{env, io};

pub(super) struct Scratch(CString);

impl Scratch {
    /// Nothing if the user wants comgr's files kept, or if no folder can be made.
    pub fn new() -> Option<Self> {
        if env::var_os("AMD_COMGR_SAVE_TEMPS").is_some_and(|value| value != "0") {
            return None;
        }
        // The first free name, since a random one would spoil the keys of comgr 3's cache.
        for number in 0u32.. {
            let path = env::temp_dir().join(format!("rocdev-build-{number}"));
            match DirBuilder::new().mode(0o700).create(&path) {
                Ok(()) => return CString::new(path.into_os_string().into_vec()).ok().map(Self),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(_) => break,
            }
        }
        None
    }

    pub fn path(&self) -> &CStr {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(OsStr::from_bytes(self.0.to_bytes()));
    }
}
