//! The way that nearly every vector instruction takes: one loop, compiled for its lane function, from
//! registers to registers. It serves the usual operands under the usual modes.

use std::convert::identity;

use super::lane_function::{LaneFunction, MOST_INPUTS};
use crate::execute::source::{Outputs, Type};
use crate::execute::{Gang, Operation};
use crate::host::Simd;
use crate::instruction::EXEC;
use crate::lanes::{HALF, HalfRegister, merge_half};
use crate::wave::Wave;

/// One word of an operand: some bits of a vector register, some of a scalar one and a constant, in
/// exclusive or. That one form stands for every kind of operand, so reading it takes no branch.
#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    pub vector: u16,
    pub scalar: u8,
    /// How far down both are moved first.
    pub shift: u8,
    pub vector_bits: u32,
    pub scalar_bits: u32,
    pub constant: u32,
}

impl Word {
    /// The part that all lanes have.
    #[inline(always)]
    fn uniform(&self, wave: &Wave) -> u32 {
        wave.scalar(self.scalar).wrapping_shr(self.shift.into()) & self.scalar_bits ^ self.constant
    }

    #[inline(always)]
    fn read(&self, wave: &Wave, half: usize, lane: usize) -> u32 {
        let lanes = wave.written_vectors()[usize::from(self.vector)].half(half);
        lanes[lane].wrapping_shr(self.shift.into()) & self.vector_bits ^ self.uniform(wave)
    }
}

/// One instruction or half of a packed one, apart from its lane function.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    /// The low and high words of each.
    pub sources: [[Word; 2]; MOST_INPUTS],
    /// The inputs of a function on f32 that are f16, and whether its result is rounded to one.
    pub widens: [bool; MOST_INPUTS],
    pub narrows: bool,
    pub destination: u16,
    /// Where a 16-bit result goes in its register, and the bits that it leaves alone.
    pub result_shift: u32,
    pub kept_bits: u32,
    pub mask_destination: u8,
    pub writes_exec: bool,
}

pub(super) type Loop = Box<dyn Fn(Simd, &mut [Wave]) + Send>;

/// When an instruction can go this way.
#[derive(Clone, Copy)]
pub(super) struct Conditions {
    /// One more than the number of its last vector register, which must have been written.
    pub registers: usize,
    /// The bits of MODE that matter, and what they must be.
    pub tested_mode: u32,
    pub needed_mode: u32,
}

/// Runs one loop or two where the conditions hold, and otherwise `general`.
pub(super) fn operation(
    first: Loop,
    second: Option<Loop>,
    conditions: Conditions,
    general: Operation,
) -> Operation {
    let Conditions { registers, tested_mode, needed_mode } = conditions;
    Box::new(move |gang: &mut Gang| {
        let suits = |wave: &Wave| {
            (wave.mode & tested_mode == needed_mode) & (registers <= wave.written_vectors().len())
        };
        if !gang.waves.iter().all(suits) {
            return general(gang);
        }
        first(gang.simd, gang.waves);
        if let Some(second) = &second {
            second(gang.simd, gang.waves);
        }
        false
    })
}

/// Only a loop that `CONVERTS` can widen and narrow.
pub(super) fn compile<A, F: LaneFunction<A>, const CONVERTS: bool>(
    function: F,
    plan: Plan,
) -> Loop {
    Box::new(move |simd, waves| {
        simd.run_knowing(
            waves,
            #[inline(always)]
            |simd, waves| {
                for wave in waves {
                    plan.run::<A, F, CONVERTS>(&function, simd, wave);
                }
            },
        )
    })
}

impl Plan {
    #[inline(always)]
    fn run<A, F: LaneFunction<A>, const CONVERTS: bool>(
        &self,
        function: &F,
        simd: Simd,
        wave: &mut Wave,
    ) {
        let (exec, mut mask) = (wave.exec(), 0);
        for half in wave.width.halves() {
            let lanes = (exec >> (HALF * half)) as u32;
            if lanes == 0 {
                continue;
            }
            let [mut low, mut high, mut flags] = [[0; HALF]; 3];
            let results = [&mut low, &mut high, &mut flags];
            if CONVERTS {
                self.convert_and_fill(function, simd, wave, half, results);
            } else {
                function.fill(
                    #[inline(always)]
                    |input, word, lane| match F::INPUTS[input] {
                        Type::LaneIndex => (HALF * half + lane) as u32,
                        Type::Mask => self.sources[input][half % 2].uniform(wave) >> lane & 1,
                        _ => self.sources[input][word].read(wave, half, lane),
                    },
                    results,
                );
            }
            if let Some(kind) = F::Result::VALUE {
                let registers = &mut wave.written_vectors_mut()[self.destination.into()..];
                let register = registers[0].half_mut(half);
                if kind.is_narrow() || CONVERTS {
                    for lane in 0..HALF {
                        low[lane] = low[lane].wrapping_shl(self.result_shift)
                            | register[lane] & self.kept_bits;
                    }
                }
                merge_half(register, &low, lanes);
                if kind.is_wide() {
                    merge_half(registers[1].half_mut(half), &high, lanes);
                }
            }
            if F::Result::HAS_FLAG {
                mask |= u64::from(simd.low_bits(&flags) & lanes) << (HALF * half);
            }
        }
        if F::Result::HAS_FLAG {
            wave.set_mask(self.mask_destination, mask);
            if self.writes_exec {
                wave.set_mask(EXEC, mask);
            }
        }
    }

    #[inline(always)]
    fn convert_and_fill<A, F: LaneFunction<A>>(
        &self,
        function: &F,
        simd: Simd,
        wave: &Wave,
        half: usize,
        [low, high, flags]: [&mut HalfRegister; 3],
    ) {
        let input = identity(
            #[inline(always)]
            |index: usize| {
                let mut values = [0; HALF];
                if index < F::INPUTS.len() {
                    for (lane, value) in values.iter_mut().enumerate() {
                        *value = self.sources[index][0].read(wave, half, lane);
                    }
                    if self.widens[index] {
                        simd.widen_halves(&mut values);
                    }
                }
                values
            },
        );
        let inputs = [input(0), input(1), input(2)];
        function.fill(
            #[inline(always)]
            |input, _, lane| inputs[input][lane],
            [low, high, flags],
        );
        if self.narrows {
            simd.narrow_to_halves(low);
        }
    }
}
