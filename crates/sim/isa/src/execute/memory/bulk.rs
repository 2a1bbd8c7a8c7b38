//! Moving a whole wave's data within one stretch of host memory, with no check for each lane.

use std::arch::asm;

use super::with_size;
use crate::Width;
use crate::lanes::{LANES, Lanes, ZERO};

/// Fewer are faster one by one.
pub(super) const FEWEST_LANES: u32 = 12;

/// Host memory in which every lane of a wave has `size` bytes, at its offset.
pub(super) struct Stretch<'a> {
    start: *mut u8,
    offsets: &'a Lanes,
    size: usize,
    width: Width,
    /// Each lane's bytes follow those of the lane before.
    is_consecutive: bool,
}

impl<'a> Stretch<'a> {
    /// # Safety
    /// For each lane of the wave, active or not, its bytes are valid for reading, and also for
    /// writing if [`Self::store`] is called.
    #[inline(always)]
    pub unsafe fn new(start: *mut u8, offsets: &'a Lanes, size: usize, width: Width) -> Self {
        let mut strays = 0;
        width.each(
            #[inline(always)]
            |lane| strays |= offsets[lane] ^ offsets[0].wrapping_add((size * lane) as u32),
        );
        let wraps = offsets[0].checked_add((size * LANES) as u32).is_none();
        Self { start, offsets, size, width, is_consecutive: strays == 0 && !wraps }
    }

    /// The other lanes keep their data.
    #[inline(always)]
    pub fn load(&self, lanes: u64, data: &mut [Lanes]) {
        if lanes == self.width.all() {
            return with_size!(self.size, self.load_all(data));
        }
        let mut loaded = [ZERO; 4];
        with_size!(self.size, self.load_all(&mut loaded));
        for word in 0..self.size.div_ceil(4) {
            data[word].merge(&loaded[word], lanes);
        }
    }

    #[inline(always)]
    fn load_all<const SIZE: usize>(&self, data: &mut [Lanes]) {
        let data = &mut data[..SIZE.div_ceil(4)];
        if !self.is_consecutive {
            for lane in 0..self.width.lanes() {
                let place = self.start.wrapping_add(self.offsets[lane % LANES] as usize);
                // SAFETY: these are the lane's bytes.
                let bytes = unsafe { opaque(place).cast::<[u8; SIZE]>().read() };
                super::unpack(&bytes, data, lane % LANES);
            }
            return;
        }
        let first = self.start.wrapping_add(self.offsets[0] as usize);
        for (word, lanes) in data.iter_mut().enumerate() {
            // SAFETY: the bytes are some of a lane's.
            fill(lanes, self.width, |lane| unsafe {
                let place = first.add(SIZE * lane + 4 * word);
                match SIZE {
                    1 => place.read().into(),
                    2 => place.cast::<u16>().read_unaligned().into(),
                    _ => place.cast::<u32>().read_unaligned(),
                }
            });
        }
    }

    /// Stores every lane, in rising order.
    #[inline(always)]
    pub fn store(&self, data: &[Lanes]) {
        with_size!(self.size, self.store_all(data));
    }

    #[inline(always)]
    fn store_all<const SIZE: usize>(&self, data: &[Lanes]) {
        let data = &data[..SIZE.div_ceil(4)];
        let place = |offset: usize| self.start.wrapping_add(offset).cast::<[u8; SIZE]>();
        if SIZE == 4 && self.is_consecutive {
            let first = place(self.offsets[0] as usize).cast::<[u32; 32]>();
            for half in self.width.halves() {
                // SAFETY: these are the bytes of 32 lanes.
                unsafe { first.add(half).write_unaligned(*data[0].half(half)) };
            }
            return;
        }
        for lane in 0..self.width.lanes() {
            let mut bytes = [0; SIZE];
            super::pack(&mut bytes, data, lane);
            // SAFETY: these are the lane's bytes.
            unsafe { opaque(place(self.offsets[lane] as usize)).write(bytes) };
        }
    }
}

/// Goes through a copy, so that the compiler knows that no load reads what has been written.
#[inline(always)]
fn fill(lanes: &mut Lanes, width: Width, value: impl Fn(usize) -> u32) {
    for half in width.halves() {
        let mut values = [0; 32];
        for (lane, slot) in values.iter_mut().enumerate() {
            *slot = value(32 * (half % 2) + lane);
        }
        *lanes.half_mut(half) = values;
    }
}

/// Keeps the compiler from using gather and scatter instructions, which are slower than a loop.
#[inline(always)]
fn opaque<T>(place: *mut T) -> *mut T {
    let mut address = place.addr();
    // SAFETY: it holds no instruction.
    unsafe {
        asm!("/* {0} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags))
    };
    place.with_addr(address)
}
