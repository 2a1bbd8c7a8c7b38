//! What HIP adds to the task of a graph's node: its type, and a note of what the program said.

use std::any::Any;
use std::sync::Arc;

use hip_sys::*;
use rocdev_core::graph::{Operation, Task};

pub fn noted(operation: Operation, note: impl Any + Send + Sync) -> Task {
    Task { operation, note: Some(Arc::new(note)) }
}

pub fn kind_of(task: &Task) -> hipGraphNodeType {
    match task.operation {
        Operation::Kernel(_) => hipGraphNodeTypeKernel,
        Operation::Copy(_) => hipGraphNodeTypeMemcpy,
        Operation::Fill(_) => hipGraphNodeTypeMemset,
        Operation::Words(_) => hipGraphNodeTypeBatchMemOp,
        Operation::Host(_) => hipGraphNodeTypeHost,
        Operation::Child(_) => hipGraphNodeTypeGraph,
        Operation::Record(_) => hipGraphNodeTypeEventRecord,
        Operation::Wait(_) => hipGraphNodeTypeWaitEvent,
        Operation::Allocate(_) => hipGraphNodeTypeMemAlloc,
        Operation::Free(_) => hipGraphNodeTypeMemFree,
        _ => hipGraphNodeTypeEmpty,
    }
}
