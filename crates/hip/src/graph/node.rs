//! Adding and changing nodes of any kind, and the kinds that need little decoding.

use std::any::Any;
use std::sync::Arc;

use hip_macros::api;
use hip_sys::*;
use rocdev::graph::{Graph, Node, Operation, Task};

use super::{Plain, copy, executable, fill, kernel, memory, resolve, resolve_node, resolve_nodes};
use crate::c::{In, Out};
use crate::error::{Error, Recode, Result, require};
use crate::event;
use crate::stream::host_function::HostFunction;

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
            super::node::Place(node, graph, after, after_count).add(|| $decode(None, $($name),*))
        }

        #[hip_macros::api]
        fn $set(node: hipGraphNode_t, $($name: $type),*) -> Result {
            super::node::set(node, |old| $decode(Some(old), $($name),*))
        }

        #[hip_macros::api]
        fn $set_in(executable: hipGraphExec_t, node: hipGraphNode_t, $($name: $type),*) -> Result {
            super::executable::set(executable, node, |old| $decode(Some(old), $($name),*))
        }
    };
}
pub(super) use node_calls;

pub fn noted(operation: Operation, note: impl Any + Send + Sync) -> Task {
    Task { operation, note: Some(Arc::new(note)) }
}

/// The note of a node whose kind `wanted` accepts.
fn note_of<T: Copy + 'static>(node: hipGraphNode_t, wanted: hipGraphNodeType) -> Result<T> {
    let task = resolve_node(node)?.task()?;
    require(kind_of(&task) == wanted)?;
    task.note().map(|Plain(note)| *note).ok_or(Error::InvalidValue)
}

pub fn kind_of(task: &Task) -> hipGraphNodeType {
    match task.operation {
        Operation::Kernel(_) => hipGraphNodeTypeKernel,
        Operation::Copy(_) => hipGraphNodeTypeMemcpy,
        Operation::Fill(_) => hipGraphNodeTypeMemset,
        Operation::Host(_) => hipGraphNodeTypeHost,
        Operation::Child(_) => hipGraphNodeTypeGraph,
        Operation::Record(_) => hipGraphNodeTypeEventRecord,
        Operation::Wait(_) => hipGraphNodeTypeWaitEvent,
        Operation::Allocate(_) => hipGraphNodeTypeMemAlloc,
        Operation::Free(_) => hipGraphNodeTypeMemFree,
        _ => hipGraphNodeTypeEmpty,
    }
}

pub fn host_task(parameters: hipHostNodeParams) -> Result<Task> {
    let function = HostFunction::decode(parameters.fn_, parameters.userData)?;
    Ok(noted(Operation::Host(Arc::new(move || function.call())), Plain(parameters)))
}

pub fn record_task(event: hipEvent_t) -> Result<Task> {
    event_task(Operation::Record, event)
}

fn event_task(operation: fn(Arc<rocdev::Event>) -> Operation, handle: hipEvent_t) -> Result<Task> {
    let event = event::resolve(handle).recode(Error::InvalidHandle, Error::InvalidValue)?;
    Ok(noted(operation(event.point.clone()), Plain(handle)))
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
    event_task(Operation::Wait, event)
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
