//! Turns a function of one lane into a loop over a wave.

use super::direct::Direct;
use super::lane_function::{LaneFunction, MOST_INPUTS};
use crate::Width;
use crate::execute::Operation;
use crate::execute::source::{Outputs, Type};
use crate::host::Simd;
use crate::lanes::{Lanes, ZERO};
use crate::wave::mode;

/// The low and high words of each input.
pub(super) type Inputs<'a> = [[&'a Lanes; 2]; MOST_INPUTS];

#[derive(Default)]
pub(super) struct Results {
    /// The low and high words.
    pub words: [Lanes; 2],
    /// No bits or all.
    pub flags: Lanes,
}

type Loop = Box<dyn Fn(Simd, &Inputs, &mut Results) + Send>;

/// Compiles the same function for the direct way.
pub(super) type Compile = Box<dyn Fn(Direct) -> Operation + Send>;

pub(super) struct Kernel {
    pub run: Loop,
    pub direct: Option<Compile>,
    /// The same for plans that widen or narrow.
    pub converting: Option<Compile>,
    pub inputs: &'static [Type],
    pub value: Option<Type>,
    pub has_flag: bool,
    pub quirks: Quirks,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Quirks {
    /// The third input is the destination.
    pub accumulates: bool,
    /// Bits of MODE that count as 0.
    pub ignored_mode: u32,
    /// Bits of MODE that count as 1.
    pub forced_mode: u32,
    /// Outside IEEE mode, a signalling NaN counts as a quiet one.
    pub orders: bool,
    /// The hardware swaps the first two sources before DPP, which therefore moves the second.
    pub reversed: bool,
    /// The bits of a short result that `op_sel` places in a register, leaving the rest as it is.
    pub merged_bits: Option<u8>,
    /// The flags also go to EXEC.
    pub writes_exec: bool,
    /// Its function is on f32, and gets f16 or gives it.
    pub widens: bool,
    pub narrows: bool,
}

impl Kernel {
    pub fn accumulating(mut self) -> Self {
        self.quirks.accumulates = true;
        self
    }

    /// Flushes denormals whatever the mode.
    pub fn flushing(mut self) -> Self {
        self.quirks.ignored_mode |= mode::DENORMALS;
        self
    }

    /// Keeps the denormals of these bits of MODE, whatever they say.
    pub fn keeping(mut self, denormals: u32) -> Self {
        self.quirks.forced_mode |= denormals;
        self
    }

    pub fn ordering(mut self) -> Self {
        self.quirks.orders = true;
        self
    }

    /// Rounds to nearest whatever the mode.
    pub fn nearest(mut self) -> Self {
        self.quirks.ignored_mode |= mode::ROUNDING;
        self
    }

    pub fn merging(mut self) -> Self {
        self.quirks.merged_bits = Some(16);
        self
    }

    pub fn merging_byte(mut self) -> Self {
        self.quirks.merged_bits = Some(8);
        self
    }

    /// Makes a kernel on f32 take f16, which the host converts faster than a lane function can.
    pub fn of_halves(self) -> Self {
        let (run, count) = (self.run, self.inputs.len());
        let run: Loop = Box::new(move |simd, inputs, results| {
            let mut widened = [ZERO; 3];
            simd.run(
                &mut widened,
                #[inline(always)]
                |widened| {
                    for (widened, [input, _]) in widened.iter_mut().zip(inputs).take(count) {
                        widened.copy(simd.width, input);
                        simd.width.halves().for_each(
                            #[inline(always)]
                            |half| simd.widen_halves(widened.half_mut(half)),
                        );
                    }
                },
            );
            let [a, b, c] = &widened;
            run(simd, &[[a; 2], [b; 2], [c; 2], [&ZERO; 2]], results);
        });
        let quirks = Quirks { widens: true, ..self.quirks };
        Self { run, quirks, inputs: &[Type::F16; 3][..count], ..self }
    }

    /// Rounds an f32 result again, to f16.
    pub fn giving_half(self) -> Self {
        let run = self.run;
        let run: Loop = Box::new(move |simd, inputs, results| {
            run(simd, inputs, results);
            simd.run(
                &mut results.words[0],
                #[inline(always)]
                |words| {
                    simd.width.halves().for_each(
                        #[inline(always)]
                        |half| simd.narrow_to_halves(words.half_mut(half)),
                    )
                },
            );
        });
        let quirks = Quirks { narrows: true, ..self.quirks };
        Self { run, quirks, value: Some(Type::F16), ..self }
    }
}

fn with_loop<A, F: LaneFunction<A>>(run: Loop, direct: Option<Compile>) -> Kernel {
    let (value, has_flag) = (F::Result::VALUE, F::Result::HAS_FLAG);
    Kernel {
        run,
        direct,
        converting: None,
        inputs: F::INPUTS,
        value,
        has_flag,
        quirks: Quirks::default(),
    }
}

/// A kernel compiled for each kind of host vector instructions.
pub(super) fn lanewise<A, F: LaneFunction<A>>(function: F) -> Kernel {
    let run: Loop = Box::new(move |simd, inputs, results| {
        simd.run(
            results,
            #[inline(always)]
            |Results { words: [low, high], flags }| {
                for half in simd.width.halves() {
                    function.fill(
                        #[inline(always)]
                        |input, word, lane| inputs[input][word].half(half)[lane],
                        [low.half_mut(half), high.half_mut(half), flags.half_mut(half)],
                    );
                }
            },
        )
    });
    with_loop::<A, F>(run, Some(Box::new(move |direct| direct.compile::<A, F, false>(function))))
}

/// A function on f32 that is also used on f16.
pub(super) fn convertible<A, F: LaneFunction<A>>(function: F) -> Kernel {
    let converting: Compile = Box::new(move |direct| direct.compile::<A, F, true>(function));
    Kernel { converting: Some(converting), ..lanewise(function) }
}

/// A kernel compiled once, for instructions that are rare or do not vectorise.
pub(super) fn rare<A, F: LaneFunction<A>>(function: F) -> Kernel {
    let run: Loop = Box::new(move |simd, inputs, results| {
        // Hiding the function keeps the compiler from spending time on unrolling it.
        one_by_one(
            &|lane| function.call(|input, word| inputs[input][word][lane]).split(),
            simd.width,
            results,
        );
    });
    with_loop::<A, F>(run, None)
}

#[inline(never)]
fn one_by_one(function: &dyn Fn(usize) -> (u64, bool), width: Width, results: &mut Results) {
    for lane in 0..width.lanes() {
        let (value, flag) = function(lane);
        results.words[0][lane] = value as u32;
        results.words[1][lane] = (value >> 32) as u32;
        results.flags[lane] = u32::from(flag).wrapping_neg();
    }
}
