//! Texture and surface objects.
//!
//! A handle is the address of what HIP's device headers read: the descriptor of an image, and for a
//! texture that of a sampler after it.

use std::collections::BTreeMap;

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::image::Image;
use rocdev_core::{Device, Grain};
use rocdev_core::{HostNode, Kind, Placement};

use super::resource::Resource;
use super::sampler;
use crate::array::{self, Element};
use crate::c::{Address, In, Out};
use crate::device;
use crate::error::{Error, Result, require, require_or};

/// What the program asked for.
#[derive(Clone, Copy)]
pub struct Texture {
    pub resource: Resource,
    pub settings: hipTextureDesc,
    pub view: Option<hipResourceViewDesc>,
    /// The texture reference that it was made for.
    pub reference: Option<Address>,
}

struct Object {
    /// Keeps an array's memory.
    image: Image,
    /// `None` for a surface.
    texture: Option<Texture>,
}

static OBJECTS: Mutex<BTreeMap<Address, Object>> = Mutex::new(BTreeMap::new());

fn publish(object: Object, sampler: &[u32]) -> Result<Address> {
    let words = [&object.image.descriptor(), sampler].concat();
    let placement = Placement::Host(Grain::Fine, HostNode::Nearest);
    let handle = object.image.device().allocate(placement, size_of_val(&*words), 0)?.address();
    // SAFETY: the allocation is new, is host memory, and has the size of the words.
    unsafe { Out::new(handle as *mut u32) }.set_all(&words)?;
    OBJECTS.lock().insert(handle, object);
    Ok(handle)
}

/// Waits for the work that may use the object.
fn destroy(handle: Address, is_texture: bool) -> Result {
    if handle == 0 {
        return Ok(());
    }
    let mut objects = OBJECTS.lock();
    require(objects.get(&handle).is_some_and(|object| object.texture.is_some() == is_texture))?;
    let _object = objects.remove(&handle);
    drop(objects);
    Ok(device::runtime()?.free(handle, &[Kind::Pinned]).map(drop)?)
}

/// The reset itself frees the memory behind their handles.
pub fn reset(device: Device) {
    OBJECTS.lock().retain(|_, object| object.image.device() != device);
}

impl Texture {
    pub fn of(handle: Address) -> Result<Self> {
        OBJECTS.lock().get(&handle).and_then(|object| object.texture).ok_or(Error::InvalidValue)
    }

    /// Makes it on the current device, read as `element` if that is given and it is an array's.
    pub fn create(self, element: Option<Element>) -> Result<Address> {
        let device = device::activate()?;
        let viewed = match self.view {
            None => element,
            Some(view) => {
                require(matches!(self.resource, Resource::Array(_) | Resource::Mipmap(_)))?;
                require_or(
                    view.firstLayer == 0 && view.firstMipmapLevel == 0,
                    Error::NotSupported,
                )?;
                Element::from_view(view.format)?
            }
        };
        let image = self.resource.image(device, &self.settings, viewed)?;
        let sampler = sampler::describe(&self.settings, &image)?;
        publish(Object { image, texture: Some(self) }, &sampler)
    }

    /// The current device's texture for `reference`.
    pub fn bound_to(reference: Address) -> Result<Option<Address>> {
        let (device, objects) = (device::current()?, OBJECTS.lock());
        let is_bound = |object: &Object| {
            object.texture.and_then(|texture| texture.reference) == Some(reference)
                && object.image.device() == device
        };
        Ok(objects.iter().find(|(_, object)| is_bound(object)).map(|(handle, _)| *handle))
    }
}

#[api]
fn hipCreateTextureObject(
    handle: Out<Address>,
    resource: In<hipResourceDesc>,
    settings: In<hipTextureDesc>,
    view: In<hipResourceViewDesc>,
) -> Result {
    let (handle, settings) = (handle.required()?, settings.get()?);
    let resource = Resource::decode(&resource.get()?)?;
    handle.set(Texture { resource, settings, view: view.get().ok(), reference: None }.create(None)?)
}

#[api]
pub fn hipDestroyTextureObject(handle: Address) -> Result {
    destroy(handle, true)
}

#[api]
fn hipGetTextureObjectResourceDesc(resource: Out<hipResourceDesc>, handle: Address) -> Result {
    resource.set(Texture::of(handle)?.resource.encode())
}

#[api]
fn hipGetTextureObjectTextureDesc(settings: Out<hipTextureDesc>, handle: Address) -> Result {
    settings.set(Texture::of(handle)?.settings)
}

#[api]
fn hipGetTextureObjectResourceViewDesc(view: Out<hipResourceViewDesc>, handle: Address) -> Result {
    view.set(Texture::of(handle)?.view.unwrap_or_default())
}

#[api]
fn hipCreateSurfaceObject(handle: Out<Address>, resource: In<hipResourceDesc>) -> Result {
    let (handle, resource) = (handle.required()?, resource.get()?);
    let Ok(Resource::Array(array)) = Resource::decode(&resource) else {
        return Err(Error::InvalidValue);
    };
    let array = array::argument(array as _)?;
    let flags = array.shape.Flags;
    require(flags == hipArrayDefault || flags & hipArraySurfaceLoadStore != 0)?;
    let image = array.image.view(device::activate()?, array.element.format())?;
    handle.set(publish(Object { image, texture: None }, &[])?)
}

#[api]
fn hipDestroySurfaceObject(handle: Address) -> Result {
    destroy(handle, false)
}
