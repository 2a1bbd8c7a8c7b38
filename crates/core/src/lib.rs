//! Devices, streams and operations on raw addresses: what rocdev's front ends embed.
//!
//! Rust programs use the crate `rocdev`, which adds typed buffers and re-exports this one as
//! `rocdev::raw`. A front end keeps handles, error codes and the rules of its own interface to itself.
//!
//! The modules are layers, and each imports only from those below it:
//!
//! | Layer | Owns |
//! |---|---|
//! | `stream` | the one [`Stream::submit`]: the sticky error, capture and the null stream's order |
//! | [`graph`] | graphs, and the programs that spread their branches over queues |
//! | `exec` | turning an [`Op`] into packets and jobs, for streams and graphs alike |
//! | `op` | work as plain data |
//! | `event` | points that the host, streams, futures and other processes wait for |
//! | `alloc` | device memory, and the one allocator under pools and graphs |
//! | `module` | loaded code |
//! | `reactor` | the one thread that waits for signals, and workers for the program's code |
//! | `device` | the runtime, its GPUs, their queues and faults |
//!
//! Three rules hold throughout. Work that is not ready never holds up unrelated work that is. Nobody
//! waits for a GPU while holding a lock. Memory that a GPU may still touch is never a caller's borrow.
//!
//! A GPU fault never aborts the process. It wakes every waiting thread, and from then on calls
//! return [`Error::Fault`].

mod alloc;
mod device;
mod diagnostics;
mod error;
mod event;
mod exec;
pub mod graph;
pub mod image;
mod logging;
mod module;
mod node;
mod op;
mod reactor;
mod reset;
mod settings;
mod stream;

pub use alloc::{Gauge, Placement, Pool, PoolOptions, PoolUsage};

pub use code_object;
pub use device::{Device, MemoryUsage, Runtime};
pub use diagnostics::api_call;
pub use error::{
    ArgumentError, CaptureError, Error, Fault, GraphError, ImageError, LaunchError, Result,
};
pub use event::{Event, EventFuture, EventOptions, Record};
pub use hsa::{Error as HsaError, LinkType, Priority};
pub use memory::{
    Advice, DeviceMemory, Error as MemoryError, Grain, Handle as IpcHandle, HmmFlags, HostNode,
    Kind, Location, Memory, MemoryObject, Permission, PhysicalMemory, Place, Summary,
};
pub use module::{Kernel, Module};
pub use op::{
    Arguments, Condition, Copying, End, Extent, Fill, Grid, GridPlace, IndexSpace, KernelCall,
    Launch, LaunchConfig, LaunchMode, Op, Outcome, Pattern, Pitched, Transfer, Word, WordAccess,
};
pub use properties::{
    Architecture, FrontEnd, ImageLimits, Limits, Link, PciAddress, Properties, Route,
};
pub use queue::{CuMask, Point};
pub use reactor::workers::Sequence;
pub use settings::{Serialize, Settings};
pub use signal::WaitPolicy;
pub use stream::{Capture, CaptureState, CooperativeGrid, Stream, StreamOptions};
