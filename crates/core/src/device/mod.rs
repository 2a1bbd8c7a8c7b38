//! The runtime, its GPUs and their queues, and what happens when one faults.

mod code;
mod fault;
mod gpu;
mod per_device;
mod runtime;
mod start;

pub(crate) use code::{Code, demangle};
pub use gpu::{Device, MemoryUsage};
pub(crate) use per_device::PerDevice;
pub use runtime::Runtime;
