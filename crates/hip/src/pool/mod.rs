//! Stream-ordered pools: each device's default and current pool, and allocating from them.

mod attribute;
mod share;

use std::ffi::c_int;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Device, MemoryObject, PoolOptions, Stream};

use crate::c::{Address, In, Out};
use crate::error::{Error, Recode, Result, require, require_or};
use crate::handle::{Ref, Table, Tag};
use crate::memory::location::device_at;
use crate::release::release;
use crate::stream::StreamRef;
use crate::{capture_mode, device, memory, stream};

static POOLS: Table<ihipMemPoolHandle_t, Pool> = Table::new(Tag::Pool);

/// A pool, and how it may be shared.
pub struct Pool {
    pub blocks: rocdev_core::Pool,
    pub handle_types: hipMemAllocationHandleType,
    is_default: bool,
}

pub type PoolRef = Ref<ihipMemPoolHandle_t, Pool>;

/// A device's pools. Once the current one is destroyed, its stale handle means the default.
#[derive(Default)]
struct Choice {
    default: OnceLock<Result<PoolRef>>,
    current: AtomicPtr<ihipMemPoolHandle_t>,
}

#[inline]
fn choice(device: Device) -> &'static Choice {
    static CHOICES: OnceLock<Vec<Choice>> = OnceLock::new();
    let fresh = || device.runtime().devices().map(|_| Choice::default()).collect();
    &CHOICES.get_or_init(fresh)[device.index()]
}

pub fn resolve(pool: hipMemPool_t) -> Result<PoolRef> {
    POOLS.get(pool).ok_or(Error::InvalidValue)
}

/// The pool that `object` came from, unless that has been destroyed.
pub fn of(object: &MemoryObject) -> Option<PoolRef> {
    POOLS.all().find(|pool| pool.blocks.has_lent(object))
}

#[inline]
fn default_of(device: Device) -> Result<&'static PoolRef> {
    let make = || {
        let blocks = device.new_pool(PoolOptions::default());
        POOLS.insert_and_get(Pool { blocks, handle_types: hipMemHandleTypeNone, is_default: true })
    };
    choice(device).default.get_or_init(make).as_ref().map_err(|error| *error)
}

#[inline]
fn with_current<T>(device: Device, act: impl FnOnce(&PoolRef) -> Result<T>) -> Result<T> {
    match POOLS.get(choice(device).current.load(Acquire)) {
        Some(chosen) => act(&chosen),
        None => act(default_of(device)?),
    }
}

/// Makes the default pool current, with its first options.
pub fn reset(device: Device) {
    choice(device).current.store(ptr::null_mut(), Release);
    if let Some(Ok(default)) = choice(device).default.get() {
        default.blocks.configure(|options| *options = PoolOptions::default());
    }
}

#[inline]
fn resolve_stream(stream: hipStream_t) -> Result<StreamRef> {
    stream::resolve(stream).recode(Error::ContextIsDestroyed, Error::InvalidHandle)
}

/// The result is null on failure, and for a size of zero.
#[inline]
fn allocate(address: Out<Address>, size: usize, pool: &Pool, stream: &Stream) -> Result {
    address.set(0)?;
    if size == 0 { Ok(()) } else { address.set(pool.blocks.allocate(stream, size)?.address()) }
}

#[api]
fn hipMallocAsync(address: Out<Address>, size: usize, stream: hipStream_t) -> Result {
    let (address, stream) = (address.required()?, resolve_stream(stream)?);
    with_current(stream.device(), |pool| allocate(address, size, pool, &stream))
}

#[api]
fn hipMallocFromPoolAsync(
    address: Out<Address>,
    size: usize,
    pool: hipMemPool_t,
    stream: hipStream_t,
) -> Result {
    let (address, pool) = (address.required()?, resolve(pool)?);
    allocate(address, size, &pool, &*resolve_stream(stream)?)
}

#[api]
fn hipFreeAsync(address: Address, stream: hipStream_t) -> Result {
    if address == 0 {
        return require(release().takes_null);
    }
    let freed = resolve_stream(stream)?.free_raw(address, memory::allocate::FREEABLE);
    freed.or_else(memory::ipc::close_if_imported)
}

#[api]
fn hipMemPoolCreate(pool: Out<hipMemPool_t>, properties: In<hipMemPoolProps>) -> Result {
    let (pool, properties) = (pool.required()?, properties.get()?);
    require(properties.allocType == hipMemAllocationTypePinned)?;
    capture_mode::check_change_of_settings()?;
    let limit = Some(properties.maxSize).filter(|limit| *limit != 0);
    let blocks = device_at(properties.location)?.new_pool(PoolOptions::default().with_limit(limit));
    pool.set(POOLS.insert(Pool {
        blocks,
        handle_types: properties.handleTypes,
        is_default: false,
    })?)
}

/// Blocks that are still allocated stay valid until they are freed.
#[api]
fn hipMemPoolDestroy(pool: hipMemPool_t) -> Result {
    require(!resolve(pool)?.is_default)?;
    capture_mode::check_change_of_settings()?;
    POOLS.remove(pool).map(drop).ok_or(Error::InvalidValue)
}

#[api]
fn hipMemPoolTrimTo(pool: hipMemPool_t, keep: usize) -> Result {
    resolve(pool).map(|pool| pool.blocks.trim_to(keep))
}

#[api]
fn hipDeviceGetDefaultMemPool(pool: Out<hipMemPool_t>, id: c_int) -> Result {
    pool.required()?.set(default_of(device::by_id(id)?)?.handle())
}

#[api]
fn hipDeviceGetMemPool(pool: Out<hipMemPool_t>, id: c_int) -> Result {
    let device = device::by_id(id).recode(Error::InvalidDevice, Error::InvalidValue)?;
    with_current(device, |current| pool.set(current.handle()))
}

#[api]
fn hipDeviceSetMemPool(id: c_int, pool: hipMemPool_t) -> Result {
    let device = device::by_id(id).recode(Error::InvalidDevice, Error::InvalidValue)?;
    require_or(resolve(pool)?.blocks.device() == device, Error::InvalidDevice)?;
    capture_mode::check_change_of_settings()?;
    choice(device).current.store(pool, Release);
    Ok(())
}

/// There are pools of device memory only.
fn id_at(location: In<hipMemLocation>, kind: hipMemAllocationType) -> Result<c_int> {
    require(kind == hipMemAllocationTypePinned)?;
    device_at(location.get()?).map(device::id_of)
}

#[api]
fn hipMemGetDefaultMemPool(
    pool: Out<hipMemPool_t>,
    location: In<hipMemLocation>,
    kind: hipMemAllocationType,
) -> Result {
    hipDeviceGetDefaultMemPool(pool, id_at(location, kind)?)
}

#[api]
fn hipMemGetMemPool(
    pool: Out<hipMemPool_t>,
    location: In<hipMemLocation>,
    kind: hipMemAllocationType,
) -> Result {
    hipDeviceGetMemPool(pool, id_at(location, kind)?)
}

#[api]
fn hipMemSetMemPool(
    location: In<hipMemLocation>,
    kind: hipMemAllocationType,
    pool: hipMemPool_t,
) -> Result {
    hipDeviceSetMemPool(id_at(location, kind)?, pool)
}
