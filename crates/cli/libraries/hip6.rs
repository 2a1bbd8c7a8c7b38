//! `libamdhip64.so.6`: the HIP runtime, as in ROCm 6.

#![no_main]

mod not_a_program;

#[unsafe(no_mangle)]
static ROCDEV_HIP_RELEASE: rocdev_hip::Release = rocdev_hip::HIP_6;
