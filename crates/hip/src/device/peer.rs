//! Links between devices, and access to each other's memory.

use std::ffi::{c_int, c_uint};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Device, Link};

use super::{by_id, current};
use crate::c::{Out, int};
use crate::error::{Error, Result, require, require_or};

fn link(from: Device, to: Device) -> Option<Link> {
    from.route_to(to).link()
}

/// The current device, and a peer that it can reach.
fn reachable(peer: c_int) -> Result<(Device, Device)> {
    let (device, peer) = (current()?, by_id(peer)?);
    link(device, peer).map(|_| (device, peer)).ok_or(Error::InvalidDevice)
}

#[api]
fn hipDeviceCanAccessPeer(can: Out<c_int>, device: c_int, peer: c_int) -> Result {
    can.required()?.set(link(by_id(device)?, by_id(peer)?).is_some().into())
}

#[api]
pub fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) -> Result {
    require(flags == 0)?;
    let (device, peer) = reachable(peer)?;
    require_or(device.enable_peer_access(peer)?, Error::PeerAccessAlreadyEnabled)
}

#[api]
pub fn hipDeviceDisablePeerAccess(peer: c_int) -> Result {
    let (device, peer) = reachable(peer)?;
    require_or(device.disable_peer_access(peer), Error::PeerAccessNotEnabled)
}

#[api]
fn hipDeviceGetP2PAttribute(
    value: Out<c_int>,
    attribute: hipDeviceP2PAttr,
    from: c_int,
    to: c_int,
) -> Result {
    let (value, from, to) = (value.required()?, by_id(from)?, by_id(to)?);
    require_or(from != to, Error::InvalidDevice)?;
    let link = link(from, to);
    let same_kind = from.properties().target == to.properties().target;
    value.set(match attribute {
        // AMD's runtime ranks by the number of the link's type.
        hipDevP2PAttrPerformanceRank => link.map_or(0, |link| int(link.link_type as u32)),
        hipDevP2PAttrAccessSupported => link.is_some().into(),
        hipDevP2PAttrNativeAtomicSupported => link.is_some_and(|link| link.atomics).into(),
        hipDevP2PAttrHipArrayAccessSupported => (link.is_some() && same_kind).into(),
        _ => return Err(Error::InvalidValue),
    })
}

#[api]
fn hipExtGetLinkTypeAndHopCount(from: c_int, to: c_int, kind: Out<u32>, hops: Out<u32>) -> Result {
    require(!kind.is_null() && !hops.is_null() && from != to && from >= 0 && to >= 0)?;
    let link = link(by_id(from)?, by_id(to)?).ok_or(Error::PeerAccessUnsupported)?;
    kind.set(link.link_type as u32).and(hops.set(link.hops()))
}
