//! A device layer for AMD GPUs, on AMD's ROCr runtime.
//!
//! ```
//! use rocdev::{LaunchConfig, Runtime};
//!
//! let source = r#"extern "C" __global__ void saxpy(unsigned n, float a, const float* x, float* y) {
//!     const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
//!     if (i < n) y[i] += a * x[i];
//! }"#;
//! let gpu = Runtime::get()?.device(0)?;
//! let saxpy = gpu.compile_module(source, &[])?.kernel("saxpy")?;
//! let stream = gpu.new_stream()?;
//!
//! let x = stream.upload(&[1.0f32; 1000])?;
//! let mut y = stream.upload(&[2.0f32; 1000])?;
//! // SAFETY: the kernel reads `n` elements of `x` and updates `n` of `y`.
//! unsafe { stream.launch(&saxpy, &LaunchConfig::covering(1000), (1000u32, 3.0f32, &x, &mut y))? };
//! assert_eq!(stream.download(&y)?, [5.0; 1000]);
//! # Ok::<(), rocdev::Error>(())
//! ```
//!
//! There are two floors. Rust programs use typed [buffers](Buffer), which remember the work that
//! uses them: streams order themselves by it, the host waits for it before reading, and a dropped
//! buffer is freed after it. Only a launch is `unsafe`, since nothing can check what a kernel does.
//!
//! Front ends, whose callers pass bare addresses, use the same [`Device`], [`Stream`], [`Event`]
//! and [`Module`] with the descriptions in [`raw`] and the `unsafe` methods that take them. They
//! keep handles, error codes and the rules of their own interface to themselves.
//!
//! A GPU fault never aborts the process. It wakes every waiting thread, and from then on calls
//! return [`Error::Fault`].

mod buffer;
mod builtin;
mod compile;
mod copy;
mod device;
mod diagnostics;
mod error;
mod event;
mod fault;
pub mod graph;
mod hostcall;
pub mod image;
mod ipc;
mod launch;
mod logging;
mod module;
mod pool;
mod release;
mod runtime;
mod settings;
mod stream;
mod virtual_memory;
mod workers;

pub use buffer::{
    Buffer, DeviceBuffer, HostVisible, Managed, ManagedBuffer, OnDevice, Pinned, PinnedBuffer,
    Source, Storage, Target, View, ViewMut,
};
pub use code_object;
pub use device::{Device, MemoryUsage};
pub use error::{Error, Result};
pub use event::{Event, EventFuture, EventOptions};
pub use fault::Fault;
pub use hsa::{LinkType, Priority};
pub use launch::{
    Address, ArgumentError, Grid, KernelArgument, KernelArguments, LaunchConfig, LaunchError,
};
pub use memory::{
    Advice, Grain, Handle as IpcHandle, HmmFlags, Location, Permission, PhysicalMemory,
};
pub use module::{Kernel, Module};
pub use pool::{Gauge, Pool, PoolOptions, PoolUsage};
pub use properties::{
    Architecture, FrontEnd, ImageLimits, Limits, Link, PciAddress, Properties, Route,
};
pub use queue::CuMask;
pub use runtime::Runtime;
pub use settings::{Serialize, Settings};
pub use signal::WaitPolicy;
pub use stream::{Stream, StreamOptions};

/// Memory and work described by bare addresses, as front ends get them from their callers.
pub mod raw {
    pub use hsa::Error as HsaError;
    pub use memory::{
        DeviceMemory, Error as MemoryError, HostNode, Kind, Memory, MemoryObject, Place,
    };

    pub use crate::copy::{Extent, Fill, Pattern, Pitched, Transfer};
    pub use crate::device::Placement;
    pub use crate::diagnostics::api_call;
    pub use crate::launch::{Arguments, CooperativeGrid, IndexSpace, KernelCall};
    pub use crate::stream::{Condition, Word};
    pub use crate::workers::Sequence;
}
