//! What an address is.

use std::collections::BTreeMap;
use std::ffi::{c_uint, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::Runtime;
use rocdev_core::{Kind, MemoryObject, Place};

use crate::array;
use crate::c::{Address, In, Out, int};
use crate::device;
use crate::error::{Error, Result, require};

/// The objects that have `HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS` set, by id.
static SYNCHRONOUS: Mutex<BTreeMap<u64, Weak<MemoryObject>>> = Mutex::new(BTreeMap::new());
static ANY_SYNCHRONOUS: AtomicBool = AtomicBool::new(false);

/// Whether calls without `Async` in their name must always wait for work on this memory.
#[inline]
pub fn is_synchronous(address: Address) -> bool {
    ANY_SYNCHRONOUS.load(Ordering::Relaxed)
        && find(address).is_ok_and(|(object, _)| SYNCHRONOUS.lock().contains_key(&object.id()))
}

/// The object that holds `address`, and the offset in it.
pub fn find(address: Address) -> Result<(Arc<MemoryObject>, usize)> {
    device::runtime()?.memory().find(address).ok_or(Error::InvalidValue)
}

fn is_on_host(object: &MemoryObject) -> bool {
    matches!(object.place(), Place::Host(_))
}

#[inline]
fn describe(object: &MemoryObject, offset: usize) -> hipPointerAttribute_t {
    let managed = object.kind() == Kind::Managed;
    hipPointerAttribute_t {
        type_: match is_on_host(object) {
            _ if managed => hipMemoryTypeManaged,
            true => hipMemoryTypeHost,
            false => hipMemoryTypeDevice,
        },
        device: int(object.device()),
        devicePointer: (object.gpu_address() + offset) as _,
        hostPointer: if is_on_host(object) { object.address() + offset } else { 0 } as _,
        isManaged: managed.into(),
        allocationFlags: object.tag(),
    }
}

#[api]
fn hipPointerGetAttributes(attributes: Out<hipPointerAttribute_t>, address: Address) -> Result {
    require(address != 0)?;
    let found = device::runtime()?.memory().inspect(address, describe);
    attributes.set(found.unwrap_or(hipPointerAttribute_t {
        type_: hipMemoryTypeUnregistered,
        device: hipInvalidDeviceId,
        ..Default::default()
    }))
}

/// Each result has the width that AMD's runtime writes, since callers may have room for no more.
#[api]
fn hipPointerGetAttribute(
    value: Out<c_void>,
    which: hipPointer_attribute,
    address: Address,
) -> Result {
    require(!value.is_null() && address != 0)?;
    let found = device::runtime()?.memory().find(address);
    let object = found.as_ref().map(|(object, _)| &**object);
    let described = found.as_ref().map(|(object, offset)| describe(object, *offset));
    fn answer<T: Copy + Default>(value: Out<c_void>, answer: Option<T>) -> Result {
        value.cast().set(answer.unwrap_or_default()).and(require(answer.is_some()))
    }
    match which {
        HIP_POINTER_ATTRIBUTE_MEMORY_TYPE => {
            let kind =
                |object| if is_on_host(object) { hipMemoryTypeHost } else { hipMemoryTypeDevice };
            let array = || array::resolve(address as _).ok().map(|_| hipMemoryTypeArray);
            answer(value, object.map(kind).or_else(array))
        }
        HIP_POINTER_ATTRIBUTE_DEVICE_POINTER => answer(value, described.map(|it| it.devicePointer)),
        HIP_POINTER_ATTRIBUTE_HOST_POINTER => {
            answer(value, described.map(|it| it.hostPointer).filter(|host| !host.is_null()))
        }
        HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS => answer(value, object.map(|_| is_synchronous(address))),
        HIP_POINTER_ATTRIBUTE_BUFFER_ID => answer(value, object.map(|object| object.id() as u32)),
        HIP_POINTER_ATTRIBUTE_IS_MANAGED => answer(value, described.map(|it| it.isManaged != 0)),
        HIP_POINTER_ATTRIBUTE_MAPPED => answer(value, object.map(|_| true)),
        HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR => answer(value, object.map(MemoryObject::address)),
        HIP_POINTER_ATTRIBUTE_RANGE_SIZE => match object.map(MemoryObject::size) {
            Some(size) if size > u32::MAX as usize => value.cast().set(size),
            size => answer(value, size.map(|size| size as u32)),
        },
        HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => {
            value.cast().set(described.map_or(hipInvalidDeviceId, |it| it.device))?;
            require(object.is_some())
        }
        HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS => value.cast().set(object.map_or(0, MemoryObject::tag)),
        HIP_POINTER_ATTRIBUTE_CONTEXT..=HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => {
            Err(Error::NotSupported)
        }
        _ => Err(Error::InvalidValue),
    }
}

/// An attribute that the address does not have gets a default value, and is no error.
#[api]
fn hipDrvPointerGetAttributes(
    count: c_uint,
    which: In<hipPointer_attribute>,
    values: In<Out<c_void>>,
    address: Address,
) -> Result {
    require(count > 0 && address != 0)?;
    device::runtime()?;
    for (which, value) in which.slice(count as usize)?.iter().zip(values.slice(count as usize)?) {
        let _ = hipPointerGetAttribute(value.required()?, *which, address);
    }
    Ok(())
}

#[api]
fn hipPointerSetAttribute(
    value: In<c_uint>,
    which: hipPointer_attribute,
    address: Address,
) -> Result {
    require(address != 0 && which == HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS && value.get()? <= 1)?;
    let (object, _) = find(address).map_err(|_| Error::InvalidDevicePointer)?;
    let mut synchronous = SYNCHRONOUS.lock();
    if synchronous.len().is_power_of_two() {
        synchronous.retain(|_, object| object.strong_count() > 0);
    }
    match value.get()? {
        0 => synchronous.remove(&object.id()),
        _ => synchronous.insert(object.id(), Arc::downgrade(&object)),
    };
    ANY_SYNCHRONOUS.store(!synchronous.is_empty(), Ordering::Relaxed);
    Ok(())
}

#[api]
fn hipMemGetAddressRange(base: Out<Address>, size: Out<usize>, address: Address) -> Result {
    let (object, offset) = device::runtime()?.memory().find(address).ok_or(Error::NotFound)?;
    let range = allocation_in(&object, address - offset, address);
    base.set_if_wanted(range.start);
    size.set_if_wanted(range.len());
    Ok(())
}

/// The allocation that holds `address`, in an object that starts at `start`. A graph's allocations
/// share objects.
fn allocation_in(object: &MemoryObject, start: Address, address: Address) -> Range<Address> {
    let runtime = Runtime::running().filter(|_| object.kind() == Kind::Virtual);
    match runtime.and_then(|runtime| runtime.graph_allocation(address)) {
        Some(of_graph) => of_graph.address()..of_graph.address() + of_graph.size(),
        None => start..start + object.size(),
    }
}

#[api]
fn hipMemPtrGetInfo(address: Address, size: Out<usize>) -> Result {
    let (object, offset) = find(address)?;
    size.set(allocation_in(&object, address - offset, address).len())
}

#[api]
fn hipHostGetDevicePointer(on_device: Out<Address>, address: Address, flags: c_uint) -> Result {
    require(flags == 0)?;
    let (object, offset) = find(address)?;
    on_device.set(object.gpu_address() + offset)
}

#[api]
fn hipHostGetFlags(flags: Out<c_uint>, address: Address) -> Result {
    let (object, _) = find(address)?;
    require(matches!(object.kind(), Kind::Pinned | Kind::Managed))?;
    flags.set(object.tag())
}
