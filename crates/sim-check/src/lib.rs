//! The checking mode, which makes the simulated machine unforgiving, and fault injection.
//!
//! [`Check`] watches the device as a [`sim_gpu::Observer`] and performs the memory accesses of every
//! wave. It gives each GPU a cache, delays work from a seed, follows the packet protocol, and holds
//! accesses to the bounds of allocations. All of that is one `State` behind one lock, which a
//! workgroup holds for a whole turn.
//!
//! Hearing of allocations is left to `sim-driver`, which has the C interfaces that ROCr and the
//! device layer offer to tools. `docs/checking.md` gives the rules and their limits.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

mod check;
mod inject;
mod memory;
mod protocol;
mod report;
mod schedule;
mod state;
mod work;

pub use check::Check;
pub use inject::{Injector, Resource};
pub use memory::heap::{Block, Origin, RED_ZONE_BYTES, padded_size};
