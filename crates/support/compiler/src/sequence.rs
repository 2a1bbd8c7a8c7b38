//! The sequences of comgr's actions that compile and link.

use crate::comgr::{Action, DataSet, Step};
use crate::{File, Kind, Language, Result, library};

/// The work behind each method of [`Job`](crate::Job), done in the calling process.
pub(crate) struct Sequence<'a> {
    pub target: &'a str,
    pub options: Vec<String>,
    pub log: &'a mut String,
}

impl Sequence<'_> {
    pub fn compile(mut self, language: Language, files: &[File]) -> Result<Vec<u8>> {
        let mut inputs = DataSet::of(files)?;
        match (language, library::opencl_header()) {
            (Language::Hip, _) => {}
            // comgr's precompiled header is the last resort. It was made for other options, and in a
            // relocated comgr it is damaged, so that any diagnostic which mentions it is fatal.
            (_, None) => inputs = self.run(Step::AddPrecompiledHeaders, Some(language), &inputs)?,
            (_, Some(header)) => self.options.extend(
                ["-Xclang", "-fdeclare-opencl-builtins", "-include", header].map(String::from),
            ),
        }
        self.run(Step::CompileToBitcode, Some(language), &inputs)?.product(Kind::Bitcode)
    }

    pub fn build_hip(mut self, files: &[File]) -> Result<Vec<u8>> {
        let object = self.run(Step::CompileToObject, Some(Language::Hip), &DataSet::of(files)?)?;
        self.run(Step::LinkObjects, None, &object)?.product(Kind::CodeObject)
    }

    pub fn build_spirv(mut self, files: &[File]) -> Result<Vec<u8>> {
        let action = Action::new(self.target, None, &self.options)?.with_device_libraries()?;
        let objects = self.perform(&action, Step::CompileSpirv, &DataSet::of(files)?)?;
        self.run(Step::LinkObjects, None, &objects)?.product(Kind::CodeObject)
    }

    pub fn assemble(mut self, files: &[File]) -> Result<Vec<u8>> {
        let object = self.run(Step::Assemble, None, &DataSet::of(files)?)?;
        self.run(Step::LinkObjects, None, &object)?.product(Kind::CodeObject)
    }

    pub fn merge(mut self, files: &[File]) -> Result<Vec<u8>> {
        self.run(Step::LinkBitcode, None, &DataSet::of(files)?)?.product(Kind::Bitcode)
    }

    pub fn disassemble(mut self, files: &[File]) -> Result<Vec<u8>> {
        let merged = self.run(Step::LinkBitcode, None, &DataSet::of(files)?)?;
        self.options.extend(["-emit-llvm", "-Xclang", "-disable-llvm-passes"].map(String::from));
        self.run(Step::GenerateAssembly, None, &merged)?.product(Kind::Source)
    }

    pub fn link(mut self, files: &[File]) -> Result<Vec<u8>> {
        let merged = self.run(Step::LinkBitcode, None, &DataSet::of(files)?)?;
        let object = self.run(Step::GenerateCode, None, &merged)?;
        self.run(Step::LinkObjects, None, &object)?.product(Kind::CodeObject)
    }

    fn run(&mut self, step: Step, language: Option<Language>, inputs: &DataSet) -> Result<DataSet> {
        let is_linker = matches!(step, Step::LinkBitcode | Step::LinkObjects);
        let options = if is_linker { &[][..] } else { &self.options };
        self.perform(&Action::new(self.target, language, options)?, step, inputs)
    }

    fn perform(&mut self, action: &Action, step: Step, inputs: &DataSet) -> Result<DataSet> {
        let outputs = DataSet::of(&[])?;
        let outcome = action.run(step, inputs, &outputs);
        *self.log += &outputs.take_log()?;
        outcome.map(|()| outputs)
    }
}
