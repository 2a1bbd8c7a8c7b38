//! Owned handles and typed errors over AMD's ROCr runtime.
//!
//! One type per kind of handle and one method per call; what to call and when is left to the
//! crates above. Everything starts from [`System::open`]. ROCr is never shut down, so no handle
//! can outlive it, and calls from exit handlers stay valid.

mod agent;
pub mod dma_buf;
mod error;
mod executable;
mod fault;
pub mod fence;
pub mod image;
pub mod ipc;
mod memory;
mod no_abort;
mod pool;
mod queue;
mod signal;
pub mod svm;
mod system;
pub mod vmem;

pub use agent::{Agent, AgentKind, HdpRegisters, Query};
pub use error::{Error, Result, Status};
pub use executable::{Executable, Variable};
pub use fault::SystemFault;
pub use memory::{Allocation, AllocationFlags, CopyEnd, Pin, PointerInfo, copy_async};
pub use pool::{Grain, LinkInfo, LinkType, Pool, PoolKind};
pub use queue::{Priority, Queue};
pub use signal::Signal;
pub use system::System;
