//! The builds that can be asked for.

use crate::sequence::Sequence;
use crate::{File, Result, isolation};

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
///
/// Each build runs in a child process. If the compiler crashes, or takes more processor time than
/// `ROCDEV_COMPILE_TIMEOUT` allows (in seconds: 3600 unless set, and 0 for no limit), the result is
/// [`Error::Build`](crate::Error::Build) and the log names the cause. Only if the system refuses a
/// child does the build run in this process, with neither protection.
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
        self.build(|sequence| sequence.compile(language, files))
    }

    /// Compiles one HIP source and its headers straight to a code object.
    pub fn build_hip(&mut self, files: &[File]) -> Result<Vec<u8>> {
        self.build(|sequence| sequence.build_hip(files))
    }

    /// Compiles SPIR-V, and links it into a code object.
    pub fn build_spirv(&mut self, files: &[File]) -> Result<Vec<u8>> {
        self.build(|sequence| sequence.build_spirv(files))
    }

    /// Assembles one source, and links it into a code object.
    pub fn assemble(&mut self, files: &[File]) -> Result<Vec<u8>> {
        self.build(|sequence| sequence.assemble(files))
    }

    /// Links bitcode into one piece of bitcode.
    pub fn merge(&mut self, files: &[File]) -> Result<Vec<u8>> {
        self.build(|sequence| sequence.merge(files))
    }

    /// Links bitcode into one module, and gives it as text, which can stand for bitcode in a link.
    pub fn disassemble(&mut self, files: &[File]) -> Result<Vec<u8>> {
        self.build(|sequence| sequence.disassemble(files))
    }

    /// Links bitcode, bundled or not, into a code object.
    pub fn link(&mut self, files: &[File]) -> Result<Vec<u8>> {
        self.build(|sequence| sequence.link(files))
    }

    fn build(&mut self, work: impl Fn(Sequence) -> Result<Vec<u8>> + Sync) -> Result<Vec<u8>> {
        let Self { target, options, log } = self;
        isolation::run(log, &|log| work(Sequence { target, options: options.clone(), log }))
    }
}
