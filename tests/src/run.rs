//! One run of a program under `rocdev run`, with a time limit.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::outcome::{PACKETS, STATS, STATUS, STDERR, STDOUT};
use crate::skip::{USED_HARDWARE, tell};
use crate::{
    Gpus, Outcome, compile_for, dist, needs_simulator, on_hardware, target_folder, toolchain,
    workspace,
};

/// Long enough for a busy machine: the limit is there to end hangs.
const DEFAULT_SECONDS: u64 = 120;

/// Chooses the devices that OpenCL lists.
const ORDINAL: &str = "GPU_DEVICE_ORDINAL";

/// The options of `rocdev run` that mean nothing on a real GPU.
const SIMULATOR_OPTIONS: [&str; 3] = ["--check", "--inject", "--pin"];

/// Starts describing a run on a simulated machine: a built-in name, a TOML file or a dump.
///
/// Under `--hardware`, `mi210` stands for this machine's GPU, and any other skips the test.
pub fn machine(machine: impl AsRef<OsStr>) -> Run {
    let machine = machine.as_ref();
    if machine != "mi210" {
        needs_simulator("a particular simulated machine");
    } else if on_hardware() {
        tell(USED_HARDWARE);
        // That machine has one GPU, and an OpenCL context would take them all.
        return hardware().env(ORDINAL, env::var_os(ORDINAL).unwrap_or("0".into()));
    }
    Run { machine: Some(machine.into()), ..hardware() }
}

/// Like [`machine`], for one with this description, after its version.
pub fn described(text: &str) -> Run {
    let name: String = text.chars().filter(char::is_ascii_alphanumeric).collect();
    let path = target_folder().join(format!("machine-{name}.toml"));
    let file = tempfile::NamedTempFile::new_in(target_folder()).unwrap();
    fs::write(&file, format!("version = 1\n{text}")).unwrap();
    file.persist(&path).unwrap();
    machine(path)
}

/// Starts describing a run on this machine's own GPU. Tests use [`machine`].
pub fn hardware() -> Run {
    Run {
        machine: None,
        wrapper: Vec::new(),
        options: Vec::new(),
        env: Vec::new(),
        seconds: DEFAULT_SECONDS,
        log_packets: false,
    }
}

/// The settings of a run. [`Run::run`] runs a closure with them, and [`Run::program`] a program.
#[derive(Clone, Debug)]
#[must_use = "nothing has run yet"]
pub struct Run {
    machine: Option<OsString>,
    wrapper: Vec<OsString>,
    options: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    seconds: u64,
    log_packets: bool,
}

impl Run {
    /// Sets an environment variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Adds options of `rocdev run`, such as `["--check"]` or `["--runtime", "amd"]`.
    pub fn options(mut self, options: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.options.extend(options.into_iter().map(|option| option.as_ref().into()));
        if let Some(option) = simulator_option(&self.options) {
            needs_simulator(&format!("the simulator's {option}"));
        }
        self
    }

    /// Starts `rocdev` through a command line that runs its further arguments, as in a container.
    pub fn within(mut self, wrapper: impl IntoIterator<Item = OsString>) -> Self {
        self.wrapper.extend(wrapper);
        self
    }

    /// Changes the time after which the run is killed.
    pub fn timeout(mut self, seconds: u64) -> Self {
        self.seconds = seconds;
        self
    }

    /// Fills [`Outcome::packets`].
    pub fn log_packets(mut self) -> Self {
        needs_simulator("the simulator's packet log");
        self.log_packets = true;
        self
    }

    /// Compiles `tests/PATH` to an executable for the GPUs of this run. Panics if it cannot.
    pub fn compile(&self, path: &str) -> PathBuf {
        self.compile_with(path, &[])
    }

    /// The same, with further flags for the compiler.
    pub fn compile_with(&self, path: &str, flags: &[&str]) -> PathBuf {
        let source = workspace().join("tests").join(path);
        let build = |gpus: Gpus| compile_for(&gpus.targets(), &source, flags);
        Gpus::of(self.machine.as_deref()).and_then(build).unwrap_or_else(|e| panic!("{e:#}"))
    }

    /// Runs an executable, however it ends. Panics if `rocdev` cannot be started.
    pub fn program(&self, path: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome {
        let run = || {
            let folder = tempfile::tempdir()?;
            let mut line = vec![path.as_ref()];
            line.extend(arguments.iter().map(OsStr::new));
            self.execute(&line, folder.path())
        };
        run().unwrap_or_else(|error| panic!("{error:#}"))
    }

    /// Runs a command line, leaving in `folder` what [`Outcome::load`] reads.
    pub(crate) fn execute(&self, line: &[&OsStr], folder: &Path) -> Result<Outcome> {
        // coreutils' `timeout` kills the whole process group, and says so on stderr.
        let mut command = Command::new("timeout");
        command.args(["--verbose", "--kill-after=5", &self.seconds.to_string()]);
        command.args(&self.wrapper).arg(dist().join("bin/rocdev")).arg("run").args(&self.options);
        if let Some(machine) = &self.machine {
            command.arg("--machine").arg(machine).arg("--stats").arg(folder.join(STATS));
        }
        if self.log_packets {
            command.arg("--packet-log").arg(folder.join(PACKETS));
        }
        command.arg("--").args(line);
        command.env("ROCM_PATH", toolchain().root()).envs(self.env.iter().map(|(k, v)| (k, v)));
        command.stdin(Stdio::null());
        command.stdout(File::create(folder.join(STDOUT))?);
        command.stderr(File::create(folder.join(STDERR))?);
        let status = command.status().context("cannot start `timeout`")?;
        fs::write(folder.join(STATUS), status.into_raw().to_string())?;
        Outcome::load(folder)
    }
}

/// The first of these options of `rocdev run` that only a simulated machine has.
pub fn simulator_option(options: &[impl AsRef<OsStr>]) -> Option<&'static str> {
    let starts = |given: &OsStr, name: &str| given.as_encoded_bytes().starts_with(name.as_bytes());
    SIMULATOR_OPTIONS.into_iter().find(|name| options.iter().any(|it| starts(it.as_ref(), name)))
}
