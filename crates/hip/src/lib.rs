//! HIP's C interface on the rocdev device layer: the code of `libamdhip64.so.6` and `.so.7`.
//!
//! This crate only translates. Each exported function decodes its arguments, calls `rocdev`, and
//! encodes the answer; what it owns is handles, error codes, per-thread state and the rules that
//! are HIP's alone. `rocdev-cli` links it as two shared libraries, each with its [`Release`].
//!
//! A call is an ordinary function marked `#[api]`, which exports it behind `entry::enter`. Its
//! pointer parameters have the types of `c`, its objects live in the tables of `handle`, and its
//! name is listed in `exports.txt`.
//!
//! The main modules are in this order, and each uses only those before it:
//!
//! | Modules | Hold |
//! |---|---|
//! | `release`, `error`, `c`, `handle`, `entry` | the boundary with C |
//! | `task`, `capture_mode`, `device` | what every kind of work consults |
//! | `stream`, `event`, `array`, `mipmap`, `code` | the objects that work names |
//! | `memory`, `pool`, `texture`, `launch` | the work itself |
//! | `graph`, `pointer_attribute`, `reset` | what concerns all of those |
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

#![allow(non_snake_case, non_upper_case_globals, reason = "HIP's names are kept")]
#![allow(clippy::too_many_arguments, reason = "HIP's signatures are kept")]

mod array;
mod c;
mod capture_mode;
mod code;
mod device;
mod entry;
mod error;
mod event;
mod exports;
mod file;
mod float16;
mod graph;
mod handle;
mod launch;
mod memory;
mod mipmap;
mod pointer_attribute;
mod pool;
mod probe;
mod release;
mod reset;
mod rtc;
mod status;
mod stream;
mod task;
mod texture;
mod unsupported;
mod version;

pub use release::{HIP_6, HIP_7, Release};
