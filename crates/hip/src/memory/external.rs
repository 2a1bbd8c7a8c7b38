//! Memory that is shared with other drivers, such as Vulkan's or a network card's.

use std::ffi::{c_int, c_ulonglong, c_void};
use std::os::fd::{BorrowedFd, IntoRawFd};
use std::sync::Arc;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Device, MemoryObject};

use crate::c::{Address, In, Out};
use crate::device;
use crate::error::{Error, Result, require};
use crate::handle::{Table, Tag};

static IMPORTS: Table<c_void, Arc<MemoryObject>> = Table::new(Tag::ExternalMemory);

/// As in AMD's runtime, and unlike in CUDA, the descriptor stays the program's to close.
#[api]
fn hipImportExternalMemory(
    handle: Out<hipExternalMemory_t>,
    source: In<hipExternalMemoryHandleDesc>,
) -> Result {
    let (handle, source) = (handle.required()?, source.get()?);
    require(source.type_ == hipExternalMemoryHandleTypeOpaqueFd && source.size > 0)?;
    require(source.flags & !hipExternalMemoryDedicated == 0)?;
    // SAFETY: the type says which member of the union the program has set.
    let number = unsafe { source.handle.fd };
    require(number >= 0)?;
    let device = device::activate()?;
    let memory = device.runtime().memory();
    // SAFETY: it is only passed to the driver, which refuses it if it is not open.
    let object =
        memory.import_external(device.index(), unsafe { BorrowedFd::borrow_raw(number) })?;
    let added =
        require(source.size <= object.size() as u64).and_then(|()| IMPORTS.insert(object.clone()));
    handle.set(added.inspect_err(|_| memory.remove(&object))?)
}

#[api]
fn hipExternalMemoryGetMappedBuffer(
    address: Out<Address>,
    handle: hipExternalMemory_t,
    window: In<hipExternalMemoryBufferDesc>,
) -> Result {
    let (object, window) = (IMPORTS.get(handle).ok_or(Error::InvalidValue)?, window.get()?);
    require(
        window.flags == 0 && window.offset.saturating_add(window.size) <= object.size() as u64,
    )?;
    address.set(object.address() + window.offset as usize)
}

#[api]
fn hipDestroyExternalMemory(handle: hipExternalMemory_t) -> Result {
    let (object, runtime) = (IMPORTS.get(handle).ok_or(Error::InvalidValue)?, device::runtime()?);
    runtime.devices().try_for_each(Device::synchronize)?;
    IMPORTS.remove(handle).ok_or(Error::InvalidValue)?;
    runtime.memory().remove(&object);
    Ok(())
}

/// Whether `address` is in imported memory. Freeing a buffer of that has no effect.
pub fn holds(address: Address) -> bool {
    IMPORTS.all().any(|it| address.checked_sub(it.address()).is_some_and(|at| at < it.size()))
}

/// The call has no way to give an offset, so a range that does not start a descriptor is refused.
#[api]
fn hipMemGetHandleForAddressRange(
    descriptor: Out<c_int>,
    address: Address,
    size: usize,
    kind: hipMemRangeHandleType,
    flags: c_ulonglong,
) -> Result {
    require(!descriptor.is_null() && size > 0 && kind == hipMemRangeHandleTypeDmaBufFd)?;
    require(flags & !u64::from(hipMemRangeFlagDmaBufMappingTypePcie) == 0)?;
    match device::runtime()?.memory().export_external(address, size)? {
        (exported, 0) => descriptor.set(exported.into_raw_fd()),
        (_, offset) => Err(Error::InvalidValue.because(format!(
            "the range is {offset} bytes into the driver's block; export a whole allocation of 2 MiB or more"
        ))),
    }
}
