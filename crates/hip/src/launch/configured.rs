//! Launches whose shape is given in one call and used in another, as `<<<...>>>` compiles.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::Arguments;
use rocdev_core::code_object::limits::KERNARG_SIZE;
use smallvec::SmallVec;

use super::parameters::shape;
use super::{Launch, resolve_stream};
use crate::c::{Address, In, Out};
use crate::code;
use crate::error::{Error, Result, require};

struct Configuration {
    grid: dim3,
    block: dim3,
    shared: usize,
    stream: hipStream_t,
    arguments: Vec<u8>,
}

thread_local! {
    /// A stack, since working out one launch's arguments may launch another. It has no destructor,
    /// so that static destructors can launch, and owns no memory unless launches nest deeply.
    static PENDING: RefCell<ManuallyDrop<SmallVec<[Configuration; 4]>>> =
        const { RefCell::new(ManuallyDrop::new(SmallVec::new_const())) };
}

#[inline]
fn pop() -> Result<Configuration> {
    PENDING.with_borrow_mut(|pending| pending.pop()).ok_or(Error::MissingConfiguration)
}

#[api]
fn __hipPushCallConfiguration(
    grid: dim3,
    block: dim3,
    shared: usize,
    stream: hipStream_t,
) -> Result {
    let configuration = Configuration { grid, block, shared, stream, arguments: Vec::new() };
    PENDING.with_borrow_mut(|pending| pending.push(configuration));
    Ok(())
}

#[api]
fn __hipPopCallConfiguration(
    grid: Out<dim3>,
    block: Out<dim3>,
    shared: Out<usize>,
    stream: Out<hipStream_t>,
) -> Result {
    // The stub launches whatever this returns, and an empty grid makes that fail.
    let top = pop().inspect_err(|_| grid.set_if_wanted(dim3::default()))?;
    grid.set(top.grid)
        .and(block.set(top.block))
        .and(shared.set(top.shared))
        .and(stream.set(top.stream))
}

#[api]
fn hipConfigureCall(grid: dim3, block: dim3, shared: usize, stream: hipStream_t) -> Result {
    __hipPushCallConfiguration(grid, block, shared, stream)
}

#[api]
fn hipSetupArgument(value: In<u8>, size: usize, offset: usize) -> Result {
    PENDING.with_borrow_mut(|pending| {
        let arguments = &mut pending.last_mut().ok_or(Error::MissingConfiguration)?.arguments;
        let end = offset.saturating_add(size);
        require(end as u64 <= KERNARG_SIZE)?;
        arguments.resize(end.max(arguments.len()), 0);
        arguments[offset..end].copy_from_slice(value.slice(size)?);
        Ok(())
    })
}

#[api]
fn hipLaunchByPtr(symbol: Address) -> Result {
    let Configuration { grid, block, shared, stream, arguments } = pop()?;
    let (stream, config) = (resolve_stream(stream)?, shape(grid, block, shared));
    code::with_function(symbol, stream.device(), |function| {
        Launch { function, config, arguments: Arguments::packed(&arguments) }.submit(&stream)
    })
}
