//! Graphs, and the handles of their nodes.
//!
//! The device layer makes nodes and graphs of its own accord, in capturing and copying. Each gets
//! a handle when C first asks for it, and a graph's handle takes those of its parts with it.

mod capture;
mod copy;
mod executable;
mod fill;
mod kernel;
mod memory;
mod modes;
mod node;
mod topology;
mod user_object;

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, c_uint};
use std::fs;
use std::os::unix::ffi::OsStrExt;

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev::graph::{Graph, Node, Operation, Task};

pub use self::modes::{check_blocking_call, check_device_wait, check_unsafe_call};
pub use self::node::{host_task, record_task};
use crate::c::{In, Out, Text};
use crate::error::{Error, Result, require};
use crate::handle::{Ref, Table, Tag};

static GRAPHS: Table<ihipGraph, Entry> = Table::new(Tag::Graph);
static NODES: Table<hipGraphNode, (Plain<hipGraph_t>, Node)> = Table::new(Tag::GraphNode);
/// The handle of each graph that has one, by the graph's id.
static HANDLES: Mutex<BTreeMap<u64, Plain<hipGraph_t>>> = Mutex::new(BTreeMap::new());

/// A handle or a C structure, whose pointers are kept only to be given back.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
struct Plain<T>(T);

// SAFETY: nothing follows the pointers.
unsafe impl<T: Copy> Send for Plain<T> {}
// SAFETY: likewise.
unsafe impl<T: Copy> Sync for Plain<T> {}

struct Entry {
    graph: Graph,
    parts: Mutex<Parts>,
}

/// What C has been given of a graph.
#[derive(Default)]
struct Parts {
    nodes: HashMap<Node, Plain<hipGraphNode_t>>,
    children: HashMap<Node, Graph>,
    /// By stream id, the array that `hipStreamGetCaptureInfo_v2` last pointed to.
    frontiers: HashMap<u64, Vec<Plain<hipGraphNode_t>>>,
    /// By handle, the references to user objects that the graph owns.
    user_objects: HashMap<usize, u64>,
}

type GraphRef = Ref<ihipGraph, Entry>;

/// A node, with its graph.
struct NodeRef {
    owner: GraphRef,
    node: Node,
}

fn resolve(graph: hipGraph_t) -> Result<GraphRef> {
    GRAPHS.get(graph).ok_or(Error::InvalidValue)
}

fn resolve_node(node: hipGraphNode_t) -> Result<NodeRef> {
    let (Plain(graph), node) = *NODES.get(node).ok_or(Error::InvalidValue)?;
    Ok(NodeRef { owner: resolve(graph)?, node })
}

/// Stops at the first bad handle, so a count that is too high reads little past the array.
fn resolve_nodes(nodes: In<hipGraphNode_t>, count: usize) -> Result<Vec<Node>> {
    (0..count).map(|index| Ok(resolve_node(nodes.at(index)?)?.node)).collect()
}

/// The entry of `graph`, which is made if it has none.
fn entry_of(graph: &Graph) -> Result<GraphRef> {
    let mut handles = HANDLES.lock();
    if let Some(Plain(handle)) = handles.get(&graph.id()) {
        return resolve(*handle);
    }
    let entry = GRAPHS.insert_and_get(Entry { graph: graph.clone(), parts: Mutex::default() })?;
    handles.insert(graph.id(), Plain(entry.handle()));
    Ok(entry)
}

/// Ends the handle of `graph`, if it has one.
fn forget(graph: &Graph) {
    let handle = HANDLES.lock().remove(&graph.id());
    handle.map(|Plain(handle)| GRAPHS.remove(handle));
}

impl GraphRef {
    fn handle_of(&self, node: Node) -> Result<hipGraphNode_t> {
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
    fn graph(&self) -> &Graph {
        &self.owner.graph
    }

    fn task(&self) -> Result<Task> {
        Ok(self.graph().task(self.node)?)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let parts = self.parts.get_mut();
        parts.nodes.values().for_each(|Plain(node)| drop(NODES.remove(*node)));
        parts.children.values().for_each(forget);
    }
}

#[api]
fn hipGraphCreate(graph: Out<hipGraph_t>, flags: c_uint) -> Result {
    require(flags == 0)?;
    graph.required()?.set(entry_of(&Graph::new())?.handle())
}

#[api]
fn hipGraphDestroy(graph: hipGraph_t) -> Result {
    require(!graph.is_null())?;
    forget(&GRAPHS.get(graph).ok_or(Error::IllegalState)?.graph);
    Ok(())
}

#[api]
fn hipGraphClone(copy: Out<hipGraph_t>, graph: hipGraph_t) -> Result {
    copy.required()?.set(entry_of(&resolve(graph)?.graph.duplicate()?)?.handle())
}

#[api]
fn hipGraphNodeFindInClone(
    found: Out<hipGraphNode_t>,
    original: hipGraphNode_t,
    copy: hipGraph_t,
) -> Result {
    let copy = resolve(copy)?;
    let node = copy.graph.copy_of(resolve_node(original)?.node).ok_or(Error::InvalidValue)?;
    found.set(copy.handle_of(node)?)
}

#[api]
fn hipGraphChildGraphNodeGetGraph(node: hipGraphNode_t, graph: Out<hipGraph_t>) -> Result {
    let node = resolve_node(node)?;
    let Operation::Child(child) = node.task()?.operation else { return Err(Error::InvalidValue) };
    node.owner.parts.lock().children.insert(node.node, child.clone());
    graph.set(entry_of(&child)?.handle())
}

#[api]
fn hipGraphDestroyNode(handle: hipGraphNode_t) -> Result {
    let NodeRef { owner, node } = resolve_node(handle)?;
    owner.graph.remove(node)?;
    NODES.remove(handle);
    owner.parts.lock().nodes.remove(&node);
    let child = owner.parts.lock().children.remove(&node);
    child.inspect(forget);
    Ok(())
}

/// Any flag asks for the details of every kind of node.
#[api]
fn hipGraphDebugDotPrint(graph: hipGraph_t, path: Text, flags: c_uint) -> Result {
    let (text, path) = (resolve(graph)?.graph.to_dot(flags != 0), path.c_str()?);
    fs::write(OsStr::from_bytes(path.to_bytes()), text)
        .map_err(|error| Error::OperatingSystem.because(format_args!("{path:?}: {error}")))
}
