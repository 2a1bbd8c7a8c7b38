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
use crate::memory::ipc::duplicate;
use crate::memory::location::{access_flags, permission};

/// The first line of an exported pool's file. Each further one has a device's PCI address and its
/// access, since another process may number the devices otherwise.
const MARK: &str = "rocdev pool 3\n";
/// More than the lines of every device that there can be.
const MOST_BYTES: usize = 4096;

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
    let lines = device::runtime()?.devices().map(|device| {
        format!(
            "{} {}\n",
            device.properties().pci_address,
            access_flags(pool.blocks.access(device))
        )
    });
    file.write_all([MARK, &String::from_iter(lines)].concat().as_bytes()).map_err(refused)?;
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
    // Programs export into a wider variable, and pass it on with its upper half unset.
    let file = File::from(duplicate(shared.required()?.address() as c_int)?);
    let mut contents = vec![0; MOST_BYTES];
    require(file.read_at(&mut contents, 0).is_ok())?;
    let text = String::from_utf8_lossy(&contents);
    require(text.starts_with(MARK))?;
    let blocks = device::activate()?.new_pool(Default::default());
    for device in device::runtime()?.devices() {
        let start = format!("{} ", device.properties().pci_address);
        let flags = text.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok());
        // This process may have other devices, which cannot reach the pool.
        _ = blocks.set_access(device, permission(flags.unwrap_or(hipMemAccessFlagsProtNone))?);
    }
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
