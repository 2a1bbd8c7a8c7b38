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
mod error;
mod file;
mod isolation;
mod job;
mod library;
mod sequence;

pub use error::{Error, Result};
pub use file::{File, HIP_RUNTIME_OPTIONS, Kind, name_expression_marker};
pub use job::{Job, Language};
pub use library::{Installation, hip_version, installation, version};
