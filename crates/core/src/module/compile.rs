//! Modules from HIP source.

use compiler::{File, HIP_RUNTIME_OPTIONS, Job};

use super::Module;
use crate::device::Device;
use crate::error::{Error, Result};

impl Device {
    /// Compiles HIP kernels for this device, with clang's `options`, and loads them.
    ///
    /// This needs ROCm's comgr, and takes about half a second. [`Self::load_module`] needs neither.
    /// The compiler runs in this process, so options that load plugins into it are refused.
    pub fn compile_module(self, source: &str, options: &[&str]) -> Result<Module> {
        if let Some(option) = options.iter().find(|option| can_load_code(option)) {
            return Err(Error::ForbiddenOption(option.to_string()));
        }
        let mode: &[_] = if self.runtime().settings().wgp_mode { &[] } else { &["-mcumode"] };
        let options = [&["-O3", "-std=c++17"], HIP_RUNTIME_OPTIONS, mode, options].concat();
        let options = options.into_iter().map(String::from).collect();
        let mut job = Job::new(&self.properties().target, options);
        let code = File::hip_runtime_header()
            .and_then(|header| job.build_hip(&[File::source("kernels.hip", source), header]));
        self.load_module(&code.map_err(|cause| Error::Compile { cause, log: job.log().into() })?)
    }
}

/// Whether clang or its linker may load a library for `option`, or read more options from a file.
fn can_load_code(option: &str) -> bool {
    let names_text = ["-D", "-U", "-I"].iter().any(|prefix| option.starts_with(prefix));
    let loads = |word: &str| {
        let name = word.trim_start_matches('-');
        word.starts_with('@')
            || word.starts_with('-')
                && (name == "load" || name.starts_with("config") || name.contains("plugin"))
    };
    !names_text && option.split([',', '=', ' ']).any(loads)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_options_that_can_load_code_are_refused() {
        for option in [
            "-fplugin=a.so",
            "-fpass-plugin=a.so",
            "-load",
            "--load=a.so",
            "-Wp,-load,a.so",
            "-Wl,--load-pass-plugin=a.so",
            "@more",
            "-Wl,@more",
            "--config=more",
        ] {
            assert!(can_load_code(option), "{option}");
        }
        for option in
            ["-O2", "-DLOAD=-load", "-Iplugins", "plugins", "--offload-arch=gfx90a", "-mllvm"]
        {
            assert!(!can_load_code(option), "{option}");
        }
    }
}
