//! The deprecated texture references.
//!
//! A reference is a structure on the host with a twin in device code. Binding makes a texture
//! object from the host's settings as they are then, and copies the structure to its twin.

use std::ffi::{c_int, c_uint};
use std::sync::{Arc, Weak};

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::MemoryObject;
use rocdev_core::image::ALIGNMENT;

use super::object::{Texture, hipDestroyTextureObject};
use super::resource::Resource;
use super::settings::{Reference, hipTexRefSetFormat, update};
use crate::array::{self, Element};
use crate::c::{Address, In, Out, Text};
use crate::error::{Error, Result, require, require_or};
use crate::memory::copy::Memcpy;
use crate::{code, device};

/// The references that were made for modules, each with its twin. They are never freed, since
/// programs may set one up after its module has gone.
static OF_MODULES: Mutex<Vec<(Address, Weak<MemoryObject>)>> = Mutex::new(Vec::new());

fn twin(reference: Address) -> Result<Arc<MemoryObject>> {
    let of_module = OF_MODULES.lock().iter().find(|known| known.0 == reference).cloned();
    let twin = match of_module {
        Some((_, twin)) => twin.upgrade().ok_or(Error::NotFound)?,
        None => code::variable(reference, device::current()?)?,
    };
    require_or(twin.size() == size_of::<textureReference>(), Error::InvalidSymbol).map(|()| twin)
}

fn bind(reference: Reference, resource: Resource, element: Option<Element>) -> Result {
    let (address, given) = (reference.address(), reference.get()?);
    let (twin, old) = (twin(address)?, Texture::bound_to(address)?);
    let settings = hipTextureDesc {
        addressMode: given.addressMode,
        filterMode: given.filterMode,
        readMode: given.readMode,
        sRGB: given.sRGB,
        normalizedCoords: given.normalized,
        maxAnisotropy: given.maxAnisotropy,
        mipmapLevelBias: given.mipmapLevelBias,
        maxMipmapLevelClamp: given.maxMipmapLevelClamp,
        ..Default::default()
    };
    let new =
        Texture { resource, settings, view: None, reference: Some(address) }.create(element)?;
    old.map_or(Ok(()), hipDestroyTextureObject)?;
    update(reference, |value| value.textureObject = new as _)?;
    Memcpy::linear(twin.address(), address, twin.size(), hipMemcpyHostToDevice)?
        .run(std::ptr::null_mut())
}

fn bound(reference: Reference) -> Result<Resource> {
    Ok(Texture::of(reference.get()?.textureObject as _)?.resource)
}

/// Binding starts this many bytes before `address`. The program must ask, and add them itself.
fn lead(offset: Out<usize>, address: Address) -> Result<usize> {
    let lead = address % ALIGNMENT;
    offset.set_if_wanted(lead);
    require(lead == 0 || !offset.is_null()).map(|()| lead)
}

/// The headers' default size is `UINT_MAX`, for all that is left of the allocation.
fn bind_row(
    offset: Out<usize>,
    reference: Reference,
    address: Address,
    element: Element,
    size: usize,
) -> Result {
    let left =
        device::runtime()?.memory().inspect(address, |object, at| object.size().saturating_sub(at));
    let (size, lead) = (size.min(left.ok_or(Error::InvalidValue)?), lead(offset, address)?);
    bind(reference, Resource::Linear { address: address - lead, element, bytes: lead + size }, None)
}

#[api]
fn hipBindTexture(
    offset: Out<usize>,
    reference: Reference,
    address: Address,
    channels: In<hipChannelFormatDesc>,
    size: usize,
) -> Result {
    bind_row(offset, reference, address, Element::from_channels(channels.get()?)?, size)
}

#[api]
fn hipBindTexture2D(
    offset: Out<usize>,
    reference: Reference,
    address: Address,
    channels: In<hipChannelFormatDesc>,
    width: usize,
    height: usize,
    pitch: usize,
) -> Result {
    let (element, lead) = (Element::from_channels(channels.get()?)?, lead(offset, address)?);
    let (address, width) = (address - lead, width.saturating_add(lead / element.bytes()));
    bind(reference, Resource::Pitched { address, element, width, height, pitch }, None)
}

#[api]
fn hipBindTextureToArray(
    reference: Reference,
    array: hipArray_t,
    channels: In<hipChannelFormatDesc>,
) -> Result {
    bind(reference, Resource::Array(array as _), Some(Element::from_channels(channels.get()?)?))
}

#[api]
fn hipBindTextureToMipmappedArray(
    reference: Reference,
    mipmap: hipMipmappedArray_t,
    channels: In<hipChannelFormatDesc>,
) -> Result {
    require(!mipmap.is_null())?;
    bind(reference, Resource::Mipmap(mipmap as _), Some(Element::from_channels(channels.get()?)?))
}

/// The program was told of any offset when it bound the reference, as in AMD's runtime.
#[api]
fn hipGetTextureAlignmentOffset(offset: Out<usize>, reference: Reference) -> Result {
    require_or(!reference.is_null(), Error::InvalidTexture)?;
    offset.set(0)
}

#[api]
fn hipUnbindTexture(reference: Reference) -> Result {
    update(reference, |value| value.textureObject = std::ptr::null_mut())?;
    Texture::bound_to(reference.address())?.map_or(Ok(()), hipDestroyTextureObject)
}

#[api]
fn hipGetTextureReference(reference: Out<Address>, symbol: Address) -> Result {
    reference.required()?.set(twin(symbol).map(|_| symbol)?)
}

#[api]
fn hipModuleGetTexRef(reference: Out<Address>, module: hipModule_t, name: Text) -> Result {
    let (reference, twin) = (reference.required()?, code::module_variable(module, name)?);
    require_or(twin.size() == size_of::<textureReference>(), Error::NotFound)?;
    let (mut known, twin) = (OF_MODULES.lock(), Arc::downgrade(&twin));
    if let Some((address, _)) = known.iter().find(|known| known.1.ptr_eq(&twin)) {
        return reference.set(*address);
    }
    let address = Box::into_raw(Box::new(textureReference {
        readMode: hipReadModeNormalizedFloat,
        addressMode: [hipAddressModeClamp; 3],
        format: HIP_AD_FORMAT_FLOAT,
        numChannels: 1,
        ..Default::default()
    })) as Address;
    known.push((address, twin));
    reference.set(address)
}

#[api]
fn hipTexRefSetAddress(
    offset: Out<usize>,
    reference: Reference,
    address: Address,
    size: usize,
) -> Result {
    let given = reference.get()?;
    bind_row(offset, reference, address, Element::new(given.format, given.numChannels as _)?, size)
}

#[api]
fn hipTexRefSetAddress2D(
    reference: Reference,
    shape: In<HIP_ARRAY_DESCRIPTOR>,
    address: Address,
    pitch: usize,
) -> Result {
    let HIP_ARRAY_DESCRIPTOR { Width: width, Height: height, Format, NumChannels } = shape.get()?;
    let element = Element::new(Format, NumChannels)?;
    bind(reference, Resource::Pitched { address, element, width, height, pitch }, None)
}

#[api]
fn hipTexRefSetArray(reference: Reference, array: hipArray_t, flags: c_uint) -> Result {
    require(flags == HIP_TRSA_OVERRIDE_FORMAT)?;
    let element = array::argument(array)?.element;
    hipTexRefSetFormat(reference, element.array_format(), element.channels as c_int)?;
    bind(reference, Resource::Array(array as _), None)
}

#[api]
fn hipTexRefSetMipmappedArray(
    reference: Reference,
    mipmap: hipMipmappedArray_t,
    flags: c_uint,
) -> Result {
    require(flags == HIP_TRSA_OVERRIDE_FORMAT && !mipmap.is_null())?;
    let element = array::argument(crate::mipmap::levels(mipmap)?[0])?.element;
    hipTexRefSetFormat(reference, element.array_format(), element.channels as c_int)?;
    bind(reference, Resource::Mipmap(mipmap as _), None)
}

#[api]
fn hipTexRefGetMipMappedArray(answer: Out<hipMipmappedArray_t>, reference: Reference) -> Result {
    let Resource::Mipmap(mipmap) = bound(reference)? else { return Err(Error::InvalidValue) };
    answer.set(mipmap as _)
}

#[api]
fn hipTexRefGetAddress(answer: Out<Address>, reference: Reference) -> Result {
    match bound(reference)? {
        Resource::Linear { address, .. } | Resource::Pitched { address, .. } => answer.set(address),
        Resource::Array(_) | Resource::Mipmap(_) => Err(Error::InvalidValue),
    }
}

#[api]
fn hipTexRefGetArray(answer: Out<hipArray_t>, reference: Reference) -> Result {
    let Resource::Array(array) = bound(reference)? else { return Err(Error::InvalidValue) };
    answer.set(array as _)
}
