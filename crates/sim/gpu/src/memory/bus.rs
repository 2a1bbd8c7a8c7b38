//! Memory as the command processor and the copy engines of one GPU reach it.

use std::arch::asm;
use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Acquire};
use std::{ptr, slice};

use bytemuck::Pod;
use sim_isa::Mapping;

use super::{AddressSpace, Region, lost_pages};

const CACHE_ENTRIES: usize = 64;
const VACANT: Mapping =
    Mapping { start: 0, len: 0, host: ptr::null_mut(), writable: false, fine_grained: false };

/// An access that the page table refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryFault {
    /// The first byte that could not be accessed.
    pub address: u64,
    /// Whether the page is there, but may not be written.
    pub read_only: bool,
}

impl MemoryFault {
    pub(crate) fn not_present(address: u64) -> Self {
        Self { address, read_only: false }
    }
}

/// Recent translations, by the page that was asked for.
pub(crate) struct TranslationCache([Mapping; CACHE_ENTRIES]);

impl Default for TranslationCache {
    fn default() -> Self {
        Self([VACANT; CACHE_ENTRIES])
    }
}

impl TranslationCache {
    #[inline]
    fn entry(&mut self, address: u64) -> &mut Mapping {
        let page = (address / super::PAGE_BYTES) as usize;
        &mut self.0[(page ^ page >> 6 ^ page >> 12) % CACHE_ENTRIES]
    }
}

/// One GPU's view of memory. Nothing that it has translated is unmapped while it exists.
pub struct Bus<'a> {
    space: &'a AddressSpace,
    gpu: usize,
    cache: &'a mut TranslationCache,
}

impl<'a> Bus<'a> {
    /// # Safety
    /// The bus must live within one `Reader::enter`, and `cache` be of that generation and GPU.
    pub(crate) unsafe fn new(
        space: &'a AddressSpace,
        gpu: usize,
        cache: &'a mut TranslationCache,
    ) -> Self {
        Self { space, gpu, cache }
    }

    /// The page tables, from which nothing is unmapped while the bus exists.
    pub fn memory(&self) -> &'a AddressSpace {
        self.space
    }

    /// What the page table says of `address`.
    pub fn region(&self, address: u64) -> Option<Region> {
        self.space.region(self.gpu, address).map(|(_, region)| region)
    }

    #[inline]
    pub(crate) fn translate(&mut self, address: u64) -> Option<Mapping> {
        let entry = self.cache.entry(address);
        if address.wrapping_sub(entry.start) >= entry.len {
            *entry = self.space.translate(self.gpu, address)?;
        }
        Some(*entry)
    }

    /// Fails if this thread has touched a page that the program has freed or protected. Call it
    /// before telling anyone that the access is done.
    #[inline]
    pub(crate) fn confirm(&self) -> Result<(), MemoryFault> {
        let Some(host) = lost_pages::take_fault() else { return Ok(()) };
        Err(MemoryFault::not_present(self.space.address_of(self.gpu, host)))
    }

    /// Starts bringing a line into this core's cache, if its translation is at hand.
    #[inline]
    pub(crate) fn prefetch(&mut self, address: u64, for_writing: bool) {
        let entry = self.cache.entry(address);
        let offset = address.wrapping_sub(entry.start);
        if offset < entry.len {
            let host = entry.host.wrapping_add(offset as usize);
            // SAFETY: a prefetch has no visible effect, whatever its address.
            unsafe {
                match for_writing {
                    true => asm!("prefetchw [{}]", in(reg) host, options(nostack, preserves_flags)),
                    false => _mm_prefetch(host.cast(), _MM_HINT_T0),
                }
            }
        }
    }

    /// Where `address` lies, and how many of the `len` bytes from there are contiguous.
    #[inline]
    fn span(
        &mut self,
        address: u64,
        len: u64,
        write: bool,
    ) -> Result<(*mut u8, usize), MemoryFault> {
        let mapping = self.translate(address).ok_or(MemoryFault::not_present(address))?;
        if write && !mapping.writable {
            return Err(MemoryFault { address, read_only: true });
        }
        let offset = address - mapping.start;
        Ok((mapping.host.wrapping_add(offset as usize), len.min(mapping.len - offset) as usize))
    }

    /// Fills `bytes` from `address`.
    #[inline]
    pub fn read_bytes(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryFault> {
        let mut done = 0;
        while done < bytes.len() {
            let (host, len) =
                self.span(address + done as u64, (bytes.len() - done) as u64, false)?;
            // SAFETY: the span is mapped, and no longer than the rest of `bytes`.
            unsafe { ptr::copy_nonoverlapping(host, bytes.as_mut_ptr().add(done), len) };
            done += len;
        }
        Ok(())
    }

    /// Reads a value, with no ordering.
    #[inline]
    pub fn read<T: Pod>(&mut self, address: u64) -> Result<T, MemoryFault> {
        let (host, len) = self.span(address, size_of::<T>() as u64, false)?;
        if len == size_of::<T>() {
            // SAFETY: the span is mapped, and any bytes make a `T`.
            return Ok(unsafe { host.cast::<T>().read_unaligned() });
        }
        let mut value = T::zeroed();
        self.read_bytes(address, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    /// Copies `len` bytes.
    pub(crate) fn copy(&mut self, target: u64, source: u64, len: u64) -> Result<(), MemoryFault> {
        let mut done = 0;
        while done < len {
            let (from, readable) = self.span(source.wrapping_add(done), len - done, false)?;
            let (to, count) = self.span(target.wrapping_add(done), readable as u64, true)?;
            // SAFETY: both spans are mapped for `count` bytes; they may overlap.
            unsafe { ptr::copy(from, to, count) };
            done += count as u64;
        }
        Ok(())
    }

    /// Repeats `value` `count` times from `target`, rounded down to a word.
    pub(crate) fn fill(&mut self, target: u64, value: u32, count: u64) -> Result<(), MemoryFault> {
        let mut done = 0;
        while done < 4 * count {
            let (to, len) = self.span((target & !3).wrapping_add(done), 4 * count - done, true)?;
            // SAFETY: the span is mapped, and whole words, since mappings are whole pages.
            unsafe { slice::from_raw_parts_mut(to.cast::<u32>(), len / 4) }.fill(value);
            done += len as u64;
        }
        Ok(())
    }

    /// Like the hardware, it ignores the address bits below the word's alignment.
    #[inline]
    fn word<T>(&mut self, address: u64, write: bool) -> Result<&'a T, MemoryFault> {
        let size = size_of::<T>() as u64;
        let (host, _) = self.span(address & !(size - 1), size, write)?;
        // SAFETY: `T` is an atomic integer; an aligned one lies within one mapped page.
        Ok(unsafe { &*host.cast() })
    }

    #[inline]
    pub(crate) fn load32(&mut self, address: u64) -> Result<u32, MemoryFault> {
        Ok(self.word::<AtomicU32>(address, false)?.load(Acquire))
    }

    /// Reads an aligned word, and acquires what was released with it.
    #[inline]
    pub fn load64(&mut self, address: u64) -> Result<u64, MemoryFault> {
        Ok(self.word::<AtomicU64>(address, false)?.load(Acquire))
    }

    #[inline]
    pub(crate) fn atomic32(&mut self, address: u64) -> Result<&'a AtomicU32, MemoryFault> {
        self.word(address, true)
    }

    #[inline]
    pub(crate) fn atomic64(&mut self, address: u64) -> Result<&'a AtomicU64, MemoryFault> {
        self.word(address, true)
    }
}
