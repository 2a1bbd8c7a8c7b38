//! ROCr: whether there is one of the right version, and whether it takes the driver's GPUs.

use rocdev::Architecture;
use rocdev_toolchain::Unsuitable;
use sim_machine::Gpu;

use super::{Finding, Severity, named};
use crate::doctor::rocr::Rocr;
use crate::output::count;

const SET_UP: &str = "run `rocdev setup`, which needs no root; or put ROCm 6 or later in ROCM_PATH";

/// Returns those of the `offered` GPUs that are not known to be refused.
pub fn examine<'a>(rocr: &Rocr, offered: &[&'a Gpu], findings: &mut Vec<Finding>) -> Vec<&'a Gpu> {
    let driver_is_at_fault = findings.iter().any(|finding| finding.severity == Severity::Error);
    findings.extend(installation(rocr));

    let is_refused = |gpu: &&Gpu| match &rocr.trial {
        Some(Ok(addresses)) => !addresses.contains(&gpu.pci_address),
        Some(Err(why)) => why.contains("ROCr lists none"),
        None => is_before_gfx9(gpu),
    };
    let (refused, taken): (Vec<&Gpu>, Vec<&Gpu>) = offered.iter().copied().partition(is_refused);
    match &rocr.trial {
        Some(Ok(addresses)) => {
            let gpus = count(addresses.len(), "GPU");
            findings.push(Severity::Ok.saying(format!("ROCr starts, and finds {gpus}")));
        }
        Some(Err(_)) if driver_is_at_fault => return offered.into(),
        Some(Err(why)) if refused.is_empty() => findings.push(
            Severity::Error
                .saying(format!("ROCr does not start: {why}"))
                .advise("unset any HSA_ variables, and try again")
                .advise("for more, run `HSAKMT_DEBUG_LEVEL=7 rocdev info` and `sudo dmesg`"),
        ),
        _ => {}
    }
    let loss = Severity::of_loss(&taken);
    for alike in refused.chunk_by(|a, b| a.target == b.target) {
        let gpus = format!("{} ({})", named(alike), alike[0].target);
        findings.push(match is_before_gfx9(alike[0]) {
            true => loss.saying(format!("rocdev needs gfx900 or later, and cannot use {gpus}")),
            false => loss
                .saying(format!("this ROCr is too old for {gpus}, or does not support it"))
                .advise("put a newer ROCm in ROCM_PATH")
                .advise("or let it pass for a close relative, with HSA_OVERRIDE_GFX_VERSION"),
        });
    }
    taken
}

fn is_before_gfx9(gpu: &Gpu) -> bool {
    // Old kernels name no target, which reads as gfx000.
    Architecture::parse(&gpu.target).is_some_and(|chip| (1..9).contains(&chip.major))
}

fn installation(rocr: &Rocr) -> Vec<Finding> {
    // With another to use, a ROCm that is passed over does no harm.
    let severity = if rocr.found.is_some() { Severity::Ok } else { Severity::Error };
    let passed_over = rocr.passed_over.iter().map(|(root, why)| {
        let verdict = if matches!(why, Unsuitable::Version(_)) { "too old" } else { "missing" };
        severity.saying(format!("ROCr in {} is {verdict}: {why}", root.display()))
    });
    let conclusion = match &rocr.found {
        Some((version, root)) => {
            severity.saying(format!("using ROCr {version} in {}", root.display()))
        }
        None => severity
            .saying(
                "ROCr (libhsa-runtime64) is not found in ROCM_PATH, /opt/rocm*, /usr or the cache",
            )
            .advise(SET_UP),
    };
    passed_over.chain([conclusion]).collect()
}
