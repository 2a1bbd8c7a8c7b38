//! How many workgroups of a kernel a device holds at once.

use std::ffi::{c_int, c_uint};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{FrontEnd, Kernel};

use super::function::spare_lds;
use super::{FunctionRef, function_of, resolve_function, with_function};
use crate::c::{Address, Out, int};
use crate::device;
use crate::error::{Error, Recode, Result, require};

fn check_flags(flags: c_uint) -> Result {
    require(flags & !hipOccupancyDisableCachingOverride == 0)
}

fn module_function(function: hipFunction_t) -> Result<FunctionRef> {
    resolve_function(function).recode(Error::InvalidHandle, Error::InvalidValue)
}

fn resident_blocks(
    blocks: Out<c_int>,
    kernel: &Kernel,
    block_size: c_int,
    shared: usize,
) -> Result {
    require(block_size > 0)?;
    blocks.set(int(kernel.resident_groups(block_size as u32, shared)))
}

/// The largest block that can be launched, and the grid of them that fills the device.
fn best_shape(
    grid: Out<c_int>,
    block: Out<c_int>,
    kernel: &Kernel,
    shared: usize,
    limit: c_int,
) -> Result {
    let gpu = kernel.device().properties();
    let possible = gpu.max_group_size.min(kernel.metadata().max_workgroup_size);
    let wanted = if limit > 0 { limit as u32 } else { u32::MAX };
    let size = wanted.min(possible).min(kernel.resident_threads());
    let units = gpu.limits(FrontEnd::Hip).compute_units;
    block.set(int(size)).and(grid.set(int(units * kernel.resident_groups(size, shared))))
}

#[api]
fn hipOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<c_int>,
    symbol: Address,
    block_size: c_int,
    shared: usize,
) -> Result {
    let blocks = blocks.required()?;
    with_function(symbol, device::current()?, |function| {
        resident_blocks(blocks, &function.kernel, block_size, shared)
    })
}

#[api]
fn hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    blocks: Out<c_int>,
    symbol: Address,
    block_size: c_int,
    shared: usize,
    flags: c_uint,
) -> Result {
    check_flags(flags)?;
    hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, symbol, block_size, shared)
}

#[api]
fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<c_int>,
    function: hipFunction_t,
    block_size: c_int,
    shared: usize,
) -> Result {
    resident_blocks(blocks, &module_function(function)?.kernel, block_size, shared)
}

#[api]
fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    blocks: Out<c_int>,
    function: hipFunction_t,
    block_size: c_int,
    shared: usize,
    flags: c_uint,
) -> Result {
    check_flags(flags)?;
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, block_size, shared)
}

#[api]
fn hipOccupancyMaxPotentialBlockSize(
    grid: Out<c_int>,
    block: Out<c_int>,
    symbol: Address,
    shared: usize,
    limit: c_int,
) -> Result {
    let (grid, block) = (grid.required()?, block.required()?);
    with_function(symbol, device::current()?, |function| {
        best_shape(grid, block, &function.kernel, shared, limit)
    })
}

#[api]
fn hipModuleOccupancyMaxPotentialBlockSize(
    grid: Out<c_int>,
    block: Out<c_int>,
    function: hipFunction_t,
    shared: usize,
    limit: c_int,
) -> Result {
    best_shape(grid, block, &module_function(function)?.kernel, shared, limit)
}

#[api]
fn hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
    grid: Out<c_int>,
    block: Out<c_int>,
    function: hipFunction_t,
    shared: usize,
    limit: c_int,
    flags: c_uint,
) -> Result {
    check_flags(flags)?;
    hipModuleOccupancyMaxPotentialBlockSize(grid, block, function, shared, limit)
}

/// The most dynamic shared memory with which a compute unit still holds `blocks` blocks, or as many
/// as it can.
#[api]
fn hipOccupancyAvailableDynamicSMemPerBlock(
    bytes: Out<usize>,
    symbol: Address,
    blocks: c_int,
    block_size: c_int,
) -> Result {
    require(!bytes.is_null() && blocks > 0 && block_size > 0)?;
    let kernel = &function_of(symbol, device::current()?)?.kernel;
    let resident = |shared| kernel.resident_groups(block_size as u32, shared);
    let wanted = resident(0).min(blocks as u32);
    require(wanted > 0)?;
    let (mut fits, mut too_much) = (0, spare_lds(kernel) as usize + 1);
    while too_much - fits > 1 {
        let middle = fits.midpoint(too_much);
        *(if resident(middle) >= wanted { &mut fits } else { &mut too_much }) = middle;
    }
    bytes.set(fits)
}
