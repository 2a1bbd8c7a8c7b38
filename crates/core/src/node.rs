//! The names of graphs' nodes, which errors use too.

/// Names a vertex, and its copies. Later vertices have greater keys, and no key is used again.
pub(crate) type Key = u64;

/// A node of one graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub(crate) graph: u64,
    pub(crate) key: Key,
}

impl Node {
    /// Its key, if it is of the graph with this id.
    pub(crate) fn key_in(self, graph: u64) -> Option<Key> {
        (self.graph == graph).then_some(self.key)
    }
}
