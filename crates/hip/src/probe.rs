//! Asks the kernel whether memory can be read, where touching it might crash the program.

use std::io;

const PAGE: usize = 4096;
/// The most pieces that one system call takes.
const BATCH: usize = libc::UIO_MAXIOV as usize;

/// Whether the first and the last byte of a range can be read.
pub fn ends_are_readable(start: usize, length: usize) -> bool {
    length == 0 || start.checked_add(length - 1).is_some_and(|last| are_readable(&[start, last]))
}

/// Whether all of a range can be read. This brings each of its pages into memory.
pub fn is_readable(start: usize, length: usize) -> bool {
    let mut pages = (start - start % PAGE..start.saturating_add(length)).step_by(PAGE);
    let batches = std::iter::repeat_with(|| pages.by_ref().take(BATCH).collect::<Vec<_>>());
    ends_are_readable(start, length)
        && batches.take_while(|batch| !batch.is_empty()).all(|batch| are_readable(&batch))
}

fn are_readable(addresses: &[usize]) -> bool {
    let mut bytes = [0u8; BATCH];
    let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: addresses.len() };
    let piece = |&address| libc::iovec { iov_base: address as *mut _, iov_len: 1 };
    let remote: Vec<_> = addresses.iter().map(piece).collect();
    // SAFETY: only `bytes` is written; the kernel checks the addresses that it reads.
    let read = unsafe {
        libc::process_vm_readv(libc::getpid(), &local, 1, remote.as_ptr(), remote.len() as _, 0)
    };
    match usize::try_from(read) {
        Ok(read) => read == addresses.len(),
        // A sandbox may forbid the call, which says nothing against the memory.
        Err(_) => io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT),
    }
}
