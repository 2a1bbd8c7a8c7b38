//! One call to build, compile or link, and what it does to the program's state for each device.

use std::sync::atomic::Ordering;

use opencl_sys::*;

use super::binary::Binary;
use super::options::Options;
use super::steps::Built;
use super::{Build, Program};
use crate::c::{Address, In, Text, array};
use crate::context::Context;
use crate::destructors::Callback;
use crate::device::Device;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};

pub struct Request {
    /// Places in the context. None means all that apply.
    pub devices: Vec<usize>,
    pub options: String,
    notify: Callback,
    user_data: Address,
}

impl Request {
    pub fn new(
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
    pub fn run(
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
    pub fn run_with_options(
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
