//! The device layer through its Rust API, on the real ROCr. `docs/behaviours.md` says which test
//! holds which behaviour in place.

mod buffers;
mod copies;
mod examples;
mod faults;
mod graphs;
mod heap;
mod images;
mod launches;
mod managed;
mod memory;
mod mi300x;
mod pools;
mod properties;
mod queues;
mod sharing;
mod signals;
mod soundness;
mod streams;
mod support;
