//! A decoded instruction: all that semantics know of encodings.

use std::ops::Range;

use crate::{Family, Target};

/// The first accumulation register, in the numbering that vector registers share with them.
pub(crate) const ACCUMULATORS: u16 = 256;

// Scalar registers with a role.
pub(crate) const FLAT_SCRATCH: u8 = 102;
pub(crate) const VCC: u8 = 106;
pub(crate) const M0: u8 = 124;
pub(crate) const EXEC: u8 = 126;
/// The trap handler's, `ttmp0` to `ttmp15`.
pub(crate) const TRAP_REGISTERS: Range<u8> = 108..124;
/// Those of them in which gfx12 starts a wave with its workgroup's ids and its own.
pub(crate) const ID_REGISTERS: [u8; 3] = [115, 116, 117];
/// Where a write to RDNA's null register goes. Nothing reads it, nor the 15 after it.
pub(crate) const NULL: u8 = 128;
/// RDNA's `FLAT_SCRATCH`, which no operand can name.
pub(crate) const HIDDEN_SCRATCH: u8 = NULL + 16;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    /// The name, without a suffix for the encoding.
    pub mnemonic: &'static str,
    /// The name by which semantics know it.
    pub meaning: &'static str,
    /// Bytes, with any literal.
    pub size: u8,
    pub target: Target,
    pub fields: Fields,
}

impl Instruction {
    /// Whether an arithmetic operand is a register that only a trap handler sets.
    pub fn reads_trap_registers(&self) -> bool {
        let is_id =
            |register| self.target.family() == Family::Gfx12 && ID_REGISTERS.contains(register);
        let sources: &[Operand] = match &self.fields {
            Fields::Scalar(fields) => &fields.sources,
            Fields::Vector(fields) => &fields.sources,
            _ => &[],
        };
        sources.iter().any(|source| matches!(source, Operand::Scalar(it) if TRAP_REGISTERS.contains(it) && !is_id(it)))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fields {
    Scalar(ScalarFields),
    ScalarMemory(ScalarMemoryFields),
    Vector(VectorFields),
    /// Two operations at once, each with its meaning.
    Dual([(&'static str, VectorFields); 2]),
    Lds(LdsFields),
    Flat(FlatFields),
    Buffer(BufferFields),
    Image(ImageFields),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operand {
    Scalar(u8),
    Vector(u16),
    Integer(i8),
    /// An inline constant, which takes the precision of the operation.
    Float(f64),
    Literal(u32),
    Status(Status),
    /// Not there, or a code with no meaning.
    Absent,
}

/// Read-only state that can be an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    VccZero,
    ExecZero,
    Scc,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarFields {
    pub destination: u8,
    /// Where the encoding has one source, the second is the destination's old value.
    pub sources: [Operand; 3],
    pub immediate: u16,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarMemoryFields {
    pub data: u8,
    pub base: u8,
    pub offset: i32,
    pub offset_register: Option<u8>,
    pub cache: CacheBits,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VectorFields {
    /// A scalar register for the instructions that read one lane.
    pub destination: u16,
    /// Receives a comparison's result or the carries.
    pub mask_destination: u8,
    pub sources: [Operand; 3],
    /// One bit per source.
    pub abs: u8,
    /// One bit per source.
    pub neg: u8,
    /// One bit per source, and bit 3 for the destination: use the high half.
    pub op_sel: u8,
    pub clamp: bool,
    /// Multiplies the result by 1, 2, 4 or 1/2.
    pub omod: u8,
    /// The top bit of a 16-bit operand's register number picks the high half, in place of `op_sel`.
    pub numbers_halves: bool,
    pub form: Form,
    pub dpp: Option<Dpp>,
}

impl VectorFields {
    /// Without modifiers.
    pub fn plain(destination: u16, sources: [Operand; 3]) -> Self {
        Self {
            destination,
            mask_destination: VCC,
            sources,
            abs: 0,
            neg: 0,
            op_sel: 0,
            clamp: false,
            omod: 0,
            numbers_halves: false,
            form: Form::Plain,
            dpp: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    Plain,
    Sdwa { sources: [Part; 2], destination: Part, preserve: bool },
    Packed { op_sel_hi: u8, neg_hi: u8 },
    Matrix { cbsz: u8, abid: u8, blgp: u8 },
}

/// A byte, half or the whole of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub shift: u8,
    pub bits: u8,
    pub signed: bool,
}

impl Part {
    pub const WHOLE: Self = Self { shift: 0, bits: 32, signed: false };

    pub const fn half(high: bool) -> Self {
        Self { shift: if high { 16 } else { 0 }, bits: 16, signed: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dpp {
    pub pattern: Pattern,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// A lane with no source reads 0 instead of being disabled.
    pub zero_fill: bool,
    /// An inactive lane can be a source.
    pub reads_inactive: bool,
}

/// Which lane each lane reads.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pattern {
    Control(u16),
    /// Three bits for each of every eight lanes.
    Eights(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LdsFields {
    pub destination: u16,
    pub address: u16,
    pub data: [u16; 2],
    pub offset: u16,
    /// It is for the global data share.
    pub global: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Segment {
    Flat,
    Scratch,
    Global,
}

/// Who must agree on what an access reads or writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    #[default]
    Wave,
    Workgroup,
    Agent,
    System,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CacheBits {
    pub scope: Scope,
    /// An atomic gives the old value.
    pub returns: bool,
}

impl CacheBits {
    /// Whether the access goes past the compute unit's own cache.
    pub fn is_coherent(self) -> bool {
        self.scope >= Scope::Agent
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FlatFields {
    pub segment: Segment,
    pub destination: u16,
    pub address: u16,
    /// False for a scratch address that is the same in every lane.
    pub uses_address: bool,
    pub data: u16,
    pub scalar_address: Option<u8>,
    pub offset: i32,
    pub cache: CacheBits,
    /// Load into LDS instead of registers.
    pub to_lds: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferFields {
    pub data: u16,
    pub index: Option<u16>,
    pub lane_offset: Option<u16>,
    pub resource: u8,
    pub scalar_offset: Operand,
    pub offset: u32,
    pub cache: CacheBits,
    /// Load into LDS instead of registers.
    pub to_lds: bool,
    /// A further register tells whether the memory was resident.
    pub reports_status: bool,
    /// What replaces the descriptor's.
    pub format: Option<FormatCode>,
}

/// How a family numbers the formats of texels.
#[derive(Clone, Copy, Debug)]
pub(crate) enum FormatCode {
    Split { data: u32, number: u32 },
    Unified(u32),
}

/// What an image instruction's coordinates stand for. A layer comes after the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Axes {
    /// One for each axis of the image.
    OfImage {
        layered: bool,
    },
    Given {
        count: u8,
        layered: bool,
    },
    CubeOrSamples,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageFields {
    pub data: u16,
    /// The registers of the address, as far as the instruction needs them.
    pub addresses: [u16; 12],
    pub resource: u8,
    pub sampler: u8,
    /// One bit for each of red, green, blue and alpha that the data registers hold.
    pub channels: u8,
    pub cache: CacheBits,
    /// Sampling counts texels, whatever the sampler says.
    pub unnormalized: bool,
    pub axes: Axes,
    /// Two 16-bit coordinates in each register.
    pub short_addresses: bool,
    /// Two 16-bit channels in each register.
    pub short_data: bool,
    /// A further register tells whether the memory was resident, or the level of detail clamped.
    pub reports_status: bool,
}
