//! What one node does.

use std::any::Any;
use std::mem::discriminant;
use std::sync::Arc;

use super::{Allocation, Graph};
use crate::raw::{Fill, KernelCall, Transfer};
use crate::{Event, Result, Runtime};

/// The work of one node.
#[derive(Clone)]
#[non_exhaustive]
pub enum Operation {
    /// Nothing. Such a node only joins dependencies.
    Empty,
    /// Runs a kernel, on the kernel's device unless it is [portable](KernelCall::portable).
    Kernel(KernelCall),
    /// Copies memory. A launch waits on the host for a copy of pageable memory.
    Copy(Transfer),
    /// Fills memory.
    Fill(Fill),
    /// Calls a function, as [`Stream::run_on_host`](crate::Stream::run_on_host) does, unless a GPU
    /// has faulted.
    Host(Arc<dyn Fn() + Send + Sync>),
    /// Runs another graph. A node that is given one takes a copy of it.
    Child(Graph),
    /// Records an event.
    Record(Arc<Event>),
    /// Waits for the record that an event has when the graph is launched.
    Wait(Arc<Event>),
    /// Makes memory usable. Only [`Graph::allocate`] adds such a node.
    Allocate(Allocation),
    /// Ends the use of memory. Only [`Graph::free`] adds such a node.
    Free(Allocation),
}

/// An operation, and what a front end remembers about it.
#[derive(Clone)]
pub struct Task {
    /// What the node does.
    pub operation: Operation,
    /// Anything, such as the parameters that a C caller passed. Copies of the node share it.
    pub note: Option<Arc<dyn Any + Send + Sync>>,
}

impl From<Operation> for Task {
    fn from(operation: Operation) -> Self {
        Self { operation, note: None }
    }
}

impl Task {
    /// The note, if it is a `T`.
    pub fn note<T: Any>(&self) -> Option<&T> {
        self.note.as_ref()?.downcast_ref()
    }

    /// The same task for a graph that is nested `depth` deep, with its own copy of any child.
    pub(super) fn embedded(self, depth: usize) -> Result<Self> {
        let Operation::Child(child) = &self.operation else { return Ok(self) };
        Ok(Self { operation: Operation::Child(child.copy_at(depth + 1)?), ..self })
    }
}

impl Operation {
    /// Fails if the memory that it names is not there now.
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Copy(transfer) => Runtime::get()?.check_transfer(transfer),
            Self::Fill(fill) => fill.check_for_later(Runtime::get()?),
            _ => Ok(()),
        }
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
    }

    pub(super) fn is_about_memory(&self) -> bool {
        matches!(self, Self::Allocate(_) | Self::Free(_))
    }
}
