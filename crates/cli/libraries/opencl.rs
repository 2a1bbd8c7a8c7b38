//! `librocdev_opencl.so`: the OpenCL driver.

#![no_main]

mod not_a_program;

use rocdev_opencl as _;
