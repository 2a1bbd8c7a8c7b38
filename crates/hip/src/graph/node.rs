//! The kinds of node that need little decoding, and the calls that take a node of any kind.

use hip_macros::api;
use hip_sys::*;
use rocdev_core::graph::{Operation, Task};

use super::edit::{self, Place, node_calls};
use super::handles::{resolve, resolve_node};
use super::{copy, executable, fill, kernel, memory};
use crate::c::{In, Out, Plain};
use crate::error::{Error, Recode, Result, require};
use crate::event::{record_task, wait_task};
use crate::stream::host_function::host_task;
use crate::task::kind_of;

/// The note of a node whose kind `wanted` accepts.
fn note_of<T: Copy + 'static>(node: hipGraphNode_t, wanted: hipGraphNodeType) -> Result<T> {
    let task = resolve_node(node)?.task()?;
    require(kind_of(&task) == wanted)?;
    task.note().map(|Plain(note)| *note).ok_or(Error::InvalidValue)
}

fn child_task(child: hipGraph_t) -> Result<Task> {
    Ok(Operation::Child(resolve(child)?.graph.clone()).into())
}

fn decode_host(_old: Option<&Task>, parameters: In<hipHostNodeParams>) -> Result<Task> {
    host_task(parameters.get()?)
}

fn decode_record(_old: Option<&Task>, event: hipEvent_t) -> Result<Task> {
    record_task(event)
}

fn decode_wait(_old: Option<&Task>, event: hipEvent_t) -> Result<Task> {
    wait_task(event)
}

/// Decodes the description that can be of any kind of node, except those about memory.
fn decode_any(old: Option<&Task>, parameters: &hipGraphNodeParams) -> Result<Task> {
    // SAFETY: every member of the union starts where it does, and the type says which one is set.
    let member = unsafe { In::new(&parameters.__bindgen_anon_1) };
    match parameters.type_ {
        hipGraphNodeTypeKernel => kernel::decode(old, member.cast()),
        hipGraphNodeTypeMemcpy => {
            copy::box_task(member.cast::<hipMemcpyNodeParams>().get()?.copyParams)
        }
        hipGraphNodeTypeMemset => fill::decode(old, member.cast()),
        hipGraphNodeTypeHost => decode_host(old, member.cast()),
        hipGraphNodeTypeGraph => child_task(member.cast().get()?),
        hipGraphNodeTypeEmpty => Ok(Operation::Empty.into()),
        hipGraphNodeTypeWaitEvent => decode_wait(old, member.cast().get()?),
        hipGraphNodeTypeEventRecord => record_task(member.cast().get()?),
        hipGraphNodeTypeExtSemaphoreSignal..=hipGraphNodeTypeMemFree => Err(Error::NotSupported),
        _ => Err(Error::InvalidValue),
    }
}

node_calls!(hipGraphAddHostNode hipGraphHostNodeSetParams hipGraphExecHostNodeSetParams
    (parameters: In<hipHostNodeParams>) => decode_host);
node_calls!(
    hipGraphAddEventRecordNode hipGraphEventRecordNodeSetEvent hipGraphExecEventRecordNodeSetEvent
    (event: hipEvent_t) => decode_record);
node_calls!(
    hipGraphAddEventWaitNode hipGraphEventWaitNodeSetEvent hipGraphExecEventWaitNodeSetEvent
    (event: hipEvent_t) => decode_wait);

#[api]
fn hipGraphHostNodeGetParams(node: hipGraphNode_t, parameters: Out<hipHostNodeParams>) -> Result {
    parameters.set(note_of(node, hipGraphNodeTypeHost)?)
}

#[api]
fn hipGraphEventRecordNodeGetEvent(node: hipGraphNode_t, event: Out<hipEvent_t>) -> Result {
    event.set(note_of(node, hipGraphNodeTypeEventRecord)?)
}

#[api]
fn hipGraphEventWaitNodeGetEvent(node: hipGraphNode_t, event: Out<hipEvent_t>) -> Result {
    event.set(note_of(node, hipGraphNodeTypeWaitEvent)?)
}

#[api]
fn hipGraphNodeGetType(node: hipGraphNode_t, kind: Out<hipGraphNodeType>) -> Result {
    kind.set(kind_of(&resolve_node(node)?.task()?))
}

#[api]
fn hipGraphAddEmptyNode(
    node: Out<hipGraphNode_t>,
    graph: hipGraph_t,
    after: In<hipGraphNode_t>,
    count: usize,
) -> Result {
    Place(node, graph, after, count).add(|| Ok(Operation::Empty.into()))
}

#[api]
fn hipGraphAddChildGraphNode(
    node: Out<hipGraphNode_t>,
    graph: hipGraph_t,
    after: In<hipGraphNode_t>,
    count: usize,
    child: hipGraph_t,
) -> Result {
    Place(node, graph, after, count).add(|| child_task(child))
}

/// AMD's runtime has no better code for a child of another shape.
#[api]
fn hipGraphExecChildGraphNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    child: hipGraph_t,
) -> Result {
    let decode = |old: &Task| require(kind_of(old) == hipGraphNodeTypeGraph).and(child_task(child));
    executable::set(executable, node, decode).recode(Error::GraphExecUpdateFailure, Error::Unknown)
}

#[api]
fn hipGraphAddNode(
    node: Out<hipGraphNode_t>,
    graph: hipGraph_t,
    after: In<hipGraphNode_t>,
    count: usize,
    description: Out<hipGraphNodeParams>,
) -> Result {
    let (place, mut parameters) = (Place(node, graph, after, count), description.get()?);
    let of = &mut parameters.__bindgen_anon_1;
    match parameters.type_ {
        hipGraphNodeTypeMemAlloc => {
            // SAFETY: the type says which member of the union the program has set.
            memory::add_allocation(place, unsafe { Out::new(&raw mut of.alloc) })?;
            description.set(parameters)
        }
        // SAFETY: likewise.
        hipGraphNodeTypeMemFree => memory::add_free(place, unsafe { of.free.dptr }.addr()),
        _ => place.add(|| decode_any(None, &parameters)),
    }
}

#[api]
fn hipGraphExecNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: In<hipGraphNodeParams>,
) -> Result {
    executable::set(executable, node, |old| decode_any(Some(old), &parameters.get()?))
}

#[api]
fn hipGraphNodeSetParams(node: hipGraphNode_t, parameters: In<hipGraphNodeParams>) -> Result {
    edit::set(node, |old| decode_any(Some(old), &parameters.get()?))
}
