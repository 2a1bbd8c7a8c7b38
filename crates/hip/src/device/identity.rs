//! What a device is: single facts, and all of its properties at once.

use std::ffi::{c_char, c_int};

use hip_macros::api;
use hip_sys::*;

use super::properties::{describe, describe_as_of_hip_5};
use super::{by_id, id_of};
use crate::c::Out;
use crate::error::{Result, require};

#[api]
fn hipDeviceGet(device: Out<hipDevice_t>, id: c_int) -> Result {
    device.required()?.set(id_of(by_id(id)?))
}

#[api]
fn hipDeviceGetName(name: Out<c_char>, capacity: c_int, id: hipDevice_t) -> Result {
    name.set_text(&by_id(id)?.properties().name, capacity.max(0) as usize)
}

#[api]
fn hipDeviceGetUuid(uuid: Out<hipUUID>, id: hipDevice_t) -> Result {
    uuid.set(describe(by_id(id)?).uuid)
}

#[api]
fn hipDeviceTotalMem(bytes: Out<usize>, id: hipDevice_t) -> Result {
    bytes.set(by_id(id)?.properties().memory_bytes as usize)
}

#[api]
fn hipDeviceComputeCapability(major: Out<c_int>, minor: Out<c_int>, id: hipDevice_t) -> Result {
    let properties = describe(by_id(id)?);
    major.set(properties.major).and(minor.set(properties.minor))
}

#[api]
fn hipDeviceGetPCIBusId(text: Out<c_char>, capacity: c_int, id: c_int) -> Result {
    let (address, capacity) = (by_id(id)?.properties().pci_address.to_string(), capacity.max(0));
    text.set_text(&address, capacity as usize)?;
    require(address.len() < capacity as usize)
}

#[api]
fn hipGetDevicePropertiesR0600(properties: Out<hipDeviceProp_tR0600>, id: c_int) -> Result {
    properties.required()?.set(*describe(by_id(id)?))
}

#[api]
fn hipGetDevicePropertiesR0000(properties: Out<hipDeviceProp_tR0000>, id: c_int) -> Result {
    properties.required()?.set(describe_as_of_hip_5(by_id(id)?))
}

#[api]
fn hipGetDeviceProperties(properties: Out<hipDeviceProp_tR0000>, id: c_int) -> Result {
    hipGetDevicePropertiesR0000(properties, id)
}
