//! Telling whether another process can still finish its GPU work.
//!
//! Each process keeps a segment that no other attaches, and that therefore goes when it ends. A
//! process id would not do: containers that share events need not share their ids.

use parking_lot::Mutex;

use super::segment::Segment;
use crate::device::Runtime;
use crate::error::Result;

const BYTES: usize = 1;

static OWN: Mutex<Option<Segment>> = Mutex::new(None);

/// Names a process to the others that share its events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Presence(pub i32);

impl Presence {
    /// That of no process.
    pub const NOBODY: Self = Self(-1);

    /// That of this process. It ends early if a GPU faults, since no work finishes after that.
    pub fn own(runtime: &Runtime) -> Result<Self> {
        let mut own = OWN.lock();
        if own.is_none() {
            *own = Some(Segment::new(BYTES)?);
            runtime.on_fault(|_| *OWN.lock() = None);
        }
        Ok(own.as_ref().map_or(Self::NOBODY, |segment| Self(segment.id)))
    }

    pub fn has_ended(self) -> bool {
        Segment::size_of(self.0) != Some(BYTES)
    }
}
