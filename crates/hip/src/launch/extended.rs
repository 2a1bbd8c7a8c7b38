//! Launches whose shape, stream and attributes come in one structure.

use std::ffi::c_uint;

use hip_macros::api;
use hip_sys::*;

use super::cooperative::{Part, cooperatively};
use super::parameters::{Extra, Pointers, shape};
use super::{hipLaunchKernel, hipModuleLaunchKernel, resolve_stream};
use crate::c::{Address, In};
use crate::code;
use crate::error::{Error, Result, require, require_or};

/// The other attributes are hints for hardware that AMD's GPUs lack.
///
/// # Safety
/// C passed the array, in the call at hand.
unsafe fn is_cooperative(attributes: *const hipLaunchAttribute, count: c_uint) -> Result<bool> {
    // SAFETY: promised by the caller.
    let (attributes, mut cooperative) = (unsafe { In::new(attributes) }, false);
    for attribute in attributes.slice(count as usize)? {
        match attribute.id {
            hipLaunchAttributeCooperative => {
                // SAFETY: the id says which member of the union is set.
                cooperative = unsafe { attribute.__bindgen_anon_1.val.cooperative } != 0
            }
            // Zero marks an entry to pass over.
            0
            | hipLaunchAttributeAccessPolicyWindow
            | hipLaunchAttributeSynchronizationPolicy
            | hipLaunchAttributePriority..=hipLaunchAttributeMemSyncDomain => {}
            other => {
                return Err(
                    Error::InvalidValue.because(format!("unknown launch attribute {other}"))
                );
            }
        }
    }
    Ok(cooperative)
}

#[api]
fn hipLaunchKernelExC(
    config: In<hipLaunchConfig_t>,
    symbol: Address,
    pointers: Pointers,
) -> Result {
    require_or(symbol != 0, Error::InvalidDeviceFunction)?;
    let c = config.get().map_err(|_| Error::InvalidConfiguration)?;
    // SAFETY: they are this launch's attributes.
    if !unsafe { is_cooperative(c.attrs, c.numAttrs) }? {
        return hipLaunchKernel(
            symbol,
            c.gridDim,
            c.blockDim,
            pointers,
            c.dynamicSmemBytes,
            c.stream,
        );
    }
    let (stream, config) =
        (resolve_stream(c.stream)?, shape(c.gridDim, c.blockDim, c.dynamicSmemBytes));
    cooperatively(&[Part {
        function: code::function_of(symbol, stream.device())?,
        stream,
        config,
        pointers,
    }])
}

#[api]
fn hipDrvLaunchKernelEx(
    config: In<HIP_LAUNCH_CONFIG>,
    function: hipFunction_t,
    pointers: Pointers,
    extra: Extra,
) -> Result {
    let c = config.get()?;
    let grid = dim3 { x: c.gridDimX, y: c.gridDimY, z: c.gridDimZ };
    let block = dim3 { x: c.blockDimX, y: c.blockDimY, z: c.blockDimZ };
    let (shared, stream) = (c.sharedMemBytes, c.hStream);
    // SAFETY: they are this launch's attributes.
    if !unsafe { is_cooperative(c.attrs, c.numAttrs) }? {
        let (dim3 { x, y, z }, b) = (grid, block);
        return hipModuleLaunchKernel(
            function, x, y, z, b.x, b.y, b.z, shared, stream, pointers, extra,
        );
    }
    require(extra.is_null())?;
    let (stream, config) = (resolve_stream(stream)?, shape(grid, block, shared as usize));
    cooperatively(&[Part {
        function: code::function_on(function, stream.device())?,
        stream,
        config,
        pointers,
    }])
}
