//! The attributes of an address, one at a time. Some name its pool, array or context.

use std::cell::LazyCell;
use std::ffi::{c_uint, c_void};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Kind, MemoryObject, Summary};

use crate::c::{Address, In, Out};
use crate::error::{Error, Result, require};
use crate::memory::pointer::{describe, is_synchronous};
use crate::memory::virtual_memory::handle_type_at;
use crate::{array, device, pool};

/// Another device on the bus can reach a GPU's memory only through a large BAR.
fn is_for_network_cards(object: &MemoryObject) -> bool {
    let has_large_bar =
        device::by_id(object.device() as _).is_ok_and(|it| it.properties().large_bar);
    matches!(object.kind(), Kind::Device | Kind::Virtual) && has_large_bar
}

/// Each result has the width that AMD's runtime writes, since callers may have room for no more.
#[api]
fn hipPointerGetAttribute(
    value: Out<c_void>,
    which: hipPointer_attribute,
    address: Address,
) -> Result {
    require(!value.is_null() && address != 0)?;
    let memory = device::runtime()?.memory();
    let byte = memory.summary(address);
    let described = byte.map(describe);
    // What libraries ask before each call needs only the summary, and so no lock.
    let found = LazyCell::new(|| memory.find(address));
    let object = || found.as_ref().map(|(object, _)| &**object);
    fn answer<T: Copy + Default>(value: Out<c_void>, answer: Option<T>) -> Result {
        value.cast().set(answer.unwrap_or_default()).and(require(answer.is_some()))
    }
    match which {
        HIP_POINTER_ATTRIBUTE_MEMORY_TYPE => {
            let kind =
                |byte: Summary| byte.owner.map_or(hipMemoryTypeHost, |_| hipMemoryTypeDevice);
            let array = || array::resolve(address as _).ok().map(|_| hipMemoryTypeArray);
            answer(value, byte.map(kind).or_else(array))
        }
        HIP_POINTER_ATTRIBUTE_DEVICE_POINTER => answer(value, described.map(|it| it.devicePointer)),
        HIP_POINTER_ATTRIBUTE_HOST_POINTER => {
            answer(value, described.map(|it| it.hostPointer).filter(|host| !host.is_null()))
        }
        HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS => {
            answer(value, object().map(|_| is_synchronous(address)))
        }
        HIP_POINTER_ATTRIBUTE_BUFFER_ID => answer(value, object().map(|object| object.id() as u32)),
        HIP_POINTER_ATTRIBUTE_IS_MANAGED => answer(value, described.map(|it| it.isManaged != 0)),
        HIP_POINTER_ATTRIBUTE_MAPPED => answer(value, byte.map(|_| true)),
        HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR => {
            answer(value, object().map(MemoryObject::address))
        }
        HIP_POINTER_ATTRIBUTE_RANGE_SIZE => match object().map(MemoryObject::size) {
            Some(size) if size > u32::MAX as usize => value.cast().set(size),
            size => answer(value, size.map(|size| size as u32)),
        },
        HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => {
            value.cast().set(described.map_or(hipInvalidDeviceId, |it| it.device))?;
            require(byte.is_some())
        }
        HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS => value.cast().set(byte.map_or(0, |it| it.tag)),
        HIP_POINTER_ATTRIBUTE_CONTEXT => {
            let context = described.map(|it| device::context_of(device::by_id(it.device)?));
            answer(value, context.transpose()?)
        }
        HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE => {
            answer(value, object().map(|it| it.kind() == Kind::Device && it.lender().is_none()))
        }
        HIP_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE => {
            answer(value, object().map(is_for_network_cards))
        }
        HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES => {
            let of_pool = |object| pool::of(object).map(|pool| pool.handle_types);
            let types = |object| of_pool(object).or_else(|| handle_type_at(address));
            answer(value, object().map(|object| types(object).unwrap_or(hipMemHandleTypeNone)))
        }
        HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => answer(
            value,
            object().map(|it| pool::of(it).map_or(std::ptr::null_mut(), |it| it.handle())),
        ),
        // They belong to the interface of NVIDIA's kernel driver.
        HIP_POINTER_ATTRIBUTE_P2P_TOKENS => Err(Error::NotSupported),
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
