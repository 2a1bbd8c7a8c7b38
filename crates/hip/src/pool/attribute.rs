//! A pool's options and counters, and the devices that may use it.

use std::ffi::{c_int, c_void};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Permission, PoolOptions};

use super::resolve;
use crate::c::{In, Out};
use crate::device;
use crate::error::{Error, Result, require, require_or};
use crate::memory::location::{access_flags, device_at, permission};

fn reuse_policy(options: &mut PoolOptions, which: hipMemPoolAttr) -> Option<&mut bool> {
    match which {
        hipMemPoolReuseFollowEventDependencies => Some(&mut options.follow_events),
        hipMemPoolReuseAllowOpportunistic => Some(&mut options.opportunistic),
        hipMemPoolReuseAllowInternalDependencies => Some(&mut options.insert_waits),
        _ => None,
    }
}

#[api]
fn hipMemPoolGetAttribute(pool: hipMemPool_t, which: hipMemPoolAttr, value: Out<c_void>) -> Result {
    let pool = &resolve(pool)?.blocks;
    let (mut options, usage) = (pool.options(), pool.usage());
    if let Some(allowed) = reuse_policy(&mut options, which) {
        return value.cast().set(c_int::from(*allowed));
    }
    value.cast().set(match which {
        hipMemPoolAttrReleaseThreshold => options.release_threshold,
        hipMemPoolAttrReservedMemCurrent => usage.reserved.current as u64,
        hipMemPoolAttrReservedMemHigh => usage.reserved.peak as u64,
        hipMemPoolAttrUsedMemCurrent => usage.used.current as u64,
        hipMemPoolAttrUsedMemHigh => usage.used.peak as u64,
        _ => return Err(Error::InvalidValue),
    })
}

#[api]
fn hipMemPoolSetAttribute(pool: hipMemPool_t, which: hipMemPoolAttr, value: In<c_void>) -> Result {
    let (pool, bytes) = (&resolve(pool)?.blocks, value.cast::<u64>());
    match which {
        hipMemPoolAttrReleaseThreshold => {
            bytes.get().map(|bytes| pool.configure(|options| options.release_threshold = bytes))
        }
        hipMemPoolAttrReservedMemHigh => {
            require(bytes.get()? == 0).map(|()| pool.reset_peak(|usage| &mut usage.reserved))
        }
        hipMemPoolAttrUsedMemHigh => {
            require(bytes.get()? == 0).map(|()| pool.reset_peak(|usage| &mut usage.used))
        }
        _ => {
            let allowed = value.cast::<c_int>().get()? != 0;
            let set =
                pool.configure(|options| reuse_policy(options, which).map(|it| *it = allowed));
            set.ok_or(Error::InvalidValue)
        }
    }
}

#[api]
fn hipMemPoolSetAccess(pool: hipMemPool_t, list: In<hipMemAccessDesc>, count: usize) -> Result {
    let (pool, list) = (&resolve(pool)?.blocks, list.required()?);
    require_or(count <= device::runtime()?.devices().len(), Error::InvalidDevice)?;
    let decode = |&hipMemAccessDesc { location, flags }| {
        require(location.type_ == hipMemLocationTypeDevice)?;
        let (device, permission) = (device::by_id(location.id)?, permission(flags)?);
        require_or(
            device != pool.device() || permission != Permission::None,
            Error::InvalidDevice,
        )?;
        Ok((device, permission))
    };
    let list: Vec<_> = list.slice(count)?.iter().map(decode).collect::<Result<_>>()?;
    Ok(list.into_iter().try_for_each(|(device, permission)| pool.set_access(device, permission))?)
}

#[api]
fn hipMemPoolGetAccess(
    flags: Out<hipMemAccessFlags>,
    pool: hipMemPool_t,
    location: In<hipMemLocation>,
) -> Result {
    flags.set(access_flags(resolve(pool)?.blocks.access(device_at(location.get()?)?)))
}
