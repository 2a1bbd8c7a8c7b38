//! The streams that a thread has used last. Finding one of them writes nothing that threads share.
//!
//! A destroyed stream lasts until each thread that has it here uses another in its place, or ends.

use std::cell::RefCell;
use std::rc::Rc;

use hip_sys::{hipStream_t, ihipStream_t};
use rocdev_core::Stream;

use crate::handle::Ref;

const KEPT: usize = 8;

pub type Kept = Rc<Ref<ihipStream_t, Stream>>;

thread_local! {
    static RECENT: RefCell<[Option<(hipStream_t, Kept)>; KEPT]> = const { RefCell::new([const { None }; _]) };
}

/// Handles are multiples of 16, and those that are live at one time lie close together.
#[inline]
fn place_of(handle: hipStream_t) -> usize {
    handle.addr() / 16 % KEPT
}

#[inline(always)]
pub fn find(handle: hipStream_t) -> Option<Kept> {
    let found = RECENT.try_with(|recent| match &recent.borrow()[place_of(handle)] {
        Some((known, stream)) if *known == handle && stream.is_live() => Some(stream.clone()),
        _ => None,
    });
    found.ok()?
}

/// A stream with a queue of its own is not kept, so that destroying it frees the queue.
#[inline(never)]
pub fn keep(stream: Ref<ihipStream_t, Stream>) -> Kept {
    let handle = stream.handle();
    if stream.options().cu_mask.is_some() {
        return Rc::new(stream);
    }
    let mut spare = replace(handle, None);
    let kept = match spare.as_mut().and_then(Rc::get_mut) {
        Some(place) => {
            *place = stream;
            spare.expect("it has a place")
        }
        None => Rc::new(stream),
    };
    replace(handle, Some(kept.clone()));
    kept
}

pub fn forget(handle: hipStream_t) {
    replace(handle, None);
}

fn replace(handle: hipStream_t, stream: Option<Kept>) -> Option<Kept> {
    let entry = stream.map(|stream| (handle, stream));
    let swap = |recent: &RefCell<[_; KEPT]>| {
        std::mem::replace(&mut recent.borrow_mut()[place_of(handle)], entry)
    };
    RECENT.try_with(swap).ok()?.map(|(_, stream)| stream)
}
