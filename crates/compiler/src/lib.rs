//! Compiles HIP and OpenCL C to GPU code at run time, with AMD's code object manager (comgr).
//!
//! comgr brings all of LLVM with it, so it is loaded on first use and never at start-up. This crate
//! owns the sequences of comgr actions; what the options mean to hiprtc or to OpenCL is left to the
//! front ends. No GPU is needed.
//!
//! ```
//! use rocdev_compiler::{File, Job, Language};
//!
//! let source = File::source("zero.cl", "kernel void zero(global int* p) { *p = 0; }");
//! let mut job = Job::new("gfx90a", Vec::new());
//! let bitcode = job.compile(Language::OpenCl12, &[source])?;
//! let code_object = job.link(&[File::bitcode("zero.bc", bitcode)])?;
//! assert!(code_object.starts_with(b"\x7fELF"));
//! # Ok::<(), rocdev_compiler::Error>(())
//! ```

mod comgr;
mod library;

use std::ffi::{CStr, CString};

use comgr::{Action, Data, DataSet, Step};
pub use library::{hip_runtime_header, version};

/// The result of a compilation.
pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A library of ROCm's could not be loaded.
    #[error("cannot load {library}: {reason}")]
    Missing {
        /// Its file name.
        library: &'static str,
        /// What the loader said.
        reason: String,
    },
    /// A name or an option holds a NUL byte.
    #[error("{0:?} holds a NUL byte")]
    Nul(String),
    /// comgr does not know the target.
    #[error("the compiler does not know the target {0:?}")]
    UnknownTarget(String),
    /// A step of the build failed; [`Job::log`] has the diagnostics.
    #[error("the build failed")]
    Build,
    /// Some other call to comgr failed.
    #[error("{call} failed with status {status}")]
    Comgr {
        /// The function.
        call: &'static str,
        /// Its `amd_comgr_status_t`.
        status: u32,
    },
}

/// A source language, with comgr's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// OpenCL C 1.2.
    OpenCl12 = 1,
    /// OpenCL C 2.0.
    OpenCl20 = 2,
    /// HIP.
    Hip = 4,
}

/// What a file holds, with comgr's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Source code to compile.
    Source = 0x1,
    /// A header that sources may include by its name.
    Header = 0x2,
    /// Diagnostics.
    Log = 0x5,
    /// LLVM bitcode.
    Bitcode = 0x6,
    /// A linked code object.
    CodeObject = 0x8,
    /// An offload bundle of bitcode.
    BitcodeBundle = 0x12,
    /// An archive of offload bundles of bitcode.
    BundleArchive = 0x13,
}

/// An input, held in memory.
#[derive(Clone, Debug)]
pub struct File {
    /// What it holds.
    pub kind: Kind,
    /// The name under which it is included and reported.
    pub name: String,
    /// Its bytes.
    pub content: Vec<u8>,
}

impl File {
    /// A source file.
    pub fn source(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { kind: Kind::Source, name: name.into(), content: text.into() }
    }

    /// A header.
    pub fn header(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { kind: Kind::Header, ..Self::source(name, text) }
    }

    /// Bitcode, as [`Job::compile`] makes it.
    pub fn bitcode(name: impl Into<String>, bitcode: impl Into<Vec<u8>>) -> Self {
        Self { kind: Kind::Bitcode, ..Self::source(name, bitcode) }
    }

    /// The symbol that a HIP name expression, such as `kernel<int>`, has in this bitcode or code
    /// object. The source must have listed the expression with [`name_expression_marker`].
    pub fn symbols_of(&self, expressions: &[&CStr]) -> Result<Vec<CString>> {
        Data::new(self)?.symbols_of(expressions)
    }
}

/// The text to append to a HIP source so that [`File::symbols_of`] can resolve `expression`.
/// Each marker in a source needs its own `index`.
pub fn name_expression_marker(index: usize, expression: &str) -> String {
    // comgr looks for arrays of this name. The host variable keeps the array from being dropped.
    let array = format!("__amdgcn_name_expr_{index}");
    format!(
        "\nstatic __device__ const void* {array}[] = {{{expression:?}, (void*)&{expression}}};\
         \nstatic auto __amdgcn_name_expr_stub_{index} = {array};\n"
    )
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
        outputs?.take(Kind::Bitcode)
    }

    /// Compiles one HIP source and its headers straight to a code object.
    pub fn build_hip(&mut self, files: &[File]) -> Result<Vec<u8>> {
        let object = self.run(Step::CompileToObject, Some(Language::Hip), &DataSet::of(files)?)?;
        self.run(Step::LinkObjects, None, &object)?.take(Kind::CodeObject)
    }

    /// Links bitcode into one piece of bitcode.
    pub fn merge(&mut self, files: &[File]) -> Result<Vec<u8>> {
        self.run(Step::LinkBitcode, None, &DataSet::of(files)?)?.take(Kind::Bitcode)
    }

    /// Links bitcode, bundled or not, into a code object.
    pub fn link(&mut self, files: &[File]) -> Result<Vec<u8>> {
        let merged = self.run(Step::LinkBitcode, None, &DataSet::of(files)?)?;
        let object = self.run(Step::GenerateCode, None, &merged)?;
        self.run(Step::LinkObjects, None, &object)?.take(Kind::CodeObject)
    }

    fn run(&mut self, step: Step, language: Option<Language>, inputs: &DataSet) -> Result<DataSet> {
        let is_linker = matches!(step, Step::LinkBitcode | Step::LinkObjects);
        let options = if is_linker { &[][..] } else { &self.options };
        let outputs = DataSet::of(&[])?;
        let outcome = Action::new(&self.target, language, options)?.run(step, inputs, &outputs);
        // Some steps pass their inputs on, earlier logs among them.
        for log in outputs.contents(Kind::Log)? {
            self.log += &String::from_utf8_lossy(&log);
        }
        outputs.remove(Kind::Log)?;
        outcome.map(|()| outputs)
    }
}
