//! Cooperative launches, and launches on several devices at once.

use std::ffi::{c_int, c_uint};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::CooperativeGrid;
use rocdev_core::{LaunchConfig, LaunchError};

use super::parameters::{Pointers, shape};
use super::{Launch, resolve_stream};
use crate::c::{Address, In};
use crate::code::{self, FunctionRef};
use crate::device;
use crate::error::{Error, Result, require, require_or};
use crate::stream::{self, StreamRef};

const NO_SYNC_FLAGS: c_uint =
    hipCooperativeLaunchMultiDeviceNoPreSync | hipCooperativeLaunchMultiDeviceNoPostSync;

/// One device's grid.
pub(super) struct Part {
    pub stream: StreamRef,
    pub function: FunctionRef,
    pub config: LaunchConfig,
    pub pointers: Pointers,
}

impl Part {
    fn of_symbol(p: &hipLaunchParams) -> Result<Self> {
        require_or(!p.stream.is_null(), Error::InvalidHandle)?;
        let stream = resolve_stream(p.stream)?;
        Ok(Self {
            function: code::function_of(p.func as Address, stream.device())?,
            config: shape(p.gridDim, p.blockDim, p.sharedMem),
            // SAFETY: they are this launch's arguments.
            pointers: unsafe { Pointers::new(p.args) },
            stream,
        })
    }

    fn of_function(p: &hipFunctionLaunchParams) -> Result<Self> {
        require_or(!p.hStream.is_null(), Error::InvalidHandle)?;
        let grid = dim3 { x: p.gridDimX, y: p.gridDimY, z: p.gridDimZ };
        let block = dim3 { x: p.blockDimX, y: p.blockDimY, z: p.blockDimZ };
        Ok(Self {
            stream: resolve_stream(p.hStream)?,
            function: code::resolve_function(p.function)?,
            config: shape(grid, block, p.sharedMemBytes as usize),
            // SAFETY: they are this launch's arguments.
            pointers: unsafe { Pointers::new(p.kernelParams) },
        })
    }

    fn launch(&self) -> Launch<'_> {
        Launch {
            function: &self.function,
            config: self.config,
            arguments: self.pointers.arguments(),
        }
    }
}

pub(super) fn cooperatively(parts: &[Part]) -> Result {
    let grids: Vec<_> = (parts.iter())
        .map(|part| CooperativeGrid {
            stream: &part.stream,
            kernel: &part.function.kernel,
            config: part.config,
            arguments: part.pointers.arguments(),
        })
        .collect();
    // SAFETY: what a kernel does with its arguments is the program's responsibility in HIP.
    Ok(unsafe { device::runtime()?.launch_cooperative_raw(&grids) }?)
}

fn independently(parts: &[Part]) -> Result {
    parts.iter().try_for_each(|part| part.config.check(&part.function.kernel))?;
    parts.iter().try_for_each(|part| part.launch().submit(&part.stream))
}

/// Launches one grid on each of `count` devices. Unless `flags` say otherwise, the host waits for
/// all their streams before, and again after.
fn on_each_device<T: Copy>(
    list: In<T>,
    count: i64,
    flags: c_uint,
    decode: fn(&T) -> Result<Part>,
    launch: fn(&[Part]) -> Result,
) -> Result {
    let devices = device::runtime()?.devices().len();
    require((1..=devices as i64).contains(&count) && flags & !NO_SYNC_FLAGS == 0)?;
    let parts = list.slice(count as usize)?.iter().map(decode).collect::<Result<Vec<_>>>()?;
    for (index, part) in parts.iter().enumerate() {
        let repeated =
            parts[..index].iter().any(|other| other.stream.device() == part.stream.device());
        require_or(!repeated, Error::InvalidDevice)?;
    }
    let wait_unless = |flag| match flags & flag {
        0 => parts.iter().try_for_each(|part| part.stream.synchronize()),
        _ => Ok(()),
    };
    wait_unless(hipCooperativeLaunchMultiDeviceNoPreSync)?;
    launch(&parts)?;
    Ok(wait_unless(hipCooperativeLaunchMultiDeviceNoPostSync)?)
}

#[api(spt)]
fn hipLaunchCooperativeKernel(
    symbol: Address,
    grid: dim3,
    block: dim3,
    pointers: Pointers,
    shared: c_uint,
    stream: hipStream_t,
) -> Result {
    let (stream, config) = (stream::resolve(stream)?, shape(grid, block, shared as usize));
    let function = code::function_of(symbol, stream.device())?;
    config.check(&function.kernel).map_err(|error| match error {
        LaunchError::TooMuchSharedMemory { .. } => Error::CooperativeLaunchTooLarge.because(error),
        LaunchError::GroupTooLarge(_) => Error::InvalidConfiguration.because(error),
        _ => error.into(),
    })?;
    cooperatively(&[Part { stream, function, config, pointers }])
}

#[api]
fn hipModuleLaunchCooperativeKernel(
    function: hipFunction_t,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared: c_uint,
    stream: hipStream_t,
    pointers: Pointers,
) -> Result {
    let stream = resolve_stream(stream)?;
    let function = code::function_on(function, stream.device())?;
    let grid = dim3 { x: grid_x, y: grid_y, z: grid_z };
    let config = shape(grid, dim3 { x: block_x, y: block_y, z: block_z }, shared as usize);
    cooperatively(&[Part { stream, function, config, pointers }])
}

#[api]
fn hipLaunchCooperativeKernelMultiDevice(
    list: In<hipLaunchParams>,
    count: c_int,
    flags: c_uint,
) -> Result {
    on_each_device(list, count.into(), flags, Part::of_symbol, cooperatively)
}

#[api]
fn hipModuleLaunchCooperativeKernelMultiDevice(
    list: In<hipFunctionLaunchParams>,
    count: c_uint,
    flags: c_uint,
) -> Result {
    on_each_device(list, count.into(), flags, Part::of_function, cooperatively)
}

#[api]
fn hipExtLaunchMultiKernelMultiDevice(
    list: In<hipLaunchParams>,
    count: c_int,
    flags: c_uint,
) -> Result {
    on_each_device(list, count.into(), flags, Part::of_symbol, independently)
}
