//! The variables that hide GPUs.

use std::collections::BTreeMap;

use sim_machine::Gpu;

use super::{Finding, Severity};
use crate::doctor::facts::VISIBILITY;
use crate::output::{count, ranges};

/// Returns the GPUs that a HIP program sees, in its order. ROCr counts within what the driver has
/// `offered`, and the front ends within the `known` ones that it leaves.
pub fn examine<'a>(
    variables: &BTreeMap<&str, String>,
    offered: &[&'a Gpu],
    known: &[&'a Gpu],
    findings: &mut Vec<Finding>,
) -> Vec<&'a Gpu> {
    let [rocr, hip, cuda, opencl] =
        VISIBILITY.map(|name| Some((name, variables.get(name)?.as_str())));
    let mut left = apply(rocr, offered, Severity::Error, findings);
    left.retain(|gpu| known.contains(gpu));
    let visible = apply(hip.or(cuda), &left, Severity::Error, findings);
    apply(opencl, &left, Severity::Warning, findings);
    visible
}

/// What a variable, if it is set, leaves of `gpus`. Hiding them all has this `severity`.
fn apply<'a>(
    variable: Option<(&str, &str)>,
    gpus: &[&'a Gpu],
    severity: Severity,
    findings: &mut Vec<Finding>,
) -> Vec<&'a Gpu> {
    let Some((name, list)) = variable else { return gpus.into() };
    let uuids: Vec<_> = gpus.iter().map(|gpu| format!("GPU-{:016x}", gpu.unique_id)).collect();
    let uuids: Vec<&str> = uuids.iter().map(String::as_str).collect();
    let left: Vec<_> =
        properties::select_devices(list, &uuids).iter().map(|&at| gpus[at]).collect();

    let from_whom = if name == "GPU_DEVICE_ORDINAL" { " from OpenCL" } else { "" };
    let hides_all = severity.saying(format!("{name}={list:?} hides every GPU{from_whom}"));
    let unset = format!("run `unset {name}`");
    if !left.is_empty() {
        let all = count(gpus.len(), "GPU");
        findings
            .push(Severity::Ok.saying(format!("{name}={list:?} leaves {} of {all}", left.len())));
    } else if !gpus.is_empty() {
        let indices = ranges(&Vec::from_iter(0..gpus.len()));
        findings.push(hides_all.advise(format!("{unset}, or list indices out of {indices}")));
    } else if !could_name_a_gpu(list) {
        findings.push(hides_all.advise(unset));
    }
    left
}

/// Whether `list` selects anything on some machine.
fn could_name_a_gpu(list: &str) -> bool {
    let first = list.split(',').next().unwrap_or_default().trim();
    first.parse::<usize>().is_ok() || first.to_ascii_lowercase().starts_with("gpu-")
}
