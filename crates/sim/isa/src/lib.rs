//! Decodes and executes the machine code of each [`Target`], one workgroup at a time.
//!
//! This crate owns what happens inside a compute unit: kernel descriptors, the registers a wave
//! starts with, instructions, LDS and barriers. It leaves queues, page tables, the choice of which
//! workgroup runs where, and any model of caches to its caller, whom it reaches through [`Device`].
//!
//! Fill in a [`Dispatch`], [`start`](Workgroup::start) a [`Workgroup`] of it, and
//! [`run`](Core::run) that on a [`Core`] until the [`Outcome`] is `Done`. Each thread has its own
//! core; a workgroup may move between them.
//!
//! Inside, `encoding` turns bits into an `instruction`: a mnemonic with operands. `execute` binds
//! that, once, to a closure that works on a whole wave, and `code` keeps the closures by address.
//! Semantics go by name and never see an opcode number. They take the wave's [`Width`] as they run.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

mod barrier;
mod checker;
mod code;
mod core;
mod device;
mod dispatch;
mod encoding;
mod execute;
mod fault;
mod float;
mod gws;
mod host;
mod idioms;
mod instruction;
mod lanes;
mod target;
#[cfg(test)]
mod tests;
mod twin;
mod watch;
mod wave;
mod workgroup;

pub use crate::core::{Core, Outcome};
pub use checker::{
    Access, CacheOperation, Checker, Decision, LdsAccess, Others, Path, Refused, Whereabouts,
};
pub use device::{Device, Mapping};
pub use dispatch::{Dispatch, KernelDescriptor, Placement};
pub use fault::{AccessKind, Fault, FaultKind};
pub use gws::GlobalWaveSync;
pub use lanes::Width;
pub use target::{Family, Target};
pub use watch::{Waiting, Watch};
pub use workgroup::Workgroup;
