//! The amdgpu kernel driver, simulated inside the process that uses it.
//!
//! Linked as a shared library and preloaded, this crate stands in for the parts of libc and libdrm
//! through which ROCr reaches the kernel: the device files, sysfs and the ioctls. It
//! does nothing until one of those files is looked at, and then reads its
//! [`Settings`](sim_machine::Settings) from the environment.
//!
//! It owns allocations, events and queue bookkeeping. What the GPUs then do is left to `sim-gpu`.
//! It has no Rust interface: its exports are the C functions of `interpose` and `tools`.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

mod abi;
mod driver;
mod events;
mod files;
mod interpose;
mod ioctl;
mod ledger;
mod memory;
mod queues;
mod svm;
mod sys;
mod tools;
