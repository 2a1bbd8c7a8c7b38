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
    source: Option<Source>,
    /// The places in the context of the devices that it is for, each with its state.
    builds: Vec<(usize, Mutex<Build>)>,
}
object!(Program, InvalidProgram);

enum Source {
    OpenClC(Vec<u8>),
    Assembly(Vec<u8>),
}

impl Source {
    fn text(&self) -> &[u8] {
        let (Self::OpenClC(text) | Self::Assembly(text)) = self;
        text
    }
}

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
        source: Option<Source>,
        builds: Vec<(usize, Mutex<Build>)>,
    ) -> Result<Ref<Self>> {
        Ref::new(Self { context, kernels: AtomicUsize::new(0), source, builds })
    }

    fn of_source(context: Ref<Context>, source: Source) -> Result<Address> {
        let builds = (0..context.devices.len()).map(|device| (device, Build::of(None))).collect();
        Ok(Self::new(context, Some(source), builds)?.give())
    }

    fn opencl_c(&self) -> Result<&[u8]> {
        match &self.source {
            Some(Source::OpenClC(text)) => Ok(text),
            _ => Err(Error::InvalidOperation),
        }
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
    Program::of_source(context.get()?, Source::OpenClC(join(count, strings, lengths)?))
}

pub fn clCreateProgramWithAssemblyAMD(
    context: Handle<Context>,
    count: cl_uint,
    strings: In<Text>,
    lengths: In<usize>,
) -> Result<Address> {
    Program::of_source(context.get()?, Source::Assembly(join(count, strings, lengths)?))
}

fn join(count: cl_uint, strings: In<Text>, lengths: In<usize>) -> Result<Vec<u8>> {
    let mut source = Vec::new();
    for (index, string) in array(count, &strings.required()?)?.iter().enumerate() {
        match lengths.at(index) {
            // Programs often count the terminator in.
            Ok(length @ 1..) => source
                .extend(string.slice(length)?.iter().map(|it| *it as u8).take_while(|it| *it != 0)),
            _ => source.extend(string.c_str()?.to_bytes()),
        }
    }
    Ok(source)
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
