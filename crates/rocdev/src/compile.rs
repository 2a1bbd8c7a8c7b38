//! Modules from HIP source.

use compiler::{File, HIP_RUNTIME_OPTIONS, Job};

use crate::{Device, Error, Module, Result};

impl Device {
    /// Compiles HIP kernels for this device, with clang's `options`, and loads them.
    ///
    /// This needs ROCm's comgr, and takes about half a second. [`Self::load_module`] needs neither.
    pub fn compile_module(self, source: &str, options: &[&str]) -> Result<Module> {
        let mode: &[_] = if self.runtime().settings().wgp_mode { &[] } else { &["-mcumode"] };
        let options = [&["-O3", "-std=c++17"], HIP_RUNTIME_OPTIONS, mode, options].concat();
        let options = options.into_iter().map(String::from).collect();
        let mut job = Job::new(&self.properties().target, options);
        let code = File::hip_runtime_header()
            .and_then(|header| job.build_hip(&[File::source("kernels.hip", source), header]));
        self.load_module(&code.map_err(|cause| Error::Compile { cause, log: job.log().into() })?)
    }
}
