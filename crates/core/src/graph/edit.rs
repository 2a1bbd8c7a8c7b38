//! Building a graph, and reading it back.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;

use smallvec::SmallVec;

use super::model::{Body, Graph, Kept, Operation, Task};
use crate::alloc::Allocation;
use crate::device::{Device, Runtime};
use crate::error::{Error, GraphError, Result};
use crate::node::{Key, Node};

impl Graph {
    /// Adds a node that starts when all of `after` have finished.
    #[inline]
    pub fn add(&self, task: impl Into<Task>, after: &[Node]) -> Result<Node> {
        let task = Self::admit(task.into(), self.0.depth)?;
        Ok(self.node(self.body().add(task, &self.keys(after)?)?))
    }

    /// Adds a node that allocates `size` bytes on `device`, which kernels on `peers` can use too.
    pub fn allocate(
        &self,
        device: impl Into<Device>,
        size: usize,
        peers: &[Device],
        after: &[Node],
    ) -> Result<(Node, Allocation)> {
        self.check_may_have_memory()?;
        let (after, body) = (self.keys(after)?, &mut *self.body());
        body.nodes.check_dependencies(&after)?;
        let had_memory = body.memory.is_some();
        let allocated =
            body.memory.get_or_insert_default().allocate(device.into(), size, peers, &after);
        body.memory.take_if(|_| allocated.is_err() && !had_memory);
        let allocation = allocated?;
        Ok((
            self.node(body.add(Operation::Allocate(allocation.clone()).into(), &after)?),
            allocation,
        ))
    }

    /// Adds a node that frees the allocation at `address`, which any graph may have made.
    pub fn free(&self, address: usize, after: &[Node]) -> Result<Node> {
        self.check_may_have_memory()?;
        let (after, body) = (self.keys(after)?, &mut *self.body());
        body.nodes.check_dependencies(&after)?;
        let is_freed =
            |it: &Allocation| body.memory.as_ref().is_some_and(|memory| memory.frees(it));
        let found = Runtime::get()?.graph_allocation(address);
        let allocation = found.filter(|it| it.address() == address && !is_freed(it));
        let allocation = allocation.ok_or(GraphError::NotAllocated)?;
        let key = body.add(Operation::Free(allocation.clone()).into(), &after)?;
        body.memory.get_or_insert_default().free(key, &allocation);
        Ok(self.node(key))
    }

    /// Removes a node, and the dependencies on it and of it.
    pub fn remove(&self, node: Node) -> Result<()> {
        let (key, mut body) = (self.key(node)?, self.body());
        if body.nodes.get(key)?.value.operation.is_about_memory() {
            return Err(GraphError::HasMemory("lose the nodes that do so").into());
        }
        body.loosen()?;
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
        body.loosen()?;
        Ok(body.nodes.disconnect(&self.key_pairs(edges)?)?)
    }

    /// Another graph with the same nodes and dependencies.
    pub fn duplicate(&self) -> Result<Self> {
        Ok(self.copy_at(0)?)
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

    /// Fails unless each of `nodes` is in this graph.
    pub(crate) fn check_nodes(&self, nodes: &[Node]) -> Result<(), GraphError> {
        let body = self.body();
        nodes.iter().try_for_each(|node| body.nodes.get(self.key(*node)?).map(drop))
    }

    /// Fails unless a new node can depend on `nodes`.
    pub(crate) fn check_dependencies(&self, nodes: &[Node]) -> Result<(), GraphError> {
        self.body().nodes.check_dependencies(&self.keys(nodes)?)
    }

    /// Whether each of `nodes` is one of `ends`, or comes before one.
    pub(crate) fn lead_to(
        &self,
        nodes: impl Iterator<Item = Node>,
        ends: impl Iterator<Item = Node>,
    ) -> bool {
        let mut loose: HashSet<_> = nodes.map(|node| node.key).collect();
        let (body, ends) = (self.body(), Vec::from_iter(ends.map(|node| node.key)));
        loose.is_empty()
            || body.nodes.ancestry(&ends).any(|key| loose.remove(&key) && loose.is_empty())
    }

    /// Checks a task that comes from the program. No lock is held, since a child may be any graph.
    #[inline]
    pub(super) fn admit(task: Task, depth: usize) -> Result<Task> {
        match &task.operation {
            Operation::Allocate(_) | Operation::Free(_) => {
                return Err(Error::InvalidValue("memory nodes come from `allocate` and `free`"));
            }
            Operation::Copy(transfer) => _ = transfer.ends(Runtime::get()?)?,
            Operation::Words(all) => {
                all.iter().try_for_each(|it| it.end(Runtime::get()?).map(drop))?
            }
            Operation::Fill(fill) => {
                // A GPU's memory need not be usable yet.
                let runtime = Runtime::get()?;
                if fill.end(runtime)?.is_some_and(|to| to.owner().is_none()) {
                    fill.check(runtime.device(0)?)?;
                }
            }
            _ => {}
        }
        Ok(task.embedded(depth)?)
    }

    fn check_may_have_memory(&self) -> Result<(), GraphError> {
        if self.0.depth == 0 { Ok(()) } else { Err(GraphError::HasMemory("be a child")) }
    }

    fn nodes_of(&self, keys: &[Key]) -> Vec<Node> {
        keys.iter().map(|key| self.node(*key)).collect()
    }

    fn key(&self, node: Node) -> Result<Key, GraphError> {
        node.key_in(self.id()).ok_or(GraphError::UnknownNode)
    }

    #[inline]
    fn keys(&self, nodes: &[Node]) -> Result<SmallVec<[Key; 2]>, GraphError> {
        let mut keys = SmallVec::new();
        nodes.iter().try_for_each(|node| self.key(*node).map(|key| keys.push(key))).map(|()| keys)
    }

    fn key_pairs(&self, edges: &[(Node, Node)]) -> Result<Vec<(Key, Key)>, GraphError> {
        edges.iter().map(|&(first, second)| Ok((self.key(first)?, self.key(second)?))).collect()
    }
}

impl Body {
    #[inline]
    fn add(&mut self, task: Task, after: &[Key]) -> Result<Key, GraphError> {
        let key = self.nodes.add(task, after)?;
        self.memory.iter_mut().for_each(|memory| memory.add(key, after));
        Ok(key)
    }

    fn loosen(&mut self) -> Result<(), GraphError> {
        match self.memory.as_mut().is_none_or(|memory| memory.loosen()) {
            true => Ok(()),
            false => Err(GraphError::HasMemory("lose a dependency once it reuses an address")),
        }
    }
}
