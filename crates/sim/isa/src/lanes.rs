//! One 32-bit value per lane, and masks of lanes. The loops are shaped to vectorise.

use std::ops::{Deref, DerefMut};

/// The lanes that a register has room for. A wave of 32 leaves the upper half alone.
pub(crate) const LANES: usize = 64;
pub(crate) const HALF: usize = LANES / 2;

/// As much of a register as the narrowest wave has.
pub(crate) type HalfRegister = [u32; HALF];

pub(crate) const ALL_LANES: u64 = u64::MAX;

/// The lanes in a wave, which each kernel chooses on RDNA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Width {
    /// 32 lanes.
    Wave32,
    /// 64 lanes.
    #[default]
    Wave64,
}

impl Width {
    /// How many that is.
    #[inline(always)]
    pub fn lanes(self) -> usize {
        HALF << self as u8
    }

    /// The halves of a register that it uses.
    #[inline(always)]
    pub(crate) fn halves(self) -> std::ops::Range<usize> {
        0..1 + self as usize
    }

    /// The mask of them all.
    #[inline(always)]
    pub(crate) fn all(self) -> u64 {
        if self == Self::Wave64 { ALL_LANES } else { u32::MAX.into() }
    }

    /// Visits every lane in rising order, in loops of a known length.
    #[inline(always)]
    pub(crate) fn each(self, mut visit: impl FnMut(usize)) {
        for lane in 0..HALF {
            visit(lane);
        }
        if self == Self::Wave64 {
            for lane in HALF..LANES {
                visit(lane);
            }
        }
    }
}

/// One vector register.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [u32; LANES]);

pub(crate) static ZERO: Lanes = Lanes([0; LANES]);

pub(crate) static LANE_INDEX: Lanes = {
    let mut lanes = [0; LANES];
    let mut lane = 0;
    while lane < LANES {
        lanes[lane] = lane as u32;
        lane += 1;
    }
    Lanes(lanes)
};

impl Lanes {
    #[inline(always)]
    pub fn half(&self, half: usize) -> &HalfRegister {
        &self.0.as_chunks().0[half % 2]
    }

    #[inline(always)]
    pub fn half_mut(&mut self, half: usize) -> &mut HalfRegister {
        &mut self.0.as_chunks_mut().0[half % 2]
    }

    /// Sets each lane to `value` of its index.
    #[inline(always)]
    pub fn set_each(&mut self, width: Width, value: impl Fn(usize) -> u32) {
        width.each(
            #[inline(always)]
            |lane| self.0[lane] = value(lane),
        );
    }

    /// Replaces each lane by `change` of it.
    #[inline(always)]
    pub fn update(&mut self, width: Width, change: impl Fn(u32) -> u32) {
        width.each(
            #[inline(always)]
            |lane| self.0[lane] = change(self.0[lane]),
        );
    }

    #[inline(always)]
    pub fn copy(&mut self, width: Width, source: &Self) {
        match width {
            Width::Wave32 => self.0[..HALF].copy_from_slice(&source.0[..HALF]),
            Width::Wave64 => *self = *source,
        }
    }

    /// Copies the lanes of `mask` from `source`.
    #[inline(always)]
    pub fn merge(&mut self, source: &Self, mask: u64) {
        merge_half(self.half_mut(0), source.half(0), mask as u32);
        merge_half(self.half_mut(1), source.half(1), (mask >> HALF) as u32);
    }

    /// Sets each lane to its bit of `mask`.
    #[inline(always)]
    pub fn spread(&mut self, width: Width, mask: u64) {
        let halves = [mask as u32, (mask >> HALF) as u32];
        self.set_each(width, |lane| halves[lane / HALF] >> (lane % HALF) & 1);
    }
}

impl Default for Lanes {
    fn default() -> Self {
        ZERO
    }
}

impl Deref for Lanes {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[inline(always)]
pub(crate) fn merge_half(to: &mut HalfRegister, from: &HalfRegister, mask: u32) {
    if mask == u32::MAX {
        *to = *from;
    } else if mask != 0 {
        // Hidden from the compiler, which would use masked stores; they are slow on AMD hosts.
        let ones = std::hint::black_box(u32::MAX);
        for lane in 0..HALF {
            let taken = if mask >> lane & 1 != 0 { ones } else { 0 };
            to[lane] ^= (to[lane] ^ from[lane]) & taken;
        }
    }
}

#[inline(always)]
pub(crate) fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// The lanes of `mask`, in rising order.
#[inline(always)]
pub(crate) fn active(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Visits the lanes of `mask` in rising order, in a counted loop if it is a whole wave's.
#[inline(always)]
pub(crate) fn try_each<E>(
    mask: u64,
    mut visit: impl FnMut(usize) -> Result<(), E>,
) -> Result<(), E> {
    if mask == ALL_LANES || mask == Width::Wave32.all() {
        for half in 0..1 + usize::from(mask == ALL_LANES) {
            for lane in 0..HALF {
                visit(half * HALF + lane)?;
            }
        }
    } else {
        for lane in active(mask) {
            visit(lane)?;
        }
    }
    Ok(())
}

/// The first lane of `mask`, or lane 0 if it is empty.
pub(crate) fn first(mask: u64) -> usize {
    mask.trailing_zeros() as usize % LANES
}

/// The lanes of `mask` that pass `test`.
pub(crate) fn filter(mask: u64, test: impl Fn(usize) -> bool) -> u64 {
    active(mask).fold(0, |passed, lane| passed | u64::from(test(lane)) << lane)
}
