//! The `rocdev` command: sets up ROCm, compiles HIP programs, and runs them on rocdev.
//!
//! It arranges processes and prints. Finding and installing ROCm is left to `rocdev-toolchain`, and
//! everything about a GPU, real or simulated, to the libraries that it has a program load.

mod capture;
mod check;
mod completions;
mod doctor;
mod environment;
mod hardware;
mod info;
mod libraries;
mod machine;
mod output;
#[allow(dead_code, reason = "the audit library uses the other half")]
mod redirects;
mod run;
mod sarif;
mod supervise;
mod tools;
mod vendors;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Runs HIP programs on the rocdev device layer, with an AMD GPU or a simulated one.
#[derive(Parser)]
#[command(name = "rocdev", version)]
enum Command {
    /// Install ROCr, clang and HIP in your cache, unless you have ROCm 6 or later
    Setup,
    /// Compile an ordinary HIP program
    ///
    /// C++ files are compiled as HIP, with -O2, for the GPUs that --offload-arch names, or those of
    /// the simulated --machine, or this machine's, or else gfx90a. --genco builds device code alone,
    /// for hipModuleLoad.
    #[command(override_usage = "rocdev cc FILE... -o OUT [--machine MACHINE] [CLANG FLAGS]")]
    Cc {
        /// Files and flags for clang
        #[arg(required = true, allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Print the path of a toolchain file with which CMake builds HIP projects
    ///
    /// Configure with: cmake -B build --toolchain "$(rocdev cmake-toolchain)"
    CmakeToolchain {
        /// Build for the GPUs of this simulated machine
        #[arg(long)]
        machine: Option<OsString>,
    },
    /// Print the properties of the devices, and the links between them
    Info(info::Options),
    /// Run an unmodified program, and its children, on rocdev
    Run(run::Options),
    /// Say why a GPU is not found or is slow, and what to do
    ///
    /// The exit status is 0 if nothing is wrong, 1 if programs cannot use a GPU, and 3 if a GPU is
    /// slow, limited or missing.
    Doctor(doctor::Options),
    /// Save this machine's topology, without serial numbers or unique ids, for --machine
    Capture(capture::Options),
    /// Print a script with which a shell completes rocdev's commands and options
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Setup => tools::setup(),
        Command::Cc { arguments } => tools::cc(arguments),
        Command::CmakeToolchain { machine } => tools::cmake_toolchain(machine.as_deref()),
        Command::Info(options) => info::info(&options),
        Command::Run(options) => run::run(options),
        Command::Doctor(options) => doctor::doctor(&options),
        Command::Capture(options) => capture::capture(&options),
        Command::Completions { shell } => completions::completions(shell, Command::command()),
    };
    result.unwrap_or_else(|error| {
        eprintln!("rocdev: {error:#}");
        ExitCode::FAILURE
    })
}
