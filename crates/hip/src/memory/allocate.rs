//! Device, pinned and registered memory. Each object's tag is the flags that the program passed.

use std::ffi::c_uint;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::Grain;
use rocdev_core::{DeviceMemory, HostNode, Kind, MemoryError, Placement};

use crate::c::{Address, Out};
use crate::capture_mode;
use crate::device::{self, PITCH_ALIGNMENT};
use crate::error::{Error, Recode, Result, require};
use crate::release::release;

pub const FREEABLE: &[Kind] = &[Kind::Device, Kind::Pinned, Kind::Managed];
const HOST_ALLOC_FLAGS: c_uint =
    hipHostMallocPortable | hipHostMallocMapped | hipHostMallocWriteCombined;
const COHERENCE_FLAGS: c_uint = hipHostMallocCoherent | hipHostMallocNonCoherent;
const REGISTER_FLAGS: c_uint = hipHostRegisterPortable
    | hipHostRegisterMapped
    | hipHostRegisterIoMemory
    | hipHostRegisterReadOnly
    | hipExtHostRegisterUncached;

/// The result is null on failure, and for a size of zero.
#[inline]
fn allocate(address: Out<Address>, placement: Placement, size: usize, flags: c_uint) -> Result {
    address.set(0)?;
    capture_mode::check_unsafe_call()?;
    let device = device::activate()?;
    if size == 0 { Ok(()) } else { address.set(device.allocate(placement, size, flags)?.address()) }
}

#[api]
fn hipMalloc(address: Out<Address>, size: usize) -> Result {
    allocate(address, Placement::Device(Grain::Coarse), size, 0)
}

#[api]
fn hipExtMallocWithFlags(address: Out<Address>, size: usize, flags: c_uint) -> Result {
    device::runtime()?;
    let on_device = |wanted| allocate(address, Placement::DeviceLike(wanted), size, flags);
    match flags {
        hipDeviceMallocDefault => hipMalloc(address, size),
        hipDeviceMallocFinegrained => on_device(DeviceMemory::Nearest(Grain::Fine)),
        hipDeviceMallocUncached => on_device(DeviceMemory::Nearest(Grain::Extended)),
        hipDeviceMallocContiguous => on_device(DeviceMemory::Contiguous),
        hipMallocSignalMemory if size == size_of::<u64>() => {
            allocate(address, Placement::Host(Grain::Fine, HostNode::Nearest), size, flags)
        }
        _ => Err(Error::InvalidValue),
    }
}

#[api]
fn hipMalloc3D(pointer: Out<hipPitchedPtr>, extent: hipExtent) -> Result {
    let hipExtent { width, height, depth } = extent;
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::InvalidValue)?;
    let size = pitch.saturating_mul(height).saturating_mul(depth);
    let mut pitched = hipPitchedPtr { pitch, xsize: width, ysize: height, ..Default::default() };
    pointer.set(pitched)?;
    capture_mode::check_unsafe_call()?;
    let device = device::activate()?;
    if size > 0 {
        pitched.ptr = device.allocate(Placement::Device(Grain::Coarse), size, 0)?.address() as _;
    }
    pointer.set(pitched)
}

#[api]
fn hipMallocPitch(address: Out<Address>, pitch: Out<usize>, width: usize, height: usize) -> Result {
    let row = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::InvalidValue)?;
    let (pitch, size) = (pitch.required()?, row.saturating_mul(height));
    hipMalloc(address, size)?;
    if size > 0 { pitch.set(row) } else { Ok(()) }
}

#[api]
fn hipMemAllocPitch(
    address: Out<Address>,
    pitch: Out<usize>,
    width: usize,
    height: usize,
    element_size: c_uint,
) -> Result {
    require(width > 0 && height > 0 && matches!(element_size, 4 | 8 | 16))?;
    hipMallocPitch(address, pitch, width, height)
}

#[api]
fn hipHostMalloc(address: Out<Address>, size: usize, flags: c_uint) -> Result {
    let has = |flag| flags & flag != 0;
    require(!has(!(HOST_ALLOC_FLAGS
        | COHERENCE_FLAGS
        | hipHostMallocNumaUser
        | hipHostMallocUncached)))?;
    // GPUs do not cache fine-grained host memory.
    let flags_in_effect =
        flags | if has(hipHostMallocUncached) { hipHostMallocCoherent } else { 0 };
    require(flags_in_effect & COHERENCE_FLAGS != COHERENCE_FLAGS)?;
    let coherent = flags == hipHostMallocDefault
        || has(hipHostMallocCoherent
            | hipHostMallocUncached
            | hipHostMallocMapped
            | hipHostMallocNumaUser)
        || device::runtime()?.settings().host_coherent;
    let grain =
        if coherent && !has(hipHostMallocNonCoherent) { Grain::Fine } else { Grain::Coarse };
    let node = if has(hipHostMallocNumaUser) { HostNode::ThreadPolicy } else { HostNode::Nearest };
    allocate(address, Placement::Host(grain, node), size, flags)
}

#[api]
fn hipHostAlloc(address: Out<Address>, size: usize, flags: c_uint) -> Result {
    hipHostMalloc(address, size, flags)
}

#[api]
fn hipMallocHost(address: Out<Address>, size: usize) -> Result {
    hipHostMalloc(address, size, hipHostMallocDefault)
}

#[api]
fn hipMemAllocHost(address: Out<Address>, size: usize) -> Result {
    hipHostMalloc(address, size, hipHostMallocDefault)
}

/// Any address in the block frees all of it.
#[api]
fn hipFree(address: Address) -> Result {
    let runtime = device::runtime()?;
    capture_mode::check_unsafe_call()?;
    match address {
        0 => runtime.check()?,
        _ if !release().waits_to_free_into_pool && runtime.free_into_pool(address)? => {}
        _ => runtime.free(address, FREEABLE).map(drop).or_else(super::ipc::close_if_imported)?,
    }
    Ok(())
}

/// AMD's runtime lets either call free any allocation, and programs mix them up.
#[api]
fn hipHostFree(address: Address) -> Result {
    hipFree(address)
}

#[api]
fn hipFreeHost(address: Address) -> Result {
    hipFree(address)
}

#[api]
fn hipHostRegister(address: Address, size: usize, flags: c_uint) -> Result {
    require(flags & !REGISTER_FLAGS == 0)?;
    capture_mode::check_unsafe_call()?;
    let registered = device::activate()?.register(address, size, flags);
    // ROCr reports pages that do not exist as a lack of resources.
    registered.map(drop).recode(Error::OutOfMemory, Error::InvalidValue)
}

#[api]
fn hipHostUnregister(address: Address) -> Result {
    require(address != 0)?;
    capture_mode::check_unsafe_call()?;
    device::runtime()?.unregister(address).map_err(|error| match error {
        rocdev_core::Error::Memory(MemoryError::Unknown(_) | MemoryError::WrongKind { .. }) => {
            Error::HostMemoryNotRegistered.because(error)
        }
        _ => error.into(),
    })
}

#[api]
fn hipMemGetInfo(free: Out<usize>, total: Out<usize>) -> Result {
    let usage = device::current()?.memory_usage()?;
    free.set_if_wanted(usage.free as usize);
    total.set_if_wanted(usage.total as usize);
    Ok(())
}
