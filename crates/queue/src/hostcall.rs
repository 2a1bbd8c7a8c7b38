//! The buffer through which kernels call the host, in the device library's format.
//!
//! It holds one packet for each wave that can be resident, on two lock-free stacks. A wave pops a
//! free packet, fills it, pushes it on the ready stack and rings the doorbell. The host takes the
//! whole ready stack, answers each packet in place and clears its flag; the wave then frees it.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use memory::{HostMemory, Memory, MemoryObject};

use crate::Result;

/// One lane's words: its arguments on arrival, and its results when answered.
pub type Payload = [u64; 8];

const LANES: usize = 64;
const AWAITING_HOST: u32 = 1;

#[repr(C)]
struct Control {
    headers: u64,
    payloads: u64,
    doorbell: u64,
    free_stack: u64,
    ready_stack: AtomicU64,
    index_mask: u64,
}

#[repr(C)]
struct Header {
    /// A tag above an index. Zero ends a stack.
    next: u64,
    active_lanes: u64,
    service: u32,
    flags: AtomicU32,
}

/// One queue's hostcall packets, in fine-grained host memory.
#[derive(Debug)]
pub struct HostcallBuffer {
    memory: MemoryObject,
    packets: usize,
}

impl HostcallBuffer {
    pub(crate) fn new(memory: &Memory, device: usize, doorbell: &hsa::Signal) -> Result<Self> {
        let gpu = &memory.topology().gpus[device].properties;
        let packets = ((gpu.compute_units * gpu.waves_per_unit) as usize).max(2);
        let size = Self::payloads_offset(packets) + packets * size_of::<[Payload; LANES]>();
        let memory = memory.allocate_host(device, size, HostMemory::COHERENT)?;
        let buffer = Self { memory, packets };
        // Zero is the null link, so packet 0 is first named with a tag of one.
        let link_to = |index| if index == 0 { buffer.index_mask() + 1 } else { index as u64 };
        // SAFETY: the control block and every header are inside the new, unshared allocation.
        unsafe {
            for index in 0..packets {
                let next = index.checked_sub(1).map_or(0, link_to);
                let idle = Header { next, active_lanes: 0, service: 0, flags: AtomicU32::new(0) };
                buffer.header(index).write(idle);
            }
            buffer.control().write(Control {
                headers: buffer.header(0) as u64,
                payloads: buffer.payloads(0) as u64,
                doorbell: doorbell.handle(),
                free_stack: link_to(packets - 1),
                ready_stack: AtomicU64::new(0),
                index_mask: buffer.index_mask(),
            });
        }
        Ok(buffer)
    }

    /// The address that kernels are given.
    pub fn address(&self) -> usize {
        self.memory.address()
    }

    /// Answers every waiting wave, by calling `serve` with the service number for each active lane.
    pub fn serve_ready(&self, mut serve: impl FnMut(u32, &mut Payload)) {
        // SAFETY: `new` initialised the control block, and the device changes this field atomically.
        let mut link = unsafe { (*self.control()).ready_stack.swap(0, Ordering::Acquire) };
        // A kernel may have overwritten the buffer, so neither the links nor their number is trusted.
        for _ in 0..self.packets {
            let index = (link & self.index_mask()) as usize;
            if link == 0 || index >= self.packets {
                return;
            }
            // SAFETY: the index is in bounds, and a packet taken from the ready stack is the
            // host's alone until its flag is cleared.
            let (header, lanes) = unsafe { (&*self.header(index), &mut *self.payloads(index)) };
            link = header.next;
            for (lane, payload) in lanes.iter_mut().enumerate() {
                if header.active_lanes >> lane & 1 == 1 {
                    serve(header.service, payload);
                }
            }
            header.flags.fetch_and(!AWAITING_HOST, Ordering::Release);
        }
    }

    fn index_mask(&self) -> u64 {
        self.packets.next_power_of_two() as u64 - 1
    }

    fn payloads_offset(packets: usize) -> usize {
        size_of::<Control>() + packets * size_of::<Header>()
    }

    fn control(&self) -> *mut Control {
        self.address() as _
    }

    fn header(&self, index: usize) -> *mut Header {
        (self.address() + size_of::<Control>() + index * size_of::<Header>()) as _
    }

    fn payloads(&self, index: usize) -> *mut [Payload; LANES] {
        let first = (self.address() + Self::payloads_offset(self.packets)) as *mut [Payload; LANES];
        first.wrapping_add(index)
    }
}
