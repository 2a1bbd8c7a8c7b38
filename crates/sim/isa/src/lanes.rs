//! One 32-bit value per lane, and masks of lanes. The loops are shaped to vectorise.

use std::ops::{Deref, DerefMut};

use crate::LANES;

pub(crate) const ALL_LANES: u64 = u64::MAX;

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
    /// Sets each lane to `value` of its index.
    #[inline(always)]
    pub fn set_each(&mut self, value: impl Fn(usize) -> u32) {
        for lane in 0..LANES {
            self.0[lane] = value(lane);
        }
    }

    /// Replaces each lane by `change` of it.
    #[inline(always)]
    pub fn update(&mut self, change: impl Fn(u32) -> u32) {
        for value in &mut self.0 {
            *value = change(*value);
        }
    }

    /// Copies the lanes of `mask` from `source`.
    #[inline(always)]
    pub fn merge(&mut self, source: &Self, mask: u64) {
        if mask == ALL_LANES {
            *self = *source;
            return;
        }
        // Hidden from the compiler, which would use masked stores; they are slow on AMD hosts.
        let ones = std::hint::black_box(u32::MAX);
        for half in [0, 32] {
            let bits = (mask >> half) as u32;
            for lane in 0..32 {
                let taken = if bits >> lane & 1 != 0 { ones } else { 0 };
                self.0[half + lane] ^= (self.0[half + lane] ^ source.0[half + lane]) & taken;
            }
        }
    }

    /// Sets each lane to its bit of `mask`.
    #[inline(always)]
    pub fn spread(&mut self, mask: u64) {
        for half in [0, 32] {
            let bits = (mask >> half) as u32;
            for lane in 0..32 {
                self.0[half + lane] = bits >> lane & 1;
            }
        }
    }

    /// The inverse of [`spread`](Self::spread).
    #[inline(always)]
    pub fn mask(&self) -> u64 {
        crate::host::low_bits(&self.0)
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

/// Visits the lanes of `mask` in rising order, in a counted loop if it is full.
#[inline(always)]
pub(crate) fn try_each<E>(
    mask: u64,
    mut visit: impl FnMut(usize) -> Result<(), E>,
) -> Result<(), E> {
    if mask == ALL_LANES {
        for lane in 0..LANES {
            visit(lane)?;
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
