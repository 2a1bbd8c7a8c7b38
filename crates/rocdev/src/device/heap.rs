//! The heap behind `malloc` in kernels. It is set up by the first launch that may need it.

use memory::MemoryObject;
use queue::Point;

use crate::{Device, Error, Grain, Result, Stream};

/// The sizes that the device library expects of the control block, and of each slab.
const CONTROL_BYTES: usize = 128 << 10;
const SLAB_BYTES: usize = 2 << 20;

pub(super) struct Heap {
    initial_bytes: usize,
    memory: Option<HeapMemory>,
}

struct HeapMemory {
    control: MemoryObject,
    _slabs: Option<MemoryObject>,
    initialised: Point,
}

impl Heap {
    pub fn new(initial_bytes: usize) -> Self {
        Self { initial_bytes, memory: None }
    }
}

impl Device {
    /// The bytes set aside for `malloc` in kernels. The heap grows past them on demand.
    pub fn heap_bytes(self) -> usize {
        self.state().heap.lock().initial_bytes
    }

    /// Sets [`Self::heap_bytes`], rounded up to whole slabs of 2 MiB. A heap that is in use already
    /// stays as it is.
    pub fn set_heap_bytes(self, bytes: usize) -> Result<()> {
        if bytes as u64 >= self.properties().memory_bytes {
            return Err(Error::InvalidValue("the heap is larger than the device's memory"));
        }
        self.state().heap.lock().initial_bytes = bytes.next_multiple_of(SLAB_BYTES);
        Ok(())
    }

    /// The address of the heap, which is ready for whatever `stream` is given next.
    pub(crate) fn heap_for(self, stream: &Stream) -> Result<usize> {
        let (address, initialised) = {
            let mut heap = self.state().heap.lock();
            let memory = match heap.memory.take() {
                Some(memory) => memory,
                None => HeapMemory::new(stream, heap.initial_bytes.div_ceil(SLAB_BYTES))?,
            };
            let memory = heap.memory.insert(memory);
            (memory.control.address(), memory.initialised.clone())
        };
        if !initialised.has_passed() {
            stream.lane().wait_for(&initialised)?;
        }
        Ok(address)
    }
}

impl HeapMemory {
    fn new(stream: &Stream, slab_count: usize) -> Result<Self> {
        let device = stream.device();
        let allocate =
            |size| device.runtime().memory().allocate_device(device.index(), size, Grain::Coarse);
        let control = allocate(CONTROL_BYTES)?;
        let slabs = (slab_count > 0)
            .then(|| allocate(slab_count.saturating_mul(SLAB_BYTES)))
            .transpose()?;
        let first_slab = slabs.as_ref().map_or(0, MemoryObject::address);
        let call = device.builtins()?.init_heap(&control, first_slab, slab_count as u32);
        // SAFETY: the device keeps both blocks until a reset, which waits for its work.
        unsafe { stream.lane().submit(call.room(), |writer| call.write(writer))? };
        // If the marker fails, later users wait for the same packet without one.
        let initialised = stream.lane().announced_point().unwrap_or_else(|_| stream.lane().point());
        Ok(Self { control, _slabs: slabs, initialised })
    }
}
