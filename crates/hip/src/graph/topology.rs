//! Listing nodes, and listing and changing their dependencies.

use hip_macros::api;
use hip_sys::*;
use rocdev_core::graph::Node;

use super::handles::{GraphRef, resolve, resolve_node, resolve_nodes};
use crate::c::{In, Out};
use crate::error::{Result, require};

type Handles = Out<hipGraphNode_t>;

/// Without an array, gives the number of `nodes`. With one of `count` elements, fills it with as
/// many as fit and then with nulls, and gives the number that did fit.
fn list(graph: &GraphRef, nodes: &[Node], array: Handles, count: Out<usize>) -> Result {
    if array.is_null() {
        return count.set(nodes.len());
    }
    let room = count.get()?;
    let handles = nodes.iter().take(room).map(|node| graph.handle_of(*node));
    let handles = handles.collect::<Result<Vec<_>>>()?;
    count.set(handles.len())?;
    array.set_each(handles.into_iter().chain(std::iter::repeat(std::ptr::null_mut())).take(room))
}

fn edges(
    from: In<hipGraphNode_t>,
    to: In<hipGraphNode_t>,
    count: usize,
) -> Result<Vec<(Node, Node)>> {
    Ok(resolve_nodes(from, count)?.into_iter().zip(resolve_nodes(to, count)?).collect())
}

#[api]
fn hipGraphGetNodes(graph: hipGraph_t, nodes: Handles, count: Out<usize>) -> Result {
    let graph = resolve(graph)?;
    list(&graph, &graph.graph.nodes(), nodes, count)
}

#[api]
fn hipGraphGetRootNodes(graph: hipGraph_t, nodes: Handles, count: Out<usize>) -> Result {
    let graph = resolve(graph)?;
    list(&graph, &graph.graph.roots(), nodes, count)
}

#[api]
fn hipGraphGetEdges(graph: hipGraph_t, from: Handles, to: Handles, count: Out<usize>) -> Result {
    require(from.is_null() == to.is_null())?;
    let (graph, room) = (resolve(graph)?, count.get()?);
    let (firsts, seconds): (Vec<_>, Vec<_>) = graph.graph.edges().into_iter().unzip();
    list(&graph, &firsts, from, count)?;
    count.set(room)?;
    list(&graph, &seconds, to, count)
}

#[api]
fn hipGraphNodeGetDependencies(node: hipGraphNode_t, nodes: Handles, count: Out<usize>) -> Result {
    let node = resolve_node(node)?;
    list(&node.owner, &node.graph().dependencies(node.node)?, nodes, count)
}

#[api]
fn hipGraphNodeGetDependentNodes(
    node: hipGraphNode_t,
    nodes: Handles,
    count: Out<usize>,
) -> Result {
    let node = resolve_node(node)?;
    list(&node.owner, &node.graph().dependents(node.node)?, nodes, count)
}

#[api]
fn hipGraphAddDependencies(
    graph: hipGraph_t,
    from: In<hipGraphNode_t>,
    to: In<hipGraphNode_t>,
    count: usize,
) -> Result {
    Ok(resolve(graph)?.graph.connect(&edges(from, to, count)?)?)
}

#[api]
fn hipGraphRemoveDependencies(
    graph: hipGraph_t,
    from: In<hipGraphNode_t>,
    to: In<hipGraphNode_t>,
    count: usize,
) -> Result {
    Ok(resolve(graph)?.graph.disconnect(&edges(from, to, count)?)?)
}
