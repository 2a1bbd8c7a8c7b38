//! Access to memory by GPU address. All raw pointers of the executor are here.
//!
//! The CPU and other cores use the same memory at the same time, so accesses are volatile and an
//! aligned one of up to 16 bytes is a single host access, as rocPRIM's scans need. The host orders
//! them more strictly than the GPU does, except for a load after a store, which gets a fence where
//! the GPU would wait.

use std::arch::asm;
use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64, fence};

use super::bulk::Stretch;
use super::{Addresses, Direction, Tape, Transfer, Translations, Update, pack, unpack, with_size};
use crate::execute::gang::MOST_MEMBERS;
use crate::execute::{Flow, Stop};
use crate::host::Simd;
use crate::lanes::{LANES, Lanes, ZERO, active, first, join, try_each};
use crate::watch::Touched;
use crate::{Access, AccessKind, CacheOperation, Checker, Device, FaultKind, Mapping, Path};

/// A gang's way to global memory.
pub(crate) struct Memory<'a> {
    pub device: &'a mut dyn Device,
    /// The running instruction's address.
    pub pc: u64,
    /// Which of the gang's waves is running, and what each has touched.
    pub member: usize,
    pub touched: [Touched; MOST_MEMBERS],
    /// The index in its workgroup of the gang's first wave.
    pub(super) first_wave: u32,
    pub(super) simd: Simd,
    pub checked: bool,
    /// Whether the running instruction is one of the [idioms](crate::idioms) for a flag.
    pub is_flag: bool,
    pub tape: &'a mut Tape,
    translations: &'a mut Translations,
}

#[repr(C, packed)]
#[derive(Clone, Copy)]
struct Unaligned<T>(T);

/// Copies in the largest pieces that the host moves at once.
///
/// # Safety
/// `from` is valid for reading and `to` for writing `size` bytes.
#[inline(always)]
unsafe fn copy<const TO_SHARED: bool>(from: *const u8, to: *mut u8, size: usize) {
    let mut done = 0;
    while size - done >= 16 {
        // SAFETY: the piece lies within the `size` bytes. The compiler would split a volatile one.
        unsafe {
            asm!(
                "movups {piece}, [{from}]",
                "movups [{to}], {piece}",
                from = in(reg) from.add(done),
                to = in(reg) to.add(done),
                piece = out(xmm_reg) _,
                options(nostack, preserves_flags),
            );
        }
        done += 16;
    }
    macro_rules! pieces {
        ($($piece:ty),*) => {$(
            while size - done >= size_of::<$piece>() {
                // SAFETY: the piece lies within the `size` bytes, and has no alignment.
                unsafe {
                    let from = from.add(done).cast::<Unaligned<$piece>>();
                    let to = to.add(done).cast::<Unaligned<$piece>>();
                    if TO_SHARED {
                        to.write_volatile(from.read());
                    } else {
                        to.write(from.read_volatile());
                    }
                }
                done += size_of::<$piece>();
            }
        )*};
    }
    pieces!(u64, u32, u16, u8);
}

/// Asks for the bytes that a later wave will want, if the kernel goes through its memory in order. The
/// host would not look ahead into another page.
#[inline(always)]
fn prefetch_after(place: *const u8, bytes: usize) {
    const AHEAD: usize = 4096;
    for line in (AHEAD..AHEAD + bytes).step_by(64) {
        // SAFETY: a prefetch has no effect that a program can see, at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(place.wrapping_add(line).cast()) };
    }
}

pub(super) fn fault(address: u64, access: AccessKind, lane: usize) -> Stop {
    Stop::lane_fault(FaultKind::Memory { address, access }, lane)
}

impl<'a> Memory<'a> {
    pub fn new(
        device: &'a mut dyn Device,
        translations: &'a mut Translations,
        tape: &'a mut Tape,
        first_wave: u32,
        simd: Simd,
    ) -> Self {
        let (checked, touched) = (device.checker().is_some(), Default::default());
        Self {
            checked,
            is_flag: false,
            tape,
            device,
            pc: 0,
            member: 0,
            touched,
            first_wave,
            simd,
            translations,
        }
    }

    /// A word of code.
    pub fn fetch(&mut self, address: u64) -> Option<u32> {
        let mut bytes = [0; 4];
        self.read(&mut { Mapping::EMPTY }, address, &mut bytes).ok()?;
        Some(u32::from_le_bytes(bytes))
    }

    pub(super) fn cache(&mut self, operation: CacheOperation) {
        fence(SeqCst);
        if !self.tape.is_replaying() {
            self.tell(|checker, wave| checker.cache(wave, operation));
        }
    }

    /// Gives `news` the checker, if there is one, and the running wave's index.
    #[inline(always)]
    pub fn tell(&mut self, news: impl FnOnce(&mut dyn Checker, u32)) {
        if let Some(checker) = self.checked.then(|| self.device.checker()).flatten() {
            news(checker, self.first_wave + self.member as u32);
        }
    }

    /// The host address of `size` bytes within one mapping. `recent` is tried first, and updated.
    #[inline(always)]
    fn locate(
        &mut self,
        recent: &mut Mapping,
        address: u64,
        size: usize,
        write: bool,
    ) -> Option<*mut u8> {
        if let Some(host) = recent.host_range(address, size) {
            return Some(host);
        }
        *recent = self.translations.find(self.device, self.pc, address, write)?;
        recent.host_range(address, size)
    }

    /// Fails with the first address that is not mapped.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        recent: &mut Mapping,
        address: u64,
        bytes: &mut [u8],
    ) -> Result<(), u64> {
        match self.locate(recent, address, bytes.len(), false) {
            // SAFETY: the range lies in a mapping, which the device keeps valid.
            Some(host) => unsafe { copy::<false>(host, bytes.as_mut_ptr(), bytes.len()) },
            None => {
                let mut spare = [0; 64];
                self.across_mappings(address, &mut spare[..bytes.len()], false)?;
                bytes.copy_from_slice(&spare[..bytes.len()]);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn write<const SIZE: usize>(
        &mut self,
        recent: &mut Mapping,
        address: u64,
        bytes: [u8; SIZE],
    ) -> Result<(), u64> {
        match self.locate(recent, address, SIZE, true) {
            // SAFETY: the range lies in a writable mapping, which the device keeps valid.
            Some(host) => unsafe { copy::<true>(bytes.as_ptr(), host, SIZE) },
            None => self.across_mappings(address, &mut { bytes }, true)?,
        }
        Ok(())
    }

    #[cold]
    fn across_mappings(&mut self, start: u64, bytes: &mut [u8], write: bool) -> Result<(), u64> {
        let mut recent = Mapping::EMPTY;
        for (offset, byte) in (0..).zip(bytes) {
            let address = start.wrapping_add(offset);
            let host = self.locate(&mut recent, address, 1, write).ok_or(address)?;
            // SAFETY: the byte lies in a mapping that allows the access.
            unsafe { if write { host.write_volatile(*byte) } else { *byte = host.read_volatile() } }
        }
        Ok(())
    }

    /// Carries out `transfer` for each of `lanes`, in rising order.
    #[inline(always)]
    pub(super) fn transfer(
        &mut self,
        simd: Simd,
        transfer: Transfer,
        path: Path,
        addresses: &Addresses,
        lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        let lanes = match transfer.direction {
            Direction::Atomic(Update::Float(update)) if update.needs_coarse_memory => {
                self.drop_fine_grained(transfer, addresses, lanes, data)
            }
            _ => lanes,
        };
        if lanes == 0 {
            return Ok(());
        }
        self.note(transfer, addresses.0[first(lanes)]);
        if self.checked {
            return self.checked_transfer(transfer, path, addresses, lanes, data);
        }
        if transfer.cache.is_coherent() && matches!(transfer.direction, Direction::Load) {
            fence(SeqCst);
        }
        if self.in_bulk(simd, transfer, addresses, lanes, data) {
            return Ok(());
        }
        self.each_lane(transfer, addresses, lanes, data)
    }

    #[inline(always)]
    pub(super) fn note(&mut self, transfer: Transfer, address: u64) {
        let touched = &mut self.touched[self.member % MOST_MEMBERS];
        match transfer.direction {
            Direction::Load if transfer.cache.is_coherent() => touched.polled = Some(address),
            Direction::Atomic(_) if transfer.cache.returns => touched.polled = Some(address),
            _ => touched.other = address,
        }
    }

    /// Gives 0 to the lanes whose atomic is a valid one on fine-grained memory, and returns the rest.
    fn drop_fine_grained(
        &mut self,
        transfer: Transfer,
        addresses: &Addresses,
        mut lanes: u64,
        data: &mut [Lanes],
    ) -> u64 {
        let mut recent = Mapping::EMPTY;
        for lane in active(lanes) {
            let address = addresses.0[lane];
            if address.is_multiple_of(transfer.size as u64)
                && self.locate(&mut recent, address, transfer.size, true).is_some()
                && recent.fine_grained
            {
                transfer.set_value(data, lane, 0);
                lanes &= !(1 << lane);
                let access =
                    Access { lane: lane as u32, ..self.describe(transfer, Path::Vector, address) };
                self.tell(|checker, _| checker.dropped(&access));
            }
        }
        lanes
    }

    /// Moves the data with one translation, if all the wave's addresses lie in one mapping.
    #[inline(always)]
    fn in_bulk(
        &mut self,
        simd: Simd,
        transfer: Transfer,
        addresses: &Addresses,
        lanes: u64,
        data: &mut [Lanes],
    ) -> bool {
        let (mut low, mut high) = (ZERO, ZERO);
        for lane in 0..LANES {
            (low[lane], high[lane]) = (addresses.0[lane] as u32, (addresses.0[lane] >> 32) as u32);
        }
        let shared = high[first(lanes)];
        let is_near =
            transfer.may_go_in_bulk() && lanes & !simd.lanes_within(&high, shared, 1) == 0;
        let Some(stretch) =
            is_near.then(|| self.stretch(simd, transfer, join(0, shared), &low, lanes)).flatten()
        else {
            return false;
        };
        match transfer.direction {
            Direction::Load => stretch.load(data),
            _ => stretch.store(data),
        }
        true
    }

    /// The bytes of `transfer` at each of `lanes`' offsets from `base`, if all lie in one mapping that
    /// allows it. `lanes` is not empty.
    #[inline(always)]
    pub(super) fn stretch<'b>(
        &mut self,
        simd: Simd,
        transfer: Transfer,
        base: u64,
        offsets: &'b Lanes,
        lanes: u64,
    ) -> Option<Stretch<'b>> {
        let (size, write) = (transfer.size, !matches!(transfer.direction, Direction::Load));
        let offset = offsets[first(lanes)];
        let address = base.wrapping_add(offset.into());
        let mapping = self.translations.find(self.device, self.pc, address, write)?;
        let host = mapping.host_range(address, size)?;
        let before = (address - mapping.start).min(offset.into()) as u32;
        let after =
            (mapping.len - (address - mapping.start) - size as u64).min((u32::MAX - offset).into());
        let inside =
            simd.lanes_within(offsets, offset - before, (before + after as u32).saturating_add(1));
        prefetch_after(host, size * LANES);
        // SAFETY: the lanes' bytes lie in a mapping that allows the access.
        (lanes & !inside == 0).then(|| unsafe {
            Stretch::new(host.wrapping_sub(offset as usize), offsets, lanes, size, simd)
        })
    }

    fn each_lane(
        &mut self,
        transfer: Transfer,
        addresses: &Addresses,
        lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        match transfer.direction {
            Direction::Load => with_size!(transfer.size, self.gather(addresses, lanes, data)),
            Direction::Store => with_size!(transfer.size, self.scatter(addresses, lanes, data)),
            Direction::Atomic(update) => self.atomics(transfer, update, addresses, lanes, data),
        }
    }

    fn gather<const SIZE: usize>(
        &mut self,
        addresses: &Addresses,
        lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        let (mut recent, data) = (Mapping::EMPTY, &mut data[..SIZE.div_ceil(4)]);
        try_each(
            lanes,
            #[inline(always)]
            |lane| {
                let mut bytes = [0; SIZE];
                self.read(&mut recent, addresses.0[lane], &mut bytes)
                    .map_err(|address| fault(address, AccessKind::Read, lane))?;
                unpack(&bytes, data, lane);
                Ok(())
            },
        )
    }

    fn scatter<const SIZE: usize>(
        &mut self,
        addresses: &Addresses,
        lanes: u64,
        data: &[Lanes],
    ) -> Flow {
        let (mut recent, data) = (Mapping::EMPTY, &data[..SIZE.div_ceil(4)]);
        try_each(
            lanes,
            #[inline(always)]
            |lane| {
                let mut bytes = [0; SIZE];
                pack(&mut bytes, data, lane);
                self.write(&mut recent, addresses.0[lane], bytes)
                    .map_err(|address| fault(address, AccessKind::Write, lane))?;
                Ok(())
            },
        )
    }

    fn atomics(
        &mut self,
        transfer: Transfer,
        update: Update,
        addresses: &Addresses,
        lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        let mut recent = Mapping::EMPTY;
        for lane in active(lanes) {
            let address = addresses.0[lane];
            let host = self
                .locate(&mut recent, address, transfer.size, true)
                .filter(|host| host.addr() & (transfer.size - 1) == 0)
                .ok_or_else(|| fault(address, AccessKind::Atomic, lane))?;
            let update = transfer.update(update, data, lane);
            let old = if transfer.size == 8 {
                // SAFETY: aligned, and in a writable mapping.
                unsafe { AtomicU64::from_ptr(host.cast()) }.update(SeqCst, SeqCst, update)
            } else {
                // SAFETY: aligned, and in a writable mapping.
                let word = unsafe { AtomicU32::from_ptr(host.cast()) };
                word.update(SeqCst, SeqCst, |old| update(old.into()) as u32).into()
            };
            transfer.set_value(data, lane, old);
        }
        Ok(())
    }
}
