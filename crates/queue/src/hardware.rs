//! The queues that ROCr makes, as the memory of a ring.

use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::packet::Packet;
use crate::ring::RingMemory;
use crate::{Context, CuMask, Priority, Request, Result};

/// The sizes tried for a ring, in packets: the first, then each half down to the second.
const RING_PACKETS: [u32; 2] = [16384, 64];
/// How far ahead of the writer slots are fetched: a few launches' time covers a cache miss.
const PREFETCH_SLOTS: usize = 4;

pub(crate) struct HardwareQueue {
    pub raw: hsa::Queue,
    /// Whether other clients of ROCr may write to it. Our own writers hold a lock.
    pub has_other_writers: bool,
}

impl HardwareQueue {
    pub fn new(context: &Context, device: usize, request: &Request) -> Result<Self> {
        let gpu = context.memory.topology().gpus[device].agent;
        let raw = match request {
            Request::Cooperative => hsa::Queue::cooperative(gpu)?,
            Request::Shared(priority) | Request::Branch { priority, .. } => {
                create(context, device, *priority, None)?
            }
            Request::Masked(priority, mask) => create(context, device, *priority, Some(mask))?,
        };
        Ok(Self { raw, has_other_writers: *request == Request::Cooperative })
    }

    /// What stands where a kernel object would in the packet with this index. The GPU leaves the
    /// body of a packet that it has consumed as it was.
    ///
    /// # Safety
    /// No writer is filling that slot.
    pub unsafe fn kernel_object(&self, index: u64) -> u64 {
        let field = self.slot(index as usize).wrapping_add(Packet::KERNEL_OBJECT_WORD);
        // SAFETY: the field is inside the slot and aligned, and the caller keeps writers out.
        unsafe { field.cast::<u64>().read_volatile() }
    }

    /// Writes `packets` from the index `first` on, as one block. The GPU can reach none of them before
    /// the first has its header, and the write index comes last of all.
    ///
    /// # Safety
    /// `first` is the write index, the slots are free, and nobody else writes to the queue meanwhile.
    #[inline]
    pub unsafe fn write_all(&self, first: u64, packets: &[Packet]) {
        let Some((head, rest)) = packets.split_first() else { return };
        // SAFETY: the slots are aligned and the caller's, and the fence ends the streaming.
        unsafe {
            for (index, packet) in (first as usize + 1..).zip(rest) {
                for (at, part) in
                    bytemuck::cast::<_, [__m128i; 4]>(packet.0).into_iter().enumerate()
                {
                    _mm_stream_si128(self.slot(index).cast::<__m128i>().add(at), part);
                }
            }
            _mm_sfence();
            self.write(first as usize, &head.0, Ordering::Release);
        }
        self.raw.set_write_index(first + packets.len() as u64);
    }

    #[inline]
    pub fn packet_address(&self, index: u64) -> usize {
        self.slot((index % self.capacity()) as usize).addr()
    }

    #[inline]
    fn slot(&self, index: usize) -> *mut u32 {
        let slots = self.raw.slots();
        slots.as_ptr().cast::<[u32; 16]>().wrapping_add(index & (slots.len() - 1)).cast()
    }
}

fn create(
    context: &Context,
    device: usize,
    priority: Priority,
    mask: Option<&CuMask>,
) -> Result<hsa::Queue> {
    let (gpu, on_error) = (&context.memory.topology().gpus[device], context.on_error);
    let mut packets = RING_PACKETS[0].min(gpu.agent.get(hsa::Query::MAX_QUEUE_PACKETS)?);
    let queue = loop {
        match hsa::Queue::new(gpu.agent, packets, move |status| on_error(device, status)) {
            Err(_) if packets > RING_PACKETS[1] => packets /= 2,
            created => break created?,
        }
    };
    if priority != Priority::Normal {
        queue.set_priority(priority)?;
    }
    let global = context.options.global_cu_mask.as_ref();
    if global.or(mask).is_some() {
        let mask = CuMask::effective(gpu.properties.compute_units, global, mask);
        queue.set_cu_mask(if gpu.properties.wgp_mode { mask.doubled() } else { mask }.words())?;
    }
    Ok(queue)
}

impl RingMemory for HardwareQueue {
    #[inline]
    fn capacity(&self) -> u64 {
        self.raw.slots().len() as u64
    }

    #[inline]
    fn read_index(&self) -> u64 {
        self.raw.read_index()
    }

    #[inline]
    fn exchange_write_index(&self, expected: u64, new: u64) -> u64 {
        if self.has_other_writers {
            return self.raw.exchange_write_index(expected, new);
        }
        self.raw.set_write_index(new);
        expected
    }

    #[inline]
    unsafe fn write(&self, slot: usize, packet: &[u32; 16], ordering: Ordering) {
        let header = self.slot(slot);
        // SAFETY: the caller owns the slot's body; its header is shared, and only used atomically.
        unsafe {
            header.add(1).write(packet[1]);
            ptr::copy_nonoverlapping(packet[2..].as_ptr(), header.add(2), packet.len() - 2);
            AtomicU32::from_ptr(header).store(packet[0], ordering);
        }
        prefetch_for_writing(self.slot(slot + PREFETCH_SLOTS) as usize);
    }
}

/// Asks for a cache line that the GPU had last, so that the unlock after writing it need not wait.
#[inline]
pub(crate) fn prefetch_for_writing(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect that a program can see, at any address.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
    }
}
