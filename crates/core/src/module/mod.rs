//! Code loaded on a device: its kernels and its variables.

mod compile;
mod hidden;
mod kernel;
mod loaded;
mod services;

pub(crate) use hidden::Layout;
pub use kernel::Kernel;
pub use loaded::Module;
pub(crate) use services::{Needs, Services};
