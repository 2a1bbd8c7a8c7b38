//! Graphs: work that is described once and launched many times, for little more than the cost of
//! copying its packets.
//!
//! A [`Graph`] is a description. Build one node by node, or [capture](crate::raw::Stream::capture)
//! what a stream is given. [`Graph::instantiate`] makes an [`Executable`] of it, which a stream can
//! [launch](crate::Stream::launch_graph). Branches with no dependency between them run side by side.
//!
//! ```
//! let stream = rocdev::Runtime::get()?.device(0)?.new_stream()?;
//! let (mut sevens, mut copy) = (stream.zeros::<u32>(4)?, stream.zeros::<u32>(4)?);
//!
//! let graph = stream.capture(|| {
//!     stream.fill(&mut sevens, 7)?;
//!     stream.copy(&mut copy, &sevens)
//! })?;
//! assert_eq!(stream.download(&copy)?, [0; 4]);
//!
//! // SAFETY: the graph uses these two buffers and no other memory.
//! unsafe { stream.launch_graph(&graph.instantiate()?, (&mut sevens, &mut copy))? };
//! assert_eq!(stream.download(&copy)?, [7; 4]);
//! # Ok::<(), rocdev::Error>(())
//! ```

pub use rocdev_core::graph::*;
pub use rocdev_core::{Capture, CaptureState};

pub use crate::launch::kernel_call;
