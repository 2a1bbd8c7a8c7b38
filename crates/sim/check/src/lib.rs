//! The checking mode, which makes the simulated machine unforgiving, and fault injection.
//!
//! [`Check`] watches the device as a [`sim_gpu::Observer`] and performs the memory accesses of every
//! wave. All that it knows is one `State` behind one lock, which a workgroup holds for a whole turn.
//!
//! | Module | Job |
//! |---|---|
//! | `observer`, `allocations`, `order` | the ways in: from the device, from those who allocate, and from the device layer's streams |
//! | `memory` | each access by a wave or a copy engine, and each GPU's cache |
//! | `races` | the history of accesses, and which happen before which |
//! | `crew` | one workgroup: its flags, its LDS and its barriers |
//! | `host` | the program's own accesses, and its stacks |
//! | `unset` | memory that nothing has set |
//! | `work` | running dispatches and copies, and the fences between them |
//! | `protocol` | the rules of packets and signals |
//! | `faults` | kernels that did not run to their end, or could not start |
//! | `schedule` | the order and pauses that follow from the seed |
//! | `report` | the words of findings |
//!
//! Hearing of allocations is left to `sim-driver`, which has the C interfaces that ROCr and the
//! device layer offer to tools. `docs/checker-rules.md` gives the rules.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

mod allocations;
mod crew;
mod faults;
mod host;
mod inject;
mod memory;
mod observer;
mod order;
mod protocol;
mod races;
mod report;
mod schedule;
mod state;
mod unset;
mod work;

use std::sync::Arc;

use parking_lot::Mutex;
use sim_gpu::Counters;
use sim_machine::{Gpu, Settings};

pub use self::allocations::{Block, Origin, RED_ZONE_BYTES};
pub use self::host::{Lease, PageFault, Remedy, end_step, lend_to_kernel, page_fault, unguard};
pub use self::inject::Injector;
pub use self::order::HOST_LINE;
use self::report::Reporter;
use self::schedule::Schedule;
use self::state::State;

/// The checking mode of one process. Its clones are the same checker.
///
/// The device must have no worker threads, or the order of work would not follow from the seed.
#[derive(Clone)]
pub struct Check {
    schedule: Schedule,
    state: Arc<Mutex<State>>,
}

impl Check {
    /// A checker of `gpus`. It prints findings on stderr, and counts them in `counters`.
    pub fn new(seed: u64, gpus: &[Gpu], settings: &Settings, counters: Counters) -> Self {
        let state = Arc::new(Mutex::new(State::new(gpus, Reporter::new(settings, counters))));
        Self { schedule: Schedule { seed }, state }
    }
}
