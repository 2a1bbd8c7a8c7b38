//! Building, compiling and linking. Each is finished when its call returns.

use std::sync::atomic::Ordering;

use compiler::File;
use opencl_sys::*;

use super::binary::Binary;
use super::options::{self, Options};
use super::steps::{self, Built};
use super::{Build, Program};
use crate::c::{Address, In, Text, array};
use crate::context::Context;
use crate::destructors::Callback;
use crate::device::Device;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};

/// What the three calls have in common.
struct Request {
    /// Places in the context. None means all that apply.
    devices: Vec<usize>,
    options: String,
    notify: Callback,
    user_data: Address,
}

impl Request {
    fn new(
        context: &Context,
        count: cl_uint,
        devices: In<Handle<Device>>,
        options: Text,
        notify: Callback,
        user_data: Address,
    ) -> Result<Self> {
        let devices = array(count, &devices)?.iter().map(|device| context.index_of(*device));
        let devices = devices.collect::<Result<_>>()?;
        require(notify.is_some() || user_data == 0, Error::InvalidValue)?;
        Ok(Self { devices, options: options.text().unwrap_or_default(), notify, user_data })
    }

    /// Has `step` make a binary for each device, from the one that it has, and records the result.
    /// Returns whether all were made.
    fn run(
        &self,
        program: &Ref<Program>,
        step: impl Fn(usize, Option<Binary>) -> Built,
    ) -> Result<bool> {
        require(
            self.devices.iter().all(|it| program.build_for(*it).is_some()),
            Error::InvalidDevice,
        )?;
        require(program.kernels.load(Ordering::Acquire) == 0, Error::InvalidOperation)?;
        let is_chosen = |device| self.devices.is_empty() || self.devices.contains(device);
        let mut all_made = true;
        for (device, build) in program.builds.iter().filter(|(device, _)| is_chosen(device)) {
            let earlier = build.lock().begin(&self.options)?;
            let built = step(*device, earlier);
            all_made &= build.lock().end(
                &program.context.devices[*device],
                built,
                program.source.is_some(),
            );
        }
        self.notify.into_iter().for_each(|notify| notify(program.handle(), self.user_data));
        Ok(all_made)
    }

    /// Like [`Self::run`], with the options of a compilation. The errors are for options that are
    /// refused, and for a failed build.
    fn run_with_options(
        &self,
        program: &Ref<Program>,
        [refused, failed]: [Error; 2],
        step: impl Fn(&Device, &Options, Option<Binary>) -> Built,
    ) -> Result {
        if program.source.is_some() {
            compiler::version().map_err(|cause| Error::CompilerNotAvailable.because(cause))?;
        }
        let options = Options::parse(&self.options);
        let all_made = self.run(program, |device, binary| {
            let options = options.as_ref().map_err(|cause| format!("error: {cause}\n"))?;
            step(&program.context.devices[device], options, binary)
        })?;
        require(all_made, if options.is_ok() { failed } else { refused })
    }
}

impl Build {
    fn begin(&mut self, options: &str) -> Result<Option<Binary>> {
        require(self.status != CL_BUILD_IN_PROGRESS, Error::InvalidOperation)?;
        (self.status, self.options, self.module) = (CL_BUILD_IN_PROGRESS, options.into(), None);
        Ok(self.binary.clone())
    }

    /// Loads what was built, if it is an executable. Returns whether all went well.
    fn end(&mut self, device: &Device, built: Built, has_source: bool) -> bool {
        let loaded = built.and_then(|binary| {
            let is_executable = binary.kind == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
            match is_executable.then(|| device.gpu.load_module(&binary.code)).transpose() {
                Ok(module) => Ok((binary, module)),
                Err(cause) => Err(format!("{}error: cannot load the code: {cause}\n", binary.log)),
            }
        });
        match loaded {
            Ok((binary, module)) => {
                (self.status, self.log) = (CL_BUILD_SUCCESS, binary.log.clone());
                (self.binary, self.module) = (Some(binary), module);
            }
            Err(log) => {
                (self.status, self.log) = (CL_BUILD_ERROR, log);
                self.binary.take_if(|_| has_source);
            }
        }
        self.status == CL_BUILD_SUCCESS
    }
}

pub fn clBuildProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: Text,
    notify: Callback,
    user_data: Address,
) -> Result {
    let program = program.get()?;
    let request = Request::new(&program.context, count, devices, options, notify, user_data)?;
    let errors = [Error::InvalidBuildOptions, Error::BuildProgramFailure];
    request.run_with_options(&program, errors, |device, options, binary| match &program.source {
        Some(source) => steps::build(device, source, options),
        None => steps::finish(device, binary.ok_or("error: there is no binary\n")?, options),
    })
}

pub fn clCompileProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: Text,
    header_count: cl_uint,
    headers: In<Handle<Program>>,
    header_names: In<Text>,
    notify: Callback,
    user_data: Address,
) -> Result {
    let program = program.get()?;
    let request = Request::new(&program.context, count, devices, options, notify, user_data)?;
    let mut files = Vec::<File>::new();
    for (header, name) in
        array(header_count, &headers)?.iter().zip(array(header_count, &header_names)?)
    {
        let (name, text) =
            (name.text()?, header.get()?.source.clone().ok_or(Error::InvalidOperation)?);
        // Of two headers with one name, the first counts.
        if files.iter().all(|file| file.name != name) {
            files.push(File::header(name, text));
        }
    }
    let source = program.source.as_ref().ok_or(Error::InvalidOperation)?;
    let errors = [Error::InvalidCompilerOptions, Error::CompileProgramFailure];
    request.run_with_options(&program, errors, |device, options, _| {
        steps::compile(device, source, &files, options)
    })
}

pub fn clLinkProgram(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: Text,
    input_count: cl_uint,
    inputs: In<Handle<Program>>,
    notify: Callback,
    user_data: Address,
) -> Result<Linked> {
    let context = context.get()?;
    let mut request = Request::new(&context, count, devices, options, notify, user_data)?;
    let inputs = array(input_count, &inputs.required()?)?
        .iter()
        .map(|input| input.get())
        .collect::<Result<Vec<_>>>()?;
    require(inputs.iter().all(|input| input.context == context), Error::InvalidProgram)?;
    let kind = match options::wants_library(&request.options) {
        Ok(true) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
        Ok(false) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        Err(cause) => return Err(Error::InvalidLinkerOptions.because(cause)),
    };
    if request.devices.is_empty() {
        request.devices.extend(0..context.devices.len());
    }
    let builds = request.devices.iter().map(|device| (*device, Build::of(None))).collect();

    // A device for which no input has code is left out, but one may not lack just some.
    let linkable = |device| -> Vec<Binary> {
        let binaries =
            inputs.iter().filter_map(|input| input.build_for(device)?.lock().binary.clone());
        binaries.filter(|binary| binary.kind != CL_PROGRAM_BINARY_TYPE_EXECUTABLE).collect()
    };
    request.devices.retain(|device| !linkable(*device).is_empty());
    let is_complete = request.devices.iter().all(|device| linkable(*device).len() == inputs.len());
    require(is_complete && !request.devices.is_empty(), Error::InvalidOperation)?;

    let program = Program::new(context.clone(), None, builds)?;
    let all_made = request.run(&program, |device, _| {
        steps::link(&context.devices[device], &linkable(device), kind, "-O3", "")
    })?;
    Ok(Linked { handle: program.give(), status: require(all_made, Error::LinkProgramFailure) })
}

/// A failed link still gives a program, which has the log.
pub struct Linked {
    handle: Address,
    status: Result,
}

impl crate::entry::Made for Linked {
    fn parts(self) -> (Address, Result) {
        (self.handle, self.status)
    }
}
