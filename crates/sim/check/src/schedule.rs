//! The order of work, as a pure function of the seed.

use std::time::Duration;

use sim_gpu::{Delay, Phase};

/// Long enough for the host to submit several more packets, or to use a result too early.
const LONGEST_PAUSE_MICROS: u64 = 400;
/// Every second pause of a queue's first packets takes time. Later so few do that long runs of
/// small launches stay quick.
const EARLY_PACKETS: u64 = 64;
const LATE_ODDS: u64 = 256;

#[derive(Clone, Copy)]
pub(crate) struct Schedule {
    pub seed: u64,
}

/// SplitMix64's output function.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

impl Schedule {
    fn draw<const N: usize>(self, inputs: [u64; N]) -> u64 {
        inputs.into_iter().fold(mix(self.seed), |state, input| mix(state ^ input))
    }

    /// The pause of a queue's `nth` packet. It lasts a round at least, so that packets which become
    /// ready together are running together.
    pub fn delay(self, queue: u32, nth: u64, phase: Phase) -> Delay {
        let bits = self.draw([queue.into(), nth, phase as u64]);
        let odds = if nth < EARLY_PACKETS { 2 } else { LATE_ODDS };
        let micros =
            if (bits >> 8).is_multiple_of(odds) { (bits >> 32) % LONGEST_PAUSE_MICROS } else { 0 };
        Delay { rounds: 1 + bits as u32 % 3, time: Duration::from_micros(micros) }
    }

    /// Shuffles workgroups within batches that the GPU holds at once. Hardware starts them in order,
    /// so a workgroup may rightly wait for any earlier one.
    pub fn workgroup(self, nth: u64, total: u64, residency: u32) -> u64 {
        let first = nth - nth % u64::from(residency.max(1));
        let count = (total - first).min(residency.max(1).into());
        let (key, bits) = (self.draw([first, total]), count.next_power_of_two().ilog2());
        // Each step permutes the numbers of `bits` bits; repeating it comes back below `count`.
        let step = |place: u64, shift: u32| {
            let key = key.rotate_left(shift);
            let place = place.wrapping_mul(key | 1).wrapping_add(key >> 32) & ((1 << bits) - 1);
            place ^ place >> bits.div_ceil(2)
        };
        let mut place = nth - first;
        loop {
            place = [0, 11, 22].into_iter().fold(place, step);
            if place < count {
                return first + place;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn workgroups_are_permuted_within_what_is_resident(
            seed: u64, total in 1..300u64, residency in 1..70u32
        ) {
            let order = |nth| Schedule { seed }.workgroup(nth, total, residency);
            let mut ids = Vec::from_iter((0..total).map(order));
            ids.chunks_mut(residency as usize).for_each(<[u64]>::sort);
            prop_assert!(ids.into_iter().eq(0..total));
        }
    }
}
