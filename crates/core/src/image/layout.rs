//! Where the texels of an image lie.

use hsa::image::Geometry;
use properties::{Architecture, ImageLimits};

use super::Format;
use crate::error::ImageError;
use crate::op::{Extent, Pitched};

/// The address of an image, and any row pitch that a program chooses, are multiples of this many
/// bytes.
pub const ALIGNMENT: usize = 256;

/// A descriptor holds the pitch in 16 bits.
const MAX_PITCH_TEXELS: usize = 1 << 16;

/// The geometry, format and size of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Its axes.
    pub geometry: Geometry,
    /// Its texels.
    pub format: Format,
    /// Texels along each axis. The axis after the last counts an array's layers; others are 1.
    pub size: [usize; 3],
}

/// A box of texels, along the axes of [`Layout::size`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its first texel.
    pub origin: [usize; 3],
    /// Its size.
    pub size: [usize; 3],
}

impl Layout {
    /// All of the image.
    pub fn whole(&self) -> Region {
        Region { origin: [0; 3], size: self.size }
    }

    /// A row rounded up to [`ALIGNMENT`], for a layout that
    /// [`check_image`](crate::Device::check_image) passed.
    pub fn row_pitch(&self) -> usize {
        self.extent(self.size).width.next_multiple_of(ALIGNMENT)
    }

    /// The row and slice pitch of the image, packed as tightly as `chip` allows.
    ///
    /// gfx12 may put the rows of a slice closer together than it sizes the slice for. The layers of
    /// a 1D array are slices to the hardware.
    pub fn pitches(&self, chip: Architecture) -> [usize; 2] {
        let alignment = match self.geometry {
            Geometry::PlaneArray | Geometry::Volume => chip.image_row_alignment(),
            _ => ALIGNMENT,
        };
        [self.extent(self.size).width.next_multiple_of(alignment), self.row_pitch() * self.size[1]]
    }

    /// The bytes that the image takes with those pitches.
    pub fn bytes(&self) -> usize {
        self.row_pitch() * self.size[1] * self.size[2]
    }

    /// The bytes of `region`, if the image starts at `start`.
    pub fn locate(&self, start: Pitched, region: Region) -> Result<(Pitched, Extent), ImageError> {
        let Region { origin, size } = region;
        let fits = |axis: usize| size[axis].saturating_add(origin[axis]) <= self.size[axis];
        if !(0..3).all(fits) {
            return Err(ImageError::Outside(
                origin,
                [0, 1, 2].map(|axis| origin[axis].saturating_add(size[axis])),
            ));
        }
        let [x, y, z] = origin;
        Ok((start.offset([x * self.format.texel_bytes(), y, z]), self.extent(size)))
    }

    /// The box of bytes that holds so many texels.
    pub fn extent(&self, [width, height, depth]: [usize; 3]) -> Extent {
        Extent { width: width * self.format.texel_bytes(), height, depth }
    }

    pub(super) fn check_size(&self, limits: ImageLimits) -> Result<(), ImageError> {
        let ImageLimits { width_1d, buffer_texels, extent_2d, extent_3d, layers, .. } = limits;
        let limit = match self.geometry {
            Geometry::Line => [width_1d, 1, 1],
            Geometry::Buffer => [buffer_texels, 1, 1],
            Geometry::LineArray => [width_1d, layers, 1],
            Geometry::Plane => [extent_2d[0], extent_2d[1], 1],
            Geometry::PlaneArray => [extent_2d[0], extent_2d[1], layers],
            Geometry::Volume => extent_3d,
        };
        let (size, limit) = (self.size, limit.map(|texels| texels as usize));
        let fits = (0..3).all(|axis| (1..=limit[axis]).contains(&size[axis]));
        if fits { Ok(()) } else { Err(ImageError::Size { size, limit }) }
    }

    pub(super) fn place(
        &self,
        chip: Architecture,
        address: usize,
        row_pitch: usize,
    ) -> Result<Pitched, ImageError> {
        let layered =
            matches!(self.geometry, Geometry::LineArray | Geometry::PlaneArray | Geometry::Volume);
        if !chip.describes_image_pitch(layered) {
            let [derived, slice_pitch] = self.pitches(chip);
            let fits = address.is_multiple_of(ALIGNMENT) && row_pitch == derived;
            return fits
                .then_some(Pitched { address, row_pitch, slice_pitch })
                .ok_or(ImageError::Placement);
        }
        let widest = self.row_pitch().max(MAX_PITCH_TEXELS * self.format.texel_bytes());
        let aligned = (address | row_pitch).is_multiple_of(ALIGNMENT);
        if !aligned || !(self.row_pitch()..=widest).contains(&row_pitch) {
            return Err(ImageError::Placement);
        }
        Ok(Pitched { address, row_pitch, slice_pitch: row_pitch * self.size[1] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::{ChannelOrder, ChannelType};

    const VOLUME: Layout = Layout {
        geometry: Geometry::Volume,
        format: Format { order: ChannelOrder::Rg, channel: ChannelType::F32 },
        size: [33, 5, 4],
    };

    fn chip(name: &str) -> Architecture {
        Architecture::parse(name).unwrap()
    }

    #[test]
    fn a_region_is_found_by_the_pitches_and_never_leaves_the_image() {
        let start = VOLUME.place(chip("gfx90a"), 4096, VOLUME.row_pitch()).unwrap();
        let locate = |origin, size| VOLUME.locate(start, Region { origin, size });
        let (first, extent) = locate([2, 1, 3], [31, 4, 1]).unwrap();
        assert_eq!(first.address, 4096 + 16 + 512 + 3 * 5 * 512);
        assert_eq!(extent, Extent { width: 248, height: 4, depth: 1 });
        assert!(locate([3, 0, 0], [31, 1, 1]).is_err());
        assert!(locate([0, usize::MAX, 0], [1, 2, 1]).is_err());
    }

    #[test]
    fn memory_that_a_descriptor_cannot_express_is_refused() {
        for (address, pitch) in [(128, 512), (256, 256), (256, 520), (256, 1 << 20)] {
            assert_eq!(VOLUME.place(chip("gfx90a"), address, pitch), Err(ImageError::Placement));
        }
    }

    #[test]
    fn an_image_lies_where_the_hardware_looks_for_it() {
        use Geometry::{LineArray, Plane, PlaneArray, Volume};
        // Rows of 264 bytes: the tightest pitches, and whether a wider row can be described.
        for (name, geometry, pitches, may_be_wider) in [
            ("gfx90a", Volume, [512, 2560], true),
            ("gfx1010", Plane, [512, 2560], false),
            ("gfx1030", Plane, [512, 2560], true),
            ("gfx1100", PlaneArray, [512, 2560], false),
            ("gfx1201", Plane, [512, 2560], true),
            ("gfx1201", LineArray, [512, 2560], false),
            ("gfx1201", PlaneArray, [384, 2560], false),
            ("gfx1201", Volume, [384, 2560], false),
        ] {
            let layout = Layout { geometry, ..VOLUME };
            assert_eq!(layout.pitches(chip(name)), pitches, "{name} {geometry:?}");
            let start = layout.place(chip(name), 4096, pitches[0]).unwrap();
            assert_eq!([start.row_pitch, start.slice_pitch], pitches, "{name} {geometry:?}");
            assert_eq!(
                layout.place(chip(name), 4096, 768).is_ok(),
                may_be_wider,
                "{name} {geometry:?}"
            );
        }
    }
}
