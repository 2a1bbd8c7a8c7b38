//! Finding a device by its address or its properties.

use std::ffi::c_int;

use hip_macros::api;
use hip_sys::*;

use super::properties::describe;
use super::{id_of, runtime};
use crate::c::{In, Out, Text};
use crate::error::{Error, Result};

#[api]
fn hipDeviceGetByPCIBusId(id: Out<c_int>, text: Text) -> Result {
    let mut devices = runtime()?.devices();
    let wanted = pci_address(&text.text()?).ok_or(Error::InvalidValue)?;
    let found = devices.find(|device| {
        let address = device.properties().pci_address;
        let [bus, device, function] =
            [address.bus, address.device, address.function].map(u32::from);
        wanted == [address.domain, bus, device, function]
    });
    id.set(id_of(found.ok_or(Error::InvalidValue)?))
}

/// Reads `[domain:]bus:device.function`.
fn pci_address(text: &str) -> Option<[u32; 4]> {
    let (slot, function) = text.trim().split_once('.')?;
    let numbers = slot.split(':').chain([function]).map(|part| u32::from_str_radix(part, 16).ok());
    match numbers.collect::<Option<Vec<_>>>()?[..] {
        [bus, device, function] => Some([0, bus, device, function]),
        ref all => all.try_into().ok(),
    }
}

/// The properties that `hipChooseDevice` takes as minimums, from either version of the structure.
macro_rules! minimums {
    ($properties:expr) => {
        minimums!($properties; major minor totalGlobalMem sharedMemPerBlock maxThreadsPerBlock
            totalConstMem multiProcessorCount maxThreadsPerMultiProcessor memoryClockRate
            memoryBusWidth l2CacheSize regsPerBlock maxSharedMemoryPerMultiProcessor warpSize)
    };
    ($properties:expr; $($field:ident)*) => {{
        let properties = $properties;
        [$(properties.$field as i128),*]
    }};
}

/// The first device that meets every minimum, or else device 0.
fn choose(id: Out<c_int>, wanted: [i128; 14]) -> Result {
    let suits = |device: &_| {
        minimums!(describe(*device)).into_iter().zip(wanted).all(|(has, wanted)| has >= wanted)
    };
    id.set(runtime()?.devices().find(suits).map_or(0, id_of))
}

#[api]
fn hipChooseDeviceR0600(id: Out<c_int>, wanted: In<hipDeviceProp_tR0600>) -> Result {
    choose(id, minimums!(wanted.get()?))
}

#[api]
fn hipChooseDeviceR0000(id: Out<c_int>, wanted: In<hipDeviceProp_tR0000>) -> Result {
    choose(id, minimums!(wanted.get()?))
}

#[api]
fn hipChooseDevice(id: Out<c_int>, wanted: In<hipDeviceProp_tR0000>) -> Result {
    hipChooseDeviceR0000(id, wanted)
}
