//! The rules of AQL queues and signals, checked from the moment that a packet is published.

mod ring;
mod signals;

pub(crate) use self::ring::Ring;
pub(crate) use self::signals::Signals;
