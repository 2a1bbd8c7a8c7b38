//! The environment in which a program, and so its children, load the libraries that we choose.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rocdev_toolchain::{Need, Toolchain};
use sim_machine::Settings;

use crate::libraries::{HIP_6, HIP_7, HIPRTC, OPENCL, REDIRECT, SIMULATOR};
use crate::redirects::{self, Redirects, Rule};
use crate::vendors;

const ROCR: &str = "libhsa-runtime64.so.1";

/// For programs that have none of their own. A toolchain has one version of each.
const CODE_LIBRARIES: [&str; 7] = [
    "librocm_kpack.so.0",
    "libamd_comgr.so.2",
    "libamd_comgr.so.3",
    "libhiprtc.so.6",
    "libhiprtc.so.7",
    "libhiprtc-builtins.so.6",
    "libhiprtc-builtins.so.7",
];

/// The pinned ROCr needs newer ones than a program such as Python may load from the system.
const CXX_LIBRARIES: [&str; 2] = ["libstdc++.so.6", "libgcc_s.so.1"];

/// With an audit library, glibc sizes static thread-local storage before it loads the program's
/// libraries, so those that need some, as jemalloc does, must fit in the spare bytes. These come
/// out of every thread's stack.
const SPARE_TLS: (&str, usize) = ("glibc.rtld.optional_static_tls", 32 << 10);

/// Whose HIP library a program gets.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Runtime {
    /// Ours
    Rocdev,
    /// AMD's, for comparison
    Amd,
}

/// Makes `command` load ROCr and the given HIP runtime, on a simulated machine if there is one.
pub fn arrange(
    command: &mut Command,
    runtime: Option<Runtime>,
    simulation: Option<&Settings>,
) -> Result<()> {
    let toolchain = match rocdev_toolchain::find(Need::Runtime) {
        // A program may bring all that it needs, as a Python wheel does.
        Err(_) if runtime.is_some() => None,
        found => Some(found?),
    };
    if let Some(lent) = toolchain.as_ref().filter(|_| !rocdev_toolchain::user_has_rocm()) {
        command.env("ROCM_PATH", lent.root()).env(redirects::LENT_VARIABLE, lent.root());
    }
    command.env(redirects::VARIABLE, table(toolchain.as_ref(), runtime)?.to_text());

    let driver = runtime.map(|runtime| match runtime {
        Runtime::Rocdev => OPENCL.soname.into(),
        Runtime::Amd => vendors::amd(),
    });
    command.envs(driver.map(|driver| (vendors::VARIABLE, vendors::with(&driver))));

    let audit = REDIRECT.find()?;
    ensure!(
        !audit.as_os_str().as_bytes().contains(&b':'),
        "the dynamic loader cannot take {}: move rocdev to a folder with no colon in its path",
        audit.display()
    );
    append(command, "LD_AUDIT", audit.as_os_str());
    if !env::var("GLIBC_TUNABLES").is_ok_and(|tunables| tunables.contains(SPARE_TLS.0)) {
        append(command, "GLIBC_TUNABLES", format!("{}={}", SPARE_TLS.0, SPARE_TLS.1).as_ref());
    }

    if let Some(settings) = simulation {
        SIMULATOR.find()?;
        // By its name, which is redirected: the loader would split a path at spaces.
        append(command, "LD_PRELOAD", SIMULATOR.soname.as_ref());
        if settings.check.is_some() {
            command.env("ROCDEV_ALLOCATION_TOOL", SIMULATOR.soname);
        }
        for (name, value) in settings.to_env() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
    Ok(())
}

fn table(toolchain: Option<&Toolchain>, runtime: Option<Runtime>) -> Result<Redirects> {
    let mut table = Redirects::default();
    let mut add = |rule, name: &str, file: Option<&Path>| {
        table.add(rule, name, file).with_context(|| format!("the path {file:?} has a line break"))
    };
    let of_toolchain =
        |name: &str| Some(toolchain?.libraries().join(name)).filter(|it| it.exists());
    // The first is for a program that names no version.
    let is_seven = toolchain.is_some_and(|toolchain| toolchain.hip_major() == 7);
    for hip in if is_seven { [HIP_7, HIP_6] } else { [HIP_6, HIP_7] } {
        match runtime {
            Some(Runtime::Rocdev) => add(Rule::OurHip, hip.soname, Some(&hip.find()?))?,
            Some(Runtime::Amd) => {
                add(Rule::AmdsHip, hip.soname, of_toolchain(hip.soname).as_deref())?
            }
            None => {}
        }
    }
    if runtime == Some(Runtime::Rocdev) {
        add(Rule::Always, OPENCL.soname, Some(&OPENCL.find()?))?;
        add(Rule::Always, HIPRTC.soname, Some(&HIPRTC.find()?))?;
    }
    // Even when this run does not preload it, an enclosing one may.
    if let Ok(simulator) = SIMULATOR.find() {
        add(Rule::Always, SIMULATOR.soname, Some(&simulator))?;
    }
    let rule = if runtime.is_some() { Rule::OneRocr } else { Rule::Always };
    add(rule, ROCR, of_toolchain(ROCR).as_deref())?;
    // Those that the toolchain has come first, for a program that names no version.
    let mut libraries = CODE_LIBRARIES.map(|name| (name, of_toolchain(name)));
    libraries.sort_by_key(|(_, file)| file.is_none());
    for (name, file) in libraries {
        add(Rule::UnlessOwn, name, file.as_deref())?;
    }
    if toolchain.is_some_and(|toolchain| !toolchain.is_distributions()) {
        for name in CXX_LIBRARIES {
            add(Rule::Always, name, of_toolchain(name).as_deref())?;
        }
    }
    Ok(table)
}

/// Adds to one of the loader's lists. The user's entries stay first, as a sanitizer's must.
fn append(command: &mut Command, variable: &str, entry: &OsStr) {
    let inherited = env::var_os(variable).unwrap_or_default();
    let others = inherited.as_bytes().split(|&byte| byte == b':').map(OsStr::from_bytes);
    let mut list: Vec<_> = others.filter(|other| !other.is_empty() && *other != entry).collect();
    list.push(entry);
    command.env(variable, list.join(OsStr::new(":")));
}
