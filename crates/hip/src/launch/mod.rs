//! Launching a kernel, known by its symbol or by a module's handle.

mod configured;
mod cooperative;
mod extended;
pub mod parameters;

use std::ffi::{c_int, c_uint};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::Arguments;
use rocdev_core::{Grid, LaunchConfig, Stream};

use self::parameters::{Extra, Pointers, shape};
use crate::c::Address;
use crate::code::{self, FunctionRef};
use crate::device::MAX_GRID;
use crate::error::{Error, Recode, Result, require};
use crate::event::{self, EventRef};
use crate::release::release;
use crate::stream::{self, StreamRef};

/// A launch, decoded.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub function: &'a FunctionRef,
    pub config: LaunchConfig,
    pub arguments: Arguments<'a>,
}

impl Launch<'_> {
    #[inline(always)]
    fn submit(&self, stream: &Stream) -> Result {
        // SAFETY: what a kernel does with its arguments is the program's responsibility in HIP.
        Ok(unsafe { stream.launch_raw(&self.function.kernel, &self.config, self.arguments) }?)
    }

    /// Submits it between the records of two events, either of which may be null.
    fn submit_between(&self, stream: &Stream, events: [hipEvent_t; 2]) -> Result {
        let resolve = |event: hipEvent_t| -> Result<Option<EventRef>> {
            let event = (!event.is_null()).then(|| event::resolve(event)).transpose();
            let event = event.recode(Error::InvalidHandle, Error::InvalidValue)?;
            require(event.as_ref().is_none_or(|event| event.device == stream.device()))?;
            Ok(event)
        };
        let (start, stop) = (resolve(events[0])?, resolve(events[1])?);
        self.config.check(&self.function.kernel)?;
        // A captured launch must stamp its events in every launch of the graph.
        let record = |event: EventRef| match stream.is_capturing() {
            true => Ok(stream.capture_task(event::record_task(event.handle())?)?),
            false => event.record(stream),
        };
        start.map_or(Ok(()), record)?;
        self.submit(stream)?;
        stop.map_or(Ok(()), record)
    }
}

/// Launch calls have their own code for a stream that has been destroyed.
#[inline(always)]
fn resolve_stream(stream: hipStream_t) -> Result<StreamRef> {
    stream::resolve(stream).recode(Error::ContextIsDestroyed, Error::InvalidValue)
}

#[api(spt)]
fn hipLaunchKernel(
    symbol: Address,
    grid: dim3,
    block: dim3,
    pointers: Pointers,
    shared: usize,
    stream: hipStream_t,
) -> Result {
    let stream = resolve_stream(stream)?;
    code::with_function(symbol, stream.device(), |function| {
        let config = shape(grid, block, shared);
        Launch { function, config, arguments: pointers.arguments() }.submit(&stream)
    })
}

/// The one flag allows a launch to overtake earlier work, which it need not do.
#[api]
fn hipExtLaunchKernel(
    symbol: Address,
    grid: dim3,
    block: dim3,
    pointers: Pointers,
    shared: usize,
    stream: hipStream_t,
    start: hipEvent_t,
    stop: hipEvent_t,
    _flags: c_int,
) -> Result {
    let (stream, config) = (resolve_stream(stream)?, shape(grid, block, shared));
    code::with_function(symbol, stream.device(), |function| {
        let launch = Launch { function, config, arguments: pointers.arguments() };
        launch.submit_between(&stream, [start, stop])
    })
}

#[api]
fn hipModuleLaunchKernel(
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
    extra: Extra,
) -> Result {
    let stream = resolve_stream(stream)?;
    let function = &code::function_on(function, stream.device())?;
    let grid = [grid_x, grid_y, grid_z];
    let is_as_reported = || grid.iter().zip(MAX_GRID).all(|(&size, most)| size <= most as u32);
    require(!release().limits_module_grids || is_as_reported())?;
    let config = LaunchConfig {
        grid: Grid::Groups(grid),
        group: [block_x, block_y, block_z],
        shared_bytes: shared as usize,
    };
    Launch { function, config, arguments: extra.arguments(&pointers, &function.kernel)? }
        .submit(&stream)
}

/// Here the grid is counted in work-items.
#[api(
    also = "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j"
)]
fn hipExtModuleLaunchKernel(
    function: hipFunction_t,
    items_x: u32,
    items_y: u32,
    items_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: usize,
    stream: hipStream_t,
    pointers: Pointers,
    extra: Extra,
    start: hipEvent_t,
    stop: hipEvent_t,
) -> Result {
    let stream = resolve_stream(stream)?;
    let function = &code::function_on(function, stream.device())?;
    let (items, block) = ([items_x, items_y, items_z], [block_x, block_y, block_z]);
    // A workgroup that is larger than the grid is cut down to it, if it was possible at all.
    LaunchConfig { grid: Grid::Items(block), group: block, shared_bytes }
        .check(&function.kernel)?;
    let group = std::array::from_fn(|axis| block[axis].min(items[axis]));
    let config = LaunchConfig { grid: Grid::Items(items), group, shared_bytes };
    let arguments = extra.arguments(&pointers, &function.kernel)?;
    Launch { function, config, arguments }.submit_between(&stream, [start, stop])
}

#[api(
    also = "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_"
)]
fn hipHccModuleLaunchKernel(
    function: hipFunction_t,
    items_x: u32,
    items_y: u32,
    items_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: usize,
    stream: hipStream_t,
    pointers: Pointers,
    extra: Extra,
    start: hipEvent_t,
    stop: hipEvent_t,
) -> Result {
    hipExtModuleLaunchKernel(
        function,
        items_x,
        items_y,
        items_z,
        block_x,
        block_y,
        block_z,
        shared_bytes,
        stream,
        pointers,
        extra,
        start,
        stop,
    )
}
