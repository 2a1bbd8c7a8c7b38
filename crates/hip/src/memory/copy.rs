//! Checking and submitting a copy of any shape, and the calls that copy one row.

use std::ffi::c_int;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Device, Stream, Transfer};

use super::blocking_and_async;
use super::pointer::is_synchronous;
use crate::c::Address;
use crate::error::{Error, Result, require};
use crate::release::release;
use crate::stream::{self, Implied};
use crate::{capture_mode, device, probe};

/// A copy, and the direction that the program says it has.
#[derive(Clone, Copy, Debug)]
pub struct Memcpy {
    pub transfer: Transfer,
    pub kind: hipMemcpyKind,
}

impl Memcpy {
    #[inline]
    pub fn new(transfer: Transfer, kind: hipMemcpyKind) -> Result<Self> {
        match kind {
            ..=hipMemcpyDefault | hipMemcpyDeviceToDeviceNoCU => Ok(Self { transfer, kind }),
            _ => Err(Error::InvalidMemcpyDirection),
        }
    }

    #[inline]
    pub fn linear(to: Address, from: Address, size: usize, kind: hipMemcpyKind) -> Result<Self> {
        Self::new(Transfer::linear(to, from, size), kind)
    }

    /// Copies in stream order.
    #[inline]
    pub fn enqueue(&self, stream: hipStream_t) -> Result {
        let stream = stream::resolve(stream)?;
        let owner = stream.is_null().then(|| self.other_owner(stream.device())).flatten();
        in_turn_with(&stream, owner.as_slice(), || self.enqueue_on(&stream))
    }

    #[inline]
    fn enqueue_on(&self, stream: &Stream) -> Result {
        self.check_kind(stream.device())?;
        // SAFETY: HIP requires the program to leave both ends alone until the copy is done.
        Ok(unsafe { stream.copy_raw(&self.transfer) }?)
    }

    /// Copies in stream order, and waits unless the copy is within one GPU's memory.
    #[inline]
    pub fn run(&self, stream: hipStream_t) -> Result {
        let stream = stream::resolve(stream)?;
        capture_mode::check_blocking_call(&stream)?;
        self.check_kind(stream.device())?;
        in_turn_with(&stream, self.other_owner(stream.device()).as_slice(), || {
            // SAFETY: as in `enqueue_on`.
            Ok(unsafe { stream.copy_raw_blocking(&self.transfer) }?)
        })?;
        if is_synchronous(self.transfer.to.address) || is_synchronous(self.transfer.from.address) {
            stream.synchronize()?;
        }
        Ok(())
    }

    /// The GPU that has all the device memory of this copy, unless that is `device`. AMD's runtime
    /// moves such a copy to that GPU's null stream, so programs read results without choosing it.
    #[inline]
    fn other_owner(&self, device: Device) -> Option<Device> {
        let runtime = Some(device.runtime()).filter(|runtime| runtime.devices().len() > 1)?;
        let owner_of = |end| runtime.device(runtime.owner_of(end)?).ok();
        match (owner_of(self.transfer.to.address), owner_of(self.transfer.from.address)) {
            (Some(to), Some(from)) if to != from => None,
            (to, from) => to.or(from).filter(|owner| *owner != device),
        }
    }

    /// The addresses decide how a copy goes, so a wrong kind is harmless as a rule. But an end that
    /// is said to be on a device, and is in no allocation, is likely a pointer that has been freed.
    #[inline]
    pub fn check_kind(&self, device: Device) -> Result {
        let (to, from) = (self.transfer.to.address, self.transfer.from.address);
        let memory = device.runtime().memory();
        let known = |end| memory.summary(end).is_some() || memory.find_foreign(end).is_some();
        let check = |end, other| {
            let is_host_memory = || !memory.was_freed(end) && probe::ends_are_readable(end, 1);
            let may_use_host_memory = || known(other) || device.properties().pageable_access;
            require(known(end) || may_use_host_memory() && is_host_memory())
        };
        match self.kind {
            _ if self.transfer.extent.is_empty() => Ok(()),
            hipMemcpyHostToHost | hipMemcpyDefault => Ok(()),
            hipMemcpyHostToDevice => check(to, from),
            hipMemcpyDeviceToHost => check(from, to),
            _ => check(to, from).and(check(from, to)),
        }
    }
}

/// Has what `submit` adds to `stream` take its turn in the null streams of `devices` too.
#[inline]
fn in_turn_with(stream: &Stream, devices: &[Device], submit: impl FnOnce() -> Result) -> Result {
    for device in devices {
        stream.wait_for(&device.null_stream()?.event()?)?;
    }
    submit()?;
    for device in devices {
        device.null_stream()?.wait_for(&stream.event()?)?;
    }
    Ok(())
}

blocking_and_async! {
    #[api(spt)] hipMemcpy hipMemcpyAsync
        (to: Address, from: Address, size: usize, kind: hipMemcpyKind)
        => Memcpy::linear(to, from, size, kind);
    #[api] hipMemcpyHtoD hipMemcpyHtoDAsync (to: Address, from: Address, size: usize)
        => Memcpy::linear(to, from, size, hipMemcpyHostToDevice);
    #[api] hipMemcpyDtoH hipMemcpyDtoHAsync (to: Address, from: Address, size: usize)
        => Memcpy::linear(to, from, size, hipMemcpyDeviceToHost);
    #[api] hipMemcpyDtoD hipMemcpyDtoDAsync (to: Address, from: Address, size: usize)
        => Memcpy::linear(to, from, size, hipMemcpyDeviceToDevice);
}

#[api]
fn hipMemcpyWithStream(
    to: Address,
    from: Address,
    size: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    let copy = Memcpy::linear(to, from, size, kind)?;
    // HIP 6 captures this call, although it would otherwise block.
    let is_captured = !release().has_strict_capture && stream::resolve(stream)?.is_capturing();
    if is_captured { copy.enqueue(stream) } else { copy.run(stream) }
}

/// The host does not wait. The copy takes its turn in the null streams of both devices.
#[api]
fn hipMemcpyPeer(to: Address, to_id: c_int, from: Address, from_id: c_int, size: usize) -> Result {
    let (mut others, current) =
        (vec![device::by_id(to_id)?, device::by_id(from_id)?], device::current()?);
    others.retain(|other| *other != current);
    let copy = Memcpy::linear(to, from, size, hipMemcpyDeviceToDevice)?;
    let stream = current.null_stream()?;
    in_turn_with(stream, &others, || copy.enqueue_on(stream))
}

#[api]
fn hipMemcpyPeerAsync(
    to: Address,
    to_id: c_int,
    from: Address,
    from_id: c_int,
    size: usize,
    stream: hipStream_t,
) -> Result {
    device::by_id(to_id).and(device::by_id(from_id))?;
    hipMemcpyAsync(to, from, size, hipMemcpyDeviceToDevice, stream)
}
