//! Adding and changing a node, whatever its kind.

use hip_sys::*;
use rocdev_core::graph::{Graph, Node, Task};

use super::handles::{resolve, resolve_node, resolve_nodes};
use crate::c::{In, Out};
use crate::error::{Error, Recode, Result};

/// The four parameters with which every call that adds a node begins.
#[derive(Clone, Copy)]
pub struct Place(pub Out<hipGraphNode_t>, pub hipGraph_t, pub In<hipGraphNode_t>, pub usize);

impl Place {
    /// Adds the task that `decode` gives, which is called only if the place is valid.
    pub fn add(self, decode: impl FnOnce() -> Result<Task>) -> Result {
        self.add_with(|graph, after| Ok(graph.add(decode()?, after)?))
    }

    pub fn add_with(self, add: impl FnOnce(&Graph, &[Node]) -> Result<Node>) -> Result {
        let Self(handle, graph, after, count) = self;
        let (handle, graph) = (handle.required()?, resolve(graph)?);
        handle.set(graph.handle_of(add(&graph.graph, &resolve_nodes(after, count)?)?)?)
    }
}

/// Gives a node the task that `decode` makes, which is shown the one that it has.
pub fn set(node: hipGraphNode_t, decode: impl FnOnce(&Task) -> Result<Task>) -> Result {
    let node = resolve_node(node)?;
    let replaced = node.graph().replace(node.node, decode(&node.task()?)?);
    replaced.recode(Error::GraphExecUpdateFailure, Error::InvalidValue)
}

/// Exports the calls that add a kind of node, change one, and change one in an executable. Each
/// takes the same parameters after its own, which `$decode` makes a task of.
macro_rules! node_calls {
    ($add:ident $set:ident $set_in:ident ($($name:ident: $type:ty),*) => $decode:path) => {
        #[hip_macros::api]
        fn $add(
            node: Out<hipGraphNode_t>,
            graph: hipGraph_t,
            after: In<hipGraphNode_t>,
            after_count: usize,
            $($name: $type),*
        ) -> Result {
            super::edit::Place(node, graph, after, after_count).add(|| $decode(None, $($name),*))
        }

        #[hip_macros::api]
        fn $set(node: hipGraphNode_t, $($name: $type),*) -> Result {
            super::edit::set(node, |old| $decode(Some(old), $($name),*))
        }

        #[hip_macros::api]
        fn $set_in(executable: hipGraphExec_t, node: hipGraphNode_t, $($name: $type),*) -> Result {
            super::executable::set(executable, node, |old| $decode(Some(old), $($name),*))
        }
    };
}
pub(super) use node_calls;
