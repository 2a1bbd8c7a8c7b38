//! Pages that the program takes away while a GPU may still use them.
//!
//! The kernel tells the real driver whenever a page is unmapped or protected. Nobody tells the
//! simulator, since the C library does both unseen, so a device thread finds out by faulting. A
//! placeholder then goes where the page was, so that the access can finish. Before anything that
//! depends on the access is signalled, the thread takes the placeholders away and reports the fault.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use libc::{MAP_ANONYMOUS, MAP_FIXED_NOREPLACE, MAP_PRIVATE, PROT_READ, PROT_WRITE, syscall};

use super::PAGE_BYTES;
use crate::threads;

/// More pages than one host instruction touches.
const MOST_PLACEHOLDERS: usize = 16;

/// The newest first. All threads share them, or one would take another's for the program's page.
static PLACEHOLDERS: Mutex<[Option<Placeholder>; MOST_PLACEHOLDERS]> =
    Mutex::new([const { None }; MOST_PLACEHOLDERS]);

thread_local! {
    /// The first host address at which this thread has faulted since it last looked.
    static FAULT: Cell<Option<u64>> = const { Cell::new(None) };
}

struct Placeholder {
    page: u64,
    /// Where the program's own page waits, if it is only protected.
    aside: Option<u64>,
}

/// For the handler of SIGSEGV and SIGBUS. Returns whether the fault at `address` is a GPU's, and
/// the instruction can be run again. It allocates nothing.
pub fn absorb_page_fault(address: u64) -> bool {
    if !threads::is_device_thread() {
        return false;
    }
    let page = address & !(PAGE_BYTES - 1);
    let mut placeholders = PLACEHOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
    if !placeholders.iter().flatten().any(|placeholder| placeholder.page == page) {
        let Some(new) = Placeholder::at(page) else { return false };
        placeholders.rotate_right(1);
        placeholders[0] = Some(new);
    }
    FAULT.set(FAULT.get().or(Some(address)));
    true
}

/// The host address at which this thread has faulted, if it has. The program's pages are then as
/// it left them.
#[inline]
pub(super) fn take_fault() -> Option<u64> {
    FAULT.take().inspect(|_| remove_placeholders())
}

#[cold]
fn remove_placeholders() {
    PLACEHOLDERS.lock().unwrap_or_else(PoisonError::into_inner).fill_with(|| None);
}

impl Placeholder {
    fn at(page: u64) -> Option<Self> {
        if new_page(page, MAP_FIXED_NOREPLACE).is_some() {
            return Some(Self { page, aside: None });
        }
        let aside = new_page(0, 0)?;
        // SAFETY: it replaces only the new page, and goes back when the placeholder is dropped.
        unsafe { move_page(page, aside) }.then(|| new_page(page, MAP_FIXED_NOREPLACE))??;
        // The program may be reading a page that is only closed to writes.
        let [to, from] =
            [page, aside].map(|at| libc::iovec { iov_base: at as _, iov_len: PAGE_BYTES as usize });
        // SAFETY: it writes only the placeholder, and fails if it may not read.
        unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
        Some(Self { page, aside: Some(aside) })
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        // SAFETY: the page is this value's own. A device thread that still uses it faults again.
        unsafe {
            match self.aside {
                Some(aside) => _ = move_page(aside, self.page),
                None => _ = syscall(libc::SYS_munmap, self.page, PAGE_BYTES),
            }
        }
    }
}

/// Makes the system call itself, since the driver stands in for the C library's function.
fn new_page(at: u64, flags: i32) -> Option<u64> {
    let [access, flags] =
        [PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags].map(i64::from);
    // SAFETY: no caller's flags allow it to replace a mapping.
    u64::try_from(unsafe { syscall(libc::SYS_mmap, at, PAGE_BYTES, access, flags, -1_i64, 0_i64) })
        .ok()
}

/// # Safety
/// The page at `to` is the caller's to destroy, and that at `from` can be spared.
unsafe fn move_page(from: u64, to: u64) -> bool {
    let flags = i64::from(libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
    // SAFETY: passed on to the caller.
    unsafe { syscall(libc::SYS_mremap, from, PAGE_BYTES, PAGE_BYTES, flags, to) >= 0 }
}
