//! Copies and fills.

mod copier;
mod engine;
mod kernels;
mod pageable;
mod path;
mod staging;

pub(crate) use kernels::{copy_kernel, fill_kernel};
pub(crate) use staging::clear_staging;
