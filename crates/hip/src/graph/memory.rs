//! Nodes that allocate and free, and the memory that each device keeps for them.

use std::ffi::c_int;
use std::sync::Arc;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::Device;
use rocdev_core::graph::{Graph, Node, Operation};

use super::edit::Place;
use super::handles::resolve_node;
use crate::c::{Address, In, Out, Plain};
use crate::device;
use crate::error::{Error, Result, require};
use crate::memory::location::device_at;

/// What an allocation node was given. A captured one has no note.
struct Note {
    parameters: Plain<hipMemAllocNodeParams>,
    access: Vec<hipMemAccessDesc>,
}

fn allocate(graph: &Graph, after: &[Node], p: hipMemAllocNodeParams) -> Result<(Node, Address)> {
    require(p.poolProps.allocType == hipMemAllocationTypePinned)?;
    require(p.accessDescCount <= device::runtime()?.devices().len())?;
    // SAFETY: the caller of the C function vouches for the array.
    let access = unsafe { In::new(p.accessDescs) }.slice(p.accessDescCount)?.to_vec();
    let granted = access.iter().filter(|it| it.flags != hipMemAccessFlagsProtNone);
    let peers = granted.map(|it| device_at(it.location)).collect::<Result<Vec<_>>>()?;
    let (node, memory) =
        graph.allocate(device_at(p.poolProps.location)?, p.bytesize, &peers, after)?;
    graph.set_note(node, Arc::new(Note { parameters: Plain(p), access }))?;
    Ok((node, memory.address()))
}

pub(super) fn add_allocation(place: Place, parameters: Out<hipMemAllocNodeParams>) -> Result {
    let given = hipMemAllocNodeParams { dptr: std::ptr::null_mut(), ..parameters.get()? };
    parameters.set(given)?;
    place.add_with(|graph, after| {
        let (node, address) = allocate(graph, after, given)?;
        parameters.set(hipMemAllocNodeParams { dptr: address as _, ..given }).map(|()| node)
    })
}

pub(super) fn add_free(place: Place, address: Address) -> Result {
    place.add_with(|graph, after| Ok(graph.free(address, after)?))
}

#[api]
fn hipGraphAddMemAllocNode(
    node: Out<hipGraphNode_t>,
    graph: hipGraph_t,
    after: In<hipGraphNode_t>,
    count: usize,
    parameters: Out<hipMemAllocNodeParams>,
) -> Result {
    add_allocation(Place(node, graph, after, count), parameters)
}

#[api(also = "hipDrvGraphAddMemFreeNode")]
fn hipGraphAddMemFreeNode(
    node: Out<hipGraphNode_t>,
    graph: hipGraph_t,
    after: In<hipGraphNode_t>,
    count: usize,
    address: Address,
) -> Result {
    add_free(Place(node, graph, after, count), address)
}

#[api]
fn hipGraphMemAllocNodeGetParams(
    node: hipGraphNode_t,
    parameters: Out<hipMemAllocNodeParams>,
) -> Result {
    let task = resolve_node(node)?.task()?;
    let Operation::Allocate(memory) = &task.operation else { return Err(Error::InvalidValue) };
    let mut p = hipMemAllocNodeParams { bytesize: memory.size(), ..Default::default() };
    p.poolProps.allocType = hipMemAllocationTypePinned;
    p.poolProps.location =
        hipMemLocation { type_: hipMemLocationTypeDevice, id: device::id_of(memory.device()) };
    if let Some(Note { parameters: Plain(given), access }) = task.note() {
        let accessDescs = if access.is_empty() { std::ptr::null() } else { access.as_ptr() };
        p = hipMemAllocNodeParams { accessDescs, ..*given };
    }
    parameters.set(hipMemAllocNodeParams { dptr: memory.address() as _, ..p })
}

#[api]
fn hipGraphMemFreeNodeGetParams(node: hipGraphNode_t, address: Out<Address>) -> Result {
    match resolve_node(node)?.task()?.operation {
        Operation::Free(memory) => address.set(memory.address()),
        _ => Err(Error::InvalidValue),
    }
}

#[api]
fn hipDeviceGetGraphMemAttribute(
    id: c_int,
    attribute: hipGraphMemAttributeType,
    value: Out<u64>,
) -> Result {
    let usage = device::by_id(id)?.graph_memory_usage();
    value.set(match attribute {
        hipGraphMemAttrUsedMemCurrent => usage.used,
        hipGraphMemAttrUsedMemHigh => usage.most_used,
        hipGraphMemAttrReservedMemCurrent => usage.reserved,
        hipGraphMemAttrReservedMemHigh => usage.most_reserved,
        _ => return Err(Error::InvalidValue),
    } as u64)
}

/// A peak can only be reset, to zero.
#[api]
fn hipDeviceSetGraphMemAttribute(
    id: c_int,
    attribute: hipGraphMemAttributeType,
    value: In<u64>,
) -> Result {
    let device = device::by_id(id)?;
    let reset = match attribute {
        hipGraphMemAttrUsedMemHigh => Device::reset_most_used_graph_memory,
        hipGraphMemAttrReservedMemHigh => Device::reset_most_reserved_graph_memory,
        _ => return Err(Error::InvalidValue),
    };
    require(value.get()? == 0).map(|()| reset(device))
}

#[api]
fn hipDeviceGraphMemTrim(id: c_int) -> Result {
    device::by_id(id)?.trim_graph_memory();
    Ok(())
}
