//! Arrays, and the textures and surfaces through which kernels use them.
//!
//! An array is an image of the device layer. Its texels are pitched device memory, so a copy to or
//! from one is an ordinary copy, in streams and in graphs alike.

pub mod array;
mod copy;
mod driver;
mod element;
mod object;
mod reference;
mod resource;

use rocdev::Device;

/// Destroys the device's arrays, textures and surfaces.
pub fn reset(device: Device) {
    object::reset(device);
    array::reset(device);
}
