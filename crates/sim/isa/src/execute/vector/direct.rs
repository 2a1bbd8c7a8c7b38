//! The way that nearly every vector instruction takes: one loop, compiled for its lane function, from
//! registers to registers. It serves the usual operands under the usual modes.

use super::lane_function::{LaneFunction, MOST_INPUTS};
use crate::execute::source::{Outputs, Type};
use crate::execute::{Context, Gang, Operation};
use crate::host::Simd;
use crate::instruction::EXEC;
use crate::lanes::{HALF, HalfRegister, LANE_INDEX, Lanes};
use crate::wave::Wave;

/// One word of an operand: some bits of a vector register or of a scalar one, in exclusive or with a
/// constant.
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
    /// Its value, if it has no bits of a vector register.
    #[inline(always)]
    fn uniform(&self, wave: &Wave) -> u32 {
        wave.scalar(self.scalar).wrapping_shr(self.shift.into()) & self.scalar_bits ^ self.constant
    }

    /// `lanes` are those of its vector register.
    #[inline(always)]
    fn read(&self, simd: Simd, wave: &Wave, lanes: &HalfRegister) -> Aligned {
        Aligned(match self.vector_bits {
            u32::MAX if self.constant == 0 => simd.copy(lanes),
            0 => simd.repeat(self.uniform(wave)),
            bits => simd.extract(lanes, self.shift.into(), bits, self.constant),
        })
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

/// An instruction that goes this way whenever it can.
#[repr(C)]
pub(super) struct Direct {
    /// The bits of MODE that matter, and what they must be.
    tested_mode: u32,
    needed_mode: u32,
    /// One more than the highest vector register in its plans, all of which must have been written.
    registers: u16,
    has_two_plans: bool,
    plans: [Plan; 2],
    general: Box<dyn Fn(&mut Context) + Send>,
}

impl Plan {
    /// One more than the highest vector register that it may name, for a result of so many words.
    pub fn registers(&self, words: u16) -> u16 {
        let read = self.sources.as_flattened().iter().map(|word| word.vector + 1);
        read.chain((words > 0).then_some(self.destination + words)).max().unwrap_or(0)
    }
}

impl Direct {
    /// `plans` has one or two, and the modes are the bits tested and those needed.
    pub fn new(
        plans: &[Plan],
        [tested_mode, needed_mode]: [u32; 2],
        general: impl Fn(&mut Context) + Send + 'static,
    ) -> Self {
        let (has_two_plans, general) = (plans.len() > 1, Box::new(general));
        let plans = [plans[0], plans[plans.len() - 1]];
        Self { tested_mode, needed_mode, registers: 0, has_two_plans, plans, general }
    }

    /// Only an operation that `CONVERTS` can widen and narrow.
    pub fn compile<A, F: LaneFunction<A>, const CONVERTS: bool>(
        mut self,
        function: F,
    ) -> Operation {
        let words = F::Result::VALUE.map_or(0, |kind| 1 + u16::from(kind.is_wide()));
        self.registers = self.plans[0].registers(words).max(self.plans[1].registers(words));
        let bound = (self, function);
        Box::new(move |gang: &mut Gang| {
            let bound = &bound;
            gang.simd.run_knowing(
                gang,
                #[inline(always)]
                move |simd, gang| {
                    bound.0.run::<A, F, CONVERTS>(&bound.1, simd, gang);
                    false
                },
            )
        })
    }

    #[inline(always)]
    fn run<A, F: LaneFunction<A>, const CONVERTS: bool>(
        &self,
        function: &F,
        simd: Simd,
        gang: &mut Gang,
    ) {
        for member in 0..gang.waves.len() {
            let wave = &mut gang.waves[member];
            if wave.mode & self.tested_mode != self.needed_mode
                || wave.written_vectors().len() < self.registers.into()
            {
                return self.run_generally(gang, member);
            }
            for plan in &self.plans[..1 + usize::from(self.has_two_plans)] {
                // SAFETY: the wave has as many registers as the plans name.
                unsafe { plan.run::<A, F, CONVERTS>(function, simd, wave) };
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn run_generally(&self, gang: &mut Gang, first: usize) {
        (first..gang.waves.len()).for_each(|member| (self.general)(&mut gang.context(member)));
    }
}

/// Half a register. Unaligned, each of the host's vectors would straddle two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned(HalfRegister);

const CLEAR: Aligned = Aligned([0; HALF]);

impl Plan {
    /// # Safety
    /// The wave has written [`Self::registers`] vector registers, for the function's result.
    #[inline(always)]
    unsafe fn run<A, F: LaneFunction<A>, const CONVERTS: bool>(
        &self,
        function: &F,
        simd: Simd,
        wave: &mut Wave,
    ) {
        let (exec, file) = (wave.exec(), wave.written_vectors_mut().as_mut_ptr());
        // SAFETY: promised by the caller. No reference is in use while another changes its register.
        let register = |number: u16| unsafe { &mut *file.add(number.into()) };
        let mut mask = 0;
        for half in 0..1 + usize::from(exec >> HALF != 0) {
            let lanes = (exec >> (HALF * half)) as u32;
            let flags =
                self.run_half::<A, F, CONVERTS>(function, simd, register, wave, half, lanes);
            mask |= u64::from(flags) << (HALF * half);
        }
        if F::Result::HAS_FLAG {
            wave.set_mask(self.mask_destination, mask);
            if self.writes_exec {
                wave.set_mask(EXEC, mask);
            }
        }
    }

    /// Returns the flags of `lanes`.
    #[inline(always)]
    fn run_half<'a, A, F: LaneFunction<A>, const CONVERTS: bool>(
        &self,
        function: &F,
        simd: Simd,
        register: impl Fn(u16) -> &'a mut Lanes,
        wave: &Wave,
        half: usize,
        lanes: u32,
    ) -> u32 {
        let mut inputs = [[CLEAR; 2]; MOST_INPUTS];
        macro_rules! read {
            ($($input:literal)*) => {$(
                if $input < F::INPUTS.len() {
                    let (kind, [low, high]) = (F::INPUTS[$input], &mut inputs[$input]);
                    let words = &self.sources[$input];
                    match kind {
                        Type::LaneIndex => low.0 = *LANE_INDEX.half(half),
                        Type::Mask => low.0 = simd.spread(words[half % 2].uniform(wave)),
                        _ => *low = words[0].read(simd, wave, register(words[0].vector).half(half)),
                    }
                    if kind.is_wide() {
                        *high = words[1].read(simd, wave, register(words[1].vector).half(half));
                    }
                    if CONVERTS && self.widens[$input] {
                        simd.widen_halves(&mut low.0);
                    }
                }
            )*};
        }
        read!(0 1 2 3);
        let (mut low, mut high, mut flags) = (CLEAR, CLEAR, CLEAR);
        function.fill(
            #[inline(always)]
            |input, word, lane| inputs[input][word].0[lane],
            [&mut low.0, &mut high.0, &mut flags.0],
        );
        if CONVERTS && self.narrows {
            simd.narrow_to_halves(&mut low.0);
        }
        if let Some(kind) = F::Result::VALUE {
            let target = register(self.destination).half_mut(half);
            if kind.is_narrow() || CONVERTS {
                low.0 = simd.insert(&low.0, self.result_shift, target, self.kept_bits);
            }
            simd.merge(target, &low.0, lanes);
            if kind.is_wide() {
                simd.merge(register(self.destination + 1).half_mut(half), &high.0, lanes);
            }
        }
        if F::Result::HAS_FLAG { simd.top_bits(&flags.0) & lanes } else { 0 }
    }
}
