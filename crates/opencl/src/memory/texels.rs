//! What an image has beyond other memory objects.

use std::sync::OnceLock;

use opencl_sys::*;
use rocdev_core::image::{self, Layout, Table};
use rocdev_core::{Device, Pitched};

use crate::c::Address;
use crate::context::Context;
use crate::error::{Error, Result};

/// How `mipmaps.h` finds the descriptor of a level, and the number of levels.
const WORDS_PER_LEVEL: usize = 16;
const COUNT_WORD: usize = 11;

/// A `cl_image_format`: the channel order and the channel type.
pub type ImageFormat = [cl_uint; 2];

pub struct Image {
    pub kind: cl_mem_object_type,
    pub format: ImageFormat,
    /// The largest first. Only a mipmap has several.
    pub levels: Vec<Level>,
    /// As the program gave it: one level may be called 0 or 1.
    pub stated_levels: cl_uint,
    /// The spacing of the first level's texels, as the program knows it.
    pub host_pitches: [usize; 2],
    /// What it takes on a device.
    pub stored_bytes: usize,
    pub descriptors: Descriptors,
}

#[derive(Clone, Copy)]
pub struct Level {
    pub layout: Layout,
    /// Where its texels lie on the devices. The address counts from the image's first byte.
    pub start: Pitched,
}

/// For each device of the context, once it has been asked for.
pub struct Descriptors(Box<[(Device, OnceLock<Descriptor>)]>);

enum Descriptor {
    Plain(image::Image),
    Mipmap(Table),
}

impl Descriptors {
    pub fn new(context: &Context) -> Self {
        Self(context.gpus().map(|gpu| (gpu, OnceLock::new())).collect())
    }
}

impl Image {
    /// That of the first level.
    pub fn layout(&self) -> Layout {
        self.levels[0].layout
    }

    /// What a kernel takes for it, on the device at this place in the context, which has it at
    /// `address`.
    pub fn descriptor(&self, device: usize, address: Address) -> Result<Address> {
        let (gpu, known) = &self.descriptors.0[device];
        let descriptor = match known.get() {
            Some(descriptor) => descriptor,
            None => self.describe(*gpu, address).map(|new| known.get_or_init(|| new))?,
        };
        Ok(match descriptor {
            Descriptor::Plain(image) => image.handle(),
            Descriptor::Mipmap(table) => table.handle(),
        } as Address)
    }

    fn describe(&self, gpu: Device, address: Address) -> Result<Descriptor> {
        gpu.check_image(self.layout()).map_err(|cause| Error::InvalidImageSize.because(cause))?;
        let describe = |Level { layout, start }: &Level| {
            gpu.image_over(*layout, address + start.address, start.row_pitch)
        };
        if let [only] = &self.levels[..] {
            return Ok(Descriptor::Plain(describe(only)?));
        }
        let mut words = vec![0; self.levels.len() * WORDS_PER_LEVEL];
        for (level, place) in self.levels.iter().zip(words.chunks_mut(WORDS_PER_LEVEL)) {
            place[..COUNT_WORD].copy_from_slice(&describe(level)?.descriptor()[..COUNT_WORD]);
        }
        words[COUNT_WORD] = self.levels.len() as u32;
        Ok(Descriptor::Mipmap(gpu.new_table(&words)?))
    }
}
