//! `libamdhip64.so.6`: the HIP runtime.

#![no_main]

mod not_a_program;

use rocdev_hip as _;
