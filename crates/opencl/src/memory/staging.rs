//! The pinned memory of mappings. Pinning costs more than a small copy, so a few blocks are kept.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::storage::{ON_HOST, Storage};
use crate::c::Address;
use crate::context::Context;
use crate::error::Result;
use crate::tracked::Tracked;

const SPARE_BLOCKS: usize = 8;
const LARGEST_SPARE_BYTES: usize = 4 << 20;

/// Oldest first, each with the device that it is near.
static SPARE: Mutex<VecDeque<(usize, Storage)>> = Mutex::new(VecDeque::new());

pub type Staging = Arc<Tracked<Block>>;

pub struct Block {
    home: usize,
    /// Only dropping takes it.
    storage: Option<Storage>,
}

pub fn staging(context: &Context, size: usize) -> Result<Staging> {
    let home = context.home().index();
    let suits = |(near, it): &(usize, Storage)| {
        *near == home && (it.size() / 2..=it.size()).contains(&size)
    };
    let mut spare = SPARE.lock();
    let found = spare.iter().rposition(suits).and_then(|place| spare.remove(place));
    drop(spare);
    let storage = match found {
        Some((_, storage)) => storage.open_to(context).map(|()| storage)?,
        None => Storage::new(context, ON_HOST, size)?,
    };
    Ok(Arc::new(Tracked::new(Block { home, storage: Some(storage) })))
}

impl Block {
    pub fn address(&self) -> Address {
        self.storage.as_ref().map_or(0, Storage::address)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(storage) = self.storage.take().filter(|it| it.size() <= LARGEST_SPARE_BYTES)
        else {
            return;
        };
        let mut spare = SPARE.lock();
        spare.push_back((self.home, storage));
        let oldest = (spare.len() > SPARE_BLOCKS).then(|| spare.pop_front());
        drop((spare, oldest));
    }
}
