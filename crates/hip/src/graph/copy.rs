//! Copy nodes. One that was described in any way can be changed, and read back, in any other.

use std::ptr;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::graph::{Operation, Task};
use rocdev_core::{Pitched, Transfer};

use super::direction::{Description, Note, kind_of, transfer_of};
use super::edit::{self, Place, node_calls};
use super::executable;
use super::handles::resolve_node;
use crate::c::{Address, In, Out, Plain};
use crate::error::{Error, Recode, Result, require};
use crate::memory::copy::Memcpy;
use crate::task::noted;
use crate::{code, device};

fn task_of(copy: Memcpy, description: Description) -> Result<Task> {
    copy.check_kind(device::current()?)?;
    Ok(noted(Operation::Copy(copy.transfer), Note { kind: copy.kind, description }))
}

/// A row is refused if it is empty, or if pageable memory is said to be on a device or the reverse.
fn row(copy: Memcpy) -> Result<Task> {
    let (Transfer { to, from, extent }, runtime) = (copy.transfer, device::runtime()?);
    require(!extent.is_empty())?;
    let is_pageable = |end: Pitched| runtime.memory().inspect(end.address, |_, _| ()).is_none();
    let on_device = |end: Pitched| runtime.owner_of(end.address).is_some();
    require(match copy.kind {
        hipMemcpyDefault => true,
        kind if is_pageable(from) && on_device(to) => kind == hipMemcpyHostToDevice,
        kind if on_device(from) && is_pageable(to) => kind == hipMemcpyDeviceToHost,
        _ => true,
    })?;
    task_of(copy, Description::Row)
}

fn decode_row(
    old: Option<&Task>,
    to: Address,
    from: Address,
    size: usize,
    kind: hipMemcpyKind,
) -> Result<Task> {
    require(old.is_none() || to != from)?;
    row(Memcpy::linear(to, from, size, kind)?)
}

/// The host's shadow of a variable is not where the variable's value is.
fn check_is_no_symbol(address: Address) -> Result {
    let variable = code::variable(address, device::current()?);
    require(!variable.is_ok_and(|variable| variable.address() != address))
}

fn decode_to_symbol(
    _old: Option<&Task>,
    symbol: Address,
    from: Address,
    size: usize,
    offset: usize,
    kind: hipMemcpyKind,
) -> Result<Task> {
    let copy = Memcpy::to_symbol(symbol, from, size, offset, kind, ptr::null_mut());
    let copy = copy.recode(Error::InvalidMemcpyDirection, Error::InvalidValue)?;
    check_is_no_symbol(from).and(row(copy))
}

fn decode_from_symbol(
    _old: Option<&Task>,
    to: Address,
    symbol: Address,
    size: usize,
    offset: usize,
    kind: hipMemcpyKind,
) -> Result<Task> {
    let copy = Memcpy::from_symbol(to, symbol, size, offset, kind, ptr::null_mut())?;
    check_is_no_symbol(to).and(row(copy))
}

fn decode_3d(_old: Option<&Task>, description: In<hipMemcpy3DParms>) -> Result<Task> {
    box_task(description.get()?)
}

pub fn box_task(description: hipMemcpy3DParms) -> Result<Task> {
    task_of(Memcpy::from_3d(&description)?, Description::Runtime(Plain(description)))
}

fn decode_driver(description: In<HIP_MEMCPY3D>) -> Result<Task> {
    let description = description.get()?;
    task_of(Memcpy::from_driver_3d(&description)?, Description::Driver(Plain(description)))
}

node_calls!(hipGraphAddMemcpyNode hipGraphMemcpyNodeSetParams hipGraphExecMemcpyNodeSetParams
    (description: In<hipMemcpy3DParms>) => decode_3d);
node_calls!(hipGraphAddMemcpyNode1D hipGraphMemcpyNodeSetParams1D hipGraphExecMemcpyNodeSetParams1D
    (to: Address, from: Address, size: usize, kind: hipMemcpyKind) => decode_row);
node_calls!(hipGraphAddMemcpyNodeToSymbol
    hipGraphMemcpyNodeSetParamsToSymbol hipGraphExecMemcpyNodeSetParamsToSymbol
    (symbol: Address, from: Address, size: usize, offset: usize, kind: hipMemcpyKind)
    => decode_to_symbol);
node_calls!(hipGraphAddMemcpyNodeFromSymbol
    hipGraphMemcpyNodeSetParamsFromSymbol hipGraphExecMemcpyNodeSetParamsFromSymbol
    (to: Address, symbol: Address, size: usize, offset: usize, kind: hipMemcpyKind)
    => decode_from_symbol);

/// A description that gives the same copy as `task`.
fn describe(task: &Task) -> Result<hipMemcpy3DParms> {
    let Transfer { to, from, extent } = transfer_of(task)?;
    let block = |end: Pitched| {
        let pitch = end.row_pitch.max(extent.width);
        let ysize = end.slice_pitch.checked_div(pitch).unwrap_or(0).max(extent.height);
        hipPitchedPtr { ptr: end.address as _, pitch, xsize: extent.width, ysize }
    };
    Ok(hipMemcpy3DParms {
        srcPtr: block(from),
        dstPtr: block(to),
        extent: hipExtent { width: extent.width, height: extent.height, depth: extent.depth },
        kind: kind_of(task)?,
        ..Default::default()
    })
}

#[api]
fn hipGraphMemcpyNodeGetParams(node: hipGraphNode_t, description: Out<hipMemcpy3DParms>) -> Result {
    let task = resolve_node(node)?.task()?;
    description.set(match task.note() {
        Some(Note { description: Description::Runtime(Plain(given)), .. }) => *given,
        _ => describe(&task)?,
    })
}

#[api]
fn hipDrvGraphMemcpyNodeGetParams(node: hipGraphNode_t, description: Out<HIP_MEMCPY3D>) -> Result {
    let task = resolve_node(node)?.task()?;
    if let Some(Note { description: Description::Driver(Plain(given)), .. }) = task.note() {
        return description.set(*given);
    }
    let hipMemcpy3DParms { srcPtr: from, dstPtr: to, extent, .. } = describe(&task)?;
    description.set(HIP_MEMCPY3D {
        srcMemoryType: hipMemoryTypeUnified,
        srcDevice: from.ptr,
        srcPitch: from.pitch,
        srcHeight: from.ysize,
        dstMemoryType: hipMemoryTypeUnified,
        dstDevice: to.ptr,
        dstPitch: to.pitch,
        dstHeight: to.ysize,
        WidthInBytes: extent.width,
        Height: extent.height,
        Depth: extent.depth,
        ..Default::default()
    })
}

#[api]
fn hipDrvGraphAddMemcpyNode(
    node: Out<hipGraphNode_t>,
    graph: hipGraph_t,
    after: In<hipGraphNode_t>,
    count: usize,
    description: In<HIP_MEMCPY3D>,
    context: hipCtx_t,
) -> Result {
    require(!context.is_null())?;
    Place(node, graph, after, count).add(|| decode_driver(description))
}

#[api]
fn hipDrvGraphMemcpyNodeSetParams(node: hipGraphNode_t, description: In<HIP_MEMCPY3D>) -> Result {
    edit::set(node, |_| decode_driver(description))
}

#[api]
fn hipDrvGraphExecMemcpyNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    description: In<HIP_MEMCPY3D>,
    _context: hipCtx_t,
) -> Result {
    executable::set(executable, node, |_| decode_driver(description))
}
