//! What `stat` and `access` say of the machine's files.

use std::ffi::c_int;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sim_machine::sysfs::Entry;

use super::Node;
use crate::sys::{Errno, Result};

/// The minor number of a file system that has no disk.
const FILE_SYSTEM: u32 = 0xf_fffe;
/// The size that sysfs gives every file.
const PAGE: i64 = 4096;

/// The same in every process.
pub fn inode(path: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(path) >> 1
}

pub fn mode(entry: &Entry) -> u32 {
    match entry {
        Entry::Folder | Entry::SharedFolder => libc::S_IFDIR | 0o755,
        Entry::File(_) => libc::S_IFREG | 0o444,
        Entry::Link(_) => libc::S_IFLNK | 0o777,
        Entry::Device(_) => libc::S_IFCHR | 0o666,
    }
}

impl Node {
    pub fn stat(&self) -> libc::stat {
        // SAFETY: the status is plain data.
        let mut status: libc::stat = unsafe { std::mem::zeroed() };
        (status.st_dev, status.st_ino) = (libc::makedev(0, FILE_SYSTEM), inode(&self.path));
        (status.st_mode, status.st_nlink, status.st_blksize) = (mode(&self.entry), 1, PAGE);
        match self.entry {
            Entry::File(_) => status.st_size = PAGE,
            Entry::Device(device) => {
                let (major, minor) = device.numbers();
                status.st_rdev = libc::makedev(major, minor);
            }
            _ => {}
        }
        status
    }

    pub fn statx(&self) -> libc::statx {
        let plain = self.stat();
        // SAFETY: the status is plain data.
        let mut status: libc::statx = unsafe { std::mem::zeroed() };
        (status.stx_mask, status.stx_mode) = (libc::STATX_BASIC_STATS, plain.st_mode as u16);
        (status.stx_dev_minor, status.stx_ino, status.stx_nlink) = (FILE_SYSTEM, plain.st_ino, 1);
        (status.stx_size, status.stx_blksize) = (plain.st_size as u64, PAGE as u32);
        status.stx_rdev_major = libc::major(plain.st_rdev);
        status.stx_rdev_minor = libc::minor(plain.st_rdev);
        status
    }

    /// Everybody has the rights of "others", since not even root can change these files.
    pub fn check_access(&self, wanted: c_int) -> Result {
        let lacking = wanted as u32 & 7 & !mode(&self.entry);
        if lacking == 0 { Ok(()) } else { Err(Errno(libc::EACCES)) }
    }
}
