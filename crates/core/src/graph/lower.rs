//! What each operation of a graph comes to: a ready-made packet, or an op to run at each launch.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use memory::{Error as MemoryError, Kind, MemoryObject};
use queue::{ArgumentImage, Staged};

use super::model::Operation;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::exec::{Call, Runner, copy_kernel, fill_kernel};
use crate::module::{Needs, Services};
use crate::op::{Copying, End, KernelCall, Op};

/// The allocations that ready-made packets were checked against, by their ids.
#[derive(Default)]
pub(super) struct Checked(HashMap<u64, Weak<MemoryObject>>);

impl Checked {
    /// Whether none has been freed. A pool's memory that has been lent again has another id.
    #[inline]
    pub fn are_current(&self) -> bool {
        self.0.is_empty()
            || self.0.iter().all(|(id, object)| object.upgrade().is_some_and(|it| it.id() == *id))
    }

    fn add(&mut self, object: &Arc<MemoryObject>) {
        self.0.insert(object.id(), Arc::downgrade(object));
    }
}

impl KernelCall {
    /// The services that a ready-made packet of it would need; `None` if it can have no such packet.
    pub(super) fn replay_needs(&self) -> Option<Needs> {
        let needs = self.kernel().layout().needs;
        let is_constructed = !self.kernel().module().has_constructors();
        (!self.is_cooperative() && !needs.printf_buffer && is_constructed).then_some(needs)
    }

    /// The same call on `home`, which is given access to what the arguments point to.
    pub(super) fn moved_to(&self, home: Device, checked: &mut Checked) -> Option<Self> {
        let (moved, memory) = (self.on(home)?, home.runtime().memory());
        for (object, _) in self.pointers().filter_map(|address| memory.find(address)) {
            memory.grant_access(&object, home.index()).ok()?;
            checked.add(&object);
        }
        Some(moved)
    }
}

impl Operation {
    /// The index of the device that does it in a launch on `home`; `None` if there is nothing to do.
    pub(super) fn device(&self, home: Device) -> Option<usize> {
        let runtime = home.runtime();
        // The launch's, unless only others own the memory.
        let user_of = |addresses: &[usize]| {
            let owners = addresses.iter().filter_map(|address| runtime.owner_of(*address));
            owners.min_by_key(|owner| *owner != home.index()).unwrap_or(home.index())
        };
        match self {
            Self::Empty | Self::Child(_) => None,
            Self::Kernel(call) => Some(call.kernel().device().index()),
            Self::Copy(transfer) => Some(user_of(&[transfer.to.address, transfer.from.address])),
            Self::Fill(fill) => Some(user_of(&[fill.to.address])),
            Self::Words(_) | Self::Host(_) | Self::Record(_) | Self::Wait(_) => Some(home.index()),
            Self::Allocate(_) | Self::Free(_) => {
                runtime.memory().is_watched().then_some(home.index())
            }
        }
    }

    /// Adds its arguments to `image`, and returns its packet's contents and their offset, if it can
    /// have a ready-made packet on `device`. Without `services`, a kernel that needs any cannot.
    pub(super) fn stage(
        &self,
        device: Device,
        services: Option<&Services>,
        image: &mut ArgumentImage,
        checked: &mut Checked,
    ) -> Result<Option<Staged>> {
        let mut builtin = |call: Result<Option<Call>>, ends: &[&End]| match call {
            // Another graph's memory, which may be there by the time that this runs.
            Err(Error::Memory(MemoryError::NotMapped(_))) => Ok(None),
            Ok(Some(call)) if ends.iter().all(|end| is_replayable(end)) => {
                ends.iter().filter_map(|end| end.object.as_ref()).for_each(|it| checked.add(it));
                Ok(Some(call.stage(image)))
            }
            other => other.map(|_| None),
        };
        match self {
            Self::Kernel(call) => {
                let can =
                    call.replay_needs().is_some_and(|needs| services.is_some() || !needs.any());
                Ok(can
                    .then(|| call.as_launch().stage(&services.copied().unwrap_or_default(), image)))
            }
            Self::Copy(transfer) => match &transfer.ends(device.runtime())? {
                Some([to, from]) => {
                    builtin(copy_kernel(device, [to, from], transfer.extent), &[to, from])
                }
                None => Ok(None),
            },
            Self::Fill(fill) => match &fill.end(device.runtime())? {
                Some(to) => {
                    builtin(fill_kernel(device, to, fill.extent, fill.pattern).map(Some), &[to])
                }
                None => Ok(None),
            },
            _ => Ok(None),
        }
    }

    /// Runs it as a stream would.
    ///
    /// # Safety
    /// As for [`Stream::launch_graph_raw`](crate::Stream::launch_graph_raw).
    pub(super) unsafe fn run(&self, runner: &Runner) -> Result<()> {
        let runtime = runner.device.runtime();
        // SAFETY: promised by the caller.
        let run = |mut op: Op<'_>| unsafe { runner.run(&mut op) }.map(drop);
        match self {
            Self::Empty | Self::Child(_) => Ok(()),
            Self::Kernel(call) => run(Op::Launch(call.as_launch())),
            Self::Copy(transfer) => transfer.ends(runtime)?.map_or(Ok(()), |[to, from]| {
                // Programs rely on AMD's launch, which ends such a copy before it starts another branch.
                let is_pageable = to.object.is_none() || from.object.is_none();
                let copying = if is_pageable { Copying::Blocking } else { Copying::Async };
                run(Op::Copy([&to, &from], transfer.extent, copying))
            }),
            Self::Fill(fill) => fill
                .end(runtime)?
                .map_or(Ok(()), |to| run(Op::Fill(&to, fill.extent, fill.pattern))),
            Self::Words(all) => all.iter().try_for_each(|it| run(it.as_op(&it.end(runtime)?))),
            Self::Record(event) => run(Op::Record(event)),
            Self::Wait(event) => event.record()?.map_or(Ok(()), |record| run(Op::Wait(&record))),
            Self::Host(function) => {
                let function = function.clone();
                run(Op::Host(Box::new(move |turn| turn.map_or((), |()| function()))))
            }
            Self::Allocate(allocation) => runner.announce_node(allocation, true),
            Self::Free(allocation) => runner.announce_node(allocation, false),
        }
    }
}

/// Each use of registered memory has to be announced, and nothing tells when another library frees.
fn is_replayable(end: &End) -> bool {
    end.object.iter().all(|object| !matches!(object.kind(), Kind::Registered | Kind::Foreign))
}
