//! An OpenCL 3.0 driver on the rocdev device layer: the code of `librocdev_opencl.so`.
//!
//! This crate owns OpenCL's objects, error codes and rules, and leaves queues, memory and launches
//! to `rocdev`. It has no Rust interface, and `rocdev-cli` links it as a shared library.
//!
//! A call is an ordinary function that returns `Result`. `icd` lists it in the table through which
//! the loader calls, behind a wrapper from `entry`. Its objects live in the tables of `handle`.
//!
//! The main modules are in this order, and each uses only those before it:
//!
//! | Modules | Hold |
//! |---|---|
//! | `error`, `c`, `handle`, `entry` | the boundary with C |
//! | `gate`, `progress`, `tracked` | waiting on the host, and outlasting commands |
//! | `device`, `platform`, `context`, `queue`, `event` | the objects that every command names |
//! | `storage` | where bytes lie, and how they move between devices |
//! | `command` | what all commands have in common |
//! | `memory`, `sampler`, `program`, `kernel` | the other objects, and their commands |
//! | `icd` | the table of functions |
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

#![allow(non_snake_case, reason = "OpenCL's names are kept")]
#![allow(clippy::too_many_arguments, reason = "OpenCL's signatures are kept")]

mod c;
mod command;
mod context;
mod destructors;
mod device;
mod entry;
mod error;
mod event;
mod gate;
mod handle;
mod icd;
mod info;
mod kernel;
mod memory;
mod platform;
mod program;
mod progress;
mod queue;
mod sampler;
mod storage;
mod tracked;
mod unsupported;
