//! Fill nodes.

use hip_macros::api;
use hip_sys::*;
use rocdev_core::Fill;
use rocdev_core::graph::{Operation, Task};

use super::edit::{Place, node_calls};
use super::executable;
use super::handles::resolve_node;
use crate::c::{Address, In, Out, Plain};
use crate::error::{Error, Result, require};
use crate::memory::fill::Memset;
use crate::release::release;
use crate::task::noted;

fn task_of(p: hipMemsetParams) -> Result<Task> {
    require(matches!(p.elementSize, 1 | 2 | 4) && p.width > 0 && p.height > 0)?;
    let element = &p.value.to_le_bytes()[..p.elementSize as usize];
    let Memset(fill) = Memset::rows(p.dst as Address, p.pitch, element, p.width, p.height)?;
    Ok(noted(Operation::Fill(fill), Plain(p)))
}

pub fn decode(_old: Option<&Task>, parameters: In<hipMemsetParams>) -> Result<Task> {
    task_of(parameters.get()?)
}

fn decode_driver(parameters: In<HIP_MEMSET_NODE_PARAMS>) -> Result<Task> {
    if release().has_one_fill_layout {
        return decode(None, parameters.cast());
    }
    let HIP_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height } =
        parameters.get()?;
    task_of(hipMemsetParams { dst, pitch, value, elementSize, width, height })
}

node_calls!(hipGraphAddMemsetNode hipGraphMemsetNodeSetParams hipGraphExecMemsetNodeSetParams
    (parameters: In<hipMemsetParams>) => decode);

/// The structure has no depth, so a captured fill of several slices reads back as its first.
#[api]
fn hipGraphMemsetNodeGetParams(node: hipGraphNode_t, parameters: Out<hipMemsetParams>) -> Result {
    let task = resolve_node(node)?.task()?;
    let Operation::Fill(Fill { to, extent, pattern }) = task.operation else {
        return Err(Error::InvalidValue);
    };
    let element = pattern.bytes();
    let captured = hipMemsetParams {
        dst: to.address as _,
        pitch: to.row_pitch,
        value: element.iter().rev().fold(0, |value, byte| value << 8 | u32::from(*byte)),
        elementSize: element.len() as _,
        width: extent.width / element.len(),
        height: extent.height,
    };
    parameters.set(task.note().map_or(captured, |Plain(given)| *given))
}

#[api]
fn hipDrvGraphAddMemsetNode(
    node: Out<hipGraphNode_t>,
    graph: hipGraph_t,
    after: In<hipGraphNode_t>,
    count: usize,
    parameters: In<HIP_MEMSET_NODE_PARAMS>,
    _context: hipCtx_t,
) -> Result {
    Place(node, graph, after, count).add(|| decode_driver(parameters))
}

#[api]
fn hipDrvGraphExecMemsetNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: In<HIP_MEMSET_NODE_PARAMS>,
    _context: hipCtx_t,
) -> Result {
    executable::set(executable, node, |_| decode_driver(parameters))
}
