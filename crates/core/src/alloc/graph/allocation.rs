//! What one node allocates, and all that graphs have allocated on a device.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use queue::Point;

use super::ledger::GraphMemoryUsage;
use super::segment::{Segment, ledger};
use crate::alloc::room::{Hoard, add_hoard};
use crate::device::{Device, PerDevice, Runtime};
use crate::error::GraphError;

static GRAPH_MEMORY: PerDevice<OnceLock<Arc<GraphMemory>>> = PerDevice::new();

struct GraphMemory {
    device: Device,
    /// By address, the allocations that their own graph does not free. These never overlap.
    open: Mutex<BTreeMap<usize, Weak<Inner>>>,
}

/// Memory that a node allocates. It is usable from that node until a node frees it, in the same
/// graph or another, or [`Runtime::free`] or [`Stream::free_raw`](crate::Stream::free_raw) does.
#[derive(Clone)]
pub struct Allocation(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub segment: Arc<Segment>,
    /// What it takes of the segment.
    pub range: Range<usize>,
    size: usize,
    /// The allocation itself between launches that leave it allocated, since it then outlives its graph.
    live: Mutex<Option<Allocation>>,
}

impl Allocation {
    pub(super) fn new(segment: Arc<Segment>, range: Range<usize>, size: usize) -> Self {
        let inner = Arc::new(Inner { segment, range, size, live: Mutex::default() });
        GraphMemory::of(inner.segment.device)
            .open
            .lock()
            .insert(inner.range.start, Arc::downgrade(&inner));
        Self(inner)
    }

    /// Its first byte, which is the same in every launch.
    pub fn address(&self) -> usize {
        self.0.range.start
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The device whose memory it is.
    pub fn device(&self) -> Device {
        self.0.segment.device
    }

    /// Whether a launch has allocated it, and nothing has freed it.
    pub(crate) fn is_live(&self) -> bool {
        self.0.live.lock().is_some()
    }

    /// Frees what a launch has left allocated: now, or at a point of the stream with that id.
    pub(crate) fn free(&self, when: Option<(u64, &Point)>) -> Result<(), GraphError> {
        // The caller has another reference, so this one is not the last.
        self.0.live.lock().take().ok_or(GraphError::NotAllocated)?;
        ledger(self.device()).release(self.0.segment.address, when);
        Ok(())
    }

    /// Keeps it allocated after the launch that is holding its segment.
    pub(super) fn keep(&self) {
        if self.0.live.lock().replace(self.clone()).is_none() {
            ledger(self.device()).retain(self.0.segment.address);
        }
    }
}

impl Inner {
    /// Makes its address free for another allocation.
    pub fn close(&self) {
        let mut open = GraphMemory::of(self.segment.device).open.lock();
        if open.get(&self.range.start).is_some_and(|it| std::ptr::eq(it.as_ptr(), self)) {
            open.remove(&self.range.start);
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.segment.device.runtime().check().is_ok() {
            self.close();
        }
    }
}

impl PartialEq for Allocation {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:#x} on {:?}", self.size(), self.address(), self.device())
    }
}

impl GraphMemory {
    fn of(device: Device) -> &'static Self {
        GRAPH_MEMORY.of(device).get_or_init(|| {
            let memory = Arc::new(Self { device, open: Mutex::default() });
            add_hoard(device, Arc::<Self>::downgrade(&memory));
            memory
        })
    }
}

impl Hoard for GraphMemory {
    fn trim(&self) -> bool {
        self.device.trim_graph_memory()
    }

    fn spare(&self) -> (usize, Vec<Point>) {
        ledger(self.device).spare()
    }

    fn reset(&self) {
        let open = Vec::from_iter(self.open.lock().values().cloned());
        open.iter().filter_map(Weak::upgrade).for_each(|inner| _ = Allocation(inner).free(None));
        self.trim();
    }
}

impl Runtime {
    /// The allocation that holds `address`, of any graph that does not free it itself.
    pub fn graph_allocation(&'static self, address: usize) -> Option<Allocation> {
        self.devices().find_map(|device| {
            let open = GRAPH_MEMORY.of(device).get()?.open.lock();
            let before = open.range(..=address).next_back()?.1.clone();
            drop(open);
            before.upgrade().map(Allocation).filter(|it| address < it.address() + it.size())
        })
    }
}

impl Device {
    /// How much of its memory graphs have.
    pub fn graph_memory_usage(self) -> GraphMemoryUsage {
        ledger(self).usage
    }

    /// Starts [`GraphMemoryUsage::most_used`] again from the present value.
    pub fn reset_most_used_graph_memory(self) {
        let usage = &mut ledger(self).usage;
        usage.most_used = usage.used;
    }

    /// Starts [`GraphMemoryUsage::most_reserved`] again from the present value.
    pub fn reset_most_reserved_graph_memory(self) {
        let usage = &mut ledger(self).usage;
        usage.most_reserved = usage.reserved;
    }

    /// Gives back the memory that graphs keep for later launches, and returns whether there was any.
    pub fn trim_graph_memory(self) -> bool {
        !ledger(self).trim(usize::MAX).is_empty()
    }
}
