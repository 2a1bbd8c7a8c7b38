//! Small blocks of device memory that are kept for the next object of their size, since programs
//! make and release the same temporaries again and again.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use rocdev_core::{Device, Kind, MemoryObject};

const KEPT_BLOCKS: usize = 16;
const LARGEST_KEPT_BYTES: usize = 256 << 10;

/// Oldest first. They are still in the memory object map.
static KEPT: Mutex<VecDeque<Arc<MemoryObject>>> = Mutex::new(VecDeque::new());

pub fn take(gpu: Device, size: usize) -> Option<Arc<MemoryObject>> {
    let mut kept = KEPT.lock();
    let place = kept.iter().rposition(|it| it.size() == size && it.device() == gpu.index())?;
    kept.remove(place)
}

/// For a block that nothing uses any more.
pub fn keep_or_free(gpu: Device, object: &Arc<MemoryObject>) {
    let memory = gpu.runtime().memory();
    // A checker must see the free, to find uses after it.
    if object.kind() != Kind::Device || object.size() > LARGEST_KEPT_BYTES || memory.is_watched() {
        return memory.remove(object);
    }
    let mut kept = KEPT.lock();
    kept.push_back(object.clone());
    let oldest = (kept.len() > KEPT_BLOCKS).then(|| kept.pop_front()).flatten();
    drop(kept);
    oldest.inspect(|it| memory.remove(it));
}

/// Returns whether there were any.
pub fn free_all(gpu: Device) -> bool {
    let kept = mem::take(&mut *KEPT.lock());
    kept.iter().for_each(|it| gpu.runtime().memory().remove(it));
    !kept.is_empty()
}
