//! The levels of an image, which lie one after the other, each as an image of its own would.

use rocdev_core::image::{Geometry, Layout};
use rocdev_core::{Device, Pitched};

use crate::error::{Error, Result, require};
use crate::memory::texels::Level;

/// How many axes have texels, and not layers, along them.
fn shrinking_axes(geometry: Geometry) -> usize {
    match geometry {
        Geometry::Line | Geometry::Buffer | Geometry::LineArray => 1,
        Geometry::Plane | Geometry::PlaneArray => 2,
        Geometry::Volume => 3,
    }
}

/// The place in a command's origin that names the level of a mipmap.
pub fn level_axis(geometry: Geometry) -> usize {
    let has_layers = matches!(geometry, Geometry::LineArray | Geometry::PlaneArray);
    shrinking_axes(geometry) + usize::from(has_layers)
}

/// `count` levels from `first` down, as `gpu` lays them out, and the bytes that they take.
pub fn lay_out(gpu: Device, first: Layout, count: u32) -> Result<(Vec<Level>, usize)> {
    let axes = shrinking_axes(first.geometry);
    let longest = first.size[..axes].iter().max().unwrap_or(&1);
    require(count <= longest.ilog2() + 1, Error::InvalidImageDescriptor)?;
    let mut bytes = 0;
    let level = |index: u32| {
        let mut layout = first;
        layout.size[..axes].iter_mut().for_each(|side| *side = (*side >> index).max(1));
        let [row_pitch, slice_pitch] = layout.pitches(gpu.properties().architecture);
        let start = Pitched { address: bytes, row_pitch, slice_pitch };
        bytes += layout.bytes();
        Level { layout, start }
    };
    Ok(((0..count).map(level).collect(), bytes))
}
