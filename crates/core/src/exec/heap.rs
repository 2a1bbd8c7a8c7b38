//! The heap behind `malloc` in kernels. It is set up by the first launch that may need it.

use memory::{Grain, MemoryObject};
use parking_lot::Mutex;
use queue::Point;

use super::Runner;
use crate::device::{Device, PerDevice};
use crate::error::{Error, Result};

/// The sizes that the device library expects of the control block, and of each slab.
const CONTROL_BYTES: usize = 128 << 10;
const SLAB_BYTES: usize = 2 << 20;

static HEAPS: PerDevice<Mutex<Heap>> = PerDevice::new();

#[derive(Default)]
struct Heap {
    /// `None` for what the settings say.
    initial_bytes: Option<usize>,
    memory: Option<HeapMemory>,
}

struct HeapMemory {
    control: MemoryObject,
    _slabs: Option<MemoryObject>,
    initialised: Point,
}

impl Device {
    /// The bytes set aside for `malloc` in kernels. The heap grows past them on demand.
    pub fn heap_bytes(self) -> usize {
        HEAPS.of(self).lock().initial_bytes.unwrap_or(self.runtime().settings().heap_bytes)
    }

    /// Sets [`Self::heap_bytes`], rounded up to whole slabs of 2 MiB. A heap that is in use already
    /// stays as it is.
    pub fn set_heap_bytes(self, bytes: usize) -> Result<()> {
        if bytes as u64 >= self.properties().memory_bytes {
            return Err(Error::InvalidValue("the heap is larger than the device's memory"));
        }
        HEAPS.of(self).lock().initial_bytes = Some(bytes.next_multiple_of(SLAB_BYTES));
        Ok(())
    }

    /// Frees the heap, which no work is using.
    pub(crate) fn reset_heap(self) {
        *HEAPS.of(self).lock() = Heap::default();
    }
}

impl Runner {
    /// The address of the heap, which is ready for the runner's next work.
    pub(super) fn heap(&self) -> Result<usize> {
        let heap = HEAPS.of(self.device);
        let describe = |it: &HeapMemory| (it.control.address(), it.initialised.clone());
        let existing = heap.lock().memory.as_ref().map(describe);
        let (address, initialised) = match existing {
            Some(existing) => existing,
            None => {
                // Not under the lock, since the queue may be full. Of two threads, one wins.
                let mut new =
                    Some(HeapMemory::new(self, self.device.heap_bytes().div_ceil(SLAB_BYTES))?);
                let winner = describe(
                    heap.lock().memory.get_or_insert_with(|| new.take().expect("it is set above")),
                );
                if let Some(loser) = new {
                    let runtime = self.device.runtime();
                    runtime.release_after(runtime.work_before([&loser.initialised]), loser);
                }
                winner
            }
        };
        if !initialised.is_behind() {
            self.strand.wait_for(&initialised)?;
        }
        Ok(address)
    }
}

impl HeapMemory {
    fn new(runner: &Runner, slab_count: usize) -> Result<Self> {
        let (device, strand) = (runner.device, &runner.strand);
        let allocate = |size| {
            device.with_room(size, || {
                Ok(device.runtime().memory().allocate_device(
                    device.index(),
                    size,
                    Grain::Coarse,
                )?)
            })
        };
        let control = allocate(CONTROL_BYTES)?;
        let slabs = (slab_count > 0)
            .then(|| allocate(slab_count.saturating_mul(SLAB_BYTES)))
            .transpose()?;
        let first_slab = slabs.as_ref().map_or(0, MemoryObject::address);
        // The device library's waves clear the block with no barrier before one fills it in, so that
        // is done again with no clearing.
        for cleared in [control.size(), 0] {
            let call =
                device.builtins()?.init_heap(&control, cleared, first_slab, slab_count as u32);
            // SAFETY: the device keeps both blocks until a reset, which waits for its work.
            unsafe { strand.submit(call.room(), |writer| call.write(writer))? };
        }
        // If the marker fails, later users wait for the same packet without one.
        let initialised = strand.announced_point().unwrap_or_else(|_| strand.point());
        Ok(Self { control, _slabs: slabs, initialised })
    }
}
