//! The one platform, and finding its devices.

use std::sync::{LazyLock, OnceLock};

use opencl_sys::*;
use rocdev_core::{FrontEnd, Runtime, Settings};

use crate::c::{Address, Out, give_array};
use crate::device::{Device, VERSION};
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref, object};
use crate::info::{Answer, answer, version};

/// AMD's is an old name for `clSetEventCallback`.
const EXTENSIONS: [&str; 2] = ["cl_khr_icd", "cl_amd_event_callback"];

pub struct Platform;
object!(Platform, InvalidPlatform);

fn handle() -> Result<Address> {
    static HANDLE: LazyLock<Result<Address>> = LazyLock::new(|| Ok(Ref::new(Platform)?.give()));
    *HANDLE
}

/// Null stands for the only platform that there is.
pub fn check(platform: Handle<Platform>) -> Result {
    if platform.is_null() { Ok(()) } else { platform.get().map(drop) }
}

fn introduce(runtime: &'static Runtime) -> Vec<Ref<Device>> {
    let new = |gpu| Ref::new(Device { gpu, platform: handle()?, peers: OnceLock::new() });
    let devices = Vec::from_iter(runtime.devices().flat_map(new));
    for device in &devices {
        let others = devices.iter().filter(|other| *other != device);
        let peers = others.filter(|other| device.gpu.route_to(other.gpu).is_reachable());
        device.peers.get_or_init(|| peers.map(Ref::handle).collect());
    }
    devices
}

/// The devices of the types in `wanted`, of which there must be some. The first call starts ROCr.
pub fn devices(wanted: cl_device_type) -> Result<&'static [Ref<Device>]> {
    static DEVICES: LazyLock<Vec<Ref<Device>>> =
        LazyLock::new(|| match Runtime::get_or_start(|| Settings::from_env(FrontEnd::OpenCl)) {
            Ok(runtime) => introduce(runtime),
            Err(error) => {
                tracing::error!(target: "rocdev::init", "OpenCL has no devices: {error}");
                Vec::new()
            }
        });
    let known = (1..CL_DEVICE_TYPE_CUSTOM << 1).contains(&wanted);
    require(known || wanted == CL_DEVICE_TYPE_ALL, Error::InvalidDeviceType)?;
    let found = match (wanted & CL_DEVICE_TYPE_GPU, wanted & CL_DEVICE_TYPE_DEFAULT) {
        (0, 0) => None,
        (0, _) => DEVICES.get(..1),
        _ => Some(&DEVICES[..]),
    };
    found.filter(|found| !found.is_empty()).ok_or(Error::DeviceNotFound)
}

pub fn clGetPlatformIDs(room: cl_uint, platforms: Out<Address>, count: Out<cl_uint>) -> Result {
    require(!platforms.is_null() || !count.is_null(), Error::InvalidValue)?;
    give_array(&[handle()?], room, platforms, count)
}

pub fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    check(platform)?;
    answer! { name;
        CL_PLATFORM_PROFILE => "FULL_PROFILE",
        CL_PLATFORM_VERSION => VERSION,
        CL_PLATFORM_NUMERIC_VERSION => version(3, 0),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => "rocdev",
        CL_PLATFORM_EXTENSIONS => EXTENSIONS.join(" "),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION =>
            Answer::list(EXTENSIONS.map(|it| Answer::named_version(it, version(1, 0)))),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64,
        CL_PLATFORM_ICD_SUFFIX_KHR => "ROCDEV",
    }
    .give(room, value, size)
}

pub fn clGetDeviceIDs(
    platform: Handle<Platform>,
    wanted: cl_device_type,
    room: cl_uint,
    found: Out<Address>,
    count: Out<cl_uint>,
) -> Result {
    check(platform)?;
    require(if found.is_null() { !count.is_null() } else { room > 0 }, Error::InvalidValue)?;
    count.set_if_wanted(0);
    give_array(&devices(wanted)?.iter().map(Ref::handle).collect::<Vec<_>>(), room, found, count)
}

/// A hint, which is not taken: comgr cannot be unloaded.
pub fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> Result {
    platform.get().map(drop)
}

pub fn clUnloadCompiler() -> Result {
    Ok(())
}
