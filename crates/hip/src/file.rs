//! Files that a program names.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rocdev_core::code_object::limits::IMAGE_SIZE;

use crate::c::Text;
use crate::error::{Error, Result};

pub fn path(name: &Text) -> Result<&Path> {
    Ok(OsStr::from_bytes(name.c_str()?.to_bytes()).as_ref())
}

/// The contents of a file of device code.
pub fn read_code(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |error| Error::FileNotFound.because(format!("{}: {error}", path.display()));
    let file = File::open(path).map_err(unreadable)?;
    // A device such as /dev/zero has no length, and reading it would never end.
    let length = file.metadata().map_err(unreadable)?.len();
    if length > IMAGE_SIZE {
        let cause = format!("{} has more than {IMAGE_SIZE} bytes", path.display());
        return Err(Error::InvalidImage.because(cause));
    }
    let mut code = Vec::new();
    file.take(length).read_to_end(&mut code).map_err(unreadable)?;
    Ok(code)
}
