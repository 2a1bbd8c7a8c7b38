//! A graph and its children as one list of operations, each after those that it depends on.

use smallvec::{SmallVec, smallvec};

use super::model::{Body, Graph, Operation};
use crate::error::GraphError;

/// The indices of the operations that one depends on.
pub(super) type Dependencies = SmallVec<[usize; 2]>;

/// A child graph becomes an empty operation, its own nodes, and another that joins them. Graphs of
/// the same shape therefore have their operations in the same places.
#[derive(Default)]
pub(super) struct Flat {
    pub operations: Vec<Operation>,
    pub dependencies: Vec<Dependencies>,
}

/// How far the adding of one graph has got. All of it counts nodes by their positions.
struct Level {
    left: std::vec::IntoIter<usize>,
    /// The last operation of each node so far.
    ends: Vec<Option<usize>>,
    /// For a child, the operation that opens it.
    opener: Option<usize>,
}

impl Flat {
    /// All of `body`, whose children nobody else has, and by position the index of the first operation
    /// of each of its own nodes.
    pub fn of(body: &Body) -> Result<(Self, Vec<usize>), GraphError> {
        let count = body.nodes.positions();
        let (operations, dependencies) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let (mut flat, mut firsts) = (Self { operations, dependencies }, vec![0; count]);
        let mut level = Level::of(body, None)?;
        while let Some(position) = level.left.next() {
            firsts[position] = flat.operations.len();
            if let Some(child) = flat.add_node(body, &mut level, position)? {
                level.ends[position] = Some(flat.add_opened(child)?);
            }
        }
        Ok((flat, firsts))
    }

    /// The operations of a node that runs `child`.
    pub fn of_child(child: &Graph) -> Result<Vec<Operation>, GraphError> {
        let mut flat = Self::default();
        flat.push(Operation::Empty, smallvec![]);
        flat.add_opened(child.clone()).map(|_| flat.operations)
    }

    /// Adds a node's first operation. If it has a child, that is returned.
    #[inline]
    fn add_node(
        &mut self,
        body: &Body,
        level: &mut Level,
        position: usize,
    ) -> Result<Option<Graph>, GraphError> {
        let (vertex, mut after) = (body.nodes.at(position).1, Dependencies::new());
        for key in &vertex.dependencies {
            after.push(level.ends[body.nodes.position(*key)?].expect("the order has it earlier"));
        }
        level.opener.filter(|_| after.is_empty()).inspect(|opener| after.push(*opener));
        let (first, child) = match &vertex.value.operation {
            Operation::Child(child) => (Operation::Empty, Some(child.clone())),
            other => (other.clone(), None),
        };
        level.ends[position] = Some(self.push(first, after));
        Ok(child)
    }

    /// Adds the child that the last operation opens, and returns the index of the one that ends it.
    fn add_opened(&mut self, child: Graph) -> Result<usize, GraphError> {
        // Each with its position in the one before it.
        let (mut levels, mut opened) = (Vec::new(), Some((child, 0)));
        loop {
            if let Some((graph, position)) = opened.take() {
                let level = Level::of(&graph.body(), Some(self.operations.len() - 1))?;
                levels.push((graph, position, level));
            }
            let (graph, in_parent, level) = levels.last_mut().expect("the first to open ends last");
            if let Some(position) = level.left.next() {
                opened = self.add_node(&graph.body(), level, position)?.map(|it| (it, position));
                continue;
            }
            let (in_parent, ends) = (*in_parent, level.ends.iter().chain([&level.opener]));
            let last = self.push(Operation::Empty, ends.flatten().copied().collect());
            levels.pop();
            match levels.last_mut() {
                Some((.., parent)) => parent.ends[in_parent] = Some(last),
                None => return Ok(last),
            }
        }
    }

    #[inline]
    fn push(&mut self, operation: Operation, after: Dependencies) -> usize {
        self.operations.push(operation);
        self.dependencies.push(after);
        self.operations.len() - 1
    }
}

impl Level {
    fn of(body: &Body, opener: Option<usize>) -> Result<Self, GraphError> {
        let ends = vec![None; body.nodes.positions()];
        Ok(Self { left: body.nodes.order()?.into_iter(), ends, opener })
    }
}
