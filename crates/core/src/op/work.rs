//! Everything that a stream can be given.

use std::sync::Arc;

use memory::{Kind, Location, MemoryObject};

use super::{
    Arguments, Condition, End, Extent, IndexSpace, LaunchConfig, Pattern, Word, WordAccess,
};
use crate::alloc::Pool;
use crate::error::Result;
use crate::event::{Event, Record};
use crate::module::Kernel;

/// One piece of work, for [`Stream::submit`](crate::Stream::submit). It borrows what it names, so
/// making one costs nothing; a graph keeps its own copy, an [`Operation`](crate::graph::Operation).
#[non_exhaustive]
pub enum Op<'a> {
    /// Runs a kernel.
    Launch(Launch<'a>),
    /// Copies to the first end from the second. The extent is not empty.
    Copy([&'a End; 2], Extent, Copying),
    /// Fills memory. The extent is not empty, and its width is a multiple of the pattern's size.
    Fill(&'a End, Extent, Pattern),
    /// Makes an event stand for the work so far.
    Record(&'a Event),
    /// Holds later work back until a record of an event is reached.
    Wait(&'a Record),
    /// Calls a function on another thread, with the error if a GPU has faulted by then.
    Host(Box<dyn FnOnce(Result<()>) + Send>),
    /// Allocates this many bytes from a pool.
    Allocate(&'a Pool, usize),
    /// Frees the allocation that holds this address, if it is of one of these kinds.
    Free(usize, &'a [Kind]),
    /// Stores a word.
    WriteValue(&'a End, Word),
    /// Holds later work back until a word, ANDed with the mask, meets the condition.
    WaitValue(&'a End, Condition, Word, u64),
    /// Moves the managed pages that hold, at this address, this many bytes.
    Prefetch(usize, usize, Location),
}

/// What has become of an [`Op`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// It will run in its turn, or has.
    Submitted,
    /// The stream is capturing, so it has become part of a graph.
    Captured,
    /// It was an allocation, which has this address.
    Allocated(Arc<MemoryObject>),
}

/// A kernel with its shape and its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The kernel.
    pub kernel: &'a Kernel,
    /// Its shape.
    pub config: &'a LaunchConfig,
    /// Its arguments.
    pub arguments: Arguments<'a>,
    /// How its grid runs.
    pub mode: LaunchMode<'a>,
}

/// How the grid of a [`Launch`] runs.
#[derive(Clone, Copy, Debug)]
pub enum LaunchMode<'a> {
    /// With three axes that start at zero.
    Plain,
    /// Numbered as in OpenCL. This cannot be captured.
    Range(&'a IndexSpace),
    /// With all of its workgroups resident at once.
    Cooperative,
    /// The same, as one of several grids on different devices. This cannot be captured.
    Among(&'a GridPlace),
}

/// Where one grid stands among those that synchronise with it.
#[derive(Debug)]
pub struct GridPlace {
    pub(crate) index: u32,
    pub(crate) count: u32,
    pub(crate) items_before: u64,
    pub(crate) items_of_all: u64,
    /// What they all count in.
    pub(crate) counter: Arc<MemoryObject>,
}

/// When a copy is done with its memory. Pageable memory is always done with when the call returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copying {
    /// Other memory may still be in use then.
    Async,
    /// The host waits for the copy, unless it is within one GPU's memory. This cannot be captured.
    Blocking,
    /// Like `Async`, where the pageable memory is a Rust borrow. No earlier work can write it, so it
    /// is read at once; and only the CPU touches it, so no failure leaves a GPU using it. This cannot
    /// be captured.
    Borrowed,
}

impl WordAccess {
    pub(crate) fn as_op<'a>(&self, word: &'a End) -> Op<'a> {
        match self.wait {
            Some((condition, mask)) => Op::WaitValue(word, condition, self.value, mask),
            None => Op::WriteValue(word, self.value),
        }
    }
}
