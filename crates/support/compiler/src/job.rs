//! The sequences of comgr's actions that compile and link.

use crate::comgr::{Action, DataSet, Step};
use crate::{File, Kind, Result, library};

/// A source language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// OpenCL C 1.2.
    OpenCl12,
    /// OpenCL C 2.0.
    OpenCl20,
    /// HIP.
    Hip,
}

/// A target and options to build with, and the diagnostics of the builds so far.
#[derive(Clone, Debug)]
pub struct Job {
    target: String,
    options: Vec<String>,
    log: String,
}

impl Job {
    /// `target` is a target id, such as `gfx90a:xnack-`, and `options` are clang's.
    pub fn new(target: impl Into<String>, options: Vec<String>) -> Self {
        Self { target: target.into(), options, log: String::new() }
    }

    /// What the compiler has said, warnings included.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// Compiles one source and its headers to bitcode, with the device libraries linked in.
    pub fn compile(&mut self, language: Language, files: &[File]) -> Result<Vec<u8>> {
        let mut inputs = DataSet::of(files)?;
        let given = self.options.len();
        match (language, library::opencl_header()) {
            (Language::Hip, _) => {}
            // comgr's precompiled header is the last resort. It was made for other options, and in a
            // relocated comgr it is damaged, so that any diagnostic which mentions it is fatal.
            (_, None) => inputs = self.run(Step::AddPrecompiledHeaders, Some(language), &inputs)?,
            (_, Some(header)) => self.options.extend(
                ["-Xclang", "-fdeclare-opencl-builtins", "-include", header].map(String::from),
            ),
        }
        let outputs = self.run(Step::CompileToBitcode, Some(language), &inputs);
        self.options.truncate(given);
        outputs?.product(Kind::Bitcode)
    }

    /// Compiles one HIP source and its headers straight to a code object.
    pub fn build_hip(&mut self, files: &[File]) -> Result<Vec<u8>> {
        let object = self.run(Step::CompileToObject, Some(Language::Hip), &DataSet::of(files)?)?;
        self.run(Step::LinkObjects, None, &object)?.product(Kind::CodeObject)
    }

    /// Compiles SPIR-V, and links it into a code object.
    pub fn build_spirv(&mut self, files: &[File]) -> Result<Vec<u8>> {
        let action = Action::new(&self.target, None, &self.options)?.with_device_libraries()?;
        let objects = self.perform(&action, Step::CompileSpirv, &DataSet::of(files)?)?;
        self.run(Step::LinkObjects, None, &objects)?.product(Kind::CodeObject)
    }

    /// Links bitcode into one piece of bitcode.
    pub fn merge(&mut self, files: &[File]) -> Result<Vec<u8>> {
        self.run(Step::LinkBitcode, None, &DataSet::of(files)?)?.product(Kind::Bitcode)
    }

    /// Links bitcode into one module, and gives it as text, which can stand for bitcode in a link.
    pub fn disassemble(&mut self, files: &[File]) -> Result<Vec<u8>> {
        let merged = self.run(Step::LinkBitcode, None, &DataSet::of(files)?)?;
        let given = self.options.len();
        self.options.extend(["-emit-llvm", "-Xclang", "-disable-llvm-passes"].map(String::from));
        let text = self.run(Step::GenerateAssembly, None, &merged);
        self.options.truncate(given);
        text?.product(Kind::Source)
    }

    /// Links bitcode, bundled or not, into a code object.
    pub fn link(&mut self, files: &[File]) -> Result<Vec<u8>> {
        let merged = self.run(Step::LinkBitcode, None, &DataSet::of(files)?)?;
        let object = self.run(Step::GenerateCode, None, &merged)?;
        self.run(Step::LinkObjects, None, &object)?.product(Kind::CodeObject)
    }

    fn run(&mut self, step: Step, language: Option<Language>, inputs: &DataSet) -> Result<DataSet> {
        let is_linker = matches!(step, Step::LinkBitcode | Step::LinkObjects);
        let options = if is_linker { &[][..] } else { &self.options };
        self.perform(&Action::new(&self.target, language, options)?, step, inputs)
    }

    fn perform(&mut self, action: &Action, step: Step, inputs: &DataSet) -> Result<DataSet> {
        let outputs = DataSet::of(&[])?;
        let outcome = action.run(step, inputs, &outputs);
        self.log += &outputs.take_log()?;
        outcome.map(|()| outputs)
    }
}
