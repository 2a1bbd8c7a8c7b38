//! Memory as the checking mode sees it: who may touch which byte, and which copy of it they get.

pub(crate) mod bytes;
pub(crate) mod cache;
mod copy;
pub(crate) mod host_page;
pub(crate) mod translation;
mod turn;

use std::iter;
use std::ops::Range;

use sim_gpu::PAGE_BYTES;

pub(crate) use self::turn::Turn;

pub(crate) const PAGE: usize = PAGE_BYTES as usize;

/// Splits addresses into the pages that they lie on, each with the bytes of it that they cover.
pub(crate) fn pages(
    Range { mut start, end }: Range<u64>,
) -> impl Iterator<Item = (u64, Range<usize>)> {
    iter::from_fn(move || {
        let offset = start % PAGE_BYTES;
        let (page, len) = (start - offset, end.saturating_sub(start).min(PAGE_BYTES - offset));
        start += len;
        (len > 0).then_some((page, offset as usize..(offset + len) as usize))
    })
}
