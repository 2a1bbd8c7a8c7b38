//! Contexts: sets of devices that share objects.

use std::ffi::{CString, c_char};

use opencl_sys::*;

use crate::c::{Address, In, Out, Properties, array};
use crate::destructors::{Callback, Destructors};
use crate::device::Device;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref, object};
use crate::info::{Answer, answer};
use crate::platform::{self, Platform};

/// Takes a message, binary data with its size, and the program's own pointer.
type NotifyFunction = extern "C" fn(*const c_char, Address, usize, Address);
type Notify = Option<NotifyFunction>;

pub struct Context {
    /// At least one, and none twice.
    pub devices: Vec<Ref<Device>>,
    properties: Properties,
    destructors: Destructors,
}
object!(Context, InvalidContext);

impl Context {
    pub fn gpus(&self) -> impl Iterator<Item = rocdev_core::Device> + Clone {
        self.devices.iter().map(|device| device.gpu)
    }

    /// The device that memory is allocated on, or near.
    pub fn home(&self) -> rocdev_core::Device {
        self.devices[0].gpu
    }

    /// The place of a device among [`Self::devices`].
    pub fn index_of(&self, device: Handle<Device>) -> Result<usize> {
        self.devices.iter().position(|it| it.handle() == device.0).ok_or(Error::InvalidDevice)
    }

    pub fn has_images(&self) -> bool {
        self.devices.iter().any(|device| device.images().is_some())
    }

    pub fn max_allocation(&self) -> usize {
        self.devices.iter().map(|device| device.max_allocation()).max().unwrap_or(0)
    }
}

fn read_properties(list: In<u64>, notify: Notify, user_data: Address) -> Result<Properties> {
    let known = [CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC].map(|name| name as u64);
    let properties = Properties::read(list, &known, Error::InvalidProperty)?;
    if let Some(platform) = properties.get(known[0]) {
        Handle::<Platform>::new(platform as Address).get()?;
    }
    require(properties.get(known[1]).is_none_or(|flag| flag <= 1), Error::InvalidProperty)?;
    require(notify.is_some() || user_data == 0, Error::InvalidValue)?;
    Ok(properties)
}

fn create(
    properties: Properties,
    devices: Vec<Ref<Device>>,
    notify: Notify,
    user_data: Address,
) -> Result<Address> {
    let destructors = Destructors::default();
    let context = Ref::new(Context { devices, properties, destructors })?;
    notify.inspect(|&notify| report_fault(&context, notify, user_data));
    Ok(context.give())
}

/// A fault is the one error that no call is there to return.
fn report_fault(context: &Ref<Context>, notify: NotifyFunction, user_data: Address) {
    let listening = context.downgrade();
    context.home().runtime().on_fault(move |fault| {
        // Once the program has released the context, its data may have gone.
        if let Some(_context) = listening.upgrade().filter(|context| context.retained() > 0) {
            let text = CString::new(fault.to_string()).unwrap_or_default();
            notify(text.as_ptr(), 0, 0, user_data);
        }
    });
}

pub fn clCreateContext(
    properties: In<u64>,
    count: cl_uint,
    handles: In<Handle<Device>>,
    notify: Notify,
    user_data: Address,
) -> Result<Address> {
    let properties = read_properties(properties, notify, user_data)?;
    let mut devices = Vec::new();
    for handle in array(count, &handles.required()?)? {
        let device = handle.get()?;
        if !devices.contains(&device) {
            devices.push(device);
        }
    }
    create(properties, devices, notify, user_data)
}

pub fn clCreateContextFromType(
    properties: In<u64>,
    wanted: cl_device_type,
    notify: Notify,
    user_data: Address,
) -> Result<Address> {
    let properties = read_properties(properties, notify, user_data)?;
    create(properties, platform::devices(wanted)?.to_vec(), notify, user_data)
}

pub fn clGetContextInfo(
    context: Handle<Context>,
    name: cl_context_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let context = context.get()?;
    answer! { name;
        CL_CONTEXT_REFERENCE_COUNT => context.retained(),
        CL_CONTEXT_NUM_DEVICES => context.devices.len() as u32,
        CL_CONTEXT_DEVICES => Answer::list(context.devices.iter().map(Ref::handle)),
        CL_CONTEXT_PROPERTIES => &context.properties,
    }
    .give(room, value, size)
}

pub fn clSetContextDestructorCallback(
    context: Handle<Context>,
    callback: Callback,
    user_data: Address,
) -> Result {
    context.get()?.destructors.add(context.0, callback, user_data)
}
