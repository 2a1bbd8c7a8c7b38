//! `librocdev_sim.so`: the simulated machine, as a library to preload.

#![no_main]

mod not_a_program;

use sim_driver as _;
