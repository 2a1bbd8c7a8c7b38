//! Samplers.

use opencl_sys::*;
use rocdev_core::image::{self, Addressing, Filter, Sampling};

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

pub struct Sampler {
    pub context: Ref<Context>,
    settings: [cl_uint; 3],
    properties: Properties,
    /// For each device of the context, if it has image hardware.
    on_device: Vec<Option<image::Sampler>>,
}
object!(Sampler, InvalidSampler);

impl Sampler {
    /// What a kernel on the device at this place in the context takes for it.
    pub fn descriptor(&self, device: usize) -> Result<Address> {
        Ok(self.on_device[device].as_ref().ok_or(Error::InvalidOperation)?.handle() as Address)
    }
}

fn create(
    context: Ref<Context>,
    settings: [cl_uint; 3],
    properties: Properties,
) -> Result<Address> {
    require(context.has_images(), Error::InvalidOperation)?;
    let [normalized, addressing, filter] = settings;
    require(normalized <= CL_TRUE, Error::InvalidValue)?;
    let addressing = match addressing {
        CL_ADDRESS_NONE | CL_ADDRESS_CLAMP_TO_EDGE => Addressing::ClampToEdge,
        CL_ADDRESS_CLAMP => Addressing::ClampToBorder,
        CL_ADDRESS_REPEAT => Addressing::Repeat,
        CL_ADDRESS_MIRRORED_REPEAT => Addressing::Mirror,
        _ => return Err(Error::InvalidValue),
    };
    let filter = match filter {
        CL_FILTER_NEAREST => Filter::Nearest,
        CL_FILTER_LINEAR => Filter::Linear,
        _ => return Err(Error::InvalidValue),
    };
    let sampling = Sampling { normalized: normalized == CL_TRUE, addressing, filter };
    let made = context
        .devices
        .iter()
        .map(|device| device.images().map(|_| device.gpu.new_sampler(sampling)).transpose());
    let on_device = made.collect::<rocdev_core::Result<_>>()?;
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
    let (context, names) = (context.get()?, SETTINGS.map(|(name, _)| name.into()));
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
    answer! { name;
        CL_SAMPLER_REFERENCE_COUNT => sampler.retained(),
        CL_SAMPLER_CONTEXT => sampler.context.handle(),
        CL_SAMPLER_NORMALIZED_COORDS => normalized,
        CL_SAMPLER_ADDRESSING_MODE => addressing,
        CL_SAMPLER_FILTER_MODE => filter,
        CL_SAMPLER_PROPERTIES => &sampler.properties,
    }
    .give(room, value, size)
}
