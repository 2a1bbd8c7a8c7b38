//! Reserved addresses, physical memory and mappings.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_ulonglong, c_void};
use std::os::fd::{AsFd, IntoRawFd};
use std::ptr;

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::{Device, Grain, PhysicalMemory};

use super::ipc::descriptor;
use super::location::{access_flags, device_at, permission};
use crate::c::{Address, In, Out};
use crate::device;
use crate::error::{Error, Recode, Result, require, require_or};
use crate::handle::{Ref, Table, Tag};
use crate::release::release;

type Handle = hipMemGenericAllocationHandle_t;
type PhysicalRef = Ref<ihipMemGenericAllocationHandle, Physical>;

static PHYSICAL: Table<ihipMemGenericAllocationHandle, Physical> = Table::new(Tag::PhysicalMemory);
/// By the id of their memory: the handles, and how often the program has yet to release each.
/// A released handle lasts while its memory is mapped, since it can be had again from an address.
static CLAIMS: Mutex<BTreeMap<u64, (PhysicalRef, usize)>> = Mutex::new(BTreeMap::new());

struct Physical {
    memory: PhysicalMemory,
    kind: hipMemAllocationType,
    handle_type: hipMemAllocationHandleType,
    flags: hipMemAllocationProp__bindgen_ty_2,
}

fn resolve(handle: Handle) -> Result<PhysicalRef> {
    PHYSICAL.get(handle).ok_or(Error::InvalidValue)
}

fn add(physical: Physical) -> Result<Handle> {
    let physical = PHYSICAL.insert_and_get(physical)?;
    CLAIMS.lock().insert(physical.memory.id(), (physical.clone(), 1));
    Ok(physical.handle())
}

/// Ends the handle of the memory with this id, if it is neither claimed nor mapped.
fn collect(id: u64) {
    let mut claims = CLAIMS.lock();
    if let Some((physical, 0)) = claims.get(&id)
        && physical.memory.is_sole_reference()
    {
        PHYSICAL.remove(physical.handle());
        claims.remove(&id);
    }
}

/// Releases all physical memory of a device whose mappings are gone.
pub fn reset(device: Device) {
    let of_device =
        |_: &u64, (it, _): &mut (PhysicalRef, usize)| it.memory.device() == device.index();
    for (_, (physical, _)) in CLAIMS.lock().extract_if(.., of_device) {
        PHYSICAL.remove(physical.handle());
    }
}

/// How the physical memory that is mapped at `address` can be shared.
pub fn handle_type_at(address: Address) -> Option<hipMemAllocationHandleType> {
    let memory = device::runtime().ok()?.memory().physical_at(address).ok()?;
    CLAIMS.lock().get(&memory.id()).map(|(physical, _)| physical.handle_type)
}

fn device_for(properties: &hipMemAllocationProp) -> Result<Device> {
    grain_of(properties.type_).and_then(|_| device_at(properties.location))
}

fn grain_of(kind: hipMemAllocationType) -> Result<Grain> {
    match kind {
        hipMemAllocationTypePinned => Ok(Grain::Coarse),
        hipMemAllocationTypeUncached if release().has_uncached_handles => Ok(Grain::Extended),
        _ => Err(Error::InvalidValue),
    }
}

#[api]
fn hipMemGetAllocationGranularity(
    granularity: Out<usize>,
    properties: In<hipMemAllocationProp>,
    which: hipMemAllocationGranularity_flags,
) -> Result {
    require(which <= hipMemAllocationGranularityRecommended)?;
    let device = device_for(&properties.get()?)?;
    granularity.set(device.runtime().memory().granularity(device.index())?)
}

/// HIP 6 reports a bad size or alignment as a lack of memory.
#[api]
fn hipMemAddressReserve(
    address: Out<Address>,
    size: usize,
    alignment: usize,
    hint: Address,
    flags: c_ulonglong,
) -> Result {
    address.set(0).and(require(flags == 0))?;
    let reserved = device::runtime()?.memory().reserve(size, alignment, hint);
    let refusal = if release().has_cudas_codes { Error::InvalidValue } else { Error::OutOfMemory };
    address.set(reserved.recode(Error::InvalidValue, refusal)?)
}

#[api]
fn hipMemAddressFree(address: Address, size: usize) -> Result {
    Ok(device::runtime()?.memory().unreserve(address, size)?)
}

#[api]
fn hipMemCreate(
    handle: Out<Handle>,
    size: usize,
    properties: In<hipMemAllocationProp>,
    flags: c_ulonglong,
) -> Result {
    require(!handle.is_null() && flags == 0)?;
    let properties = properties.get()?;
    // SAFETY: the members of the union are two names for one number.
    let handle_type = unsafe { properties.__bindgen_anon_1.requestedHandleType };
    let device = device_for(&properties)?;
    require_or(handle_type <= hipMemHandleTypePosixFileDescriptor, Error::NotSupported)?;
    let (kind, flags) = (properties.type_, properties.allocFlags);
    let memory = device.allocate_physical_of(size, grain_of(kind)?)?;
    handle.set(add(Physical { memory, kind, handle_type, flags })?)
}

#[api]
fn hipMemRelease(handle: Handle) -> Result {
    let id = resolve(handle)?.memory.id();
    let release = |(_, claims): &mut (_, usize)| claims.checked_sub(1).map(|left| *claims = left);
    CLAIMS.lock().get_mut(&id).and_then(release).ok_or(Error::InvalidValue)?;
    collect(id);
    Ok(())
}

#[api]
fn hipMemRetainAllocationHandle(handle: Out<Handle>, address: Address) -> Result {
    let (handle, memory) = (handle.required()?, device::runtime()?.memory().physical_at(address)?);
    let mut claims = CLAIMS.lock();
    let (physical, claims) = claims.get_mut(&memory.id()).ok_or(Error::InvalidValue)?;
    *claims += 1;
    handle.set(physical.handle())
}

#[api]
fn hipMemGetAllocationPropertiesFromHandle(
    properties: Out<hipMemAllocationProp>,
    handle: Handle,
) -> Result {
    let physical = resolve(handle)?;
    let id = physical.memory.device() as c_int;
    properties.set(hipMemAllocationProp {
        type_: physical.kind,
        __bindgen_anon_1: hipMemAllocationProp__bindgen_ty_1 {
            requestedHandleType: physical.handle_type,
        },
        location: hipMemLocation { type_: hipMemLocationTypeDevice, id },
        win32HandleMetaData: ptr::null_mut(),
        allocFlags: physical.flags,
    })
}

#[api]
fn hipMemMap(
    address: Address,
    size: usize,
    offset: usize,
    handle: Handle,
    flags: c_ulonglong,
) -> Result {
    require(offset == 0 && flags == 0)?;
    Ok(device::runtime()?.memory().map(address, size, &resolve(handle)?.memory)?)
}

#[api]
fn hipMemUnmap(address: Address, size: usize) -> Result {
    let unmapped = device::runtime()?.unmap(address, size)?;
    let ids: Vec<u64> = unmapped.into_iter().map(|memory| memory.id()).collect();
    ids.into_iter().for_each(collect);
    Ok(())
}

#[api]
fn hipMemSetAccess(
    address: Address,
    size: usize,
    list: In<hipMemAccessDesc>,
    count: usize,
) -> Result {
    require(count > 0)?;
    let decode =
        |it: &hipMemAccessDesc| Ok((device_at(it.location)?.index(), permission(it.flags)?));
    let list: Vec<_> = list.slice(count)?.iter().map(decode).collect::<Result<_>>()?;
    Ok(device::runtime()?.memory().set_access(address, size, &list)?)
}

#[api]
fn hipMemGetAccess(
    flags: Out<c_ulonglong>,
    location: In<hipMemLocation>,
    address: Address,
) -> Result {
    let device = device_at(location.get()?)?;
    flags.set(access_flags(device.runtime().memory().access(address, device.index())?).into())
}

#[api]
fn hipMemExportToShareableHandle(
    shared: Out<c_int>,
    handle: Handle,
    handle_type: hipMemAllocationHandleType,
    flags: c_ulonglong,
) -> Result {
    let (shared, physical) = (shared.required()?, resolve(handle)?);
    require(flags == 0 && handle_type != hipMemHandleTypeNone)?;
    require(handle_type == physical.handle_type)?;
    shared.set(physical.memory.export()?.into_raw_fd())
}

#[api]
fn hipMemImportFromShareableHandle(
    handle: Out<Handle>,
    shared: In<c_void>,
    handle_type: hipMemAllocationHandleType,
) -> Result {
    require(!handle.is_null() && !shared.is_null())?;
    require_or(handle_type == hipMemHandleTypePosixFileDescriptor, Error::NotSupported)?;
    let (device, descriptor) = (device::activate()?, descriptor(shared)?);
    let memory = device.runtime().memory().import_physical(device.index(), descriptor.as_fd())?;
    let kind = hipMemAllocationTypePinned;
    handle.set(add(Physical { memory, kind, handle_type, flags: Default::default() })?)
}
