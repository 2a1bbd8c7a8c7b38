//! `rocdev doctor`: why a GPU is not found or is slow, and what to do about it.
//!
//! The [`Facts`] are gathered first, with or without ROCm. The diagnosis is a pure function of them.

mod binding;
mod diagnosis;
mod facts;
mod rocr;

use std::process::ExitCode;

use anyhow::Result;

use self::diagnosis::{Finding, Severity};
use self::facts::Facts;
use crate::machine::MachineOption;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    machine: MachineOption,
}

pub fn doctor(options: &Options) -> Result<ExitCode> {
    let facts = match options.machine.named()? {
        Some((machine, settings)) => Facts::of_simulation(&machine, &settings),
        None => Facts::of_this_machine(),
    };
    let findings = diagnosis::diagnose(&facts);
    // Status 2 is for a wrong command line.
    let (status, verdict) = match findings.iter().map(|finding| finding.severity).max() {
        Some(Severity::Error) => (1, "Programs cannot use a GPU."),
        Some(Severity::Warning) => (3, "Programs can use a GPU, but not to the full."),
        Some(Severity::Ok) | None => (0, "Nothing is wrong."),
    };
    let paragraphs: String = findings.iter().map(paragraph).collect();
    output::print(&format!("{paragraphs}\n{verdict}"))?;
    Ok(status.into())
}

fn paragraph(finding: &Finding) -> String {
    let label = match finding.severity {
        Severity::Ok => "ok",
        Severity::Warning => "warning",
        Severity::Error => "error",
    };
    let advice = finding.advice.iter().map(|step| format!("{:9}-> {}\n", "", output::plain(step)));
    format!("{label:9}{}\n{}", output::plain(&finding.what), advice.collect::<String>())
}
