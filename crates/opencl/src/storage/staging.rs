//! Pinned memory that bytes pass through. Pinning costs more than a small copy, so a few blocks are kept.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rocdev_core::Device;

use super::block::{Block, ON_HOST};
use crate::context::Context;
use crate::error::Result;
use crate::tracked::Tracked;

const KEPT_BLOCKS: usize = 8;
const LARGEST_KEPT_BYTES: usize = 4 << 20;

/// The latest small blocks, in use or not.
static KEPT: Mutex<VecDeque<Staging>> = Mutex::new(VecDeque::new());

pub type Staging = Arc<Tracked<Block>>;

pub fn staging(context: &Context, size: usize) -> Result<Staging> {
    let home = context.home();
    if let Some(block) = find_unused(home, size) {
        return Ok(block);
    }
    let block = Arc::new(Tracked::new(Block::new(home, ON_HOST, size)?));
    if size <= LARGEST_KEPT_BYTES {
        let mut kept = KEPT.lock();
        kept.push_back(block.clone());
        let oldest = (kept.len() > KEPT_BLOCKS).then(|| kept.pop_front());
        // The lock first, since freeing may take long.
        drop((kept, oldest));
    }
    Ok(block)
}

fn find_unused(home: Device, size: usize) -> Option<Staging> {
    let suits = |block: &&mut Staging| {
        block.gpu == home && (block.size() / 2..=block.size()).contains(&size)
    };
    KEPT.lock().iter_mut().filter(suits).find_map(|block| {
        Arc::get_mut(block).is_some_and(Tracked::is_unused).then(|| block.clone())
    })
}
