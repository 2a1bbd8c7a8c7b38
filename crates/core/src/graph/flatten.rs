//! A graph and its children as one list of operations, each after those that it depends on.

use std::collections::HashMap;
use std::vec;

use smallvec::{SmallVec, smallvec};

use super::model::{Body, Operation};
use crate::error::GraphError;
use crate::node::Key;

/// The indices of the operations that one depends on.
pub(super) type Dependencies = SmallVec<[usize; 2]>;

/// A child graph becomes an empty operation, its own nodes, and another that joins them. Graphs of
/// the same shape therefore have their operations in the same places.
#[derive(Default)]
pub(super) struct Flat {
    pub operations: Vec<Operation>,
    pub dependencies: Vec<Dependencies>,
}

/// One graph that is being added.
struct Level {
    left: vec::IntoIter<(Key, Operation, SmallVec<[Key; 2]>)>,
    /// The last operation of each node so far.
    ends: HashMap<Key, usize>,
    /// For a child, its node in its parent and the operation that opens it.
    opened: Option<(Key, usize)>,
}

impl Flat {
    /// All of `body`, and the index of the first operation of each of its own nodes.
    pub fn of(body: &Body) -> Result<(Self, HashMap<Key, usize>), GraphError> {
        let (mut flat, mut firsts) = (Self::default(), HashMap::new());
        flat.add(Level::of(body, None)?, |key, index| _ = firsts.insert(key, index))?;
        Ok((flat, firsts))
    }

    /// The operations of one node.
    pub fn of_node(operation: &Operation) -> Result<Vec<Operation>, GraphError> {
        if !matches!(operation, Operation::Child(_)) {
            return Ok(vec![operation.clone()]);
        }
        let (mut flat, left) =
            (Self::default(), vec![(0, operation.clone(), smallvec![])].into_iter());
        flat.add(Level { left, ends: HashMap::new(), opened: None }, |_, _| ())?;
        Ok(flat.operations)
    }

    fn add(
        &mut self,
        top: Level,
        mut note_first: impl FnMut(Key, usize),
    ) -> Result<(), GraphError> {
        let mut levels = vec![top];
        while let Some(level) = levels.last_mut() {
            let Some((key, operation, after)) = level.left.next() else {
                if let Some(Level { ends, opened: Some((key, first)), .. }) = levels.pop() {
                    let last =
                        self.push(Operation::Empty, ends.into_values().chain([first]).collect());
                    levels.last_mut().map(|parent| parent.ends.insert(key, last));
                }
                continue;
            };
            let opener = level.opened.filter(|_| after.is_empty()).map(|(_, first)| first);
            let after = after.iter().map(|key| level.ends[key]).chain(opener).collect();
            if level.opened.is_none() {
                note_first(key, self.operations.len());
            }
            match operation {
                Operation::Child(child) => {
                    let first = self.push(Operation::Empty, after);
                    levels.push(Level::of(&child.body(), Some((key, first)))?);
                }
                operation => _ = level.ends.insert(key, self.push(operation, after)),
            }
        }
        Ok(())
    }

    fn push(&mut self, operation: Operation, after: Dependencies) -> usize {
        self.operations.push(operation);
        self.dependencies.push(after);
        self.operations.len() - 1
    }
}

impl Level {
    fn of(body: &Body, opened: Option<(Key, usize)>) -> Result<Self, GraphError> {
        let node = |key| {
            body.nodes.get(key).map(|it| (key, it.value.operation.clone(), it.dependencies.clone()))
        };
        let nodes: Vec<_> = body.nodes.order()?.into_iter().map(node).collect::<Result<_, _>>()?;
        Ok(Self { ends: HashMap::with_capacity(nodes.len()), left: nodes.into_iter(), opened })
    }
}
