//! The descriptor of a texture's sampler.

use hip_sys::*;
use rocdev_core::image::{Addressing, Filter, Geometry, Image, Sampling};

use crate::error::{Error, Result, require_or};

/// On every GPU, the first word starts with a field this wide for each axis's address mode.
const MODE_BITS: usize = 3;

/// ROCr's samplers have one address mode for all axes, so each axis takes its field from its own.
pub fn describe(texture: &hipTextureDesc, image: &Image) -> Result<[u32; 8]> {
    let made_for = |sampling| image.device().new_sampler(sampling).map(|it| it.descriptor());
    let first = sampling(texture, image, 0)?;
    let mut words = made_for(first)?;
    let axes = match image.layout().geometry {
        Geometry::Buffer | Geometry::Line | Geometry::LineArray => 1,
        Geometry::Plane | Geometry::PlaneArray => 2,
        Geometry::Volume => 3,
    };
    for axis in 1..axes {
        let own = sampling(texture, image, axis)?;
        if own != first {
            let field = ((1 << MODE_BITS) - 1) << (axis * MODE_BITS);
            words[0] = words[0] & !field | made_for(own)?[0] & field;
        }
    }
    Ok(words)
}

fn sampling(texture: &hipTextureDesc, image: &Image, axis: usize) -> Result<Sampling> {
    let plain = texture.maxAnisotropy <= 1 && texture.mipmapLevelBias == 0.0;
    require_or(plain, Error::NotSupported)?;
    let (normalized, geometry) = (texture.normalizedCoords != 0, image.layout().geometry);
    if geometry == Geometry::Buffer {
        return Ok(Sampling {
            normalized,
            addressing: Addressing::Repeat,
            filter: Filter::Nearest,
        });
    }
    let addressing = match texture.addressMode[axis] {
        hipAddressModeWrap if normalized => Addressing::Repeat,
        hipAddressModeMirror if normalized => Addressing::Mirror,
        hipAddressModeWrap | hipAddressModeMirror | hipAddressModeClamp => Addressing::ClampToEdge,
        hipAddressModeBorder if texture.borderColor != [0.0; 4] => {
            return Err(Error::NotSupported.because("a border can only be transparent black"));
        }
        hipAddressModeBorder => Addressing::ClampToBorder,
        _ => return Err(Error::InvalidValue),
    };
    let filter = match texture.filterMode {
        hipFilterModePoint => Filter::Nearest,
        hipFilterModeLinear => Filter::Linear,
        _ => return Err(Error::InvalidValue),
    };
    let is_gfx90a = || image.device().properties().target.starts_with("gfx90a");
    if filter == Filter::Linear && geometry == Geometry::Volume && is_gfx90a() {
        return Err(Error::NotSupported.because("gfx90a cannot filter a 3D texture linearly"));
    }
    Ok(Sampling { normalized, addressing, filter })
}
