//! Changing an executable.

use std::collections::HashMap;
use std::mem;

use super::topology::Key;
use super::{Body, Executable, Graph, GraphError, Node, Operation, Task};
use crate::Result;

/// Whether a node may change from the first task to the second.
type Rule<'a> = &'a mut dyn FnMut(&Task, &Task) -> bool;

impl Executable {
    /// What the copy of `node` does. `node` is of the graph that was instantiated.
    pub fn task(&self, node: Node) -> Result<Task> {
        let task = self.state.lock().body.nodes.get(node.key_in(self.source)?)?.value.clone();
        task.embedded(0)
    }

    /// Gives the copy of `node` another task of the same kind; for a child graph, one of the same
    /// shape.
    pub fn replace(&self, node: Node, task: impl Into<Task>) -> Result<()> {
        let (key, task) = (node.key_in(self.source)?, Graph::admit(task.into(), 0)?);
        let state = &mut *self.state.lock();
        check_change(&state.body.nodes.get(key)?.value, &task, node, &mut |_, _| true)?;
        state.invalidate()?;
        let old = mem::replace(state.body.nodes.value_mut(key)?, task);
        if let Operation::Child(child) = old.operation {
            state.release_all(child.body().all_kept());
        }
        Ok(())
    }

    /// Whether the copy of `node` runs.
    pub fn is_enabled(&self, node: Node) -> Result<bool> {
        let (key, state) = (node.key_in(self.source)?, self.state.lock());
        state.body.nodes.get(key)?;
        Ok(!state.disabled.contains(&key))
    }

    /// Makes the copy of `node` act as an empty node, or as itself again. Updates leave that be.
    pub fn set_enabled(&self, node: Node, enabled: bool) -> Result<()> {
        let (key, state) = (node.key_in(self.source)?, &mut *self.state.lock());
        if state.body.nodes.get(key)?.value.operation.is_about_memory() {
            return Err(GraphError::HasMemory("skip the nodes that do so").into());
        }
        if enabled == state.disabled.contains(&key) {
            state.invalidate()?;
            _ = if enabled { state.disabled.remove(&key) } else { state.disabled.insert(key) };
        }
        Ok(())
    }

    /// Takes every node's task from `graph`, which has the same shape, or fails and changes
    /// nothing. Nodes are paired in the order that they would run.
    pub fn update(&self, graph: &Graph) -> Result<()> {
        self.update_if(graph, |_, _| true)
    }

    /// Like [`Self::update`], if `allowed` holds for each node's old and new task.
    pub fn update_if(
        &self,
        graph: &Graph,
        mut allowed: impl FnMut(&Task, &Task) -> bool,
    ) -> Result<()> {
        let mut new = graph.body().copy_at(0)?;
        let state = &mut *self.state.lock();
        let pairs = pair(&state.body, &new, &|key| graph.node(key), &mut allowed)?;
        state.invalidate()?;
        state.release_all(state.body.all_kept());
        for (old_key, new_key) in pairs {
            mem::swap(state.body.nodes.value_mut(old_key)?, new.nodes.value_mut(new_key)?);
        }
        mem::swap(&mut state.body.kept, &mut new.kept);
        Ok(())
    }
}

/// Each key of `old` with the key of `new` that replaces it. Errors name nodes through `node`.
fn pair(
    old: &Body,
    new: &Body,
    node: &dyn Fn(Key) -> Node,
    allowed: Rule,
) -> Result<Vec<(Key, Key)>, GraphError> {
    let (old_order, new_order) = (old.nodes.order()?, new.nodes.order()?);
    if old_order.len() != new_order.len() {
        return Err(GraphError::DifferentShape(None));
    }
    let pairs: Vec<_> = old_order.into_iter().zip(new_order).collect();
    let partners: HashMap<_, _> = pairs.iter().copied().collect();
    for &(old_key, new_key) in &pairs {
        let (old, new) = (old.nodes.get(old_key)?, new.nodes.get(new_key)?);
        check_change(&old.value, &new.value, node(new_key), allowed)?;
        let (mut expected, mut found) = (old.dependencies.clone(), new.dependencies.clone());
        expected.iter_mut().for_each(|key| *key = partners[key]);
        expected.sort_unstable();
        found.sort_unstable();
        if expected != found {
            return Err(GraphError::DifferentShape(Some(node(new_key))));
        }
    }
    Ok(pairs)
}

fn check_change(old: &Task, new: &Task, node: Node, allowed: Rule) -> Result<(), GraphError> {
    match (&old.operation, &new.operation) {
        (Operation::Child(old), Operation::Child(new)) => {
            pair(&old.body(), &new.body(), &|_| node, allowed).map(drop)
        }
        (old, new) if !old.is_like(new) => Err(GraphError::DifferentKind(node)),
        _ if !allowed(old, new) => Err(GraphError::Refused(node)),
        _ => Ok(()),
    }
}
