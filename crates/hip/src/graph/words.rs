//! Nodes that write and wait for words of memory.

use std::ffi::c_uint;
use std::sync::Arc;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::graph::{Operation, Task};
use rocdev_core::{Word, WordAccess};

use super::edit::{self, node_calls};
use super::handles::resolve_node;
use crate::c::{In, Out, Plain};
use crate::error::{Error, Result};
use crate::stream::value::decode_batch;
use crate::task::noted;

/// What a node reads back. A captured one has none until it is asked.
struct Note {
    context: Plain<hipCtx_t>,
    batch: Vec<Plain<hipStreamBatchMemOpParams>>,
}

fn task_of(accesses: Arc<[WordAccess]>, context: hipCtx_t) -> Task {
    let batch = accesses.iter().map(encode).map(Plain).collect();
    noted(Operation::Words(accesses), Note { context: Plain(context), batch })
}

fn encode(access: &WordAccess) -> hipStreamBatchMemOpParams {
    let (operation, value) = match (access.value, access.wait) {
        (Word::U32(value), Some(_)) => (hipStreamMemOpWaitValue32, value.into()),
        (Word::U32(value), None) => (hipStreamMemOpWriteValue32, value.into()),
        (Word::U64(value), Some(_)) => (hipStreamMemOpWaitValue64, value),
        (Word::U64(value), None) => (hipStreamMemOpWriteValue64, value),
    };
    let mut encoded = hipStreamBatchMemOpParams::default();
    encoded.waitValue.operation = operation;
    encoded.waitValue.address = access.address as _;
    encoded.waitValue.__bindgen_anon_1.value64 = value;
    encoded.waitValue.flags = access.wait.map_or(0, |(condition, _)| condition as c_uint);
    encoded
}

fn decode(_old: Option<&Task>, parameters: In<hipBatchMemOpNodeParams>) -> Result<Task> {
    let p = parameters.get()?;
    // SAFETY: the program vouches for the array.
    Ok(task_of(decode_batch(unsafe { In::new(p.paramArray) }, p.count, p.flags)?, p.ctx))
}

node_calls!(
    hipGraphAddBatchMemOpNode hipGraphBatchMemOpNodeSetParams hipGraphExecBatchMemOpNodeSetParams
    (parameters: In<hipBatchMemOpNodeParams>) => decode);

/// The array is the node's own, and lasts until that is changed.
#[api]
fn hipGraphBatchMemOpNodeGetParams(
    node: hipGraphNode_t,
    parameters: Out<hipBatchMemOpNodeParams>,
) -> Result {
    if let Task { operation: Operation::Words(accesses), note: None } =
        resolve_node(node)?.task()?
    {
        edit::set(node, |_| Ok(task_of(accesses, std::ptr::null_mut())))?;
    }
    let task = resolve_node(node)?.task()?;
    let Note { context, batch } = task.note().ok_or(Error::InvalidValue)?;
    parameters.set(hipBatchMemOpNodeParams {
        ctx: context.0,
        count: batch.len() as c_uint,
        paramArray: batch.as_ptr().cast_mut().cast(),
        flags: 0,
    })
}
