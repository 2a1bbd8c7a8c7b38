//! The arguments of the driver's ioctls, laid out as in `kfd_ioctl.h`.
//!
//! Trailing fields that are not used are left out, since their presence depends on the version.

use std::marker::PhantomData;
use std::slice;

use crate::sys::{EFAULT, Result};

/// The address of an array in the caller's memory.
///
/// Only the caller makes these, and it promises that one stays valid throughout its ioctl, for as
/// many items as the count beside it says.
#[repr(transparent)]
pub struct UserArray<T>(u64, PhantomData<T>);

impl<T> UserArray<T> {
    pub fn is_null(&self) -> bool {
        self.0 == 0
    }

    /// `count` must be the count that came with the array.
    pub fn items(&mut self, count: u32) -> Result<&mut [T]> {
        match (count, self.is_null()) {
            (0, _) => Ok(&mut []),
            (_, true) => Err(EFAULT),
            // SAFETY: the caller's promise, above.
            _ => Ok(unsafe { slice::from_raw_parts_mut(self.0 as *mut T, count as usize) }),
        }
    }
}

#[repr(C)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

#[repr(C)]
pub struct ClockCounters {
    pub gpu: u64,
    pub cpu: u64,
    pub system: u64,
    pub system_frequency: u64,
}

#[repr(C)]
pub struct GetApertures {
    pub apertures: UserArray<Apertures>,
    pub count: u32,
}

/// Each pair is a first and a last address.
#[repr(C)]
pub struct Apertures {
    pub lds: [u64; 2],
    pub scratch: [u64; 2],
    pub virtual_memory: [u64; 2],
    pub gpu_id: u32,
}

#[repr(C)]
pub struct TileConfig {
    _tables: [u64; 2],
    pub table_lengths: [u32; 2],
}

#[repr(C)]
pub struct RuntimeEnable {
    _debug_map: u64,
    _mode: u32,
    pub capabilities: u32,
}

#[repr(C)]
pub struct CreateQueue {
    pub ring: u64,
    pub write_index: u64,
    pub read_index: u64,
    pub doorbell_offset: u64,
    pub ring_bytes: u32,
    pub gpu_id: u32,
    pub kind: u32,
    pub percentage: u32,
    _priority: u32,
    pub queue_id: u32,
    _end_of_pipe_buffer: [u64; 2],
    pub context_save_area: u64,
}

#[repr(C)]
pub struct UpdateQueue {
    _ring: u64,
    pub queue_id: u32,
    _ring_bytes: u32,
    pub percentage: u32,
}

#[repr(C)]
pub struct SetCuMask {
    pub queue_id: u32,
    pub bits: u32,
    pub mask: UserArray<u32>,
}

#[repr(C)]
pub struct AllocateGws {
    pub queue_id: u32,
    pub count: u32,
    pub first: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct CreateEvent {
    /// On the first call, the handle of the page of mailboxes.
    pub event_page: u64,
    pub trigger_data: u32,
    pub kind: u32,
    pub auto_reset: u32,
    _node: u32,
    pub event_id: u32,
    pub slot: u32,
}

#[repr(C)]
pub struct WaitEvents {
    pub events: UserArray<EventData>,
    pub count: u32,
    pub wait_for_all: u32,
    pub timeout_ms: u32,
    pub result: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct EventData {
    /// For a signal event, the first word is its age; for an exception, all are its details.
    pub payload: [u64; 4],
    _extension: u64,
    pub event_id: u32,
}

#[repr(C)]
pub struct Allocate {
    pub address: u64,
    pub size: u64,
    pub handle: u64,
    /// For a user pointer, its CPU address comes in here.
    pub mmap_offset: u64,
    pub gpu_id: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct AvailableMemory {
    pub bytes: u64,
    pub gpu_id: u32,
}

#[repr(C)]
pub struct MapMemory {
    pub handle: u64,
    pub gpu_ids: UserArray<u32>,
    pub count: u32,
    pub succeeded: u32,
}

#[repr(C)]
pub struct DmabufInfo {
    pub size: u64,
    _metadata: u64,
    pub metadata_size: u32,
    pub gpu_id: u32,
    pub flags: u32,
    pub fd: i32,
}

#[repr(C)]
pub struct ImportDmabuf {
    pub address: u64,
    pub handle: u64,
    _gpu_id: u32,
    pub fd: i32,
}

#[repr(C)]
pub struct ExportDmabuf {
    pub handle: u64,
    _flags: u32,
    pub fd: i32,
}

#[repr(C)]
pub struct IpcExport {
    pub handle: u64,
    pub share_handle: [u32; 4],
    _gpu_id: u32,
    pub thunk_flags: u32,
}

#[repr(C)]
pub struct IpcImport {
    pub handle: u64,
    pub address: u64,
    pub mmap_offset: u64,
    pub share_handle: [u32; 4],
    pub gpu_id: u32,
    pub thunk_flags: u32,
}

/// Followed by `count` of [`SvmAttribute`].
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Svm {
    pub start: u64,
    pub size: u64,
    pub operation: u32,
    pub count: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct SvmAttribute {
    pub kind: u32,
    pub value: u32,
}

const _: () = assert!(size_of::<EventData>() == 48 && size_of::<Apertures>() == 56);
