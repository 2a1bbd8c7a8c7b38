//! Memory and events of other processes.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::os::fd::{BorrowedFd, OwnedFd};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::IpcHandle;
use rocdev_core::{Kind, MemoryError};

use crate::c::{Address, In, Out};
use crate::error::{Error, Recode, Result, require, require_or};
use crate::{device, event};

/// Linux gives out no descriptor this high by default, and maps no program this low.
const DESCRIPTOR_LIMIT: usize = 1 << 20;

/// A duplicate of the descriptor that a `void*` stands for. CUDA and later ROCm pass the number
/// itself, while ROCm 6 passes its address.
pub fn descriptor(shared: In<c_void>) -> Result<OwnedFd> {
    let number = match shared.required()?.address() {
        number @ ..DESCRIPTOR_LIMIT => number as c_int,
        negative if (negative as isize) < 0 => return Err(Error::InvalidValue),
        _ => shared.cast().get()?,
    };
    duplicate(number)
}

pub fn duplicate(number: c_int) -> Result<OwnedFd> {
    require(number >= 0)?;
    // SAFETY: it is only duplicated, and the kernel refuses that if it is not open.
    let given = unsafe { BorrowedFd::borrow_raw(number) };
    given.try_clone_to_owned().map_err(|error| Error::InvalidValue.because(error))
}

/// Finishes a free that has failed. A pool's block that was imported is closed by freeing it.
#[cold]
pub fn close_if_imported(error: rocdev_core::Error) -> Result {
    match error {
        rocdev_core::Error::Memory(MemoryError::WrongKind { address, kind: Kind::Imported }) => {
            if super::external::holds(address) {
                Ok(())
            } else {
                hipIpcCloseMemHandle(address)
            }
        }
        _ => Err(error.into()),
    }
}

fn encode(handle: IpcHandle) -> [c_char; 64] {
    bytemuck::cast(handle.0)
}

fn decode(bytes: [c_char; 64]) -> Result<IpcHandle> {
    let handle = IpcHandle(bytemuck::cast(bytes));
    require_or(!handle.is_own(), Error::InvalidContext).map(|()| handle)
}

#[api]
fn hipIpcGetMemHandle(handle: Out<hipIpcMemHandle_t>, address: Address) -> Result {
    let handle = handle.required()?;
    handle.set(hipIpcMemHandle_t { reserved: encode(device::runtime()?.export_memory(address)?) })
}

#[api]
fn hipIpcOpenMemHandle(address: Out<Address>, handle: hipIpcMemHandle_t, flags: c_uint) -> Result {
    require(!address.is_null() && flags == hipIpcMemLazyEnablePeerAccess)?;
    let (device, handle) = (device::activate()?, decode(handle.reserved)?);
    // SAFETY: HIP asks for a handle from `hipIpcGetMemHandle`.
    match unsafe { device.open_memory(&handle) } {
        Err(gone @ rocdev_core::Error::Memory(MemoryError::Unavailable)) => {
            Err(Error::InvalidDevicePointer.because(gone))
        }
        opened => address.set(opened?),
    }
}

#[api]
fn hipIpcCloseMemHandle(address: Address) -> Result {
    Ok(device::runtime()?.close_memory(address)?)
}

#[api]
fn hipIpcGetEventHandle(handle: Out<hipIpcEventHandle_t>, event: hipEvent_t) -> Result {
    let handle = handle.required()?;
    let event = event::resolve(event).recode(Error::InvalidHandle, Error::InvalidValue)?;
    require_or(event.interprocess, Error::InvalidHandle)?;
    handle.set(hipIpcEventHandle_t { reserved: encode(event.point.export(event.device)?) })
}

#[api]
fn hipIpcOpenEventHandle(event: Out<hipEvent_t>, handle: hipIpcEventHandle_t) -> Result {
    let (event, device) = (event.required()?, device::activate()?);
    let point = rocdev_core::Event::open(device, &decode(handle.reserved)?)?.into();
    event.set(event::EVENTS.insert(event::Event { point, device, interprocess: true })?)
}
