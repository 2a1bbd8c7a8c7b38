//! Operands once their type is known.

use crate::float::Half;
use crate::instruction::{Operand, Status};
use crate::wave::Wave;

/// How an operation reads an operand or writes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    B16,
    B32,
    B64,
    /// Differs from `B64` in extending a literal's sign.
    I64,
    F16,
    F32,
    F64,
    /// One bit per lane, in one or two scalar registers.
    Mask,
    /// No operand: the lane's own number.
    LaneIndex,
    /// No operand: the MODE register.
    Mode,
}

impl Type {
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::B64 | Self::I64 | Self::F64)
    }

    pub const fn is_narrow(self) -> bool {
        matches!(self, Self::B16 | Self::F16)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub const fn is_operand(self) -> bool {
        !matches!(self, Self::LaneIndex | Self::Mode)
    }
}

/// A value that is the same for every lane.
#[derive(Clone, Copy, Debug)]
pub(super) enum Uniform {
    Register(u8),
    Constant(u64),
    Status(Status),
}

impl Uniform {
    pub fn new(operand: Operand, kind: Type) -> Option<Self> {
        Some(match operand {
            Operand::Scalar(register) => Self::Register(register),
            Operand::Status(status) => Self::Status(status),
            Operand::Integer(value) => Self::Constant(i64::from(value) as u64),
            Operand::Float(value) => Self::Constant(match kind {
                Type::F16 => Half(value).to_bits().into(),
                _ if kind.is_wide() => value.to_bits(),
                _ => (value as f32).to_bits().into(),
            }),
            Operand::Literal(value) => Self::Constant(match kind {
                Type::F64 => u64::from(value) << 32,
                Type::I64 => i64::from(value as i32) as u64,
                _ => value.into(),
            }),
            Operand::Vector(_) | Operand::Absent => return None,
        })
    }

    #[inline(always)]
    pub fn word(self, wave: &Wave) -> u32 {
        match self {
            Self::Register(register) => wave.scalar(register),
            Self::Constant(value) => value as u32,
            Self::Status(status) => wave.status(status) as u32,
        }
    }

    #[inline(always)]
    pub fn pair(self, wave: &Wave) -> u64 {
        match self {
            Self::Register(register) => wave.scalar_pair(register),
            Self::Constant(value) => value,
            Self::Status(status) => wave.status(status),
        }
    }
}

/// The operands of a move whose register numbers M0 adds to.
#[derive(Clone, Copy)]
pub(super) enum Relative {
    Source,
    Destination,
    Both,
    /// Each has its own half of M0.
    Apart,
}

impl Relative {
    /// From what follows `movrel` in a name.
    pub fn named(suffix: &str) -> Option<Self> {
        let names = [
            ("s", Self::Source),
            ("d", Self::Destination),
            ("sd", Self::Both),
            ("sd_2", Self::Apart),
        ];
        names.into_iter().find_map(|(name, relative)| (name == suffix).then_some(relative))
    }

    /// For the source and the destination. One that is past every register stays so.
    pub fn offsets(self, m0: u32) -> [u16; 2] {
        let offsets = match self {
            Self::Source => [m0, 0],
            Self::Destination => [0, m0],
            Self::Both => [m0; 2],
            Self::Apart => [m0 & 0x3ff, m0 >> 16 & 0x3ff],
        };
        offsets.map(|offset| offset.min(256) as u16)
    }
}

/// A Rust type that stands for an operand or a result.
pub(super) trait Value: Copy + 'static {
    const TYPE: Type;
    fn from_raw(raw: u64) -> Self;
    /// Zero-extended.
    fn to_raw(self) -> u64;
}

macro_rules! values {
    ($($rust:ty: $kind:ident, |$raw:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Value for $rust {
            const TYPE: Type = Type::$kind;

            #[inline(always)]
            fn from_raw($raw: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn to_raw(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

/// An argument that receives the lane's number.
#[derive(Clone, Copy)]
pub(super) struct LaneIndex(pub u32);

/// An argument that receives the MODE register.
#[derive(Clone, Copy)]
pub(super) struct Mode(pub u32);

values! {
    u16: B16, |raw| raw as u16, |value| value.into();
    i16: B16, |raw| raw as i16, |value| (value as u16).into();
    u32: B32, |raw| raw as u32, |value| value.into();
    i32: B32, |raw| raw as i32, |value| (value as u32).into();
    u64: B64, |raw| raw, |value| value;
    i64: I64, |raw| raw as i64, |value| value as u64;
    Half: F16, |raw| Half::from_bits(raw as u16), |value| value.to_bits().into();
    f32: F32, |raw| f32::from_bits(raw as u32), |value| value.to_bits().into();
    f64: F64, |raw| f64::from_bits(raw), |value| value.to_bits();
    bool: Mask, |raw| raw != 0, |value| value.into();
    LaneIndex: LaneIndex, |raw| LaneIndex(raw as u32), |value| value.0.into();
    Mode: Mode, |raw| Mode(raw as u32), |value| value.0.into();
}

/// A value, a condition, or both: what an ALU operation gives.
pub(super) trait Outputs: 'static {
    const VALUE: Option<Type>;
    const HAS_FLAG: bool;
    fn split(self) -> (u64, bool);
}

impl<T: Value> Outputs for T {
    const VALUE: Option<Type> = if Self::HAS_FLAG { None } else { Some(T::TYPE) };
    const HAS_FLAG: bool = matches!(T::TYPE, Type::Mask);

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        let raw = self.to_raw();
        (raw, raw != 0)
    }
}

impl<T: Value> Outputs for (T, bool) {
    const VALUE: Option<Type> = Some(T::TYPE);
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.to_raw(), self.1)
    }
}
