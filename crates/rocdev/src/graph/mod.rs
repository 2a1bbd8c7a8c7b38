//! Graphs: work that is described once and launched many times, for little more than the cost of
//! copying its packets.
//!
//! A [`Graph`] is a description. Build one node by node, or [capture](crate::Stream::capture) what
//! a stream is given. [`Graph::instantiate`] makes an [`Executable`] of it, which a stream can
//! [launch](crate::Stream::launch_graph).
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
//!
//! The nodes of a launch run one after another, in an order that their dependencies allow. So two
//! nodes must not wait for each other by other means, such as by spinning on memory.
//!
//! Lock order: an executable or a capture, then a graph, then its children.

mod block;
mod capture;
mod dot;
mod error;
mod executable;
mod memory;
mod program;
mod task;
mod topology;
mod update;

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::{fmt, mem};

pub use self::memory::Allocation;
pub(crate) use block::GraphMemory;
pub use block::GraphMemoryUsage;
pub use capture::{Capture, CaptureState};
pub(crate) use capture::{CapturedPoint, CapturingFollowers, Membership};
pub use error::{CaptureError, GraphError};
pub use executable::Executable;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
pub use task::{Operation, Task};
use topology::{Key, Topology};

use crate::{Error, Result};

/// How deep child graphs may be nested. Copying and dropping them takes stack for each level.
pub const MAX_NESTING: usize = 128;

/// Something that a graph keeps alive for its work.
pub type Kept = Arc<dyn Any + Send + Sync>;

/// Operations, and which of them must finish before which others start.
///
/// Clones are the same graph, and may be used from any thread; [`Self::duplicate`] makes another.
#[derive(Clone)]
pub struct Graph(Arc<Shared>);

/// A node of one graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    graph: u64,
    key: Key,
}

struct Shared {
    id: u64,
    /// The number of graphs that it is a child, or a descendant, of.
    depth: usize,
    is_copy: bool,
    body: Mutex<Body>,
}

#[derive(Clone, Default)]
struct Body {
    nodes: Topology<Task>,
    kept: Vec<Kept>,
    /// `None` unless a node allocates or frees.
    memory: Option<MemoryNodes>,
}

#[derive(Clone, Default)]
struct MemoryNodes {
    reuse: self::memory::Reuse,
    /// Two executables would allocate the same addresses, so there is one at most.
    executable: Weak<()>,
}

impl Graph {
    /// A graph without nodes.
    pub fn new() -> Self {
        Self::with_body(Body::default(), 0, false)
    }

    /// A number that no other graph of this process has or will have.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// Adds a node that starts when all of `after` have finished.
    pub fn add(&self, task: impl Into<Task>, after: &[Node]) -> Result<Node> {
        let task = Self::admit(task.into(), self.0.depth)?;
        Ok(self.node(self.body().nodes.add(task, &self.keys(after)?)?))
    }

    /// Removes a node, and the dependencies on it and of it.
    pub fn remove(&self, node: Node) -> Result<()> {
        let (key, mut body) = (self.key(node)?, self.body());
        if body.nodes.get(key)?.value.operation.is_about_memory() {
            return Err(GraphError::HasMemory("lose the nodes that do so").into());
        }
        body.check_order_may_loosen()?;
        Ok(body.nodes.remove(key).map(drop)?)
    }

    /// What a node does. A child graph is the node's own, so changing it changes this graph.
    pub fn task(&self, node: Node) -> Result<Task> {
        Ok(self.body().nodes.get(self.key(node)?)?.value.clone())
    }

    /// Gives a node another task of the same kind.
    pub fn replace(&self, node: Node, task: impl Into<Task>) -> Result<()> {
        let (key, task) = (self.key(node)?, Self::admit(task.into(), self.0.depth)?);
        let mut body = self.body();
        let current = body.nodes.value_mut(key)?;
        if !current.operation.is_like(&task.operation) {
            return Err(GraphError::DifferentKind(node).into());
        }
        *current = task;
        Ok(())
    }

    /// Replaces the note of a node's task.
    pub fn set_note(&self, node: Node, note: Arc<dyn Any + Send + Sync>) -> Result<()> {
        self.body().nodes.value_mut(self.key(node)?)?.note = Some(note);
        Ok(())
    }

    /// Its nodes, oldest first.
    pub fn nodes(&self) -> Vec<Node> {
        self.body().nodes.iter().map(|(key, _)| self.node(key)).collect()
    }

    /// Its nodes that depend on none, oldest first.
    pub fn roots(&self) -> Vec<Node> {
        let body = self.body();
        let roots = body.nodes.iter().filter(|(_, vertex)| vertex.dependencies.is_empty());
        roots.map(|(key, _)| self.node(key)).collect()
    }

    /// Its dependencies. The second node of each pair depends on the first.
    pub fn edges(&self) -> Vec<(Node, Node)> {
        let body = self.body();
        let pairs = body.nodes.iter().flat_map(|(first, vertex)| {
            vertex.dependents.iter().map(move |second| (self.node(first), self.node(*second)))
        });
        pairs.collect()
    }

    /// The nodes that `node` depends on.
    pub fn dependencies(&self, node: Node) -> Result<Vec<Node>> {
        Ok(self.nodes_of(&self.body().nodes.get(self.key(node)?)?.dependencies))
    }

    /// The nodes that depend on `node`.
    pub fn dependents(&self, node: Node) -> Result<Vec<Node>> {
        Ok(self.nodes_of(&self.body().nodes.get(self.key(node)?)?.dependents))
    }

    /// Makes the second node of each pair depend on the first, or fails and changes nothing. A
    /// cycle is refused only by [`Self::instantiate`].
    pub fn connect(&self, edges: &[(Node, Node)]) -> Result<()> {
        Ok(self.body().nodes.connect(&self.key_pairs(edges)?)?)
    }

    /// Removes dependencies, or fails and changes nothing.
    pub fn disconnect(&self, edges: &[(Node, Node)]) -> Result<()> {
        let mut body = self.body();
        body.check_order_may_loosen()?;
        Ok(body.nodes.disconnect(&self.key_pairs(edges)?)?)
    }

    /// Another graph with the same nodes and dependencies.
    pub fn duplicate(&self) -> Result<Self> {
        self.copy_at(0)
    }

    /// The node of this graph that is a copy of `original`.
    pub fn copy_of(&self, original: Node) -> Option<Node> {
        let found = self.0.is_copy && self.body().nodes.get(original.key).is_ok();
        found.then(|| self.node(original.key))
    }

    /// Keeps `value` alive while this graph, a later copy or executable of it, or a launch of one
    /// of those, lasts. Returns whether the graph did not have it yet.
    pub fn keep(&self, value: Kept) -> bool {
        let kept = &mut self.body().kept;
        let is_new = !kept.iter().any(|other| Arc::ptr_eq(other, &value));
        kept.extend(is_new.then_some(value));
        is_new
    }

    /// Undoes [`Self::keep`] for this graph alone.
    pub fn release(&self, value: &Kept) {
        self.body().kept.retain(|other| !Arc::ptr_eq(other, value));
    }

    fn with_body(body: Body, depth: usize, is_copy: bool) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(Shared { id, depth, is_copy, body: Mutex::new(body) }))
    }

    fn copy_at(&self, depth: usize) -> Result<Self> {
        if depth > MAX_NESTING {
            return Err(GraphError::TooDeep.into());
        }
        let body = self.body().copy_at(depth)?;
        match body.memory {
            Some(_) => Err(GraphError::HasMemory("be copied, or be a child").into()),
            None => Ok(Self::with_body(body, depth, true)),
        }
    }

    /// Checks a task that comes from the program. No lock is held, since a child may be any graph.
    fn admit(task: Task, depth: usize) -> Result<Task> {
        if task.operation.is_about_memory() {
            return Err(Error::InvalidValue("memory nodes come from `allocate` and `free`"));
        }
        task.operation.check()?;
        task.embedded(depth)
    }

    fn body(&self) -> MutexGuard<'_, Body> {
        self.0.body.lock()
    }

    fn node(&self, key: Key) -> Node {
        Node { graph: self.id(), key }
    }

    fn nodes_of(&self, keys: &[Key]) -> Vec<Node> {
        keys.iter().map(|key| self.node(*key)).collect()
    }

    fn key(&self, node: Node) -> Result<Key, GraphError> {
        node.key_in(self.id())
    }

    fn keys(&self, nodes: &[Node]) -> Result<SmallVec<[Key; 2]>, GraphError> {
        nodes.iter().map(|node| self.key(*node)).collect()
    }

    fn key_pairs(&self, edges: &[(Node, Node)]) -> Result<Vec<(Key, Key)>, GraphError> {
        edges.iter().map(|&(first, second)| Ok((self.key(first)?, self.key(second)?))).collect()
    }
}

impl Node {
    fn key_in(self, graph: u64) -> Result<Key, GraphError> {
        if self.graph == graph { Ok(self.key) } else { Err(GraphError::UnknownNode) }
    }
}

impl Body {
    /// A copy that shares no child graph with this one.
    fn copy_at(&self, depth: usize) -> Result<Self> {
        let mut copy = self.clone();
        for task in copy.nodes.values_mut() {
            *task = mem::replace(task, Operation::Empty.into()).embedded(depth)?;
        }
        Ok(copy)
    }

    fn check_order_may_loosen(&self) -> Result<(), GraphError> {
        match self.memory.as_ref().is_some_and(|memory| memory.reuse.has_happened()) {
            true => Err(GraphError::HasMemory("lose a dependency once it reuses an address")),
            false => Ok(()),
        }
    }
}

impl Default for Graph {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "graph {}", self.id())
    }
}
