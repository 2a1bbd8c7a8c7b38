//! The calls that copy only to or from arrays. Those that also take other memory are in `memory`.

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Extent, Pitched};

use crate::array::{self, Array};
use crate::c::Address;
use crate::error::{Error, Result, require, require_or};
use crate::memory::blocking_and_async;
use crate::memory::copy::Memcpy;
use crate::stream::Implied;

/// One end of a copy of a rectangle.
#[derive(Clone, Copy)]
enum End {
    /// With the offset in a row, in bytes, and the first row.
    Array(hipArray_t, usize, usize),
    /// With its pitch.
    Memory(Address, usize),
}

impl End {
    fn locate(self, extent: Extent) -> Result<Pitched> {
        match self {
            Self::Array(array, x, y) => array::resolve(array)?.locate([x, y, 0], extent),
            Self::Memory(address, row_pitch) => {
                require(address != 0)?;
                require_or(row_pitch >= extent.width.max(1), Error::InvalidPitchValue)?;
                Ok(Pitched { address, row_pitch, slice_pitch: 0 })
            }
        }
    }
}

fn rectangle(
    to: End,
    from: End,
    width: usize,
    height: usize,
    kind: hipMemcpyKind,
) -> Result<Memcpy> {
    let mut copy = Memcpy::linear(0, 0, 0, kind)?;
    let extent = Extent { width, height, depth: 1 };
    copy.transfer.extent = extent;
    (copy.transfer.from, copy.transfer.to) = (from.locate(extent)?, to.locate(extent)?);
    Ok(copy)
}

blocking_and_async! {
    #[api(spt)] hipMemcpy2DToArray hipMemcpy2DToArrayAsync
        (to: hipArray_t, x: usize, y: usize, from: Address, pitch: usize,
         width: usize, height: usize, kind: hipMemcpyKind)
        => rectangle(End::Array(to, x, y), End::Memory(from, pitch), width, height, kind);
    #[api(spt)] hipMemcpy2DFromArray hipMemcpy2DFromArrayAsync
        (to: Address, pitch: usize, from: hipArray_t, x: usize, y: usize,
         width: usize, height: usize, kind: hipMemcpyKind)
        => rectangle(End::Memory(to, pitch), End::Array(from, x, y), width, height, kind);
    #[api] hipMemcpyHtoA hipMemcpyHtoAAsync (to: hipArray_t, x: usize, from: Address, size: usize)
        => Memcpy::linear(first_row(to, x, size)?, from, size, hipMemcpyHostToDevice);
    #[api] hipMemcpyAtoH hipMemcpyAtoHAsync (to: Address, from: hipArray_t, x: usize, size: usize)
        => Memcpy::linear(to, first_row(from, x, size)?, size, hipMemcpyDeviceToHost);
}

#[api]
fn hipMemcpy2DArrayToArray(
    to: hipArray_t,
    to_x: usize,
    to_y: usize,
    from: hipArray_t,
    from_x: usize,
    from_y: usize,
    width: usize,
    height: usize,
    kind: hipMemcpyKind,
    stream: Implied,
) -> Result {
    let (to, from) = (End::Array(to, to_x, to_y), End::Array(from, from_x, from_y));
    rectangle(to, from, width, height, kind)?.run(stream)
}

fn first_row(array: hipArray_t, x: usize, size: usize) -> Result<Address> {
    Ok(array::argument(array)?.locate([x, 0, 0], Extent::linear(size))?.address)
}

#[api]
fn hipMemcpyDtoA(to: hipArray_t, x: usize, from: Address, size: usize, stream: Implied) -> Result {
    Memcpy::linear(first_row(to, x, size)?, from, size, hipMemcpyDeviceToDevice)?.run(stream)
}

#[api]
fn hipMemcpyAtoD(to: Address, from: hipArray_t, x: usize, size: usize, stream: Implied) -> Result {
    Memcpy::linear(to, first_row(from, x, size)?, size, hipMemcpyDeviceToDevice)?.run(stream)
}

#[api]
fn hipMemcpyAtoA(
    to: hipArray_t,
    to_x: usize,
    from: hipArray_t,
    from_x: usize,
    size: usize,
    stream: Implied,
) -> Result {
    hipMemcpyDtoA(to, to_x, first_row(from, from_x, size)?, size, stream)
}

/// A rectangle's place in the array, its offset in a run of bytes, and its width and height.
type Piece = ([usize; 2], usize, [usize; 2]);

/// Cuts `size` bytes that run on from row to row into the rest of the first row, whole rows, and
/// the start of the last.
fn pieces(array: &Array, x: usize, y: usize, size: usize) -> Result<[Piece; 3]> {
    let (row, rows) = (array.row_bytes(), array.shape.Height.max(1));
    require(x < row && y < rows && size <= (rows - y) * row - x)?;
    let head = size.min((row - x) % row);
    let (below, whole, tail) = (y + usize::from(x > 0), (size - head) / row, (size - head) % row);
    Ok([
        ([x, y], 0, [head, 1]),
        ([0, below], head, [row, whole]),
        ([0, below + whole], size - tail, [tail, 1]),
    ])
}

/// `orient` turns the ends in the array and in memory into the target and the source.
fn copy_run(
    (array, x, y): (hipArray_t, usize, usize),
    (memory, size): (Address, usize),
    orient: fn(End, End) -> (End, End),
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    require(memory.checked_add(size).is_some())?;
    for ([x, y], offset, [width, height]) in pieces(&*array::argument(array)?, x, y, size)? {
        if width > 0 && height > 0 {
            let (to, from) = orient(End::Array(array, x, y), End::Memory(memory + offset, width));
            rectangle(to, from, width, height, kind)?.run(stream)?;
        }
    }
    Ok(())
}

#[api]
fn hipMemcpyToArray(
    to: hipArray_t,
    x: usize,
    y: usize,
    from: Address,
    size: usize,
    kind: hipMemcpyKind,
    stream: Implied,
) -> Result {
    copy_run((to, x, y), (from, size), |array, memory| (array, memory), kind, stream)
}

#[api(spt)]
fn hipMemcpyFromArray(
    to: Address,
    from: hipArray_t,
    x: usize,
    y: usize,
    size: usize,
    kind: hipMemcpyKind,
    stream: Implied,
) -> Result {
    copy_run((from, x, y), (to, size), |array, memory| (memory, array), kind, stream)
}
