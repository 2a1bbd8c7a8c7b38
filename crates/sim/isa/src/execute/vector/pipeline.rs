//! The steps around a kernel: fetch the inputs, compute, finish the results, write active lanes.

use std::convert::identity;

use super::direct::{self, Direct, Plan};
use super::dpp::Shuffle;
use super::input::{Input, Modifiers, Selection};
use super::kernel::{Compile, Inputs, Kernel, Results};
use super::lane_function::MOST_INPUTS;
use super::output::{Finish, Insertion, clamp_overflow};
use crate::Target;
use crate::execute::source::Type;
use crate::execute::{Context, Operation, operation};
use crate::host::{FloatEnvironment, Simd};
use crate::instruction::{ACCUMULATORS, EXEC, Form, Operand, Part, VCC, VectorFields};
use crate::lanes::{Lanes, ZERO};
use crate::wave::{Wave, mode};

const UNFETCHED: Inputs = [[&ZERO; 2]; MOST_INPUTS];

#[derive(Default)]
pub(in crate::execute) struct Staging {
    inputs: [[Lanes; 2]; MOST_INPUTS],
    /// The second is for the high half of a packed instruction.
    results: [Results; 2],
}

pub(super) struct Pipeline {
    pub kernel: Kernel,
    /// One set of inputs, or one for each half of a packed instruction.
    pub passes: Vec<Vec<Input>>,
    pub insertion: Option<Insertion>,
    shuffle: Option<Box<Shuffle>>,
    finish: Option<Finish>,
    destination: u16,
    mask_destination: u8,
}

impl Pipeline {
    /// An instruction that is not packed.
    pub fn new(kernel: Kernel, fields: &VectorFields, target: Target) -> Option<Self> {
        let selected = |bit: usize| fields.op_sel >> bit & 1 != 0;
        let mut pipeline = Self::without_inputs(kernel, fields, target)?;
        pipeline.add_pass(fields, |index, kind, operand| {
            let part = match fields.form {
                Form::Sdwa { sources, .. } if index < 2 => sources[index],
                _ if kind.is_narrow() => Part::half(selected(index)),
                _ => Part::WHOLE,
            };
            let [abs, neg] = [fields.abs, fields.neg].map(|bits| bits >> index & 1 != 0);
            Input::new(operand, kind, Modifiers::new(kind, Selection::Part(part), abs, neg))
        })?;
        match fields.form {
            Form::Sdwa { destination: Part::WHOLE, .. } => {}
            Form::Sdwa { destination: part, preserve, .. } => {
                pipeline.insertion = Some(Insertion { part, preserve });
            }
            _ if fields.dpp.is_some() && !target.is_rdna() => {}
            _ => {
                // Even an instruction that clears the high half keeps the low one.
                let bits = pipeline.kernel.quirks.merged_bits.or(selected(3).then_some(16));
                pipeline.insertion = bits.map(|bits| {
                    // Bit 3 of `op_sel` chooses the half, and bit 2 the byte within it.
                    let shift = 8 * (fields.op_sel >> 2) / bits * bits;
                    Insertion { part: Part { shift, bits, signed: false }, preserve: true }
                });
            }
        }
        Some(pipeline)
    }

    pub fn without_inputs(kernel: Kernel, fields: &VectorFields, target: Target) -> Option<Self> {
        let shuffle = match fields.dpp {
            Some(dpp) => Some(Box::new(Shuffle::new(dpp, kernel.quirks.reversed.into(), target)?)),
            None => None,
        };
        Some(Self {
            finish: kernel.value.and_then(|kind| Finish::new(kind, fields.omod, fields.clamp)),
            kernel,
            passes: Vec::new(),
            insertion: None,
            shuffle,
            destination: fields.destination,
            mask_destination: fields.mask_destination,
        })
    }

    /// Adds a set of inputs, each made by `input` from its index, type and operand.
    pub fn add_pass(
        &mut self,
        fields: &VectorFields,
        input: impl Fn(usize, Type, Operand) -> Option<Input>,
    ) -> Option<()> {
        let [first, second, third] = fields.sources;
        let accumulator = Operand::Vector(fields.destination);
        let third = if self.kernel.quirks.accumulates { accumulator } else { third };
        let operands = [first, second, third, Operand::Scalar(VCC)];
        let inputs = self.kernel.inputs.iter().enumerate();
        let adapt = if self.kernel.quirks.orders { Input::ordered } else { identity };
        let pass = inputs.map(|(index, &kind)| input(index, kind, operands[index]).map(adapt));
        self.passes.push(pass.collect::<Option<_>>()?);
        Some(())
    }

    pub fn into_operation(mut self) -> Option<Operation> {
        match self.take_direct() {
            Some((compile, plans, modes)) => {
                Some(compile(Direct::new(&plans, modes, move |context| self.run(context))))
            }
            None => operation(move |context| {
                self.run(context);
                Ok(())
            }),
        }
    }

    /// If the direct way can serve, its compiler, a plan for each pass and its modes.
    fn take_direct(&mut self) -> Option<(Compile, Vec<Plan>, [u32; 2])> {
        let needed_mode = self.plain_mode()?;
        let plans =
            (0..self.passes.len()).map(|pass| self.plan(pass)).collect::<Option<Vec<_>>>()?;
        let converts = plans[0].narrows || plans[0].widens.contains(&true);
        let compile =
            if converts { &mut self.kernel.converting } else { &mut self.kernel.direct }.take()?;
        // The second pass must not read what the first has written.
        let is_written = |word: &direct::Word| {
            let read = if self.kernel.value.is_some_and(Type::is_narrow) {
                0xffff << word.shift
            } else {
                !0
            };
            word.vector == self.destination
                && word.vector_bits != 0
                && read & !plans[0].kept_bits != 0
        };
        if plans.get(1).is_some_and(|second| second.sources.as_flattened().iter().any(is_written)) {
            return None;
        }
        let words = self.kernel.value.map_or(0, |kind| 1 + u16::from(kind.is_wide()));
        let tested_mode =
            needed_mode | mode::ROUNDING | mode::REGISTER_INDEXING | self.overflow_mode();
        let is_in_reach = plans.iter().all(|plan| plan.registers(words) <= ACCUMULATORS);
        is_in_reach.then_some((compile, plans, [tested_mode, needed_mode]))
    }

    fn plan(&self, pass: usize) -> Option<Plan> {
        let (quirks, is_narrow) =
            (self.kernel.quirks, self.kernel.value.is_some_and(Type::is_narrow));
        let (destination, insertion) = match (self.passes.len(), is_narrow) {
            (1, _) => (self.destination, self.insertion),
            (_, true) => {
                (self.destination, Some(Insertion { part: Part::half(pass == 1), preserve: true }))
            }
            (_, false) => (self.destination + pass as u16, None),
        };
        let (result_shift, kept_bits) = match insertion {
            None => (0, 0),
            Some(Insertion { part: Part { shift, bits: 16, signed: false }, preserve })
                if is_narrow =>
            {
                (shift.into(), if preserve { !(0xffff << shift) } else { 0 })
            }
            Some(_) => return None,
        };
        let mut plan = Plan {
            narrows: quirks.narrows,
            destination,
            result_shift,
            kept_bits,
            mask_destination: self.mask_destination,
            writes_exec: quirks.writes_exec,
            ..Plan::default()
        };
        for (index, input) in self.passes[pass].iter().enumerate() {
            (plan.sources[index], plan.widens[index]) =
                (input.as_direct()?, quirks.widens || input.is_widened());
        }
        Some(plan)
    }

    /// The bits of MODE under which nothing is left to do between the inputs, the kernel and the write.
    fn plain_mode(&self) -> Option<u32> {
        let output = self.finish.map_or(Some(0), Finish::idle_under)?;
        let needed =
            self.passes.iter().flatten().fold(output, |bits, input| bits | input.needed_mode());
        (self.shuffle.is_none() && needed & self.kernel.quirks.ignored_mode == 0).then_some(needed)
    }

    /// The bit of MODE that limits this instruction's result, if any.
    fn overflow_mode(&self) -> u32 {
        if self.kernel.value == Some(Type::F16) { mode::CLAMP_OVERFLOW } else { 0 }
    }

    #[inline(never)]
    fn run(&self, context: &mut Context) {
        let (wave, simd) = (&mut *context.wave, context.simd);
        let indexed = (wave.mode & mode::REGISTER_INDEXING != 0).then(|| self.indexed(wave));
        let (passes, destination) = match &indexed {
            Some((passes, destination)) => (passes, *destination),
            None => (&self.passes, self.destination),
        };
        let exec = wave.exec();
        simd.run(
            &mut context.staging.alu,
            #[inline(always)]
            |staging| {
                self.compute(passes, wave, simd, staging);
                let lanes =
                    self.shuffle.as_ref().map_or(exec, |shuffle| shuffle.written(simd.width, exec));
                self.write(simd, destination, lanes, wave, &mut staging.results);
            },
        );
    }

    /// What the first lane gets, and its flag. Nothing is written.
    pub fn first_lane(&self, context: &mut Context) -> (u32, bool) {
        let staging = &mut context.staging.alu;
        self.compute(&self.passes, context.wave, context.simd, staging);
        let [Results { words, flags }, _] = &staging.results;
        (words[0][0], flags[0] != 0)
    }

    /// Leaves the finished results of each pass in `staging`.
    #[inline(always)]
    fn compute(&self, passes: &[Vec<Input>], wave: &Wave, simd: Simd, staging: &mut Staging) {
        let mode = wave.mode & !self.kernel.quirks.ignored_mode | self.kernel.quirks.forced_mode;
        let shuffle = self.shuffle.as_deref();
        for (inputs, results) in passes.iter().zip(&mut staging.results) {
            let mut fetched = UNFETCHED;
            fetch(inputs, wave, mode, shuffle, simd, &mut staging.inputs, &mut fetched);
            let directed = self.finish.filter(|_| mode & mode::ROUNDING != 0);
            let rounding = directed.map(|finish| FloatEnvironment::enter(finish.rounding(mode)));
            (self.kernel.run)(simd, &fetched, results);
            drop(rounding);
            if let Some(finish) = &self.finish {
                finish.apply(&mut results.words, mode, simd);
            }
            if mode & self.overflow_mode() != 0 {
                clamp_overflow(&mut results.words[0], self.kernel.inputs, &fetched);
            }
        }
    }

    /// The inputs and the destination, under register indexing.
    #[cold]
    fn indexed(&self, wave: &Wave) -> (Vec<Vec<Input>>, u16) {
        let accumulates = self.kernel.quirks.accumulates;
        let offset =
            |operand| wave.register_index(if operand == 2 && accumulates { 3 } else { operand });
        let moved = |(index, input): (usize, &Input)| input.indexed(offset(index));
        let passes = self.passes.iter().map(|pass| pass.iter().enumerate().map(moved).collect());
        (passes.collect(), self.destination + offset(3))
    }

    #[inline(always)]
    fn write(
        &self,
        simd: Simd,
        destination: u16,
        lanes: u64,
        wave: &mut Wave,
        [results, second]: &mut [Results; 2],
    ) {
        let (width, packed) = (simd.width, self.passes.len() == 2);
        if let Some(kind) = self.kernel.value {
            let [low, high] = &mut results.words;
            if packed && kind.is_narrow() {
                width.each(
                    #[inline(always)]
                    |lane| low[lane] |= second.words[0][lane] << 16,
                );
            } else if packed || kind.is_wide() {
                let high = if packed { &second.words[0] } else { high };
                wave.vector_mut(destination + 1).merge(high, lanes);
            }
            let register = wave.vector_mut(destination);
            if let Some(insertion) = self.insertion {
                insertion.apply(width, low, register);
            }
            register.merge(low, lanes);
        }
        if self.kernel.has_flag {
            let mask = simd.mask_of(&results.flags) & lanes;
            wave.set_mask(self.mask_destination, mask);
            if self.kernel.quirks.writes_exec {
                wave.set_mask(EXEC, mask);
            }
        }
    }
}

#[inline(always)]
fn fetch<'a>(
    inputs: &[Input],
    wave: &'a Wave,
    mode: u32,
    shuffle: Option<&Shuffle>,
    simd: Simd,
    staged: &'a mut [[Lanes; 2]; MOST_INPUTS],
    fetched: &mut Inputs<'a>,
) {
    for (index, ((input, staged), fetched)) in inputs.iter().zip(staged).zip(fetched).enumerate() {
        let shuffle = shuffle.filter(|shuffle| shuffle.input == index);
        *fetched = input.fetch(wave, mode, shuffle, simd, staged);
    }
}
