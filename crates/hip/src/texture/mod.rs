//! The textures and surfaces through which kernels use arrays, and the copies that name an array.

mod copy;
mod driver;
mod object;
mod reference;
mod resource;
mod sampler;
mod settings;

pub use object::reset;
