//! Signal reuse, and the one function through which the host waits for a GPU.
//!
//! A signal may be armed again only when it has completed, no event holds it, and every packet
//! that depends on it has retired. All three are one rule here: whoever submits a packet that
//! names a signal leaves a [`Completion`] in the queue's [`Timeline`] until that packet retires,
//! and the [`SignalPool`] takes a signal back when nobody else refers to it.
//!
//! A timeline also knows which packets carry a signal, so a wait can use the last dispatch's own
//! in place of a barrier packet. Writing packets is left to `rocdev-queue`.

#![forbid(unsafe_code)]

mod completion;
mod recycler;
mod timeline;
mod wait;

use std::sync::Arc;

pub use completion::{Chain, Completion, Rank, SignalPool};
pub use timeline::{Held, Timeline};
pub use wait::{Halted, WaitPolicy, Waiter};
