//! The host processor.

mod float_environment;
mod simd;

pub(crate) use float_environment::FloatEnvironment;
pub(crate) use simd::Simd;
