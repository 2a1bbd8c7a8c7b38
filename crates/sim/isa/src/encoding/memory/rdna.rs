//! The memory formats of gfx11 and gfx12. They have the same fields in different places.

use crate::Family;
use crate::encoding::word::Word;
use crate::instruction::{
    Axes, BufferFields, CacheBits, Fields, FlatFields, FormatCode, ImageFields, Instruction,
    LdsFields, NULL, ScalarMemoryFields, Scope, Segment,
};

/// A field's first bit and its width. One of no width reads as 0.
type Place = (u32, u32);

const NOWHERE: Place = (0, 0);

/// A family's places, apart from those of images.
struct Layout {
    /// Bytes in an instruction that is not scalar or for LDS.
    size: u8,
    smem_opcode: Place,
    smem_offset: Place,
    smem_scope: Place,
    gds: Place,
    /// gfx11 has the one bit `glc` for both of these.
    scope: Place,
    returns: Place,
    /// What each value of the scope field means.
    scopes: &'static [Scope],
    address: Place,
    flat_opcode: Place,
    flat_segment: Place,
    flat_destination: Place,
    flat_data: Place,
    flat_scalar_address: Place,
    flat_offset: Place,
    scratch_adds_lanes: Place,
    buffer_data: Place,
    buffer_scalar_offset: Place,
    buffer_offset: Place,
    buffer_format: Place,
    /// `offen`, then `idxen`.
    buffer_lane_parts: Place,
    buffer_status: Place,
    /// In fours of registers.
    resource: Place,
}

const GFX11: Layout = Layout {
    size: 8,
    smem_opcode: (18, 8),
    smem_offset: (32, 21),
    smem_scope: (14, 1),
    gds: (17, 1),
    scope: (14, 1),
    returns: (14, 1),
    scopes: &[Scope::Wave, Scope::Agent],
    address: (32, 8),
    flat_opcode: (18, 7),
    flat_segment: (16, 2),
    flat_destination: (56, 8),
    flat_data: (40, 8),
    flat_scalar_address: (48, 7),
    flat_offset: (0, 13),
    scratch_adds_lanes: (55, 1),
    buffer_data: (40, 8),
    buffer_scalar_offset: (56, 8),
    buffer_offset: (0, 12),
    buffer_format: (19, 7),
    buffer_lane_parts: (54, 2),
    buffer_status: (53, 1),
    resource: (48, 5),
};

const GFX12: Layout = Layout {
    size: 12,
    smem_opcode: (13, 6),
    smem_offset: (32, 24),
    smem_scope: (21, 2),
    gds: NOWHERE,
    scope: (50, 2),
    returns: (52, 1),
    scopes: &[Scope::Wave, Scope::Workgroup, Scope::Agent, Scope::System],
    address: (64, 8),
    flat_opcode: (14, 8),
    flat_segment: (24, 2),
    flat_destination: (32, 8),
    flat_data: (55, 8),
    flat_scalar_address: (0, 7),
    flat_offset: (72, 24),
    scratch_adds_lanes: (49, 1),
    buffer_data: (32, 8),
    buffer_scalar_offset: (0, 7),
    buffer_offset: (72, 24),
    buffer_format: (55, 7),
    buffer_lane_parts: (62, 2),
    buffer_status: (22, 1),
    resource: (43, 5),
};

pub(in crate::encoding) struct ImageLayout {
    opcode: Place,
    data: Place,
    channels: Place,
    dimension: Place,
    /// In fours of registers.
    sampler: Place,
    unnormalized: Place,
    short_addresses: Place,
    short_data: Place,
    /// `tfe` and `lwe`.
    status: [Place; 2],
    /// The first bit of each address register's number. Further registers follow the last.
    addresses: &'static [u32],
    /// Where there is this bit, it says whether the numbers after the first are there.
    lists_addresses: Place,
}

pub(in crate::encoding) const MIMG: ImageLayout = ImageLayout {
    opcode: (18, 8),
    data: (40, 8),
    channels: (8, 4),
    dimension: (2, 3),
    sampler: (58, 5),
    unnormalized: (7, 1),
    short_addresses: (16, 1),
    short_data: (17, 1),
    status: [(53, 1), (54, 1)],
    addresses: &[32, 64, 72, 80, 88],
    lists_addresses: (0, 1),
};

pub(in crate::encoding) const VSAMPLE: ImageLayout = ImageLayout {
    opcode: (14, 8),
    data: (32, 8),
    channels: (22, 4),
    dimension: (0, 3),
    sampler: (57, 5),
    unnormalized: (13, 1),
    short_addresses: (6, 1),
    short_data: (5, 1),
    status: [(3, 1), (40, 1)],
    addresses: &[64, 72, 80, 88],
    lists_addresses: NOWHERE,
};

pub(in crate::encoding) const VIMAGE: ImageLayout = ImageLayout {
    sampler: NOWHERE,
    unnormalized: NOWHERE,
    status: [(55, 1), NOWHERE],
    addresses: &[64, 72, 80, 88, 56],
    ..VSAMPLE
};

impl Word {
    fn layout(self) -> &'static Layout {
        if self.target.family() == Family::Gfx11 { &GFX11 } else { &GFX12 }
    }

    fn at(self, (first, bits): Place) -> u32 {
        self.field(first, bits)
    }

    fn signed_at(self, (first, bits): Place) -> i32 {
        self.signed_field(first, bits)
    }

    /// A scalar register, unless it is the null one.
    fn optional_scalar(self, place: Place) -> Option<u8> {
        Some(self.scalar(self.at(place))).filter(|&register| register != NULL)
    }

    /// The bits that only say how long to keep a line are left out.
    fn cache_bits(self, mnemonic: &str) -> CacheBits {
        let layout = self.layout();
        let scope = layout.scopes[self.at(layout.scope) as usize];
        match mnemonic.contains("atomic") {
            true => {
                CacheBits { scope: scope.max(Scope::Agent), returns: self.at(layout.returns) != 0 }
            }
            false => CacheBits { scope, returns: false },
        }
    }
}

pub(in crate::encoding) fn scalar(word: Word) -> Option<Instruction> {
    let layout = word.layout();
    let fields = ScalarMemoryFields {
        data: word.scalar(word.field(6, 7)),
        base: word.field(0, 6) as u8 * 2,
        offset: word.signed_at(layout.smem_offset),
        offset_register: word.optional_scalar((57, 7)),
        cache: CacheBits {
            scope: layout.scopes[word.at(layout.smem_scope) as usize],
            returns: false,
        },
    };
    word.instruction(
        word.opcode("SMEM", word.at(layout.smem_opcode))?,
        8,
        Fields::ScalarMemory(fields),
    )
}

pub(in crate::encoding) fn lds(word: Word) -> Option<Instruction> {
    let [address, first, second, destination] = [32, 40, 48, 56].map(|at| word.field(at, 8) as u16);
    let (offset, global) = (word.field(0, 16) as u16, word.at(word.layout().gds) != 0);
    let fields = LdsFields { destination, address, data: [first, second], offset, global };
    word.instruction(word.opcode("DS", word.field(18, 8))?, 8, Fields::Lds(fields))
}

pub(in crate::encoding) fn flat(word: Word) -> Option<Instruction> {
    let layout = word.layout();
    let segments =
        [(Segment::Flat, "FLAT"), (Segment::Scratch, "SCRATCH"), (Segment::Global, "GLOBAL")];
    let (segment, encoding) = *segments.get(word.at(layout.flat_segment) as usize)?;
    let opcode = word.opcode(encoding, word.at(layout.flat_opcode))?;
    let fields = FlatFields {
        segment,
        destination: word.at(layout.flat_destination) as u16,
        address: word.at(layout.address) as u16,
        uses_address: segment != Segment::Scratch || word.at(layout.scratch_adds_lanes) != 0,
        data: word.at(layout.flat_data) as u16,
        scalar_address: word
            .optional_scalar(layout.flat_scalar_address)
            .filter(|_| segment != Segment::Flat),
        offset: match (segment, word.target.family()) {
            (Segment::Flat, Family::Gfx11) => word.field(0, 12) as i32,
            _ => word.signed_at(layout.flat_offset),
        },
        cache: word.cache_bits(opcode.mnemonic),
        to_lds: false,
    };
    word.instruction(opcode, layout.size, Fields::Flat(fields))
}

pub(in crate::encoding) fn buffer(
    word: Word,
    encoding: &'static str,
    number: u32,
) -> Option<Instruction> {
    let (layout, opcode) = (word.layout(), word.opcode(encoding, number)?);
    let address = word.at(layout.address) as u16;
    let [has_offset, indexed] = [1, 2].map(|bit| word.at(layout.buffer_lane_parts) & bit != 0);
    let typed = opcode.mnemonic.starts_with("tbuffer");
    let fields = BufferFields {
        data: word.at(layout.buffer_data) as u16,
        index: indexed.then_some(address),
        lane_offset: has_offset.then_some(address + u16::from(indexed)),
        resource: word.at(layout.resource) as u8 * 4,
        scalar_offset: word.operand(word.at(layout.buffer_scalar_offset)),
        offset: word.at(layout.buffer_offset),
        cache: word.cache_bits(opcode.mnemonic),
        to_lds: false,
        reports_status: word.at(layout.buffer_status) != 0,
        format: typed.then_some(FormatCode::Unified(word.at(layout.buffer_format))),
    };
    word.instruction(opcode, layout.size, Fields::Buffer(fields))
}

pub(in crate::encoding) fn image(word: Word, layout: &ImageLayout) -> Option<Instruction> {
    let opcode = word.opcode("MIMG", word.at(layout.opcode))?;
    let is_listed = layout.lists_addresses == NOWHERE || word.at(layout.lists_addresses) != 0;
    let last = if is_listed { layout.addresses.len() - 1 } else { 0 };
    let address = |index: usize| {
        word.field(layout.addresses[index.min(last)], 8) as u16 + index.saturating_sub(last) as u16
    };
    let fields = ImageFields {
        data: word.at(layout.data) as u16,
        addresses: std::array::from_fn(address),
        resource: word.at(word.layout().resource) as u8 * 4,
        sampler: word.at(layout.sampler) as u8 * 4,
        channels: word.at(layout.channels) as u8,
        cache: word.cache_bits(opcode.mnemonic),
        unnormalized: word.at(layout.unnormalized) != 0,
        axes: match word.at(layout.dimension) as u8 {
            plain @ 0..=2 => Axes::Given { count: plain + 1, layered: false },
            array @ 4..=5 => Axes::Given { count: array - 3, layered: true },
            _ => Axes::CubeOrSamples,
        },
        short_addresses: word.at(layout.short_addresses) != 0,
        short_data: word.at(layout.short_data) != 0,
        reports_status: layout.status.iter().any(|&place| word.at(place) != 0),
    };
    word.instruction(opcode, if is_listed { 12 } else { 8 }, Fields::Image(fields))
}
