//! AQL queues: a ring of packets, its two indices and a doorbell.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use hsa_sys as sys;

use crate::error::{ask, call};
use crate::system::api;
use crate::{Agent, Result, Status};

/// How the hardware scheduler ranks a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    /// Yields to the others.
    Low,
    /// The default.
    #[default]
    Normal,
    /// Goes first.
    High,
}

type ErrorHandler = Box<dyn Fn(Status) + Send + Sync>;

/// An AQL queue with profiling on, destroyed on drop.
///
/// Never drop one on ROCr's signal-handler thread: destruction waits for that thread.
pub struct Queue {
    raw: NonNull<sys::hsa_queue_t>,
    // Boxed again to give ROCr a thin pointer; dropped after the queue is destroyed.
    _on_error: Box<ErrorHandler>,
}

// SAFETY: ROCr's multi-producer queues may be used and destroyed from any thread.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Queue {
    /// Creates a queue of `packets` slots, a power of two. If the queue is stopped by an error,
    /// `on_error` runs on a thread of ROCr's.
    pub fn new(
        gpu: Agent,
        packets: u32,
        on_error: impl Fn(Status) + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::create(gpu, packets, sys::HSA_QUEUE_TYPE_MULTI, Box::new(on_error))
    }

    /// Takes a reference to the GPU's one cooperative queue. ROCr chooses its size and tells
    /// nobody of its errors, and other clients of ROCr may write to it too.
    pub fn cooperative(gpu: Agent) -> Result<Self> {
        Self::create(gpu, 64, sys::HSA_QUEUE_TYPE_COOPERATIVE, Box::new(drop))
    }

    fn create(gpu: Agent, packets: u32, kind: u32, on_error: ErrorHandler) -> Result<Self> {
        const SEGMENT_ON_DEMAND: u32 = u32::MAX;
        let on_error = Box::new(on_error);
        // SAFETY: the handler outlives the queue, and on success the answer is a valid pointer.
        unsafe {
            let raw = ask!(hsa_queue_create(
                gpu.raw(),
                packets,
                kind,
                Some(report_error),
                (&raw const *on_error).cast_mut().cast(),
                SEGMENT_ON_DEMAND,
                SEGMENT_ON_DEMAND,
            ))?;
            let queue = Self { raw, _on_error: on_error };
            call!(hsa_amd_profiling_set_profiler_enabled(queue.raw.as_ptr(), 1))?;
            Ok(queue)
        }
    }

    /// Changes the queue's rank.
    pub fn set_priority(&self, priority: Priority) -> Result<()> {
        let priority = match priority {
            Priority::Low => sys::HSA_AMD_QUEUE_PRIORITY_LOW,
            Priority::Normal => sys::HSA_AMD_QUEUE_PRIORITY_NORMAL,
            Priority::High => sys::HSA_AMD_QUEUE_PRIORITY_HIGH,
        };
        // SAFETY: the queue is live.
        unsafe { call!(hsa_amd_queue_set_priority(self.raw.as_ptr(), priority)) }
    }

    /// Whether an error has stopped a queue of normal priority.
    ///
    /// ROCr shows this only by refusing to rank the queue. Asking about one that is running has the
    /// driver interrupt the GPU's work for a moment, so ask seldom.
    pub fn is_stopped(&self) -> bool {
        const INVALID_QUEUE: Status = Status(sys::HSA_STATUS_ERROR_INVALID_QUEUE);
        let ranked = self.set_priority(Priority::Normal);
        ranked.is_err_and(|error| error.status() == Some(INVALID_QUEUE))
    }

    /// Confines the queue to the compute units whose bits are set.
    pub fn set_cu_mask(&self, words: &[u32]) -> Result<()> {
        /// `HSA_STATUS_CU_MASK_REDUCED`: applied, but narrowed by `HSA_CU_MASK`.
        const REDUCED: Status = Status(44);
        let bits = words.len() as u32 * u32::BITS;
        // SAFETY: the queue is live, and the mask has the number of bits passed.
        match unsafe { call!(hsa_amd_queue_cu_set_mask(self.raw.as_ptr(), bits, words.as_ptr())) } {
            Err(error) if error.status() == Some(REDUCED) => Ok(()),
            result => result,
        }
    }

    /// The address of the queue's descriptor, which some kernels take as a hidden argument.
    pub fn address(&self) -> usize {
        self.raw.as_ptr() as usize
    }

    /// The ring's 64-byte slots.
    #[inline]
    pub fn slots(&self) -> NonNull<[[u32; 16]]> {
        let header = self.header();
        let first = NonNull::new(header.base_address.cast()).expect("ROCr maps every ring");
        NonNull::slice_from_raw_parts(first, header.size as usize)
    }

    /// The index of the first packet whose slot the GPU has not yet given back.
    #[inline]
    pub fn read_index(&self) -> u64 {
        // SAFETY: the queue is live.
        unsafe { api().hsa_queue_load_read_index_scacquire(self.raw.as_ptr()) }
    }

    /// Sets the write index of a queue that has no other writer.
    #[inline]
    pub fn set_write_index(&self, index: u64) {
        // SAFETY: the queue is live.
        unsafe { api().hsa_queue_store_write_index_relaxed(self.raw.as_ptr(), index) }
    }

    /// Sets the write index to `new` if it is `expected`, and returns what it was.
    #[inline]
    pub fn exchange_write_index(&self, expected: u64, new: u64) -> u64 {
        // SAFETY: the queue is live.
        unsafe { api().hsa_queue_cas_write_index_relaxed(self.raw.as_ptr(), expected, new) }
    }

    /// Tells the GPU that packets up to and including `index` are published.
    #[inline]
    pub fn ring_doorbell(&self, index: u64) {
        // SAFETY: the doorbell lives as long as the queue.
        unsafe { api().hsa_signal_store_screlease(self.header().doorbell_signal, index as i64) }
    }

    #[inline]
    fn header(&self) -> &sys::hsa_queue_t {
        // SAFETY: the public part of a live queue never changes.
        unsafe { self.raw.as_ref() }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the queue is live and destroyed once.
        let _ = unsafe { call!(hsa_queue_destroy(self.raw.as_ptr())) };
    }
}

unsafe extern "C" fn report_error(
    status: sys::hsa_status_t,
    _: *mut sys::hsa_queue_t,
    handler: *mut c_void,
) {
    // SAFETY: `Queue::create` passed the handler, which lives until ROCr has stopped calling.
    let handler = unsafe { &*handler.cast::<ErrorHandler>() };
    let _ = catch_unwind(AssertUnwindSafe(|| handler(Status(status))));
}
