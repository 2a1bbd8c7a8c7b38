//! Buffer resource descriptors, and which bytes of an access they let through.

use crate::execute::Stop;
use crate::host::Simd;
use crate::instruction::BufferFields;
use crate::lanes::Lanes;
use crate::wave::Wave;

/// A buffer resource descriptor, from four scalar registers.
#[derive(Clone, Copy)]
pub(super) struct Resource {
    pub base: u64,
    pub stride: u32,
    pub records: u32,
    pub swizzled: bool,
    /// Records that are interleaved when swizzled, as a power of two.
    pub row_shift: u32,
    /// Each lane's number is its index (`add_tid`).
    pub per_lane: bool,
    /// Its code; on gfx9 only the part that gives the layout.
    data_format: u32,
    /// RDNA's `OOB_SELECT`. On gfx9, the instruction and the stride choose the range check.
    range_check: Option<u32>,
    is_buffer: bool,
}

/// How far a lane may reach.
#[derive(Clone, Copy)]
pub(super) enum Limit {
    None,
    /// Its index must be less than this.
    Records(u32),
    /// Its access must end by this offset.
    Bytes(u32),
    /// Both of those.
    Within {
        records: u32,
        bytes: u32,
    },
}

impl Resource {
    #[inline(always)]
    pub fn read(wave: &Wave, register: u8) -> Self {
        let target = wave.target;
        let [second, records, fourth] = [1, 2, 3].map(|word| wave.scalar(register + word));
        Self {
            base: wave.scalar_pair(register) & ((1 << 48) - 1),
            stride: second >> 16 & 0x3fff,
            records,
            swizzled: second >> if target.is_rdna() { 30 } else { 31 } != 0,
            row_shift: 3 + (fourth >> 21 & 3),
            per_lane: fourth >> 23 & 1 != 0,
            data_format: if target.is_rdna() { fourth >> 12 & 0x3f } else { fourth >> 15 & 0xf },
            range_check: target.is_rdna().then_some(fourth >> 28 & 3),
            is_buffer: fourth >> 30 == 0,
        }
    }

    /// For an instruction that converts nothing, the data format is either the top of the stride
    /// or, if 0, the mark of a descriptor that describes nothing.
    #[inline(always)]
    pub fn unformatted(self) -> Self {
        match self.data_format {
            _ if self.per_lane && self.range_check.is_some() => self,
            top if self.per_lane => Self { stride: self.stride | top << 14, ..self },
            0 => Self { records: 0, ..self },
            _ => self,
        }
    }

    /// AMD's manual leaves the scalar offset out of the range check, but hardware counts it, and
    /// rocBLAS relies on that. The refused cases are those on which the two are known to disagree.
    #[inline(always)]
    pub fn limit(self, fields: &BufferFields, scalar_offset: u32) -> Result<Limit, Stop> {
        let refuse = |what| Err(Stop::not_modelled(what));
        match (self.per_lane, fields.index.is_some()) {
            _ if !self.is_buffer => refuse("a buffer access through a descriptor of another type"),
            (true, true) => refuse("a buffer access with both idxen and add_tid"),
            (true, false) => Ok(Limit::None),
            _ if self.swizzled => refuse("a swizzled buffer without add_tid"),
            (false, is_indexed) => Ok(match self.range_check {
                Some(0) => Limit::Within { records: self.records, bytes: self.stride },
                Some(1) => Limit::Records(self.records),
                Some(2) if self.records != 0 => Limit::None,
                None if is_indexed && self.stride != 0 => Limit::Records(self.records),
                _ => Limit::Bytes(self.records.saturating_sub(scalar_offset)),
            }),
        }
    }
}

impl Limit {
    /// The lanes for which the first `size` bytes are in range.
    #[inline(always)]
    pub fn admits(self, simd: Simd, indices: &Lanes, offsets: &Lanes, size: usize) -> u64 {
        let end = |bytes: u32| bytes.saturating_sub(size as u32 - 1);
        match self {
            Self::None => simd.width.all(),
            Self::Records(records) => simd.lanes_within(indices, 0, records),
            Self::Bytes(bytes) => simd.lanes_within(offsets, 0, end(bytes)),
            Self::Within { records, bytes } => {
                simd.lanes_within(indices, 0, records) & simd.lanes_within(offsets, 0, end(bytes))
            }
        }
    }
}
