//! The handles of graphs and their nodes.
//!
//! The device layer makes nodes and graphs of its own accord, in capturing and copying. Each gets
//! a handle when C first asks for it, and a graph's handle takes those of its parts with it.

use std::collections::{BTreeMap, HashMap};

use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::graph::{Graph, Node, Task};

use crate::c::{In, Plain};
use crate::error::{Error, Result};
use crate::handle::{Ref, Table, Tag};

static GRAPHS: Table<ihipGraph, Entry> = Table::new(Tag::Graph);
static NODES: Table<hipGraphNode, (Plain<hipGraph_t>, Node)> = Table::new(Tag::GraphNode);
/// The handle of each graph that has one, by the graph's id.
static HANDLES: Mutex<BTreeMap<u64, Plain<hipGraph_t>>> = Mutex::new(BTreeMap::new());

pub struct Entry {
    pub graph: Graph,
    pub parts: Mutex<Parts>,
}

/// What C has been given of a graph.
#[derive(Default)]
pub struct Parts {
    nodes: HashMap<Node, Plain<hipGraphNode_t>>,
    pub children: HashMap<Node, Graph>,
    /// By stream id, the array that `hipStreamGetCaptureInfo_v2` last pointed to.
    pub frontiers: HashMap<u64, Vec<Plain<hipGraphNode_t>>>,
    /// By handle, the references to user objects that the graph owns.
    pub user_objects: HashMap<usize, u64>,
}

pub type GraphRef = Ref<ihipGraph, Entry>;

/// A node, with its graph.
pub struct NodeRef {
    pub owner: GraphRef,
    pub node: Node,
}

pub fn resolve(graph: hipGraph_t) -> Result<GraphRef> {
    GRAPHS.get(graph).ok_or(Error::InvalidValue)
}

pub fn resolve_node(node: hipGraphNode_t) -> Result<NodeRef> {
    let (Plain(graph), node) = *NODES.get(node).ok_or(Error::InvalidValue)?;
    Ok(NodeRef { owner: resolve(graph)?, node })
}

/// Stops at the first bad handle, so a count that is too high reads little past the array.
pub fn resolve_nodes(nodes: In<hipGraphNode_t>, count: usize) -> Result<Vec<Node>> {
    (0..count).map(|index| Ok(resolve_node(nodes.at(index)?)?.node)).collect()
}

/// The entry of `graph`, which is made if it has none.
pub fn entry_of(graph: &Graph) -> Result<GraphRef> {
    let mut handles = HANDLES.lock();
    if let Some(Plain(handle)) = handles.get(&graph.id()) {
        return resolve(*handle);
    }
    let entry = GRAPHS.insert_and_get(Entry { graph: graph.clone(), parts: Mutex::default() })?;
    handles.insert(graph.id(), Plain(entry.handle()));
    Ok(entry)
}

/// Ends the handle of `graph`, if it has one.
pub fn forget(graph: &Graph) {
    let handle = HANDLES.lock().remove(&graph.id());
    handle.map(|Plain(handle)| GRAPHS.remove(handle));
}

impl GraphRef {
    pub fn handle_of(&self, node: Node) -> Result<hipGraphNode_t> {
        let nodes = &mut self.parts.lock().nodes;
        if let Some(Plain(handle)) = nodes.get(&node) {
            return Ok(*handle);
        }
        let handle = NODES.insert((Plain(self.handle()), node))?;
        nodes.insert(node, Plain(handle));
        Ok(handle)
    }
}

impl NodeRef {
    pub fn graph(&self) -> &Graph {
        &self.owner.graph
    }

    pub fn task(&self) -> Result<Task> {
        Ok(self.graph().task(self.node)?)
    }

    /// Ends the handle of a node that has left its graph, and that of its child graph.
    pub fn forget(self) {
        let mut parts = self.owner.parts.lock();
        let (handle, child) = (parts.nodes.remove(&self.node), parts.children.remove(&self.node));
        drop(parts);
        handle.map(|Plain(handle)| NODES.remove(handle));
        child.inspect(forget);
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let parts = self.parts.get_mut();
        parts.nodes.values().for_each(|Plain(node)| drop(NODES.remove(*node)));
        parts.children.values().for_each(forget);
    }
}
