//! Descriptors of the machine's files and folders.
//!
//! Each is of a real file that has been deleted, and whose name spelled out the path that it stands
//! for. `/proc` still tells that name, so a descriptor or a working folder means the same after `dup`,
//! `fork` and `exec`, and nothing stays on disk.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::{env, io};

use rustix::fs::{CWD, readlinkat_raw};

use crate::sys;

const MARK: &str = "rocdev@";
const SLASH: u8 = b'%';
/// Longer than the name of any handle, and of any folder above the machine's files.
const MAX_NAME: usize = 512;

fn name_for(path: &str) -> String {
    format!("{MARK}{}@", path.replace('/', "%"))
}

pub fn of_file(path: &str, content: &[u8]) -> io::Result<File> {
    let file = sys::memory_file(&name_for(path))?;
    file.write_all_at(content, 0).map(|()| file)
}

pub fn of_folder(path: &str) -> io::Result<File> {
    let folder = sys::temporary_folder(env::temp_dir().join(name_for(path) + "XXXXXX"))?;
    let opened = File::open(&folder);
    fs::remove_dir(folder).and(opened)
}

/// The path of a descriptor. Finding it allocates nothing, since an allocator may be the caller.
pub struct Name {
    bytes: [u8; MAX_NAME],
    len: usize,
    /// Whether it is one of the machine's files, and not the host's.
    pub is_ours: bool,
}

impl Name {
    /// That of the working folder for `AT_FDCWD`.
    pub fn of(fd: c_int) -> Option<Self> {
        let mut link = io::Cursor::new([0; 32]);
        match fd {
            libc::AT_FDCWD => write!(link, "/proc/self/cwd").ok()?,
            _ => write!(link, "/proc/self/fd/{fd}").ok()?,
        }
        let link = &link.get_ref()[..link.position() as usize];
        let mut bytes = [0; MAX_NAME];
        let len = readlinkat_raw(CWD, link, &mut bytes[..]).ok().filter(|&len| len < MAX_NAME)?;
        let stands_for = str::from_utf8(&bytes[..len]).ok().and_then(|name| {
            let start = name.strip_suffix(" (deleted)")?.rfind(MARK)? + MARK.len();
            Some(start..start + name[start..].find('@')?)
        });
        let Some(path) = stands_for else { return Some(Self { bytes, len, is_ours: false }) };
        let len = path.len();
        bytes.copy_within(path, 0);
        bytes.iter_mut().filter(|byte| **byte == SLASH).for_each(|byte| *byte = b'/');
        Some(Self { bytes, len, is_ours: true })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}
