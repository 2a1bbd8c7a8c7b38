//! Graphs: making, copying and destroying them.

mod capture;
mod copy;
mod direction;
mod edit;
mod executable;
mod fill;
mod handles;
mod kernel;
mod memory;
mod node;
mod topology;
mod user_object;
mod words;

use std::ffi::c_uint;
use std::fs;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::graph::{Graph, Operation};

use self::handles::{entry_of, forget, resolve, resolve_node};
use crate::c::{Out, Text};
use crate::error::{Error, Recode, Result, require};
use crate::{device, file};

#[api]
fn hipGraphCreate(graph: Out<hipGraph_t>, flags: c_uint) -> Result {
    device::runtime().and(require(flags == 0))?;
    graph.required()?.set(entry_of(&Graph::new())?.handle())
}

#[api]
fn hipGraphDestroy(graph: hipGraph_t) -> Result {
    require(!graph.is_null())?;
    forget(&resolve(graph).recode(Error::InvalidValue, Error::IllegalState)?.graph);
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
    let node = resolve_node(handle)?;
    node.graph().remove(node.node)?;
    node.forget();
    Ok(())
}

/// Any flag asks for the details of every kind of node.
#[api]
fn hipGraphDebugDotPrint(graph: hipGraph_t, path: Text, flags: c_uint) -> Result {
    let (text, path) = (resolve(graph)?.graph.to_dot(flags != 0), file::path(&path)?);
    fs::write(path, text)
        .map_err(|error| Error::OperatingSystem.because(format_args!("{path:?}: {error}")))
}
