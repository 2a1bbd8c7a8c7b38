//! Finds the shared libraries that travel with the command.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// One of rocdev's shared libraries.
pub struct Library {
    /// Its name in the `lib` folder of a distribution.
    pub soname: &'static str,
    /// Its name beside the command, where cargo builds and installs it.
    target: &'static str,
    /// The variable that names another build of it.
    variable: &'static str,
}

pub const HIP_6: Library = Library {
    soname: "libamdhip64.so.6",
    target: "rocdev-libamdhip64",
    variable: "ROCDEV_HIP_LIBRARY",
};

pub const HIP_7: Library = Library {
    soname: "libamdhip64.so.7",
    target: "rocdev-libamdhip64-7",
    variable: "ROCDEV_HIP_7_LIBRARY",
};

pub const HIPRTC: Library = Library {
    soname: "librocdev_hiprtc.so",
    target: "rocdev-libhiprtc",
    variable: "ROCDEV_HIPRTC_LIBRARY",
};

pub const OPENCL: Library = Library {
    soname: "librocdev_opencl.so",
    target: "rocdev-libopencl",
    variable: "ROCDEV_OPENCL_LIBRARY",
};

pub const SIMULATOR: Library =
    Library { soname: "librocdev_sim.so", target: "rocdev-libsim", variable: "ROCDEV_SIM_LIBRARY" };

pub const REDIRECT: Library = Library {
    soname: "librocdev_redirect.so",
    target: "rocdev-libredirect",
    variable: "ROCDEV_REDIRECT_LIBRARY",
};

impl Library {
    /// The absolute path of the library.
    pub fn find(&self) -> Result<PathBuf> {
        if let Some(path) = env::var_os(self.variable).filter(|path| !path.is_empty()) {
            let blame = || format!("{} names {}", self.variable, path.display());
            return std::fs::canonicalize(&path).with_context(blame);
        }
        let command = env::current_exe().context("cannot tell where this command is")?;
        let installed = command.with_file_name(self.target);
        let distributed = command.with_file_name("../lib").join(self.soname);
        // In this order, since `../lib` of an installed command may hold AMD's library.
        installed.canonicalize().or_else(|_| distributed.canonicalize()).ok().with_context(|| {
            format!(
                "this installation is incomplete: it has neither {} nor {}",
                installed.display(),
                distributed.display()
            )
        })
    }
}
