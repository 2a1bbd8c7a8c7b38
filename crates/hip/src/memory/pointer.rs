//! What an address is.

use std::collections::BTreeMap;
use std::ffi::c_uint;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::Runtime;
use rocdev_core::{Kind, MemoryObject, Place, Summary};

use crate::c::{Address, In, Out, int};
use crate::device;
use crate::error::{Error, Result, require};
use crate::release::release;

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

pub fn is_on_host(object: &MemoryObject) -> bool {
    matches!(object.place(), Place::Host(_))
}

#[inline]
pub fn describe(byte: Summary) -> hipPointerAttribute_t {
    let managed = byte.kind == Kind::Managed;
    hipPointerAttribute_t {
        type_: match byte.owner {
            _ if managed => hipMemoryTypeManaged,
            None => hipMemoryTypeHost,
            Some(_) => hipMemoryTypeDevice,
        },
        device: int(byte.device),
        devicePointer: byte.gpu_address as _,
        hostPointer: if byte.owner.is_none() { byte.address } else { 0 } as _,
        isManaged: managed.into(),
        allocationFlags: byte.tag,
    }
}

#[api]
fn hipPointerGetAttributes(attributes: Out<hipPointerAttribute_t>, address: Address) -> Result {
    require(address != 0 || release().takes_null)?;
    let found = device::runtime()?.memory().summary(address).map(describe);
    attributes.set(found.unwrap_or(hipPointerAttribute_t {
        type_: hipMemoryTypeUnregistered,
        device: hipInvalidDeviceId,
        ..Default::default()
    }))
}

/// Programs pass a `bool` or an `int`, and the first byte serves for both.
#[api]
fn hipPointerSetAttribute(value: In<u8>, which: hipPointer_attribute, address: Address) -> Result {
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
