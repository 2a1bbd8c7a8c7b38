//! Building, compiling and linking. Each is finished when its call returns.

use compiler::File;
use opencl_sys::*;

use super::binary::Binary;
use super::options;
use super::request::Request;
use super::steps;
use super::{Build, Program, Source};
use crate::c::{Address, In, Text, array};
use crate::context::Context;
use crate::destructors::Callback;
use crate::device::Device;
use crate::entry::Made;
use crate::error::{Error, Result, require};
use crate::handle::Handle;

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
        Some(Source::OpenClC(text)) => steps::build(device, text, options),
        Some(Source::Assembly(text)) => steps::assemble(device, text, options),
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
        let (name, text) = (name.text()?, header.get()?.opencl_c()?.to_vec());
        // Of two headers with one name, the first counts.
        if files.iter().all(|file| file.name != name) {
            files.push(File::header(name, text));
        }
    }
    let source = program.opencl_c()?;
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

impl Made for Linked {
    fn parts(self) -> (Address, Result) {
        (self.handle, self.status)
    }
}
