//! Dispatches that are built once and submitted many times.
//!
//! A [`Run`] reads its arguments from an [`ArgumentStore`], which never changes while it is in
//! use. Submitting one therefore writes no argument: it reserves its slots in one step, copies its
//! packets and rings the doorbell.

use std::slice;
use std::sync::atomic::Ordering;

use memory::{BarFlush, MemoryObject};

use crate::kernarg::{self, BLOCK_ALIGN};
use crate::packet::{Packet, Scope};
use crate::ring::RingMemory;
use crate::{Context, Dispatch, Lane, Result, Room, Writer};

/// A run goes in parts of at most this fraction of the ring, so that it never has to find the
/// whole ring empty.
const PARTS_PER_RING: u64 = 4;

/// Argument blocks being laid out in host memory.
#[derive(Default)]
pub struct ArgumentImage(Vec<u8>);

impl ArgumentImage {
    /// Adds a block of `size` zeros, has `fill` write it, and returns its offset. `align` is a
    /// power of two, and at most a page.
    pub fn push(&mut self, size: usize, align: usize, fill: impl FnOnce(&mut [u8])) -> usize {
        let offset = self.0.len().next_multiple_of(align.max(BLOCK_ALIGN));
        self.0.resize(offset + size, 0);
        fill(&mut self.0[offset..]);
        offset
    }
}

/// Memory that one GPU reads kernel arguments from.
pub struct ArgumentStore {
    memory: MemoryObject,
    flush: Option<BarFlush>,
}

impl ArgumentStore {
    /// A store on `device` that holds `image`. It is `spare`, if that suits.
    ///
    /// # Safety
    /// No dispatch that reads `spare` is unfinished.
    pub unsafe fn new(
        context: &Context,
        device: usize,
        ArgumentImage(image): &ArgumentImage,
        spare: Option<Self>,
    ) -> Result<Self> {
        // Even a kernel without arguments is given an address, and may load from it.
        let size = image.len() + BLOCK_ALIGN;
        let suits = |spare: &Self| spare.memory.device() == device && spare.memory.size() >= size;
        let store = match spare.filter(suits) {
            Some(spare) => spare,
            None => {
                let (memory, flush) = kernarg::allocate(context, device, size)?;
                Self { memory, flush }
            }
        };
        // SAFETY: the CPU maps the store, which is large enough and which no GPU is reading.
        let bytes = unsafe { slice::from_raw_parts_mut(store.address() as *mut u8, image.len()) };
        bytes.copy_from_slice(image);
        store.flush.inspect(|flush| flush.run(bytes, image.last().copied().unwrap_or(0)));
        // The GPU's caches may hold what this memory had before, until a system-scope acquire.
        context.waiter.begin_host_epoch();
        Ok(store)
    }

    /// The address of the image's first byte.
    pub fn address(&self) -> usize {
        self.memory.address()
    }
}

/// Dispatches that run one after another.
pub struct Run {
    /// Each with the address of its arguments.
    dispatches: Vec<(Dispatch, usize)>,
    /// The same as packets, with the fences that suffice between two kernels of one GPU.
    packets: Vec<Packet>,
}

impl Run {
    /// A run of `dispatches`, each with the address of its arguments.
    pub fn new(context: &Context, dispatches: Vec<(Dispatch, usize)>) -> Self {
        let scope = if context.options.always_system_scope { Scope::System } else { Scope::Agent };
        let packet =
            |(dispatch, arguments): &_| Packet::dispatch(dispatch, *arguments, [scope; 2], None);
        Self { packets: dispatches.iter().map(packet).collect(), dispatches }
    }
}

impl Lane {
    /// Submits `run` after the lane's earlier work.
    ///
    /// # Safety
    /// Its kernels and arguments, and whatever the kernels touch, stay valid until it has finished.
    #[inline]
    pub unsafe fn replay(&self, run: &Run) -> Result<()> {
        let most = (self.queue().ring.memory().capacity() / PARTS_PER_RING) as usize;
        for (dispatches, packets) in run.dispatches.chunks(most).zip(run.packets.chunks(most)) {
            let room = Room { packets: packets.len(), kernarg_bytes: 0 };
            self.submit(room, |writer| {
                // The ends are written like any dispatch: the first may owe an acquire, and the
                // last may have to carry a signal.
                // SAFETY: promised by the caller.
                unsafe {
                    writer.dispatch(&dispatches[0].0, dispatches[0].1)?;
                    if let ([_, middle @ .., _], [.., (last, arguments)]) = (packets, dispatches) {
                        writer.push_all(middle);
                        writer.dispatch(last, *arguments)?;
                    }
                }
                writer.note_program_kernel();
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Writer<'_> {
    #[inline]
    fn push_all(&mut self, packets: &[Packet]) {
        let (ring, first) = (&self.queue.ring, self.state.written);
        let (memory, end) = (ring.memory(), first + packets.len() as u64);
        if !ring.has_room_until(end) || memory.exchange_write_index(first, end) != first {
            // Another client of ROCr is writing to this queue too.
            return packets.iter().for_each(|packet| _ = self.push(packet));
        }
        let mask = memory.capacity() - 1;
        for (index, packet) in (first..).zip(packets) {
            // SAFETY: the exchange reserved this index, after its slot was seen to be free.
            unsafe { memory.write((index & mask) as usize, &packet.0, Ordering::Release) };
        }
        self.state.written = end;
    }
}
