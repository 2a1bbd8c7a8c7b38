//! System V shared memory that goes with its last user.
//!
//! A segment is marked for removal from the start. Linux still lets others attach it, so it needs no
//! descriptor and leaves nothing behind, however its processes end.

use std::{io, mem, ptr};

use crate::error::{Error, Result};

/// An attached segment. A forked child does not inherit it.
#[derive(Debug)]
pub(super) struct Segment {
    pub id: i32,
    pub address: usize,
}

impl Segment {
    /// A segment of zeros.
    pub fn new(bytes: usize) -> Result<Self> {
        let refused = |error: io::Error| Error::NoSharedMemory(error.kind());
        // SAFETY: this only makes a segment.
        let id = unsafe { libc::shmget(libc::IPC_PRIVATE, bytes, 0o600) };
        if id < 0 {
            return Err(refused(io::Error::last_os_error()));
        }
        let segment = Self::attach(id, bytes);
        // SAFETY: this command takes no buffer.
        unsafe { libc::shmctl(id, libc::IPC_RMID, ptr::null_mut()) };
        segment.map_err(refused)
    }

    /// Segment `id`, if there is one and it has this size.
    pub fn open(id: i32, bytes: usize) -> Option<Self> {
        (Self::size_of(id)? == bytes).then(|| Self::attach(id, bytes).ok())?
    }

    /// The size of segment `id`, if any process still has it.
    pub fn size_of(id: i32) -> Option<usize> {
        // SAFETY: the structure is plain numbers, and is all that the call writes.
        unsafe {
            let mut status: libc::shmid_ds = mem::zeroed();
            (libc::shmctl(id, libc::IPC_STAT, &mut status) == 0).then_some(status.shm_segsz)
        }
    }

    fn attach(id: i32, bytes: usize) -> io::Result<Self> {
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let address = unsafe { libc::shmat(id, ptr::null(), 0) };
        if address as isize == -1 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the advice concerns only children, which would otherwise count as users.
        unsafe { libc::madvise(address, bytes, libc::MADV_DONTFORK) };
        Ok(Self { id, address: address as usize })
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: the address was attached by `attach`, and no borrow of it is left.
        unsafe { libc::shmdt(self.address as _) };
    }
}
