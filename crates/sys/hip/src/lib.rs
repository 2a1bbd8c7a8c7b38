//! The types and constants of HIP's C interface, under their C names.
//!
//! `generate.sh` makes them from AMD's HIP 7.2 headers (MIT licence). Enumerations are plain
//! integers, since C may pass any value. The functions are not declared: `rocdev-hip` defines them.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

#![allow(non_upper_case_globals)]

#[allow(missing_docs, nonstandard_style, clippy::all, clippy::undocumented_unsafe_blocks)]
#[allow(unpredictable_function_pointer_comparisons)]
mod bindings;

pub use bindings::*;

/// The device id that stands for the CPU.
pub const hipCpuDeviceId: i32 = -1;
/// The device id that stands for no device.
pub const hipInvalidDeviceId: i32 = -2;
/// The device's null stream, even in code built for per-thread default streams.
pub const hipStreamLegacy: hipStream_t = 1 as _;
/// The calling thread's own stream.
pub const hipStreamPerThread: hipStream_t = 2 as _;
/// In a launch's `extra` list, precedes the address of the packed arguments.
pub const HIP_LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
/// In a launch's `extra` list, precedes the address of the packed arguments' size.
pub const HIP_LAUNCH_PARAM_BUFFER_SIZE: usize = 2;
/// Ends a launch's `extra` list.
pub const HIP_LAUNCH_PARAM_END: usize = 3;

/// How HIP 6's driver-style calls describe a fill node. HIP 7 has `hipMemsetParams` there.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(missing_docs, nonstandard_style)]
pub struct HIP_MEMSET_NODE_PARAMS {
    pub dst: hipDeviceptr_t,
    pub pitch: usize,
    pub value: u32,
    pub elementSize: u32,
    pub width: usize,
    pub height: usize,
}

/// The numbers by which profilers know the calls, each with the call's name.
pub fn api_names() -> impl Iterator<Item = (u32, &'static str)> {
    let lines = include_str!("api_names.txt").lines().filter_map(|line| line.split_once(' '));
    lines.filter_map(|(id, name)| Some((id.parse().ok()?, name)))
}
