//! `rocdev run`: chooses the machine, starts the program, and reports on it afterwards.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use sim_machine::{Injection, Stats};

use crate::environment::{self, Runtime};
use crate::machine::MachineOption;
use crate::{check, supervise};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    machine: MachineOption,
    /// Whose HIP library the program gets
    #[arg(long, value_enum, default_value = "rocdev", ignore_case = true)]
    runtime: Runtime,
    /// At exit, write the simulator's counters for the program and its children, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Write a line of JSON for each packet that the simulated GPU takes
    #[arg(long, value_name = "FILE")]
    packet_log: Option<PathBuf>,
    /// Write a timeline of calls, kernels, copies and waits, which Perfetto reads
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// For timing: give the simulated GPU a core of its own
    #[arg(long)]
    pin: bool,
    #[command(flatten)]
    checking: check::Options,
    /// Fail on purpose: allocation=N, queue=N, signal=N or device-loss=N; with N+, from then on
    #[arg(long, value_name = "KIND=N")]
    inject: Option<Injection>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    line: Vec<OsString>,
}

pub fn run(options: Options) -> Result<ExitCode> {
    let Options { stats, packet_log, pin, checking, inject, .. } = options;
    let (check, selection) = (checking.check, checking.selection(options.runtime)?);
    let needs_report = stats.is_some() || check;
    ensure!(
        options.trace.is_none() || options.runtime == Runtime::Rocdev,
        "--trace is recorded by rocdev's device layer, which --runtime amd replaces"
    );
    let mut simulation = options.machine.settings()?;
    ensure!(
        simulation.is_some() || !(needs_report || pin || packet_log.is_some() || inject.is_some()),
        "--stats, --packet-log, --pin, --check and --inject are about a simulated GPU: add --machine"
    );
    // A file that cannot be written should not come to light after the run.
    for file in stats.iter().chain(&packet_log).chain(&checking.report) {
        File::create(file).with_context(|| cannot_write(file))?;
    }
    let reports = needs_report.then(tempfile::tempdir).transpose();
    let reports = reports.context("cannot make a temporary folder for the counters")?;
    if let Some(settings) = &mut simulation {
        settings.reports = reports.as_ref().map(|folder| folder.path().into());
        settings.packet_log = packet_log;
        settings.pin = pin;
        settings.check = check.then_some(checking.seed);
        settings.selection = selection;
        settings.inject = inject;
    }

    let mut command = Command::new(&options.line[0]);
    command.args(&options.line[1..]);
    environment::arrange(&mut command, Some(options.runtime), simulation.as_ref())?;
    if let Some(file) = &options.trace {
        trace::create_file(file).with_context(|| cannot_write(file))?;
        command.env("ROCDEV_TRACE", std::path::absolute(file)?);
    }

    if check {
        // First, since a run that hangs or is killed never gets to its summary.
        eprintln!("rocdev: checking with --seed {}", checking.seed);
    }
    // With nothing to do afterwards, becoming the program passes everything on exactly.
    let Some(reports) = reports else { return Ok(cannot_start(&command.exec(), &command)) };
    let status = match supervise::run(&mut command) {
        Ok(status) => status,
        Err(error) => return Ok(cannot_start(&error, &command)),
    };

    let counters = Stats::collect(reports.path()).context("cannot read the counters")?;
    if let Some(file) = &stats {
        fs::write(file, counters.to_json()).with_context(|| cannot_write(file))?;
    }
    if check && checking.conclude(reports.path(), &counters)? && status.success() {
        return Ok(ExitCode::FAILURE);
    }
    drop(reports);
    Ok(supervise::end_like(status))
}

fn cannot_write(file: &Path) -> String {
    format!("cannot write {}", file.display())
}

/// Says why, and gives the status that a shell would.
fn cannot_start(error: &io::Error, command: &Command) -> ExitCode {
    eprintln!("rocdev: cannot run {}: {error}", command.get_program().display());
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}
