//! Changing an executable.

use std::collections::HashMap;
use std::mem;

use super::executable::Executable;
use super::model::{Body, Graph, Operation, Task};
use crate::error::{GraphError, Result};
use crate::node::{Key, Node};

/// Whether a node may change from the first task to the second.
type Rule<'a> = &'a mut dyn FnMut(&Task, &Task) -> bool;

impl Executable {
    /// What the copy of `node` does. `node` is of the graph that was instantiated.
    pub fn task(&self, node: Node) -> Result<Task> {
        let task = self.state.lock().body.nodes.get(self.key(node)?)?.value.clone();
        Ok(task.embedded(0)?)
    }

    /// Gives the copy of `node` another task of the same kind; for a child graph, one of the same
    /// shape.
    pub fn replace(&self, node: Node, task: impl Into<Task>) -> Result<()> {
        let (key, task) = (self.key(node)?, Graph::admit(task.into(), 0)?);
        let state = &mut *self.state.lock();
        check_change(&state.body.nodes.get(key)?.value, &task, node, &mut |_, _| true)?;
        let old = mem::replace(state.body.nodes.value_mut(key)?, task);
        if let Operation::Child(child) = old.operation {
            let kept = child.body().all_kept();
            drop(child);
            state.release(kept);
        }
        Ok(state.note_change(key)?)
    }

    /// Whether the copy of `node` runs.
    pub fn is_enabled(&self, node: Node) -> Result<bool> {
        let (key, state) = (self.key(node)?, self.state.lock());
        state.body.nodes.get(key)?;
        Ok(!state.disabled.contains(&key))
    }

    /// Makes the copy of `node` act as an empty node, or as itself again. Updates leave that be.
    pub fn set_enabled(&self, node: Node, enabled: bool) -> Result<()> {
        let (key, state) = (self.key(node)?, &mut *self.state.lock());
        if state.body.nodes.get(key)?.value.operation.is_about_memory() {
            return Err(GraphError::HasMemory("skip the nodes that do so").into());
        }
        if enabled == state.disabled.contains(&key) {
            _ = if enabled { state.disabled.remove(&key) } else { state.disabled.insert(key) };
            state.note_change(key)?;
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
        let mut new = graph.body().shallow_copy();
        new.own_children(0)?;
        let state = &mut *self.state.lock();
        let pairs = pair(&state.body, &new, |key| graph.node(key))?;
        for &(old_key, new_key) in &pairs {
            let (old, new) = (state.body.nodes.get(old_key)?, new.nodes.get(new_key)?);
            check_change(&old.value, &new.value, graph.node(new_key), &mut allowed)?;
        }
        let kept = state.body.all_kept();
        for (old_key, new_key) in pairs {
            mem::swap(state.body.nodes.value_mut(old_key)?, new.nodes.value_mut(new_key)?);
            state.note_change(old_key)?;
        }
        mem::swap(&mut state.body.kept, &mut new.kept);
        drop(new);
        state.release(kept);
        Ok(())
    }

    fn key(&self, node: Node) -> Result<Key, GraphError> {
        node.key_in(self.source).ok_or(GraphError::UnknownNode)
    }
}

/// Each key of `old` with the key of `new` that replaces it, if both have the same shape. Errors name
/// nodes through `node`.
fn pair(old: &Body, new: &Body, node: impl Fn(Key) -> Node) -> Result<Vec<(Key, Key)>, GraphError> {
    let (old_order, new_order) = (old.nodes.order()?, new.nodes.order()?);
    if old_order.len() != new_order.len() {
        return Err(GraphError::DifferentShape(None));
    }
    let pairs: Vec<_> = old_order.into_iter().zip(new_order).collect();
    let partners: HashMap<_, _> = pairs.iter().copied().collect();
    for &(old_key, new_key) in &pairs {
        let (old, new) = (old.nodes.get(old_key)?, new.nodes.get(new_key)?);
        if !old.value.operation.is_like(&new.value.operation) {
            return Err(GraphError::DifferentKind(node(new_key)));
        }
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

/// Fails unless `node` may change from `old` to `new`, and so may all the nodes nested in it.
fn check_change(old: &Task, new: &Task, node: Node, allowed: Rule) -> Result<(), GraphError> {
    let mut check = |old: &Task, new: &Task, children: &mut Vec<[Graph; 2]>| {
        match (&old.operation, &new.operation) {
            (Operation::Child(old), Operation::Child(new)) => {
                children.push([old.clone(), new.clone()])
            }
            (old, new) if !old.is_like(new) => return Err(GraphError::DifferentKind(node)),
            _ if !allowed(old, new) => return Err(GraphError::Refused(node)),
            _ => {}
        }
        Ok(())
    };
    let mut children = Vec::new();
    check(old, new, &mut children)?;
    while let Some([old, new]) = children.pop() {
        let (old, new) = (old.body(), new.body());
        for (old_key, new_key) in pair(&old, &new, |_| node)? {
            check(&old.nodes.get(old_key)?.value, &new.nodes.get(new_key)?.value, &mut children)?;
        }
    }
    Ok(())
}
