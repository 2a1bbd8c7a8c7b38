//! HIP's C interface on the rocdev device layer: the code of `libamdhip64.so.6`.
//!
//! This crate only translates. Each exported function decodes its arguments, calls `rocdev`, and
//! encodes the answer; what it owns is handles, error codes, per-thread state and the rules that
//! are HIP's alone. It has no Rust interface, and `rocdev-cli` links it as a shared library.
//!
//! A call is an ordinary function marked `#[api]`, which exports it behind `entry::enter`. Its
//! pointer parameters have the types of `c`, its objects live in the tables of `handle`, and its
//! name is listed in `exports.map`.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

#![allow(non_snake_case, non_upper_case_globals, reason = "HIP's names are kept")]
#![allow(clippy::too_many_arguments, reason = "HIP's signatures are kept")]

mod c;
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
mod pool;
mod probe;
mod rtc;
mod stream;
mod texture;
mod unsupported;
mod version;
