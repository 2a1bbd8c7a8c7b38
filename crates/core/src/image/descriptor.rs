//! Making images and samplers, and keeping their descriptors for the work that uses them.

use std::sync::Arc;

use hsa::image::{Access, Geometry, Sampling};
use memory::{Grain, HostMemory, MemoryObject};
use properties::ImageLimits;

use super::{Format, Layout, Region};
use crate::alloc::{IMAGE_TAG, Listed, Placement};
use crate::device::Device;
use crate::error::{Error, ImageError, Result};
use crate::op::{End, Extent, Pitched};

/// An image on one device. Dropping it does not wait, and does no harm to work already submitted.
#[derive(Debug)]
pub struct Image {
    layout: Layout,
    start: Pitched,
    parts: InUse<Parts>,
}

#[derive(Debug)]
struct Parts {
    descriptor: hsa::image::Image,
    storage: Option<Arc<Listed>>,
}

/// A sampler on one device. Dropping it does not wait, and does no harm to work already submitted.
#[derive(Debug)]
pub struct Sampler(InUse<hsa::image::Sampler>);

/// Descriptors that a front end has laid out itself, where one device's kernels can read them.
/// Dropping it does not wait, and does no harm to work already submitted.
#[derive(Debug)]
pub struct Table(InUse<MemoryObject>);

/// A value that outlives its owner until the work submitted by then has finished.
#[derive(Debug)]
struct InUse<T: Send + 'static>(Device, Option<T>);

impl<T: Send> InUse<T> {
    /// For a descriptor that the host has just written.
    fn new(device: Device, value: T) -> Self {
        device.runtime().context.waiter.begin_host_epoch();
        Self(device, Some(value))
    }

    fn get(&self) -> &T {
        self.1.as_ref().expect("only dropping takes the value")
    }
}

impl<T: Send> Drop for InUse<T> {
    fn drop(&mut self) {
        let runtime = self.0.runtime();
        // A stream of any device may be copying the texels.
        runtime.release_after_work_of(runtime.devices(), self.1.take());
    }
}

impl Device {
    /// What kernels may do with such images: nothing, if the device has no such format.
    pub fn image_access(self, geometry: Geometry, format: Format) -> Access {
        let ask = || hsa::image::access(self.gpu().agent, geometry, (format.order, format.channel));
        self.image_limits().and_then(|_| Ok(ask()?)).unwrap_or_default()
    }

    /// Every format that images of `geometry` can have.
    pub fn image_formats(self, geometry: Geometry) -> impl Iterator<Item = (Format, Access)> {
        Format::all()
            .map(move |format| (format, self.image_access(geometry, format)))
            .filter(|(_, access)| *access != Access::default())
    }

    /// Fails if the device cannot have such an image.
    pub fn check_image(self, layout: Layout) -> Result<()> {
        layout.check_size(self.image_limits()?)?;
        if self.image_access(layout.geometry, layout.format) == Access::default() {
            return Err(ImageError::Format(
                layout.format.order,
                layout.format.channel,
                layout.geometry,
            )
            .into());
        }
        Ok(())
    }

    /// Allocates an image, uninitialised, in the device's memory.
    pub fn new_image(self, layout: Layout) -> Result<Image> {
        self.check_image(layout)?;
        let object = self.allocate(Placement::Device(Grain::Coarse), layout.bytes(), IMAGE_TAG)?;
        let (address, [row_pitch, _]) =
            (object.address(), layout.pitches(self.properties().architecture));
        self.describe(layout, address, row_pitch, Some(Arc::new(Listed(self, object))))
    }

    /// Sees memory that the device can reach as an image, whose slices follow each other as
    /// [`Image::memory`] tells. The memory must last for as long as the image is used.
    ///
    /// `row_pitch` is ignored if there is only one row. From gfx10, arrays and 3D images can only
    /// have that of [`Layout::pitches`], and before gfx1030 so can the others.
    pub fn image_over(self, layout: Layout, address: usize, row_pitch: usize) -> Result<Image> {
        self.check_image(layout)?;
        let one_row = layout.size[1..] == [1, 1];
        let [tightest, _] = layout.pitches(self.properties().architecture);
        self.describe(layout, address, if one_row { tightest } else { row_pitch }, None)
    }

    /// Makes a sampler.
    pub fn new_sampler(self, sampling: Sampling) -> Result<Sampler> {
        self.image_limits()?;
        Ok(Sampler(InUse::new(self, hsa::image::Sampler::new(self.gpu().agent, sampling)?)))
    }

    /// Makes a table of these words, which must be some.
    pub fn new_table(self, words: &[u32]) -> Result<Table> {
        let memory = self.runtime().memory();
        let object =
            memory.allocate_host(self.index(), size_of_val(words), HostMemory::COHERENT)?;
        // SAFETY: the memory is new, on the host, aligned to a page and as long as the words.
        unsafe { (object.address() as *mut u32).copy_from(words.as_ptr(), words.len()) };
        Ok(Table(InUse::new(self, object)))
    }

    fn image_limits(self) -> Result<ImageLimits> {
        self.properties().images.ok_or(Error::Unsupported("image hardware, or no ROCr with images"))
    }

    fn describe(
        self,
        layout: Layout,
        address: usize,
        row_pitch: usize,
        storage: Option<Arc<Listed>>,
    ) -> Result<Image> {
        let Layout { geometry, format, size } = layout;
        let start = layout.place(self.properties().architecture, address, row_pitch)?;
        let address = End::for_kernel(self, start, layout.extent(size))?.on_gpu.address;
        let format = (format.order, format.channel);
        // ROCr refuses a smaller pitch, also where the descriptor has no room for one.
        let row_pitch = row_pitch.max(layout.row_pitch());
        let tiles_volumes = self.properties().architecture.rocr_tiles_linear_volumes();
        let linear =
            hsa::image::Linear { geometry, format, size, address, row_pitch, tiles_volumes };
        let descriptor = hsa::image::Image::new(self.gpu().agent, &linear)?;
        Ok(Image { layout, start, parts: InUse::new(self, Parts { descriptor, storage }) })
    }
}

impl Image {
    /// The device whose kernels can use it.
    pub fn device(&self) -> Device {
        self.parts.0
    }

    /// Its geometry, format and size.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Where its first texel is, and how its rows and slices are spaced.
    pub fn memory(&self) -> Pitched {
        self.start
    }

    /// The bytes of `region`, as one end of a copy or fill.
    pub fn locate(&self, region: Region) -> Result<(Pitched, Extent)> {
        Ok(self.layout.locate(self.start, region)?)
    }

    /// The same texels for any device that can reach them, in any format of the same size. The
    /// view keeps them alive if this image does.
    pub fn view(&self, device: Device, format: Format) -> Result<Self> {
        if format.texel_bytes() != self.layout.format.texel_bytes() {
            return Err(ImageError::TexelSize.into());
        }
        let (layout, storage) = (Layout { format, ..self.layout }, &self.parts.get().storage);
        device.check_image(layout)?;
        device.describe(layout, self.start.address, self.start.row_pitch, storage.clone())
    }

    /// What a kernel takes as an image argument: the address of the descriptor.
    pub fn handle(&self) -> u64 {
        self.parts.get().descriptor.address()
    }

    /// The descriptor, for front ends that lay descriptors out themselves.
    pub fn descriptor(&self) -> [u32; 12] {
        self.parts.get().descriptor.words()
    }
}

impl Table {
    /// The address of its first word.
    pub fn handle(&self) -> u64 {
        self.0.get().address() as u64
    }
}

impl Sampler {
    /// What a kernel takes as a sampler argument: the address of the descriptor.
    pub fn handle(&self) -> u64 {
        self.0.get().address()
    }

    /// The descriptor, for front ends that lay descriptors out themselves.
    pub fn descriptor(&self) -> [u32; 8] {
        self.0.get().words()
    }
}
