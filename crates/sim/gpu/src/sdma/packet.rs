//! SDMA packets. Only the rectangular copy differs between families.

use sim_isa::Family;

/// The longest packet, in words.
pub(super) const MAX_WORDS: usize = 13;

const ATOMIC_ADD_64: u32 = 47;

/// One command for a copy engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SdmaPacket {
    /// Padding, or a command with nothing to do here.
    Nop,
    /// Copies rows of bytes. A linear copy is a single row.
    Copy {
        /// What is read.
        source: Surface,
        /// What is written.
        target: Surface,
        /// The bytes in a row, the rows in a slice, and the slices.
        extent: [u64; 3],
    },
    /// Repeats a 32-bit value.
    Fill {
        /// The first word.
        target: u64,
        /// The value.
        value: u32,
        /// How many words.
        words: u64,
    },
    /// Stores a 32-bit value.
    Fence {
        /// Where.
        address: u64,
        /// What.
        value: u32,
    },
    /// Interrupts the host.
    Trap {
        /// The event whose mailbox has been written.
        event: u32,
    },
    /// Waits until a masked 32-bit word equals a value.
    Poll {
        /// The word.
        address: u64,
        /// The value.
        value: u32,
        /// The bits that count.
        mask: u32,
    },
    /// Makes the CPU's earlier writes to VRAM visible.
    HdpFlush,
    /// Adds to a 64-bit word atomically.
    AtomicAdd {
        /// The word.
        address: u64,
        /// What is added, wrapping.
        addend: u64,
    },
    /// Stores the GPU's 64-bit clock.
    Timestamp {
        /// Where.
        address: u64,
    },
}

/// One side of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surface {
    /// The first byte.
    pub address: u64,
    /// The bytes from one row to the next.
    row_pitch: u64,
    /// The bytes from one slice to the next.
    slice_pitch: u64,
}

/// The bits in the fields of a rectangular copy.
#[derive(Clone, Copy)]
struct Widths {
    xy: u32,
    z: u32,
    row_pitch: u32,
    slice_pitch: u32,
}

impl Widths {
    fn of(family: Family) -> Self {
        match family {
            Family::Gfx9 | Family::Gfx11 => Self { xy: 14, z: 11, row_pitch: 19, slice_pitch: 28 },
            Family::Gfx12 => Self { xy: 16, z: 14, row_pitch: 16, slice_pitch: 32 },
        }
    }
}

impl Surface {
    /// The first byte of a row.
    pub fn row(&self, row: u64, slice: u64) -> u64 {
        self.address.wrapping_add(row * self.row_pitch + slice * self.slice_pitch)
    }

    fn linear(address: u64) -> Self {
        Self { address, row_pitch: 0, slice_pitch: 0 }
    }

    /// From five words, in which all sizes count elements of `1 << shift` bytes.
    fn rectangular(words: &[u32], shift: u32, widths: Widths) -> Self {
        let mut surface = Self {
            address: wide(words),
            row_pitch: (bits(words[3], 32 - widths.row_pitch, widths.row_pitch) + 1) << shift,
            slice_pitch: (bits(words[4], 0, widths.slice_pitch) + 1) << shift,
        };
        let first_row = surface.row(bits(words[2], 16, widths.xy), bits(words[3], 0, widths.z));
        surface.address = first_row.wrapping_add(bits(words[2], 0, widths.xy) << shift);
        surface
    }
}

fn bits(word: u32, first: u32, count: u32) -> u64 {
    u64::from(word >> first) & ((1 << count) - 1)
}

fn wide(words: &[u32]) -> u64 {
    u64::from(words[0]) | u64::from(words[1]) << 32
}

impl SdmaPacket {
    /// The words in the packet that starts with `header`, if it is one that is simulated.
    pub(super) fn words(header: u32, family: Family) -> Option<u64> {
        Self::decode(&[header; MAX_WORDS], family).map(|(_, words)| words)
    }

    /// The packet at the start of `w`, and its length in words.
    pub(super) fn decode(w: &[u32; MAX_WORDS], family: Family) -> Option<(Self, u64)> {
        let (header, address) = (w[0], wide(&w[1..]));
        Some(match (header & 0xff, header >> 8 & 0xff) {
            (0, _) => (Self::Nop, 1 + bits(header, 16, 14)),
            (1, 0) => {
                let [source, target] = [3, 5].map(|at| Surface::linear(wide(&w[at..])));
                (Self::Copy { source, target, extent: [bits(w[1], 0, 30) + 1, 1, 1] }, 7)
            }
            (1, 4) => {
                let (shift, widths) = (header >> 29, Widths::of(family));
                let [source, target] =
                    [1, 6].map(|at| Surface::rectangular(&w[at..], shift, widths));
                let width = (bits(w[11], 0, widths.xy) + 1) << shift;
                let extent = [width, bits(w[11], 16, widths.xy) + 1, bits(w[12], 0, widths.z) + 1];
                (Self::Copy { source, target, extent }, 13)
            }
            (5, _) => (Self::Fence { address, value: w[3] }, 4),
            (6, _) => (Self::Trap { event: bits(w[1], 0, 28) as u32 }, 2),
            (8, _) if header >> 31 == 0 => (Self::HdpFlush, 6),
            (8, _) if header >> 28 == 0b1011 => {
                (Self::Poll { address, value: w[3], mask: w[4] }, 6)
            }
            (10, _) if header >> 25 == ATOMIC_ADD_64 => {
                (Self::AtomicAdd { address, addend: wide(&w[3..]) }, 8)
            }
            (11, _) if header >> 30 == 2 => {
                (Self::Fill { target: address, value: w[3], words: bits(w[4], 2, 20) + 1 }, 5)
            }
            (13, 2) => (Self::Timestamp { address }, 3),
            // From gfx10 on, ROCr has the caches flushed around a copy.
            (17, 1) => (Self::Nop, 5),
            _ => return None,
        })
    }
}
