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
//! Typed [buffers](Buffer) remember the work that uses them: streams order themselves by it, the
//! host waits for it before reading, and a dropped buffer is freed after it. Only a launch is
//! `unsafe`, since nothing can check what a kernel does.
//!
//! This crate is a thin, safe layer on the core, which it re-exports as [`raw`]. [`Runtime`],
//! [`Device`] and [`Stream`] dereference to the core's types of those names, so they have all of their
//! methods too. Front ends, whose callers pass bare addresses, use the `unsafe` ones among those.
//!
//! A GPU fault never aborts the process. It wakes every waiting thread, and from then on calls
//! return [`Error::Fault`].

mod buffer;
mod copy;
mod forward;
pub mod graph;
mod handles;
mod launch;
mod tracking;
mod view;

pub use buffer::{
    Buffer, DeviceBuffer, HostVisible, Managed, ManagedBuffer, OnDevice, Pinned, PinnedBuffer,
    Storage,
};
pub use copy::{Source, Target};
pub use handles::{Device, Runtime, Stream};
pub use launch::{Address, KernelArgument, KernelArguments};
pub use rocdev_core as raw;
pub use rocdev_core::{
    Advice, Architecture, ArgumentError, CuMask, Error, Event, EventFuture, EventOptions, Fault,
    FrontEnd, Gauge, Grain, Grid, HmmFlags, ImageLimits, IpcHandle, Kernel, LaunchConfig,
    LaunchError, Limits, Link, LinkType, Location, MemoryUsage, Module, PciAddress, Permission,
    PhysicalMemory, Pool, PoolOptions, PoolUsage, Priority, Properties, Result, Route, Serialize,
    Settings, StreamOptions, WaitPolicy, code_object, image,
};
pub use view::{View, ViewMut};
