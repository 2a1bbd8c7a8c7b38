//! Changing an executable.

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
        let position = state.body.nodes.position(key)?;
        check_change(&state.body.nodes.at(position).1.value, &task, node, &mut |_, _| true)?;
        let old = mem::replace(state.body.nodes.value_at(position), task);
        if let Operation::Child(child) = old.operation {
            let kept = child.body().all_kept();
            drop(child);
            state.release(kept);
        }
        state.note_change(position)?;
        state.pass_changes_on();
        Ok(())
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
            state.note_change(state.body.nodes.position(key)?)?;
            state.pass_changes_on();
        }
        Ok(())
    }

    /// Takes every node's task from `graph`, which has the same shape, or fails and changes
    /// nothing. Nodes are paired in the order that they would run.
    pub fn update(&self, graph: &Graph) -> Result<()> {
        self.update_if(graph, |_, _| true)
    }

    /// Like [`Self::update`], if `allowed` holds for each node's old and new task. It must use neither
    /// the executable nor the graph.
    pub fn update_if(
        &self,
        graph: &Graph,
        mut allowed: impl FnMut(&Task, &Task) -> bool,
    ) -> Result<()> {
        let (new, state) = (graph.body(), &mut *self.state.lock());
        let mut changed = Vec::new();
        for (position, in_new) in pair(&state.body, &new, |key| graph.node(key))? {
            let (old, (key, new)) = (&state.body.nodes.at(position).1.value, new.nodes.at(in_new));
            let copy =
                (!old.is_same_as(&new.value)).then(|| new.value.clone().embedded(0)).transpose()?;
            check_change(old, copy.as_ref().unwrap_or(&new.value), graph.node(key), &mut allowed)?;
            changed.extend(copy.map(|task| (position, task)));
        }
        let kept = state.body.all_kept();
        state.body.kept.clone_from(&new.kept);
        drop(new);
        for (position, task) in changed {
            *state.body.nodes.value_at(position) = task;
            state.note_change(position)?;
        }
        state.pass_changes_on();
        state.release(kept);
        Ok(())
    }

    fn key(&self, node: Node) -> Result<Key, GraphError> {
        node.key_in(self.source).ok_or(GraphError::UnknownNode)
    }
}

/// Each position in `old` with the one in `new` that replaces it, if both have the same shape. Errors
/// name nodes through `node`.
fn pair(
    old: &Body,
    new: &Body,
    node: impl Fn(Key) -> Node,
) -> Result<Vec<(usize, usize)>, GraphError> {
    let (old, new) = (&old.nodes, &new.nodes);
    let (old_order, new_order) = (old.order()?, new.order()?);
    if old_order.len() != new_order.len() {
        return Err(GraphError::DifferentShape(None));
    }
    let pairs: Vec<_> = old_order.into_iter().zip(new_order).collect();
    let (mut partners, mut expected, mut found) =
        (vec![0; old.positions()], Vec::new(), Vec::new());
    for &(in_old, in_new) in &pairs {
        let ((_, before), (key, after)) = (old.at(in_old), new.at(in_new));
        if !before.value.operation.is_like(&after.value.operation) {
            return Err(GraphError::DifferentKind(node(key)));
        }
        partners[in_old] = key;
        expected.clear();
        for dependency in &before.dependencies {
            expected.push(partners[old.position(*dependency)?]);
        }
        if !expected.iter().eq(&after.dependencies) {
            after.dependencies[..].clone_into(&mut found);
            expected.sort_unstable();
            found.sort_unstable();
            if expected != found {
                return Err(GraphError::DifferentShape(Some(node(key))));
            }
        }
    }
    Ok(pairs)
}

/// Fails unless `node` may change from `old` to `new`, and so may all the nodes nested in it.
#[inline]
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
        for (before, after) in pair(&old, &new, |_| node)? {
            check(&old.nodes.at(before).1.value, &new.nodes.at(after).1.value, &mut children)?;
        }
    }
    Ok(())
}
