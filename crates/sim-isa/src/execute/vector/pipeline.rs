//! The steps around a kernel: fetch the inputs, compute, finish the results, write active lanes.

use super::dpp::Shuffle;
use super::input::{Input, Modifiers, Selection, Source};
use super::kernel::{Inputs, Kernel, MOST_INPUTS, Results};
use super::output::{Finish, Insertion};
use crate::execute::source::Type;
use crate::execute::{Context, Operation, operation};
use crate::host::{FloatEnvironment, Simd};
use crate::instruction::{EXEC, Form, Operand, Part, VCC, VectorFields};
use crate::lanes::{Lanes, ZERO};
use crate::wave::{Wave, mode};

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
    /// The bits of MODE that apply.
    mode_mask: u32,
}

impl Pipeline {
    /// An instruction that is not packed.
    pub fn new(kernel: Kernel, fields: &VectorFields) -> Option<Self> {
        let selected = |bit: usize| fields.op_sel >> bit & 1 != 0;
        let mut pipeline = Self::without_inputs(kernel, fields);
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
            Form::Dpp(dpp) => pipeline.shuffle = Some(Box::new(Shuffle::new(dpp)?)),
            Form::Sdwa { destination: Part::WHOLE, .. } => {}
            Form::Sdwa { destination: part, preserve, .. } => {
                pipeline.insertion = Some(Insertion { part, preserve });
            }
            _ if pipeline.kernel.quirks.merges => {
                pipeline.insertion =
                    Some(Insertion { part: Part::half(selected(3)), preserve: true });
            }
            _ => {}
        }
        Some(pipeline)
    }

    pub fn without_inputs(kernel: Kernel, fields: &VectorFields) -> Self {
        Self {
            finish: kernel.value.and_then(|kind| Finish::new(kind, fields.omod, fields.clamp)),
            mode_mask: !kernel.quirks.ignored_mode,
            kernel,
            passes: Vec::new(),
            insertion: None,
            shuffle: None,
            destination: fields.destination,
            mask_destination: fields.mask_destination,
        }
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
        let pass = inputs.map(|(index, &kind)| input(index, kind, operands[index]));
        self.passes.push(pass.collect::<Option<_>>()?);
        Some(())
    }

    pub fn into_operation(self) -> Option<Operation> {
        operation(move |context| {
            let Context { wave, staging, simd, .. } = context;
            if wave.mode & mode::REGISTER_INDEXING != 0 {
                self.run_indexed(wave, &mut staging.alu, *simd);
            } else {
                self.run(&self.passes, self.destination, wave, &mut staging.alu, *simd);
            }
            Ok(())
        })
    }

    /// M0 holds an index, and a bit for each source and the destination that it is added to.
    #[cold]
    fn run_indexed(&self, wave: &mut Wave, staging: &mut Staging, simd: Simd) {
        let m0 = wave.m0();
        let offset = |operand: usize| (m0 & 0xff) as u16 * (m0 >> (12 + operand) & 1) as u16;
        let mut passes = self.passes.clone();
        for (index, input) in passes.iter_mut().flat_map(|pass| pass.iter_mut().enumerate()) {
            if let Source::Register(register) = &mut input.source {
                *register += offset(index);
            }
        }
        self.run(&passes, self.destination + offset(3), wave, staging, simd);
    }

    #[inline(always)]
    fn run(
        &self,
        passes: &[Vec<Input>],
        destination: u16,
        wave: &mut Wave,
        staging: &mut Staging,
        simd: Simd,
    ) {
        simd.run(
            staging,
            #[inline(always)]
            |staging| {
                for (inputs, results) in passes.iter().zip(&mut staging.results) {
                    self.compute(inputs, wave, &mut staging.inputs, results, simd);
                }
                self.write(destination, wave, &mut staging.results);
            },
        );
    }

    #[inline(always)]
    fn compute(
        &self,
        inputs: &[Input],
        wave: &Wave,
        staged: &mut [[Lanes; 2]; MOST_INPUTS],
        results: &mut Results,
        simd: Simd,
    ) {
        let mode = wave.mode & self.mode_mask;
        let mut fetched: Inputs = [[&ZERO; 2]; MOST_INPUTS];
        let mut shuffle = self.shuffle.as_deref();
        for ((input, staged), fetched) in inputs.iter().zip(staged).zip(&mut fetched) {
            *fetched = input.fetch(wave, mode, shuffle.take(), simd, staged);
        }
        let directed = self.finish.as_ref().filter(|_| mode & mode::ROUNDING != 0);
        let rounding = directed.map(|finish| FloatEnvironment::enter(finish.rounding(mode)));
        (self.kernel.run)(simd, &fetched, results);
        drop(rounding);
        if let Some(finish) = &self.finish {
            finish.apply(&mut results.words, mode, simd);
        }
    }

    #[inline(always)]
    fn write(&self, destination: u16, wave: &mut Wave, [results, second]: &mut [Results; 2]) {
        let exec = wave.exec();
        let lanes = self.shuffle.as_ref().map_or(exec, |shuffle| shuffle.written(exec));
        if let Some(kind) = self.kernel.value {
            let [low, high] = &mut results.words;
            let packed = self.passes.len() == 2;
            if packed && kind.is_narrow() {
                for (low, high) in low.iter_mut().zip(second.words[0].iter()) {
                    *low |= high << 16;
                }
            } else if packed || kind.is_wide() {
                let high = if packed { &second.words[0] } else { high };
                wave.vector_mut(destination + 1).merge(high, lanes);
            }
            let register = wave.vector_mut(destination);
            if let Some(insertion) = self.insertion {
                insertion.apply(low, register);
            }
            register.merge(low, lanes);
        }
        if self.kernel.has_flag {
            let mask = results.flags.mask() & lanes;
            wave.set_scalar_pair(self.mask_destination, mask);
            if self.kernel.quirks.writes_exec {
                wave.set_scalar_pair(EXEC, mask);
            }
        }
    }
}
