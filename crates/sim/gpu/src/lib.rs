//! The simulated GPUs of one process: everything between a doorbell and a wave.
//!
//! One thread, the command processor, polls the doorbells of every queue and gives each queue a
//! bounded step in turn, so nothing that waits can starve anything else. It runs workgroups itself,
//! and shares a dispatch that outlasts one step with worker threads. Device threads reach memory
//! only through the GPUs' page tables.
//!
//! Machine code is left to `sim-isa`. Allocation, events and all that ROCr calls are left to
//! `sim-driver`, which this crate reaches through [`Host`].
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

mod aql;
mod backoff;
pub mod clock;
mod compute;
mod counters;
mod delay;
mod device;
mod fault;
mod memory;
mod observer;
mod packet_log;
mod processor;
mod queue;
mod sdma;
mod symbols;
mod threads;
mod watchdog;

pub use aql::{Packet, PacketKind, Scope};
pub use counters::Counters;
pub use delay::{Delay, Phase};
pub use device::{Device, Host, Options, PRIVATE_APERTURE, SHARED_APERTURE};
pub use memory::{
    AddressSpace, Bus, Location, MemoryFault, PAGE_BYTES, RangeMap, Region, SvmAttributes,
    SvmError, absorb_page_fault, host_pages_exist,
};
pub use observer::Observer;
pub use packet_log::PacketLog;
pub use queue::{Queue, QueueKind, QueueLayout};
pub use sdma::{SdmaPacket, Surface};
pub use symbols::KernelSymbol;
pub use threads::{Pinning, is_device_thread};
