//! The way that nearly every vector instruction takes: one loop, compiled for its lane function, from
//! registers to registers. It serves operands that are at most negated, under the usual modes.

use super::lane_function::{LaneFunction, MOST_INPUTS};
use crate::execute::source::{Outputs, Type};
use crate::execute::{Gang, Operation};
use crate::host::low_bits;
use crate::instruction::EXEC;
use crate::lanes::{HALF, HalfRegister, merge_half};
use crate::wave::Wave;

/// One word of an operand: some bits of a vector register, some of a scalar one and a constant, in
/// exclusive or. That one form stands for every kind of operand, so reading it takes no branch.
#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    pub vector: u16,
    pub scalar: u8,
    pub vector_bits: u32,
    pub scalar_bits: u32,
    pub constant: u32,
}

impl Word {
    /// The part that all lanes have.
    #[inline(always)]
    fn uniform(&self, wave: &Wave) -> u32 {
        wave.scalar(self.scalar) & self.scalar_bits ^ self.constant
    }

    #[inline(always)]
    fn fetch<'a>(&self, wave: &'a Wave, half: usize) -> (&'a HalfRegister, u32, u32) {
        (
            wave.written_vectors()[usize::from(self.vector)].half(half),
            self.vector_bits,
            self.uniform(wave),
        )
    }
}

/// One instruction, apart from its lane function.
pub(super) struct Plan {
    /// The low and high words of each.
    pub sources: [[Word; 2]; MOST_INPUTS],
    pub destination: u16,
    pub mask_destination: u8,
    pub writes_exec: bool,
    /// A 16-bit result leaves the high half of its register alone.
    pub keeps_high_half: bool,
    /// One more than the number of its last vector register.
    pub registers: usize,
    /// The bits of MODE that matter, and what they must be.
    pub tested_mode: u32,
    pub needed_mode: u32,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Aligned<T>(T);

/// `general` does the same whatever the mode, and also for registers that have yet to be written.
pub(super) fn operation<A, F: LaneFunction<A>>(
    function: F,
    plan: Plan,
    general: Operation,
) -> Operation {
    Box::new(move |gang: &mut Gang| {
        if !gang.waves.iter().all(|wave| plan.suits(wave)) {
            return general(gang);
        }
        gang.simd.run(
            gang.waves,
            #[inline(always)]
            |waves| {
                for wave in waves {
                    plan.run(&function, wave);
                }
            },
        );
        false
    })
}

impl Plan {
    #[inline(always)]
    fn suits(&self, wave: &Wave) -> bool {
        (wave.mode & self.tested_mode == self.needed_mode)
            & (self.registers <= wave.written_vectors().len())
    }

    #[inline(always)]
    fn run<A, F: LaneFunction<A>>(&self, function: &F, wave: &mut Wave) {
        let (exec, mut mask) = (wave.exec(), 0);
        for half in wave.width.halves() {
            let lanes = (exec >> (HALF * half)) as u32;
            if lanes == 0 {
                continue;
            }
            let mut results = Aligned([[0; HALF]; 3]);
            let [low, high, flags] = &mut results.0;
            function.fill(
                #[inline(always)]
                |input, word, lane| match F::INPUTS[input] {
                    Type::LaneIndex => (HALF * half + lane) as u32,
                    Type::Mask => self.sources[input][half % 2].uniform(wave) >> lane & 1,
                    _ => {
                        let (lanes, kept, uniform) = self.sources[input][word].fetch(wave, half);
                        lanes[lane] & kept ^ uniform
                    }
                },
                [low, high, flags],
            );
            if let Some(kind) = F::Result::VALUE {
                let registers = &mut wave.written_vectors_mut()[self.destination.into()..];
                let register = registers[0].half_mut(half);
                if kind.is_narrow() && self.keeps_high_half {
                    (0..HALF).for_each(|lane| low[lane] |= register[lane] & !0xffff);
                }
                merge_half(register, low, lanes);
                if kind.is_wide() {
                    merge_half(registers[1].half_mut(half), high, lanes);
                }
            }
            if F::Result::HAS_FLAG {
                mask |= u64::from(low_bits(flags) & lanes) << (HALF * half);
            }
        }
        if F::Result::HAS_FLAG {
            wave.set_mask(self.mask_destination, mask);
            if self.writes_exec {
                wave.set_mask(EXEC, mask);
            }
        }
    }
}
