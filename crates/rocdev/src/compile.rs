//! Modules from HIP source.

use compiler::{File, Job};

use crate::{Device, Error, Module, Result};

const HEADER: &str = "hiprtc_runtime.h";
/// What makes HIP's device functions available with no `#include`, as hiprtc does.
const OPTIONS: [&str; 6] =
    ["-O3", "-std=c++17", "-D__HIPCC_RTC__", "-nogpuinc", "-include", HEADER];

impl Device {
    /// Compiles HIP kernels for this device, with clang's `options`, and loads them.
    ///
    /// This needs ROCm's comgr, and takes about half a second. [`Self::load_module`] needs neither.
    pub fn compile_module(self, source: &str, options: &[&str]) -> Result<Module> {
        let options = OPTIONS.iter().chain(options).map(|&option| option.into()).collect();
        let mut job = Job::new(&self.properties().target, options);
        let code = compiler::hip_runtime_header().and_then(|header| {
            job.build_hip(&[File::source("kernels.hip", source), File::header(HEADER, header)])
        });
        self.load_module(&code.map_err(|cause| Error::Compile { cause, log: job.log().into() })?)
    }
}
