//! Samplers.

use opencl_sys::*;
use rocdev_core::Device;
use rocdev_core::image::{self, Addressing, Filter, Sampling, Table};

use crate::c::{Address, In, Out, Properties};
use crate::context::Context;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref, object};
use crate::info::answer;

/// The settings of a sampler, each with its default.
const SETTINGS: [(cl_sampler_info, cl_uint); 3] = [
    (CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
    (CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
    (CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST),
];

/// The same for mipmaps. The limits are the bits of floats.
const LEVEL_SETTINGS: [(cl_sampler_info, cl_uint); 3] = [
    (CL_SAMPLER_MIP_FILTER_MODE, CL_FILTER_NEAREST),
    (CL_SAMPLER_LOD_MIN, 0f32.to_bits()),
    (CL_SAMPLER_LOD_MAX, f32::MAX.to_bits()),
];

pub struct Sampler {
    pub context: Ref<Context>,
    settings: [cl_uint; 3],
    properties: Properties,
    /// For each device of the context, if it has image hardware.
    on_device: Vec<Option<Descriptor>>,
}
object!(Sampler, InvalidSampler);

enum Descriptor {
    Plain(image::Sampler),
    WithLevels(Table),
}

impl Sampler {
    /// What a kernel on the device at this place in the context takes for it.
    pub fn descriptor(&self, device: usize) -> Result<Address> {
        Ok(match self.on_device[device].as_ref().ok_or(Error::InvalidOperation)? {
            Descriptor::Plain(sampler) => sampler.handle(),
            Descriptor::WithLevels(table) => table.handle(),
        } as Address)
    }
}

fn filter(mode: cl_filter_mode) -> Result<Filter> {
    match mode {
        CL_FILTER_NEAREST => Ok(Filter::Nearest),
        CL_FILTER_LINEAR => Ok(Filter::Linear),
        _ => Err(Error::InvalidValue),
    }
}

fn level_settings(properties: &Properties) -> [cl_uint; 3] {
    LEVEL_SETTINGS.map(|(name, default)| properties.get(name).map_or(default, |it| it as cl_uint))
}

fn describe(gpu: Device, sampling: Sampling, levels: [cl_uint; 3]) -> Result<Descriptor> {
    let sampler = gpu.new_sampler(sampling)?;
    if levels == LEVEL_SETTINGS.map(|(_, default)| default) {
        return Ok(Descriptor::Plain(sampler));
    }
    let ([mode, least, most], mut words) = (levels, sampler.descriptor());
    // This tells `mipmaps.h` of the spare words. To the hardware it is a least level of 1/256, which
    // changes nothing: every image that it sees has one level.
    words[1] |= 1;
    words[4..7].copy_from_slice(&[(filter(mode)? == Filter::Linear).into(), least, most]);
    Ok(Descriptor::WithLevels(gpu.new_table(&words)?))
}

fn create(
    context: Ref<Context>,
    settings: [cl_uint; 3],
    properties: Properties,
) -> Result<Address> {
    require(context.has_images(), Error::InvalidOperation)?;
    let [normalized, addressing, mode] = settings;
    require(normalized <= CL_TRUE, Error::InvalidValue)?;
    let addressing = match addressing {
        CL_ADDRESS_NONE | CL_ADDRESS_CLAMP_TO_EDGE => Addressing::ClampToEdge,
        CL_ADDRESS_CLAMP => Addressing::ClampToBorder,
        CL_ADDRESS_REPEAT => Addressing::Repeat,
        CL_ADDRESS_MIRRORED_REPEAT => Addressing::Mirror,
        _ => return Err(Error::InvalidValue),
    };
    let sampling =
        Sampling { normalized: normalized == CL_TRUE, addressing, filter: filter(mode)? };
    let levels = level_settings(&properties);
    let made = context
        .devices
        .iter()
        .map(|device| device.images().map(|_| describe(device.gpu, sampling, levels)).transpose());
    let on_device = made.collect::<Result<_>>()?;
    Ok(Ref::new(Sampler { context, settings, properties, on_device })?.give())
}

pub fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> Result<Address> {
    create(context.get()?, [normalized, addressing, filter], Properties::default())
}

pub fn clCreateSamplerWithProperties(context: Handle<Context>, list: In<u64>) -> Result<Address> {
    let (context, all) = (context.get()?, SETTINGS.iter().chain(&LEVEL_SETTINGS));
    let names: Vec<_> = all.map(|(name, _)| u64::from(*name)).collect();
    let properties = Properties::read(list, &names, Error::InvalidValue)?;
    let narrow = |value: u64| value.try_into().unwrap_or(cl_uint::MAX);
    create(
        context,
        SETTINGS.map(|(name, default)| properties.get(name).map_or(default, narrow)),
        properties,
    )
}

pub fn clGetSamplerInfo(
    sampler: Handle<Sampler>,
    name: cl_sampler_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let sampler = sampler.get()?;
    let [normalized, addressing, filter] = sampler.settings;
    let [level_filter, least, most] = level_settings(&sampler.properties);
    answer! { name;
        CL_SAMPLER_REFERENCE_COUNT => sampler.retained(),
        CL_SAMPLER_CONTEXT => sampler.context.handle(),
        CL_SAMPLER_NORMALIZED_COORDS => normalized,
        CL_SAMPLER_ADDRESSING_MODE => addressing,
        CL_SAMPLER_FILTER_MODE => filter,
        CL_SAMPLER_MIP_FILTER_MODE => level_filter,
        CL_SAMPLER_LOD_MIN => least,
        CL_SAMPLER_LOD_MAX => most,
        CL_SAMPLER_PROPERTIES => &sampler.properties,
    }
    .give(room, value, size)
}
