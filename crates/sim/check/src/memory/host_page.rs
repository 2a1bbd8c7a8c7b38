//! The bytes behind a GPU page. All of this crate's raw pointers are here.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::{ptr, slice};

use super::PAGE;

/// A page of this process, which the program may be using at the same time. Its address stands for
/// the physical one: every GPU address of the same memory leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HostPage(u64);

/// Expands `$word` once for each size that the host moves in one piece, as the GPU does.
macro_rules! by_size {
    ($len:expr, $size:ident => $word:expr, else $other:expr) => {
        by_size!($len, $size => $word, else $other, sizes 1 2 4 8 16)
    };
    ($len:expr, $size:ident => $word:expr, else $other:expr, sizes $($each:literal)*) => {
        match $len {
            $($each => {
                const $size: usize = $each;
                $word
            })*
            _ => $other,
        }
    };
}

/// `copy_from_slice`, without a call for one lane's bytes.
#[inline(always)]
pub(super) fn copy(to: &mut [u8], from: &[u8]) {
    by_size!(to.len(), SIZE => to.copy_from_slice(&from[..SIZE]), else to.copy_from_slice(from));
}

/// `==`, without a call for one lane's bytes.
#[inline(always)]
pub(super) fn equal(a: &[u8], b: &[u8]) -> bool {
    by_size!(a.len(), SIZE => a[..SIZE] == b[..SIZE], else a == b)
}

/// Starts bringing `place` into the host's cache.
#[inline(always)]
pub(crate) fn prefetch<T>(place: *const T) {
    // SAFETY: a prefetch has no visible effect, whatever its address.
    unsafe { _mm_prefetch(place.cast(), _MM_HINT_T0) };
}

/// Room for `count` values, which takes memory only as it fills. Scattered accesses would otherwise
/// spend most of their time on misses of the host's TLB.
pub(super) fn in_huge_pages<T>(count: usize) -> Vec<T> {
    let mut values = Vec::<T>::with_capacity(count);
    let start = values.as_mut_ptr().map_addr(|address| address.next_multiple_of(PAGE));
    let len = (count * size_of::<T>()).saturating_sub(PAGE) / PAGE * PAGE;
    // SAFETY: the pages lie within the vector, and the advice changes no contents.
    unsafe { libc::madvise(start.cast(), len, libc::MADV_HUGEPAGE) };
    values
}

impl HostPage {
    /// # Safety
    /// The page at `address` is mapped whenever its bytes are used, and writable if it is written.
    pub unsafe fn new(address: u64) -> Self {
        Self(address)
    }

    pub fn address(self) -> u64 {
        self.0
    }

    #[inline(always)]
    fn at(self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset + len <= PAGE);
        (self.0 as usize + offset) as *mut u8
    }

    #[inline(always)]
    pub fn prefetch(self, offset: usize) {
        prefetch(self.at(offset, 1));
    }

    #[inline(always)]
    pub fn read(self, offset: usize, bytes: &mut [u8]) {
        let (from, to) = (self.at(offset, bytes.len()), bytes.as_mut_ptr());
        // SAFETY: the bytes lie in the page.
        unsafe {
            by_size!(bytes.len(), SIZE => ptr::copy_nonoverlapping(from, to, SIZE),
                else ptr::copy_nonoverlapping(from, to, bytes.len()));
        }
    }

    #[inline(always)]
    pub fn write(self, offset: usize, bytes: &[u8]) {
        let (from, to) = (bytes.as_ptr(), self.at(offset, bytes.len()));
        // SAFETY: the bytes lie in the page.
        unsafe {
            by_size!(bytes.len(), SIZE => ptr::copy_nonoverlapping(from, to, SIZE),
                else ptr::copy_nonoverlapping(from, to, bytes.len()));
        }
    }

    /// Whether `bytes` are what lies at `offset`.
    #[inline(always)]
    pub fn holds(self, offset: usize, bytes: &[u8]) -> bool {
        // SAFETY: the bytes lie in the page. If the program writes meanwhile, either answer will do.
        equal(bytes, unsafe { slice::from_raw_parts(self.at(offset, bytes.len()), bytes.len()) })
    }

    /// Atomically updates the word of `size` bytes, 4 or 8, and returns its old value.
    pub fn update(self, offset: usize, size: usize, update: &dyn Fn(u64) -> u64) -> u64 {
        assert!(offset.is_multiple_of(size));
        let word = self.at(offset, size);
        // SAFETY: the word is aligned, and lies in the page.
        unsafe {
            match size {
                8 => AtomicU64::from_ptr(word.cast()).update(SeqCst, SeqCst, update),
                _ => AtomicU32::from_ptr(word.cast())
                    .update(SeqCst, SeqCst, |old| update(old.into()) as u32)
                    .into(),
            }
        }
    }
}
