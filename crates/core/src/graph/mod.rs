//! Graphs: work that is described once and launched many times, for little more than the cost of
//! copying its packets.
//!
//! A [`Graph`] is a description. Build one node by node, or [capture](crate::Stream::capture) what
//! a stream is given. [`Graph::instantiate`] makes an [`Executable`] of it, which a stream can
//! [launch](crate::Stream::launch_graph_raw).
//!
//! An executable *flattens* the graph and its children into one list of operations. A *schedule*
//! deals those out to branches, each on a queue of its own. A *program* is that schedule with its
//! packets and arguments written, and a change to a node patches that node's packet.
//!
//! Lock order: an executable or a capture, then a graph, then its children.

mod dot;
mod edit;
mod executable;
mod flatten;
mod launcher;
mod lazy_copy;
mod lower;
mod model;
mod program;
mod reuse;
mod schedule;
mod topology;
mod update;

pub use executable::Executable;
pub(crate) use launcher::Trunk;
pub use model::{Graph, Kept, MAX_NESTING, Operation, Task};

pub use crate::alloc::{Allocation, GraphMemoryUsage};
pub use crate::error::{CaptureError, GraphError};
pub use crate::node::Node;
