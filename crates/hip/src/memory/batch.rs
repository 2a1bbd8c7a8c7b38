//! Many copies in one call. All are checked before any is submitted.

use std::ffi::c_ulonglong;

use hip_macros::api;
use hip_sys::*;

use super::copy::Memcpy;
use super::pointer;
use crate::c::{Address, In, Out};
use crate::error::{Error, Result, require};
use crate::{array, stream};

/// Which of `starts.len()` settings holds for each of `count` items, given where each begins.
pub fn settings_of(starts: &[usize], count: usize) -> Result<impl Iterator<Item = usize>> {
    require(starts.first() == Some(&0) && starts.is_sorted_by(|a, b| a < b))?;
    require(starts.last().is_some_and(|last| *last < count))?;
    Ok((0..count).map(|item| starts.partition_point(|start| *start <= item) - 1))
}

fn submit(
    copies: impl Iterator<Item = Result<(Memcpy, hipMemcpySrcAccessOrder)>>,
    failed: Out<usize>,
    stream: hipStream_t,
) -> Result {
    let blame = |index| move |_: &Error| failed.set_if_wanted(index);
    let checked = |copy: Result<(Memcpy, _)>| {
        let (copy, order) = copy?;
        require((hipMemcpySrcAccessOrderStream..=hipMemcpySrcAccessOrderAny).contains(&order))?;
        require(copy.transfer.to.address != 0 && copy.transfer.from.address != 0)?;
        Ok((copy, order))
    };
    let copies = copies.enumerate().map(|(index, copy)| checked(copy).inspect_err(blame(index)));
    let copies = copies.collect::<Result<Vec<_>>>()?;
    for (index, (copy, _)) in copies.iter().enumerate() {
        copy.enqueue(stream).inspect_err(blame(index))?;
    }
    // Pageable memory has been read by now. The program may rewrite pinned memory too.
    let is_pinned = |copy: &Memcpy| {
        pointer::find(copy.transfer.from.address).is_ok_and(|(it, _)| pointer::is_on_host(&it))
    };
    if copies
        .iter()
        .any(|(copy, order)| *order == hipMemcpySrcAccessOrderDuringApiCall && is_pinned(copy))
    {
        stream::resolve(stream)?.synchronize()?;
    }
    Ok(())
}

#[api]
fn hipMemcpyBatchAsync(
    targets: In<Address>,
    sources: In<Address>,
    sizes: In<usize>,
    count: usize,
    attributes: In<hipMemcpyAttributes>,
    starts: In<usize>,
    attribute_count: usize,
    failed: Out<usize>,
    stream: hipStream_t,
) -> Result {
    failed.set_if_wanted(usize::MAX);
    require(count > 0 && !targets.is_null() && !sources.is_null() && !sizes.is_null())?;
    let orders: Vec<_> = match attribute_count {
        0 => vec![hipMemcpySrcAccessOrderStream; targets.slice(count)?.len()],
        _ => {
            let attributes = attributes.slice(attribute_count)?;
            settings_of(starts.slice(attribute_count)?, count)?
                .map(|at| attributes[at].srcAccessOrder)
                .collect()
        }
    };
    let copy = |(at, order)| {
        Ok((
            Memcpy::linear(targets.at(at)?, sources.at(at)?, sizes.at(at)?, hipMemcpyDefault)?,
            order,
        ))
    };
    submit(orders.into_iter().enumerate().map(copy), failed, stream)
}

/// An end as `hipMemcpy3D` has it. Lengths count elements, which are `unit` bytes long.
fn end(
    given: &hipMemcpy3DOperand,
    extent: hipExtent,
    unit: usize,
) -> Result<(hipArray_t, hipPos, hipPitchedPtr)> {
    match given.type_ {
        hipMemcpyOperandTypeArray => {
            // SAFETY: the type says which member of the union the program has set.
            let it = unsafe { given.op.array };
            let hipOffset3D { x, y, z } = it.offset;
            Ok((it.array, hipPos { x, y, z }, hipPitchedPtr::default()))
        }
        hipMemcpyOperandTypePointer => {
            // SAFETY: likewise.
            let it = unsafe { given.op.ptr };
            let row = if it.rowLength == 0 { extent.width } else { it.rowLength };
            let pitch = row.saturating_mul(unit);
            let block = hipPitchedPtr { ptr: it.ptr, pitch, xsize: pitch, ysize: it.layerHeight };
            Ok((std::ptr::null_mut(), hipPos::default(), block))
        }
        _ => Err(Error::InvalidValue),
    }
}

fn box_copy(op: &hipMemcpy3DBatchOp) -> Result<(Memcpy, hipMemcpySrcAccessOrder)> {
    let arrays = [end(&op.src, op.extent, 1)?.0, end(&op.dst, op.extent, 1)?.0];
    let array = arrays.into_iter().find(|it| !it.is_null()).map(array::argument).transpose()?;
    let (extent, unit) = (op.extent, array.map_or(1, |array| array.element_bytes()));
    let (srcArray, srcPos, srcPtr) = end(&op.src, extent, unit)?;
    let (dstArray, dstPos, dstPtr) = end(&op.dst, extent, unit)?;
    let kind = hipMemcpyDefault;
    let described =
        hipMemcpy3DParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind };
    Ok((Memcpy::from_3d(&described)?, op.srcAccessOrder))
}

#[api]
fn hipMemcpy3DBatchAsync(
    count: usize,
    ops: In<hipMemcpy3DBatchOp>,
    failed: Out<usize>,
    flags: c_ulonglong,
    stream: hipStream_t,
) -> Result {
    failed.set_if_wanted(usize::MAX);
    require(count > 0 && flags == 0)?;
    submit(ops.slice(count)?.iter().map(box_copy), failed, stream)
}
