//! gfx12's loads that transpose a matrix on its way to the registers.
//!
//! Each lane loads eight elements as usual, and then lanes exchange them. AMD does not say which
//! goes where; this follows published measurements, which are of waves of 32 lanes.

use crate::Width;
use crate::execute::{Context, Flow, Stop};
use crate::lanes::{HALF, Lanes, ZERO};

/// Whether the wave can take part. If no lane is active, there is nothing to do.
pub(super) fn check(context: &Context) -> Flow {
    match (context.wave.width, context.wave.exec()) {
        (Width::Wave64, _) => Err(Stop::not_modelled("a transposing load in a wave of 64")),
        (width, exec) if exec == 0 || exec == width.all() => Ok(()),
        _ => Err(Stop::not_modelled("a transposing load with inactive lanes")),
    }
}

/// Exchanges the elements in the `words` registers that have been loaded.
pub(super) fn exchange(words: &mut [Lanes]) {
    let (bits, mut result) = (4 * words.len(), [ZERO; 4]);
    for item in 0..8 {
        let to = item * bits;
        for (lane, target) in result[to / 32][..HALF].iter_mut().enumerate() {
            let source = match bits {
                16 => lane / 8 * 8 + item,
                _ => lane / 16 * 16 + lane / 8 % 2 * 4 + item / 4 * 8 + item % 4,
            };
            let from = lane % 8 * bits;
            let element = words[from / 32][source] >> (from % 32) & ((1 << bits) - 1);
            *target |= element << (to % 32);
        }
    }
    words.copy_from_slice(&result[..words.len()]);
}
