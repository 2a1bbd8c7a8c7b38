//! Programs: a source or binaries, and what has been built of them for each device.

mod binary;
pub mod build;
mod cache;
pub mod info;
mod options;
mod request;
mod steps;

use std::sync::atomic::AtomicUsize;

use binary::Binary;
use opencl_sys::*;
use parking_lot::Mutex;
use rocdev_core::Module;
use rocdev_core::code_object::{CodeObject, Image};

use crate::c::{Address, In, Out, Text, array};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref, object};

pub struct Program {
    pub context: Ref<Context>,
    /// How many kernels have been made of it. It cannot be built again while there are any.
    pub kernels: AtomicUsize,
    source: Option<Vec<u8>>,
    /// The places in the context of the devices that it is for, each with its state.
    builds: Vec<(usize, Mutex<Build>)>,
}
object!(Program, InvalidProgram);

struct Build {
    status: cl_build_status,
    options: String,
    log: String,
    binary: Option<Binary>,
    module: Option<Module>,
}

impl Build {
    fn of(binary: Option<Binary>) -> Mutex<Self> {
        let (options, log) = Default::default();
        Mutex::new(Self { status: CL_BUILD_NONE, options, log, binary, module: None })
    }
}

impl Program {
    fn new(
        context: Ref<Context>,
        source: Option<Vec<u8>>,
        builds: Vec<(usize, Mutex<Build>)>,
    ) -> Result<Ref<Self>> {
        Ref::new(Self { context, kernels: AtomicUsize::new(0), source, builds })
    }

    /// The state for the device at this place in the context.
    fn build_for(&self, device: usize) -> Option<&Mutex<Build>> {
        self.builds.iter().find(|(index, _)| *index == device).map(|(_, build)| build)
    }

    /// The executable of each device of the context. At least one must have one.
    pub fn modules(&self) -> Result<Vec<Option<Module>>> {
        let module = |device| self.build_for(device)?.lock().module.clone();
        let modules: Vec<_> = (0..self.context.devices.len()).map(module).collect();
        require(modules.iter().any(Option::is_some), Error::InvalidProgramExecutable)
            .map(|()| modules)
    }

    /// The names of its kernels, sorted.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let modules = self.modules()?;
        let mut names: Vec<_> =
            modules.iter().flatten().flat_map(Module::kernel_names).map(String::from).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }
}

pub fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: In<Text>,
    lengths: In<usize>,
) -> Result<Address> {
    let (context, mut source) = (context.get()?, Vec::new());
    for (index, string) in array(count, &strings.required()?)?.iter().enumerate() {
        match lengths.at(index) {
            // Programs often count the terminator in.
            Ok(length @ 1..) => source
                .extend(string.slice(length)?.iter().map(|it| *it as u8).take_while(|it| *it != 0)),
            _ => source.extend(string.c_str()?.to_bytes()),
        }
    }
    let builds = (0..context.devices.len()).map(|device| (device, Build::of(None))).collect();
    Ok(Program::new(context, Some(source), builds)?.give())
}

pub fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<cl_int>,
) -> Result<Address> {
    let context = context.get()?;
    let devices = array(count, &devices.required()?)?
        .iter()
        .map(|device| context.index_of(*device))
        .collect::<Result<Vec<_>>>()?;
    let read = |(index, &device): (usize, &usize)| {
        let (start, length) = (binaries.at(index)?, lengths.at(index)?);
        require(length > 0, Error::InvalidValue)?;
        let binary = read_binary(&context.devices[device], start.slice(length)?);
        Ok((device, Build::of(Some(binary.map_err(|cause| Error::InvalidBinary.because(cause))?))))
    };
    let builds: Vec<Result<_>> = devices.iter().enumerate().map(read).collect();
    if !statuses.is_null() {
        statuses.set_each(builds.iter().map(crate::entry::code))?;
    }
    Ok(Program::new(context, None, builds.into_iter().collect::<Result<_>>()?)?.give())
}

fn read_binary(
    device: &Device,
    bytes: &[u8],
) -> std::result::Result<Binary, Box<dyn std::error::Error>> {
    let target = &device.gpu.properties().target;
    let binary = Binary::decode(bytes, target)?;
    if binary.kind == CL_PROGRAM_BINARY_TYPE_EXECUTABLE {
        CodeObject::parse(&Image::parse(&binary.code)?.select(&target.parse()?)?)?;
    }
    Ok(binary)
}
