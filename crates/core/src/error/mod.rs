//! Every way in which a call can fail.

mod fault;
mod general;
mod graph;
mod image;
mod launch;

pub use fault::Fault;
pub use general::{Error, Result};
pub use graph::{CaptureError, GraphError};
pub use image::ImageError;
pub use launch::{ArgumentError, LaunchError};
