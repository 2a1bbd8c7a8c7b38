//! Moving a whole wave's data within one stretch of host memory, with no check for each lane.

use std::arch::asm;

use super::with_size;
use crate::host::{GROUP, Simd};
use crate::lanes::{HALF, LANES, Lanes, ZERO, active, try_each};

/// Fewer are faster one by one.
const FEWEST_LANES: u32 = 5;

/// Host memory in which some lanes of a wave have `size` bytes each, at their offsets.
pub(super) struct Stretch<'a> {
    start: *mut u8,
    offsets: &'a Lanes,
    lanes: u64,
    size: usize,
    simd: Simd,
}

/// Each lane's bytes, one after another.
#[repr(align(64))]
struct Packed<const SIZE: usize>([[u8; SIZE]; LANES]);

impl<'a> Stretch<'a> {
    /// # Safety
    /// The bytes of each of `lanes` are valid for reading, and also for writing if [`Self::store`] is
    /// called.
    #[inline(always)]
    pub unsafe fn new(
        start: *mut u8,
        offsets: &'a Lanes,
        lanes: u64,
        size: usize,
        simd: Simd,
    ) -> Self {
        Self { start, offsets, lanes, size, simd }
    }

    /// The other lanes keep their data.
    #[inline(always)]
    pub fn load(&self, data: &mut [Lanes]) {
        with_size!(self.size, self.load_all(data));
    }

    /// Stores in rising order of lanes.
    #[inline(always)]
    pub fn store(&self, data: &[Lanes]) {
        with_size!(self.size, self.store_all(data));
    }

    #[inline(always)]
    pub fn load_all<const SIZE: usize>(&self, data: &mut [Lanes]) {
        let data = &mut data[..SIZE.div_ceil(4)];
        if self.lanes.count_ones() < FEWEST_LANES {
            for lane in active(self.lanes) {
                // SAFETY: these are the lane's bytes.
                super::unpack(&unsafe { self.place(lane).cast::<[u8; SIZE]>().read() }, data, lane);
            }
            return;
        }
        for group in 0..self.simd.width.lanes() / GROUP {
            let lanes = (self.lanes >> (GROUP * group)) as u16;
            let (simd, start, offsets) = (self.simd, self.start, self.offsets);
            if lanes != 0
                // SAFETY: promised to `new`.
                && !unsafe { simd.load_window::<SIZE>(start, offsets, (group, lanes), data) }
            {
                return self.gather::<SIZE>(data);
            }
        }
    }

    #[inline(always)]
    fn gather<const SIZE: usize>(&self, data: &mut [Lanes]) {
        let (mut packed, width) = (Packed([[0; SIZE]; LANES]), self.simd.width);
        if self.is_consecutive() {
            for half in width.halves() {
                // SAFETY: these are the bytes of 32 lanes.
                packed.0.as_chunks_mut::<HALF>().0[half % 2] =
                    unsafe { self.place(HALF * half).cast::<[[u8; SIZE]; HALF]>().read() };
            }
        } else {
            _ = try_each(
                self.lanes,
                #[inline(always)]
                |lane| {
                    // SAFETY: these are the lane's bytes.
                    packed.0[lane] =
                        unsafe { opaque(self.place(lane)).cast::<[u8; SIZE]>().read() };
                    Ok::<_, ()>(())
                },
            );
        }
        let mut words = [ZERO; 4];
        if !self.simd.deinterleave::<SIZE>(&packed.0, &mut words) {
            for lane in 0..LANES {
                super::unpack(&packed.0[lane], &mut words, lane);
            }
        }
        for word in 0..SIZE.div_ceil(4) {
            self.simd.merge_all(&mut data[word], &words[word], self.lanes);
        }
    }

    #[inline(always)]
    pub fn store_all<const SIZE: usize>(&self, data: &[Lanes]) {
        let data = &data[..SIZE.div_ceil(4)];
        if self.lanes.count_ones() < FEWEST_LANES {
            for lane in active(self.lanes) {
                let mut bytes = [0; SIZE];
                super::pack(&mut bytes, data, lane);
                // SAFETY: these are the lane's bytes.
                unsafe { self.place(lane).cast::<[u8; SIZE]>().write(bytes) };
            }
            return;
        }
        let mut packed = Packed([[0; SIZE]; LANES]);
        if !self.simd.interleave::<SIZE>(data, &mut packed.0) {
            (0..LANES).for_each(|lane| super::pack(&mut packed.0[lane], data, lane));
        }
        if self.is_consecutive() {
            for half in self.simd.width.halves() {
                // SAFETY: these are the bytes of 32 lanes.
                unsafe {
                    self.place(HALF * half)
                        .cast::<[[u8; SIZE]; HALF]>()
                        .write(packed.0.as_chunks::<HALF>().0[half % 2])
                };
            }
            return;
        }
        _ = try_each(
            self.lanes,
            #[inline(always)]
            |lane| {
                // SAFETY: these are the lane's bytes.
                unsafe { opaque(self.place(lane)).cast::<[u8; SIZE]>().write(packed.0[lane]) };
                Ok::<_, ()>(())
            },
        );
    }

    /// Whether all lanes take part, and the bytes of each follow those of the one before.
    #[inline(always)]
    fn is_consecutive(&self) -> bool {
        let (first, size) = (self.offsets[0], self.size as u32);
        let mut firsts = ZERO;
        for lane in 0..LANES {
            firsts[lane] = self.offsets[lane].wrapping_sub(size * lane as u32);
        }
        self.lanes & self.simd.lanes_within(&firsts, first, 1) == self.simd.width.all()
            && first.checked_add(size * LANES as u32).is_some()
    }

    #[inline(always)]
    fn place(&self, lane: usize) -> *mut u8 {
        self.start.wrapping_add(self.offsets[lane % LANES] as usize)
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
