//! Managed memory: allocation, advice and prefetches.

use std::ffi::{c_int, c_uint, c_ulonglong};
use std::sync::Arc;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Advice, Grain, Location};
use rocdev_core::{Kind, MemoryObject, Placement};

use super::batch::settings_of;
use super::pointer;
use crate::c::{Address, In, Out, int};
use crate::error::{Error, Recode, Result, require, require_or};
use crate::{capture_mode, device, stream};

fn location(id: c_int) -> Result<Location> {
    match id {
        hipCpuDeviceId => Ok(Location::Host),
        _ => Ok(Location::Device(device::by_id(id)?.index())),
    }
}

/// The driver takes all of the host's NUMA nodes as one.
fn id_at(location: hipMemLocation) -> Result<c_int> {
    match location.type_ {
        hipMemLocationTypeDevice => {
            require_or(location.id >= 0, Error::InvalidDevice).map(|()| location.id)
        }
        hipMemLocationTypeHost | hipMemLocationTypeHostNumaCurrent => Ok(hipCpuDeviceId),
        hipMemLocationTypeHostNuma => require(location.id >= 0).map(|()| hipCpuDeviceId),
        _ => Err(Error::InvalidValue),
    }
}

fn id_of(location: Option<Location>) -> c_int {
    match location {
        Some(Location::Host) => hipCpuDeviceId,
        Some(Location::Device(index)) => int(index),
        None => hipInvalidDeviceId,
    }
}

#[api]
fn hipMallocManaged(address: Out<Address>, size: usize, flags: c_uint) -> Result {
    require(size > 0 && matches!(flags, hipMemAttachGlobal | hipMemAttachHost))?;
    address.set(0)?;
    capture_mode::check_if_strict()?;
    address.set(device::activate()?.allocate(Placement::Managed, size, 0)?.address())
}

#[api]
fn hipMemPrefetchAsync(address: Address, size: usize, id: c_int, stream: hipStream_t) -> Result {
    require(address != 0 && size > 0)?;
    Ok(stream::resolve(stream)?.prefetch_raw(address, size, location(id)?)?)
}

#[api]
fn hipMemPrefetchAsync_v2(
    address: Address,
    size: usize,
    to: hipMemLocation,
    flags: c_uint,
    stream: hipStream_t,
) -> Result {
    require(flags == 0).and_then(|()| hipMemPrefetchAsync(address, size, id_at(to)?, stream))
}

/// A discarded range may hold anything, so it is enough to move its contents along.
#[api(also = "hipMemDiscardAndPrefetchBatchAsync", also = "hipDrvMemDiscardAndPrefetchBatchAsync")]
fn hipMemPrefetchBatchAsync(
    addresses: In<Address>,
    sizes: In<usize>,
    count: usize,
    targets: In<hipMemLocation>,
    starts: In<usize>,
    target_count: usize,
    flags: c_ulonglong,
    stream: hipStream_t,
) -> Result {
    hipMemDiscardBatchAsync(addresses, sizes, count, flags, stream)?;
    settings_of(starts.slice(target_count)?, count)?.enumerate().try_for_each(|(at, target)| {
        hipMemPrefetchAsync_v2(addresses.at(at)?, sizes.at(at)?, targets.at(target)?, 0, stream)
    })
}

/// This only allows the contents to be lost. They are kept, so only the arguments are checked.
#[api(also = "hipDrvMemDiscardBatchAsync")]
fn hipMemDiscardBatchAsync(
    addresses: In<Address>,
    sizes: In<usize>,
    count: usize,
    flags: c_ulonglong,
    stream: hipStream_t,
) -> Result {
    require(count > 0 && flags == 0)?;
    let takes_pageable = stream::resolve(stream)?.device().properties().pageable_access;
    let is_movable = |(&address, &size): (&Address, &usize)| match pointer::find(address) {
        Ok((object, at)) => {
            object.kind() == Kind::Managed && (1..=object.size() - at).contains(&size)
        }
        Err(_) => takes_pageable && address != 0 && size > 0,
    };
    require(addresses.slice(count)?.iter().zip(sizes.slice(count)?).all(is_movable))
}

#[api]
fn hipMemAdvise(address: Address, size: usize, advice: hipMemoryAdvise, id: c_int) -> Result {
    advise(address, size, advice, location(id))
}

#[api]
fn hipMemAdvise_v2(
    address: Address,
    size: usize,
    advice: hipMemoryAdvise,
    at: hipMemLocation,
) -> Result {
    advise(address, size, advice, id_at(at).and_then(location))
}

fn advise(address: Address, size: usize, advice: hipMemoryAdvise, at: Result<Location>) -> Result {
    capture_mode::check_if_strict()?;
    let advice = match (advice, at) {
        (hipMemAdviseSetReadMostly, _) => Advice::ReadMostly(true),
        (hipMemAdviseUnsetReadMostly, _) => Advice::ReadMostly(false),
        (_, Err(error)) => return Err(error),
        (hipMemAdviseSetPreferredLocation, Ok(at)) => Advice::PreferredLocation(Some(at)),
        (hipMemAdviseUnsetPreferredLocation, _) => Advice::PreferredLocation(None),
        (hipMemAdviseSetAccessedBy, Ok(by)) => Advice::AccessedBy(by, true),
        (hipMemAdviseUnsetAccessedBy, Ok(by)) => Advice::AccessedBy(by, false),
        (hipMemAdviseSetCoarseGrain, _) => Advice::CoarseGrain(true),
        (hipMemAdviseUnsetCoarseGrain, _) => Advice::CoarseGrain(false),
        _ => return Err(Error::InvalidValue),
    };
    let device = device::current()?;
    let fixed =
        |(object, _): (Arc<MemoryObject>, _)| matches!(object.kind(), Kind::Device | Kind::Pinned);
    require(!(device.properties().managed_memory && pointer::find(address).is_ok_and(fixed)))?;
    Ok(device.runtime().memory().advise(device.index(), address, size, advice)?)
}

#[api]
fn hipMemRangeGetAttribute(
    values: Out<c_int>,
    capacity: usize,
    which: hipMemRangeAttribute,
    address: Address,
    size: usize,
) -> Result {
    let room = capacity / size_of::<c_int>();
    require(!values.is_null() && room > 0 && capacity.is_multiple_of(size_of::<c_int>()))?;
    require(room == 1 || which == hipMemRangeAttributeAccessedBy)?;
    let found =
        range_attribute(which, address, size).recode(Error::NotSupported, Error::InvalidValue);
    values.set_each(found?.into_iter().chain(std::iter::repeat(hipInvalidDeviceId)).take(room))
}

fn range_attribute(
    which: hipMemRangeAttribute,
    address: Address,
    size: usize,
) -> Result<Vec<c_int>> {
    let memory = device::runtime()?.memory();
    Ok(vec![match which {
        hipMemRangeAttributeReadMostly => memory.is_read_mostly(address, size)?.into(),
        hipMemRangeAttributePreferredLocation => id_of(memory.preferred_location(address, size)?),
        hipMemRangeAttributeLastPrefetchLocation => id_of(memory.prefetch_location(address, size)?),
        hipMemRangeAttributeCoherencyMode => int(match memory.grain_of(address, size)? {
            Some(Grain::Coarse) => hipMemRangeCoherencyModeCoarseGrain,
            Some(_) => hipMemRangeCoherencyModeFineGrain,
            None => hipMemRangeCoherencyModeIndeterminate,
        }),
        hipMemRangeAttributeAccessedBy => {
            return Ok(memory.accessed_by(address, size)?.into_iter().map(int).collect());
        }
        _ => return Err(Error::InvalidValue),
    }])
}

#[api]
fn hipMemRangeGetAttributes(
    values: In<Out<c_int>>,
    capacities: In<usize>,
    which: In<hipMemRangeAttribute>,
    count: usize,
    address: Address,
    size: usize,
) -> Result {
    require(count > 0)?;
    pointer::find(address)?;
    (0..count).try_for_each(|at| {
        hipMemRangeGetAttribute(values.at(at)?, capacities.at(at)?, which.at(at)?, address, size)
    })
}

/// Managed memory is always accessible to every stream and to the host, which is more than any
/// attachment asks for. So only the arguments are checked.
#[api]
fn hipStreamAttachMemAsync(
    stream: hipStream_t,
    address: Address,
    size: usize,
    flags: c_uint,
) -> Result {
    require(address != 0)?;
    let stream = stream::resolve(stream)?;
    require(match flags {
        hipMemAttachGlobal | hipMemAttachHost => true,
        hipMemAttachSingle => !stream.is_null(),
        _ => false,
    })?;
    require(match pointer::find(address) {
        Ok((object, _)) => object.kind() != Kind::Managed || size == 0 || size == object.size(),
        Err(_) => size > 0 && stream.device().properties().pageable_access,
    })
}
