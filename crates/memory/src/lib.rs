//! The memory object map, and the kinds of memory that it holds.
//!
//! [`Memory`] allocates device, pinned and managed memory, registers host memory, and maps
//! physical memory and that of other processes. Each becomes a [`MemoryObject`] that any address
//! inside it finds, and that any address inside it removes.
//! The memory itself goes when the last reference to its object does.
//!
//! This crate knows nothing of streams: waiting until the GPU has finished with an object before
//! letting go of it is left to the caller.

mod advice;
mod allocate;
mod bar;
mod error;
mod external;
pub mod handle;
mod ipc;
mod lending;
mod managed;
mod map;
mod object;
mod peer;
mod register;
mod summary;
mod table;
mod tool;
mod vmem;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub use advice::{Advice, Location};
pub use allocate::{DeviceMemory, HostMemory, HostNode};
pub use bar::BarFlush;
pub use error::{Error, Result};
pub use handle::Handle;
pub use hsa::Grain;
pub use hsa::vmem::Permission;
pub use managed::HmmFlags;
pub use object::{Kind, MemoryObject, Place};
use parking_lot::{Mutex, RwLock};
use properties::{NumaPolicy, Topology};
pub use summary::Summary;
pub use table::{Neighbour, Removed};
pub use tool::tool_function;
pub use vmem::PhysicalMemory;

/// The memory of every device in the process.
pub struct Memory {
    topology: Arc<Topology>,
    numa: NumaPolicy,
    hmm_flags: HmmFlags,
    table: RwLock<table::Table>,
    /// Of the table's live objects.
    reader: map::Reader,
    /// For each device, the peers that have been given access to all of its memory. Locked
    /// before `table`.
    peers: RwLock<Vec<Vec<usize>>>,
    registrations: AtomicU64,
    reservations: RwLock<vmem::Reservations>,
    imports: Mutex<ipc::Imports>,
}

impl Memory {
    /// An empty map for the devices of `topology`.
    pub fn new(topology: Arc<Topology>, numa: NumaPolicy, hmm_flags: HmmFlags) -> Self {
        let table = table::Table::default();
        Self {
            peers: RwLock::new(vec![Vec::new(); topology.gpus.len()]),
            topology,
            numa,
            hmm_flags,
            reader: table.live.reader(),
            table: RwLock::new(table),
            registrations: AtomicU64::new(0),
            reservations: RwLock::default(),
            imports: Mutex::default(),
        }
    }

    /// The machine that this is the memory of.
    #[inline]
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    fn all_gpus(&self) -> Vec<hsa::Agent> {
        self.topology.gpus.iter().map(|gpu| gpu.agent).collect()
    }
}
