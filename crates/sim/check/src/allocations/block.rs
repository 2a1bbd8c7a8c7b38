//! One stretch of memory that has exact bounds.

use std::ops::Range;

use crate::host::Stack;
use crate::report::bytes;

/// The most padding that a block gets on one side.
pub const RED_ZONE_BYTES: u64 = 64 << 10;

/// What made a [`Block`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// An allocation from one of ROCr's pools.
    Pool,
    /// An anonymous mapping.
    Pages,
    /// Opening another process's allocation.
    Import,
    /// Mapping physical memory at reserved addresses.
    Mapping,
    /// Pinning the program's own memory.
    Pin,
    /// Loading a code object.
    Variable,
}

/// An allocation, or anything else that a kernel must stay within.
#[derive(Clone, Debug)]
pub struct Block {
    /// The bytes that were asked for.
    pub range: Range<u64>,
    /// Those and their red zones.
    pub padded: Range<u64>,
    /// Where it came from.
    pub origin: Origin,
    /// Whether it has been freed.
    pub is_freed: bool,
    /// A variable's name, or the device layer's words for this kind of memory.
    pub(super) label: Option<String>,
    pub(super) is_owned_by_program: bool,
    /// Whether only the parts of it that have been lent may be used.
    pub(super) is_divided: bool,
    /// Where the program allocated it.
    pub(super) stack: Option<Stack>,
}

impl Block {
    /// A live block.
    pub fn new(range: Range<u64>, padded: Range<u64>, origin: Origin) -> Self {
        Self {
            range,
            padded,
            origin,
            is_freed: false,
            label: None,
            is_owned_by_program: false,
            is_divided: false,
            stack: None,
        }
    }

    /// The bytes that were asked for.
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub(super) fn is_device_memory(&self) -> bool {
        matches!(self.label.as_deref(), Some("device memory" | "graph memory"))
    }

    pub(super) fn distance(&self, address: u64) -> u64 {
        self.range.start.saturating_sub(address).max(address.saturating_sub(self.range.end - 1))
    }

    pub(super) fn describe(&self) -> String {
        let (size, start) = (bytes(self.size()), self.range.start);
        let either = |live, freed| if self.is_freed { freed } else { live };
        let label = self.label.as_deref();
        let (noun, kind) = match (self.origin, label) {
            (Origin::Variable, Some(name)) => {
                let noun = either("the variable", "the unloaded variable");
                return format!("{noun} {name} of {size} at {start:#x}");
            }
            (Origin::Import, _) => {
                (either("an import", "a closed import"), Some("another process's memory"))
            }
            (Origin::Mapping, None) => {
                (either("a mapping", "a removed mapping"), Some("virtual memory"))
            }
            (Origin::Pin, _) => {
                (either("a registration", "an ended registration"), Some("host memory"))
            }
            _ => (either("an allocation", "a freed allocation"), label),
        };
        let kind = kind.map_or(String::new(), |kind| format!(" of {kind}"));
        format!("{noun} of {size}{kind} at {start:#x}")
    }

    /// Says where `address` lies in relation to it.
    pub(super) fn locate(&self, address: u64) -> String {
        let (distance, relation) = match self.range {
            Range { start, .. } if address < start => (start - address, "before"),
            Range { end, .. } if address >= end => (address - end, "after"),
            Range { start, .. } => (address - start, "inside"),
        };
        format!("address {address:#x} is {} {relation} {}", bytes(distance), self.describe())
    }
}
