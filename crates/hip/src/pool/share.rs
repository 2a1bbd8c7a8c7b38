//! Pools and their blocks in other processes.
//!
//! Each block is shared by itself, like any device memory. A pool's descriptor only shows that it
//! came from an export, and an imported pool says which device maps the blocks.

use std::ffi::{c_int, c_uint, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::FileExt;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::IpcHandle;
use rustix::fs::{MemfdFlags, memfd_create};

use super::{POOLS, Pool, resolve};
use crate::c::{Address, In, Out};
use crate::device;
use crate::error::{Error, Result, require};
use crate::memory::ipc::descriptor;

/// The contents of an exported pool's file, with their version.
const MARK: &[u8] = b"rocdev pool 1";

fn refused(error: impl std::fmt::Display) -> Error {
    Error::OperatingSystem.because(error)
}

#[api]
fn hipMemPoolExportToShareableHandle(
    shared: Out<c_int>,
    pool: hipMemPool_t,
    handle_type: hipMemAllocationHandleType,
    flags: c_uint,
) -> Result {
    let (shared, pool) = (shared.required()?, resolve(pool)?);
    require(flags == 0 && handle_type == hipMemHandleTypePosixFileDescriptor)?;
    require(pool.handle_types & handle_type != 0)?;
    let mut file = File::from(memfd_create("hip-pool", MemfdFlags::CLOEXEC).map_err(refused)?);
    file.write_all(MARK).map_err(refused)?;
    shared.set(file.into_raw_fd())
}

#[api]
fn hipMemPoolImportFromShareableHandle(
    pool: Out<hipMemPool_t>,
    shared: In<c_void>,
    handle_types: hipMemAllocationHandleType,
    flags: c_uint,
) -> Result {
    require(!pool.is_null() && flags == 0 && handle_types == hipMemHandleTypePosixFileDescriptor)?;
    let mut contents = [0; MARK.len()];
    let read = File::from(descriptor(shared)?).read_exact_at(&mut contents, 0);
    require(read.is_ok() && contents == MARK)?;
    let blocks = device::activate()?.new_pool(Default::default());
    pool.set(POOLS.insert(Pool { blocks, handle_types, is_default: false })?)
}

#[api]
fn hipMemPoolExportPointer(data: Out<hipMemPoolPtrExportData>, address: Address) -> Result {
    let data = data.required()?;
    data.set(hipMemPoolPtrExportData { reserved: device::runtime()?.export_memory(address)?.0 })
}

#[api]
fn hipMemPoolImportPointer(
    address: Out<Address>,
    pool: hipMemPool_t,
    data: In<hipMemPoolPtrExportData>,
) -> Result {
    let (address, handle) = (address.required()?, IpcHandle(data.get()?.reserved));
    let device = resolve(pool)?.blocks.device();
    // SAFETY: HIP asks for data from `hipMemPoolExportPointer`.
    address.set(unsafe { device.open_memory(&handle)? })
}
