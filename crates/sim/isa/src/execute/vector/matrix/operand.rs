//! Reading the elements of a matrix.

use crate::execute::source::{Type, Uniform};
use crate::instruction::Operand;
use crate::lanes::{LANES, join};
use crate::wave::Wave;

/// An operand of registers, or a constant for all its elements.
#[derive(Clone, Copy)]
pub(super) enum Matrix {
    Registers(u16),
    Constant(Uniform),
}

impl Matrix {
    pub fn new(operand: Operand, kind: Type) -> Option<Self> {
        match operand {
            Operand::Vector(register) => Some(Self::Registers(register)),
            _ => Uniform::new(operand, kind).map(Self::Constant),
        }
    }

    /// Converts what each lane holds from `bit` on.
    #[inline(always)]
    pub fn read<T: Copy>(
        self,
        wave: &Wave,
        bit: usize,
        to: &mut [T; LANES],
        convert: impl Fn(u64) -> T,
    ) {
        match self {
            Self::Registers(first) => {
                let first = first + (bit / 32) as u16;
                // Copies, so that the compiler knows that `to` is neither.
                let (low, high) = (*wave.vector(first), *wave.vector(first + 1));
                for lane in 0..LANES {
                    to[lane] = convert(join(low[lane] >> (bit % 32), high[lane]));
                }
            }
            Self::Constant(value) => to.fill(convert(value.pair(wave) >> (bit % 32))),
        }
    }
}
