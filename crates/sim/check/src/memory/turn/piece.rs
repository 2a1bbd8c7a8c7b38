//! Cuts an access at page boundaries.

use std::ops::Range;

use sim_gpu::PAGE_BYTES;
use sim_isa::{Access, AccessKind, Path, Refused};

use crate::memory::{PAGE, pages};

/// The part of an access that lies on one page.
pub(super) struct Piece {
    pub page: u64,
    pub bytes: Range<usize>,
    /// Those of them that the program surely means. It may be empty.
    pub meant: Range<usize>,
    pub kind: AccessKind,
}

/// The bytes of a load that the program surely means. Scalar loads come in powers of two from four
/// bytes up, and the compiler rounds others up wherever alignment makes that safe.
#[inline(always)]
fn meant_bytes(access: &Access, len: usize) -> usize {
    match access.path {
        Path::Scalar if len == 4 => 1,
        Path::Scalar if len > 8 && access.address.is_multiple_of(len as u64) => len / 2 + 1,
        _ => len,
    }
}

/// Calls `each` with the part on each page of `len` bytes, and with that part's place among them.
#[inline(always)]
pub(super) fn split(
    access: &Access,
    kind: AccessKind,
    len: usize,
    mut each: impl FnMut(&Piece, Range<usize>) -> Result<(), Refused>,
) -> Result<(), Refused> {
    let meant = if kind == AccessKind::Read { meant_bytes(access, len) } else { len };
    let piece = |page, bytes: Range<usize>, done: usize| {
        let meant = bytes.start..bytes.end.min(bytes.start + meant.saturating_sub(done));
        Piece { page, bytes, meant, kind }
    };
    let (address, offset) = (access.address, (access.address % PAGE_BYTES) as usize);
    if offset + len <= PAGE {
        return each(&piece(address - offset as u64, offset..offset + len, 0), 0..len);
    }
    let mut done = 0;
    for (page, bytes) in pages(address..address.checked_add(len as u64).ok_or(Refused { address })?)
    {
        let part = done..done + bytes.len();
        done = part.end;
        each(&piece(page, bytes, part.start), part)?;
    }
    Ok(())
}
