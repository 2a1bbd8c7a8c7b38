//! The OpenCL driver, called through its table as a loader would, so that none has to be installed.

mod events;
mod extensions;
mod faults;
mod memory;
mod migration;
mod mipmaps;
mod overlap;
mod platform;
mod printf;
mod programs;
mod queries;
mod releases;
mod support;
