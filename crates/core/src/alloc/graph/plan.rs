//! What one launch does to graph memory.
//!
//! Nodes that allocate and free have no packet. A launch holds all the segments that it allocates in
//! before its first node, and lets go of them after its last.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use queue::{Point, Strand};

use super::allocation::Allocation;
use super::ledger::Claim;
use super::segment::{Segment, ledger};
use crate::error::{GraphError, Result};

#[derive(Default)]
pub(crate) struct MemoryPlan {
    /// Largest first, each with whether any of `lasting` is in it.
    segments: Vec<(Arc<Segment>, bool)>,
    /// What it allocates and does not free.
    lasting: Vec<Allocation>,
    /// What it frees and does not allocate.
    foreign: Vec<Allocation>,
}

/// The segments that a launch holds. Dropping this lets go of them, as if they had not been used.
pub(crate) struct Held {
    stream: u64,
    segments: Vec<Arc<Segment>>,
}

impl MemoryPlan {
    /// The plan for nodes that each allocate or else free, in the order that they run.
    pub fn new<'a>(nodes: impl Iterator<Item = (&'a Allocation, bool)>) -> Self {
        let (mut segments, mut lasting, mut foreign) = (HashMap::new(), HashMap::new(), Vec::new());
        for (allocation, allocates) in nodes {
            let (segment, identity) = (&allocation.0.segment, Arc::as_ptr(&allocation.0));
            if allocates {
                segments.entry(segment.address).or_insert_with(|| (segment.clone(), false));
                lasting.insert(identity, allocation.clone());
            } else if lasting.remove(&identity).is_none() {
                foreign.push(allocation.clone());
            }
        }
        for allocation in lasting.values() {
            segments.entry(allocation.0.segment.address).and_modify(|(_, lasts)| *lasts = true);
        }
        let mut segments = Vec::from_iter(segments.into_values());
        segments.sort_by_key(|(segment, _)| Reverse(segment.size));
        Self { segments, lasting: lasting.into_values().collect(), foreign }
    }

    /// Fails if a launch would allocate what is allocated, or free what is not. With `free_first`,
    /// what is still allocated is as good as free.
    #[inline]
    pub fn check(&self, free_first: bool) -> Result<(), GraphError> {
        if !free_first && self.lasting.iter().any(Allocation::is_live) {
            return Err(GraphError::StillAllocated);
        }
        if self.foreign.iter().all(Allocation::is_live) {
            Ok(())
        } else {
            Err(GraphError::NotAllocated)
        }
    }

    /// Puts memory behind every segment, for the later work of a stream on `strand`.
    #[inline]
    pub fn hold(&self, stream: u64, strand: &Strand) -> Result<Held> {
        let claim = |segment: &Segment, lasts| Claim { segment: segment.address, stream, lasts };
        let (mut held, mut bare) = (Held { stream, segments: Vec::new() }, Vec::new());
        // Those that have memory come first, so that none of the others takes it.
        for (segment, lasts) in &self.segments {
            match segment.hold_if_backed(claim(segment, *lasts), strand)? {
                true => held.segments.push(segment.clone()),
                false => bare.push((segment, *lasts)),
            }
        }
        for (segment, lasts) in bare {
            segment.hold(claim(segment, lasts), strand)?;
            held.segments.push(segment.clone());
        }
        Ok(held)
    }

    /// Takes note of a launch that has been submitted, and ends at `end`.
    #[inline]
    pub fn launched(&self, mut held: Held, end: &Point) {
        let when = Some((held.stream, end));
        self.lasting.iter().for_each(Allocation::keep);
        // This fails only if the host has freed it meanwhile.
        self.foreign.iter().for_each(|allocation| _ = allocation.free(when));
        held.release(when);
    }
}

impl Held {
    #[inline]
    fn release(&mut self, when: Option<(u64, &Point)>) {
        self.segments.drain(..).for_each(|it| ledger(it.device).release(it.address, when));
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        self.release(None);
    }
}
