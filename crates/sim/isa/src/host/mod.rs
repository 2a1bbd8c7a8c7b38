//! The host processor.

mod float_environment;
mod simd;
mod window;

pub(crate) use float_environment::FloatEnvironment;
pub(crate) use simd::Simd;
pub(crate) use window::GROUP;
