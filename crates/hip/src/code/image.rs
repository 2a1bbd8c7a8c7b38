//! Images that C passes as a bare pointer.

use std::ops::Range;
use std::slice;

use rocdev_core::code_object::{self, image_len};

use crate::c::Address;
use crate::error::Result;

/// The bytes of the image at `start`, as many as its headers say it has. A truncated image may end
/// at an unmapped page, so each range must first pass `is_readable`.
///
/// # Safety
/// The readable memory from `start` on stays mapped and unchanged during `'a`.
pub unsafe fn at<'a>(start: Address, is_readable: fn(Address, usize) -> bool) -> Result<&'a [u8]> {
    let read = |range: Range<usize>| {
        let first =
            start.checked_add(range.start).filter(|first| is_readable(*first, range.len()))?;
        // SAFETY: the range is readable, and the caller promises that it stays so.
        Some(unsafe { slice::from_raw_parts(first as *const u8, range.len()) })
    };
    let whole = |length| read(0..length).ok_or(code_object::Error::Truncated("contents"));
    Ok(image_len(read).and_then(whole).map_err(rocdev_core::Error::from)?)
}
