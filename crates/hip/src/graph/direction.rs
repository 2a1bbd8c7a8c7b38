//! The direction of a copy node.

use hip_sys::*;
use rocdev_core::Transfer;
use rocdev_core::graph::{Operation, Task};

use crate::c::Plain;
use crate::device;
use crate::error::{Error, Result};

/// What the program said. A captured node has no note.
pub struct Note {
    pub kind: hipMemcpyKind,
    pub description: Description,
}

pub enum Description {
    Row,
    Runtime(Plain<hipMemcpy3DParms>),
    Driver(Plain<HIP_MEMCPY3D>),
}

pub fn transfer_of(task: &Task) -> Result<Transfer> {
    match task.operation {
        Operation::Copy(transfer) => Ok(transfer),
        _ => Err(Error::InvalidValue),
    }
}

/// The direction that the program stated, or else the one that the addresses have.
pub fn kind_of(task: &Task) -> Result<hipMemcpyKind> {
    if let Some(note) = task.note::<Note>() {
        return Ok(note.kind);
    }
    let (Transfer { to, from, .. }, runtime) = (transfer_of(task)?, device::runtime()?);
    Ok(match [from, to].map(|end| runtime.owner_of(end.address).is_some()) {
        [false, false] => hipMemcpyHostToHost,
        [false, true] => hipMemcpyHostToDevice,
        [true, false] => hipMemcpyDeviceToHost,
        [true, true] => hipMemcpyDeviceToDevice,
    })
}

/// HIP does not let a copy in an executable change its direction.
pub fn keeps_direction(old: &Task, new: &Task) -> bool {
    let kinds = [kind_of(old), kind_of(new)];
    let one_is_captured = old.note.is_none() || new.note.is_none();
    kinds[0] == kinds[1] || one_is_captured && kinds.contains(&Ok(hipMemcpyDefault))
}
