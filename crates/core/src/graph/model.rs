//! What a graph is made of. Graphs nest, and nothing here recurses.

use std::any::Any;
use std::mem::discriminant;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fmt, mem};

use quick_lock::{Mutex, MutexGuard};

use super::reuse::Reuse;
use super::topology::Topology;
use crate::alloc::Allocation;
use crate::error::GraphError;
use crate::event::Event;
use crate::node::{Key, Node};
use crate::op::{Fill, KernelCall, Transfer, WordAccess};

/// How deep child graphs may be nested. Each is copied into its parent, so building a nest takes
/// time in proportion to the square of its depth.
pub const MAX_NESTING: usize = 128;

/// Something that a graph keeps alive for its work.
pub type Kept = Arc<dyn Any + Send + Sync>;

/// Operations, and which of them must finish before which others start.
///
/// Clones are the same graph, and may be used from any thread; [`Self::duplicate`] makes another.
#[derive(Clone)]
pub struct Graph(pub(super) Arc<Shared>);

pub(super) struct Shared {
    id: u64,
    /// The number of graphs that it is a child, or a descendant, of.
    pub depth: usize,
    pub is_copy: bool,
    body: Mutex<Body>,
}

#[derive(Default)]
pub(super) struct Body {
    pub nodes: Topology<Task>,
    pub kept: Vec<Kept>,
    /// `None` unless a node allocates or frees.
    pub memory: Option<Box<Reuse>>,
}

/// The work of one node.
#[derive(Clone)]
#[non_exhaustive]
pub enum Operation {
    /// Nothing. Such a node only joins dependencies.
    Empty,
    /// Runs a kernel, on the kernel's device unless it is [portable](KernelCall::portable).
    Kernel(KernelCall),
    /// Copies memory. A launch waits on the host for a copy of pageable memory.
    Copy(Transfer),
    /// Fills memory.
    Fill(Fill),
    /// Writes and waits for words of memory, in order.
    Words(Arc<[WordAccess]>),
    /// Calls a function, as [`Stream::run_on_host`](crate::Stream::run_on_host) does, unless a GPU
    /// has faulted.
    Host(Arc<dyn Fn() + Send + Sync>),
    /// Runs another graph. A node that is given one takes a copy of it.
    Child(Graph),
    /// Records an event.
    Record(Arc<Event>),
    /// Waits for the record that an event has when the graph is launched.
    Wait(Arc<Event>),
    /// Makes memory usable. Only [`Graph::allocate`] adds such a node.
    Allocate(Allocation),
    /// Ends the use of memory. Only [`Graph::free`] adds such a node.
    Free(Allocation),
}

/// An operation, and what a front end remembers about it.
#[derive(Clone)]
pub struct Task {
    /// What the node does.
    pub operation: Operation,
    /// Anything, such as the parameters that a C caller passed. Copies of the node share it.
    pub note: Option<Arc<dyn Any + Send + Sync>>,
}

impl From<Operation> for Task {
    fn from(operation: Operation) -> Self {
        Self { operation, note: None }
    }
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

    pub(super) fn with_body(body: Body, depth: usize, is_copy: bool) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(Shared { id, depth, is_copy, body: Mutex::new(body) }))
    }

    #[inline]
    pub(super) fn body(&self) -> MutexGuard<'_, Body> {
        self.0.body.lock()
    }

    pub(super) fn node(&self, key: Key) -> Node {
        Node { graph: self.id(), key }
    }

    /// A copy to be nested `depth` deep, which shares no child with this graph.
    pub(super) fn copy_at(&self, depth: usize) -> Result<Self, GraphError> {
        let copy = self.shallow_copy_at(depth)?;
        copy.body().own_children(depth)?;
        Ok(copy)
    }

    fn shallow_copy_at(&self, depth: usize) -> Result<Self, GraphError> {
        let mut body = self.body();
        match body.memory {
            _ if depth > MAX_NESTING => Err(GraphError::TooDeep(MAX_NESTING)),
            Some(_) => Err(GraphError::HasMemory("be copied, or be a child")),
            None => Ok(Self::with_body(body.shallow_copy(), depth, true)),
        }
    }
}

impl Body {
    /// A copy that shares its children, and cannot get more nodes that allocate.
    pub fn shallow_copy(&mut self) -> Self {
        let memory = self.memory.as_ref().map(|_| Box::default());
        Self { nodes: self.nodes.copy(), kept: self.kept.clone(), memory }
    }

    /// Replaces its children, and theirs, with copies. It is nested `depth` deep itself.
    pub fn own_children(&mut self, depth: usize) -> Result<(), GraphError> {
        let copy_children = |body: &mut Self, depth: usize, copies: &mut Vec<Graph>| {
            if body.children().next().is_none() {
                return Ok(());
            }
            body.nodes.values_mut().try_for_each(|task| {
                if let Operation::Child(child) = &mut task.operation {
                    *child = child.shallow_copy_at(depth + 1)?;
                    copies.push(child.clone());
                }
                Ok(())
            })
        };
        let mut unfinished = Vec::new();
        copy_children(self, depth, &mut unfinished)?;
        while let Some(copy) = unfinished.pop() {
            copy_children(&mut copy.body(), copy.0.depth, &mut unfinished)?;
        }
        Ok(())
    }

    /// Its children, their children and so on, each after its parent.
    pub fn descendants(&self) -> Vec<Graph> {
        let (mut all, mut visited) = (Vec::from_iter(self.children()), 0);
        while let Some(next) = all.get(visited).cloned() {
            all.extend(next.body().children());
            visited += 1;
        }
        all
    }

    /// What it and its descendants keep alive.
    pub fn all_kept(&self) -> Vec<Kept> {
        let of_descendants = self.descendants().into_iter().flat_map(|it| it.body().kept.clone());
        of_descendants.chain(self.kept.iter().cloned()).collect()
    }

    fn children(&self) -> impl Iterator<Item = Graph> {
        self.nodes.iter().filter_map(|(_, vertex)| match &vertex.value.operation {
            Operation::Child(child) => Some(child.clone()),
            _ => None,
        })
    }
}

impl Drop for Shared {
    /// Empties each descendant that has no other owner before it is dropped.
    fn drop(&mut self) {
        let mut orphans = Vec::from_iter(mem::take(self.body.get_mut()).children());
        while let Some(orphan) = orphans.pop() {
            if let Some(mut last) = Arc::into_inner(orphan.0) {
                orphans.extend(mem::take(last.body.get_mut()).children());
            }
        }
    }
}

impl Task {
    /// The note, if it is a `T`.
    pub fn note<T: Any>(&self) -> Option<&T> {
        self.note.as_ref()?.downcast_ref()
    }

    /// Whether both are sure to do the same, and have the same note.
    #[inline]
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let note = |task: &Self| task.note.as_ref().map(|note| Arc::as_ptr(note).addr());
        note(self) == note(other) && self.operation.is_same_as(&other.operation)
    }

    /// The same task for a graph that is nested `depth` deep, with its own copy of any child.
    #[inline]
    pub(super) fn embedded(self, depth: usize) -> Result<Self, GraphError> {
        let Operation::Child(child) = &self.operation else { return Ok(self) };
        Ok(Self { operation: Operation::Child(child.copy_at(depth + 1)?), ..self })
    }
}

impl Operation {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
    }

    pub(super) fn is_about_memory(&self) -> bool {
        matches!(self, Self::Allocate(_) | Self::Free(_))
    }

    /// Whether both are sure to do the same.
    #[inline]
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Empty, Self::Empty) => true,
            (Self::Kernel(a), Self::Kernel(b)) => a.is_same_as(b),
            (Self::Copy(a), Self::Copy(b)) => a == b,
            (Self::Fill(a), Self::Fill(b)) => a == b,
            (Self::Words(a), Self::Words(b)) => a == b,
            (Self::Allocate(a), Self::Allocate(b)) | (Self::Free(a), Self::Free(b)) => a == b,
            _ => false,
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
