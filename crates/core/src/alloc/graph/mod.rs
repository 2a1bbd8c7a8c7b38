//! The memory behind graphs' allocations.
//!
//! An allocation gets its address when its node is added, since later nodes are given it. So a
//! graph's segments are only reserved addresses. A launch puts a *backing* of physical memory behind
//! each, which stays for later launches. Graphs whose launches follow each other share backings.

mod addresses;
mod allocation;
mod ledger;
mod plan;
mod segment;

pub(crate) use addresses::Addresses;
pub use allocation::Allocation;
pub use ledger::GraphMemoryUsage;
pub(crate) use plan::MemoryPlan;
