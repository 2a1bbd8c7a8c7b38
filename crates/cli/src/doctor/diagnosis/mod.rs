//! What the facts mean, in the order in which a program meets them. No function here does any I/O.

mod driver;
mod runtime;
mod speed;
#[cfg(test)]
mod tests;
mod visibility;

use sim_machine::Gpu;

use super::facts::Facts;

/// A finding names no more GPUs or files than this.
const MAX_NAMED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Ok,
    /// A GPU is slow, limited or missing, but programs can use one.
    Warning,
    /// Programs can use no GPU.
    Error,
}

#[derive(Debug)]
pub struct Finding {
    pub severity: Severity,
    pub what: String,
    /// What to do, best first.
    pub advice: Vec<String>,
}

pub fn diagnose(facts: &Facts) -> Vec<Finding> {
    let mut findings = Vec::new();
    let offered = driver::examine(facts, &mut findings);
    let known = runtime::examine(&facts.rocr, &offered, &mut findings);
    let visible = visibility::examine(&facts.variables, &offered, &known, &mut findings);
    speed::examine(&visible, &facts.binding, &mut findings);
    findings
}

impl Severity {
    /// Losing a GPU is an error only if it leaves none.
    fn of_loss(remaining: &[&Gpu]) -> Self {
        if remaining.is_empty() { Self::Error } else { Self::Warning }
    }

    fn saying(self, what: impl Into<String>) -> Finding {
        Finding { severity: self, what: what.into(), advice: Vec::new() }
    }
}

impl Finding {
    fn advise(mut self, step: impl Into<String>) -> Self {
        self.advice.push(step.into());
        self
    }
}

/// The first few of `names`, and the number of the rest.
fn some_of(names: impl IntoIterator<Item = impl Into<String>>) -> String {
    let names: Vec<String> = names.into_iter().map(Into::into).collect();
    match names.split_at_checked(MAX_NAMED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// Such as `the GPU at 0000:63:00.0`.
fn gpus_at<'a>(addresses: impl ExactSizeIterator<Item = &'a String>) -> String {
    let noun = if addresses.len() == 1 { "GPU" } else { "GPUs" };
    format!("the {noun} at {}", some_of(addresses))
}

fn named(gpus: &[&Gpu]) -> String {
    gpus_at(gpus.iter().map(|gpu| &gpu.pci_address))
}
