//! The latest frees, which stay whole and in the memory object map. A program that allocates like
//! sizes again and again then needs no search, no heap allocation and no change of that map.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use memory::MemoryObject;

use crate::alloc::stamp::{Freed, Line};
use crate::alloc::vacancies::class_of;

/// The most that stay of each class of sizes.
const DEPTH: usize = 32;

pub(super) type Block = (Arc<MemoryObject>, Freed);

#[derive(Default)]
pub(super) struct Parked {
    /// Each oldest first.
    classes: Vec<VecDeque<Block>>,
    count: usize,
}

impl Parked {
    /// Returns the block that has to make way for it, if any.
    #[inline]
    pub fn add(&mut self, block: Block) -> Option<Block> {
        let class = class_of(block.0.capacity());
        if class >= self.classes.len() {
            self.classes.resize_with(class + 1, VecDeque::new);
        }
        let blocks = &mut self.classes[class];
        blocks.push_back(block);
        if blocks.len() > DEPTH {
            return blocks.pop_front();
        }
        self.count += 1;
        None
    }

    /// A recent free of one of `sizes`, and of the lowest class, that `line` may use.
    #[inline]
    pub fn take(&mut self, sizes: RangeInclusive<usize>, line: &Line) -> Option<Arc<MemoryObject>> {
        let serves = |(object, Freed { stamp, .. }): &Block| {
            sizes.contains(&object.capacity()) && (stamp.line == line.id || stamp.is_idle())
        };
        let (object, _) =
            (class_of(*sizes.start())..=class_of(*sizes.end())).find_map(|class| {
                let blocks = self.classes.get_mut(class)?;
                blocks.remove(blocks.iter().rposition(serves)?)
            })?;
        self.count -= 1;
        Some(object)
    }

    /// Takes out the blocks of about `size` bytes or more.
    pub fn take_from(&mut self, size: usize) -> impl Iterator<Item = Block> {
        let first = if self.count == 0 { usize::MAX } else { class_of(size.max(1)) };
        let blocks = self.classes.iter_mut().skip(first).flat_map(|blocks| blocks.drain(..));
        blocks.inspect(|_| self.count -= 1)
    }
}
