//! `libamdhip64.so.7`: the HIP runtime, as in ROCm 7.

#![no_main]

mod not_a_program;

#[unsafe(no_mangle)]
static ROCDEV_HIP_RELEASE: rocdev_hip::Release = rocdev_hip::HIP_7;
