//! The rules of AQL queues and signals, checked from the moment that a packet is published.

mod arguments;
mod ring;
mod signals;

use std::iter;

pub(crate) use self::ring::Ring;
pub(crate) use self::signals::Signals;

fn first_difference<T: PartialEq>(a: &[T], b: &[T]) -> Option<usize> {
    // Comparing the whole is much quicker, and nearly always enough.
    (a != b).then(|| iter::zip(a, b).position(|(a, b)| a != b))?
}
