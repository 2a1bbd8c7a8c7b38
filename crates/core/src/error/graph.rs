//! Why a graph could not be built, captured or updated.

use crate::node::Node;

/// Why a call on a graph failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GraphError {
    /// The node was removed, or belongs to another graph.
    #[error("the node is not in the graph")]
    UnknownNode,
    /// The dependency exists already, or is of a node on itself.
    #[error("the dependency exists already, or is of a node on itself")]
    InvalidEdge,
    /// The dependency to be removed does not exist.
    #[error("there is no such dependency")]
    UnknownEdge,
    /// The dependencies form a cycle.
    #[error("the dependencies form a cycle")]
    Cycle,
    /// Child graphs are nested more than this deep.
    #[error("child graphs are nested more than {0} deep")]
    TooDeep(usize),
    /// A graph that allocates or frees memory cannot do what this names.
    #[error("a graph that allocates or frees memory cannot {0}")]
    HasMemory(&'static str),
    /// The address is not that of a graph's allocation, or another node frees it already.
    #[error("the address is not that of a graph's allocation which is still to be freed")]
    NotAllocated,
    /// A launch would allocate memory that an earlier one allocated, and nothing has freed.
    #[error("the memory that an earlier launch allocated has not been freed")]
    StillAllocated,
    /// An update would change the number of nodes or, at this node, the dependencies.
    #[error("the graphs differ in their nodes or dependencies")]
    DifferentShape(Option<Node>),
    /// This node would get another kind of operation.
    #[error("a node cannot change its kind of operation")]
    DifferentKind(Node),
    /// The caller's rule refused the change of this node.
    #[error("the change of a node was refused")]
    Refused(Node),
}

/// Which rule of stream capture a call broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    /// The stream is capturing already.
    #[error("the stream is capturing already")]
    AlreadyCapturing,
    /// The stream is not capturing.
    #[error("the stream is not capturing")]
    NotCapturing,
    /// The call, or the null stream, cannot be captured.
    #[error("the call cannot be captured")]
    Unsupported,
    /// An earlier call broke a rule, so the capture can only be ended.
    #[error("an earlier error spoiled the capture")]
    Spoiled,
    /// A stream of one capture waited for an event of another.
    #[error("two captures cannot be merged")]
    Merge,
    /// The capture began on another stream.
    #[error("a capture must end on the stream where it began")]
    WrongStream,
    /// The stream that began the capture has not waited for the work of one that joined it.
    #[error("a stream has captured work that the first stream did not wait for")]
    Unjoined,
    /// A capturing stream waited for work that one of the capture's streams was given before.
    #[error("captured work cannot wait for work from before the capture")]
    Isolation,
    /// The null stream was used while a stream that follows it is capturing.
    #[error("the null stream cannot wait for a stream that is capturing")]
    NullStream,
    /// The host asked about an event that stands for captured work.
    #[error("the event stands for captured work, which has not been submitted")]
    CapturedEvent,
}
