//! The locations and access flags that pools and virtual memory have in common.

use hip_sys::*;
use rocdev_core::{Device, Permission};

use crate::device;
use crate::error::{Error, Recode, Result, require};

pub fn device_at(location: hipMemLocation) -> Result<Device> {
    require(location.type_ == hipMemLocationTypeDevice)?;
    device::by_id(location.id).recode(Error::InvalidDevice, Error::InvalidValue)
}

pub fn permission(flags: hipMemAccessFlags) -> Result<Permission> {
    match flags {
        hipMemAccessFlagsProtNone => Ok(Permission::None),
        hipMemAccessFlagsProtRead => Ok(Permission::Read),
        hipMemAccessFlagsProtReadWrite => Ok(Permission::ReadWrite),
        _ => Err(Error::InvalidValue),
    }
}

pub fn access_flags(permission: Permission) -> hipMemAccessFlags {
    match permission {
        Permission::None => hipMemAccessFlagsProtNone,
        Permission::Read => hipMemAccessFlagsProtRead,
        Permission::ReadWrite => hipMemAccessFlagsProtReadWrite,
    }
}
