//! The kernel driver: whether it is there, has the GPUs, and lets this process at them.

use sim_machine::Gpu;

use super::{Finding, Severity, gpus_at, some_of};
use crate::doctor::facts::{Access, Card, Facts, render_node};
use crate::hardware::KFD;
use crate::output::count;

const PASS_DEVICES: &str = "in a container, start it with `--device /dev/kfd --device /dev/dri`";
const ASK_SCHEDULER: &str = "under a job scheduler, ask for GPUs, as with Slurm's `--gpus`";
const READ_LOG: &str = "see what the driver says: `sudo dmesg | grep -E 'amdgpu|kfd'`";

/// Returns the GPUs that ROCr would be offered, once any permissions are put right.
pub fn examine<'a>(facts: &'a Facts, findings: &mut Vec<Finding>) -> Vec<&'a Gpu> {
    findings.push(match &facts.kfd {
        Access::Absent => no_kfd(facts),
        access => opening(KFD, access, Severity::Error),
    });
    // ROCr passes over these, and gives up at any other failure.
    let is_passed_over = |access: &Access| matches!(access, Access::Absent | Access::Blocked);
    let offered = facts.gpus.iter().filter(|(_, access)| !is_passed_over(access));
    let offered: Vec<&Gpu> = offered.map(|(gpu, _)| gpu).collect();
    if facts.kfd == Access::Absent {
        return offered;
    }

    let loss = Severity::of_loss(&offered);
    let mut failures: Vec<&Access> = Vec::new();
    for (_, access) in facts.gpus.iter().filter(|(_, access)| *access != Access::Granted) {
        if !failures.contains(&access) {
            failures.push(access);
            let alike = facts.gpus.iter().filter(|(_, other)| other == access);
            let files = some_of(alike.map(|(gpu, _)| render_node(gpu)));
            let severity = if is_passed_over(access) { loss } else { Severity::Error };
            findings.push(opening(&files, access, severity));
        }
    }
    let same = |a: &&Gpu, b: &&Gpu| (&a.name, &a.target) == (&b.name, &b.target);
    findings.extend(offered.chunk_by(same).map(|alike| {
        let (gpus, Gpu { name, target, .. }) = (count(alike.len(), "GPU"), alike[0]);
        Severity::Ok.saying(format!("the driver lists {gpus}: {name} ({target})"))
    }));
    findings.extend(unlisted(facts, loss));
    offered
}

fn no_kfd(facts: &Facts) -> Finding {
    let because = |why: &str| Severity::Error.saying(format!("there is no {KFD}: {why}"));
    let other_driver = facts.cards.iter().find_map(held_elsewhere);
    if facts.is_wsl {
        because("WSL has no amdgpu driver").advise("run on Linux itself")
    } else if facts.topology_error.is_none() {
        because("the driver is running, but its device file is not here").advise(PASS_DEVICES)
    } else if facts.cards.is_empty() {
        because("no AMD GPU is on this machine's PCI bus")
            .advise("if one is fitted, check its seating and power; in a VM, pass it through")
            .advise("to work without one, simulate it: `rocdev run --machine mi210 -- PROGRAM`")
    } else if let Some((address, driver)) = other_driver {
        because(&format!("{driver}, not amdgpu, has the GPU at {address}")).advise(rebind(driver))
    } else if facts.cards.iter().all(|card| card.driver.is_none()) {
        let cards = gpus_at(facts.cards.iter().map(|card| &card.pci_address));
        because(&format!("the amdgpu driver is not loaded for {cards}"))
            .advise("run `sudo modprobe amdgpu`")
            .advise("remove any `blacklist amdgpu` from /etc/modprobe.d, and `nomodeset` at boot")
            .advise(READ_LOG)
    } else {
        because("this amdgpu driver has no compute support")
            .advise("use a kernel built with CONFIG_HSA_AMD, or AMD's amdgpu-dkms")
    }
}

fn held_elsewhere(card: &Card) -> Option<(&String, &str)> {
    Some((&card.pci_address, card.driver.as_deref().filter(|&driver| driver != "amdgpu")?))
}

fn rebind(driver: &str) -> String {
    format!("take it from {driver}, in /etc/modprobe.d or on the kernel's command line, and reboot")
}

fn opening(files: &str, access: &Access, severity: Severity) -> Finding {
    match access {
        Access::Granted => Severity::Ok.saying(format!("this process may use {files}")),
        Access::Absent => severity.saying(format!("there is no {files}")).advise(PASS_DEVICES),
        Access::Blocked => severity
            .saying(format!("a device cgroup gives this process no permission to open {files}"))
            .advise(PASS_DEVICES)
            .advise(ASK_SCHEDULER),
        Access::Failed(why) => {
            severity.saying(format!("{files} cannot be opened: {why}")).advise(READ_LOG)
        }
        Access::Denied(group) => {
            let mut finding = severity.saying(format!("you have no permission to open {files}"));
            let group = match group.as_deref() {
                Some("root") => {
                    finding = finding.advise(format!(
                        "give {files} to the group render with mode 0660, in a udev rule"
                    ));
                    "render"
                }
                group => group.unwrap_or("render"),
            };
            finding
                .advise(format!("run `sudo usermod -aG {group} $USER`, and log in again"))
                .advise(format!("in a container, start it with `--group-add {group}`"))
        }
    }
}

/// Explains the GPUs that are in the machine, or should be, and not in the driver's list.
fn unlisted(facts: &Facts, loss: Severity) -> Vec<Finding> {
    if let Some(error) = &facts.topology_error {
        let finding = loss.saying(format!("the driver's list of GPUs cannot be read: {error}"));
        return vec![finding.advise("in a container or sandbox, mount /sys")];
    }
    // Which cards these are cannot be told.
    if facts.withheld > 0 {
        let what = format!("{} hidden from this process", count(facts.withheld, "more GPU"));
        return vec![match loss {
            Severity::Error => loss.saying(what).advise(PASS_DEVICES).advise(ASK_SCHEDULER),
            _ => Severity::Ok.saying(what),
        }];
    }
    let is_listed =
        |card: &&Card| facts.gpus.iter().any(|(gpu, _)| gpu.pci_address == card.pci_address);
    let explain = |card: &Card| {
        let gpu = format!("the GPU at {}", card.pci_address);
        match card.driver.as_deref() {
            None => loss.saying(format!("no driver has {gpu}")).advise(READ_LOG),
            Some("amdgpu") => loss
                .saying(format!("the driver does not offer {gpu} for compute"))
                .advise(READ_LOG)
                .advise("if it says `PCI rejects atomics`, use a slot that has PCIe atomics")
                .advise("if it says that the GPU is not supported, use a newer kernel"),
            Some(other) => {
                loss.saying(format!("{other}, not amdgpu, has {gpu}")).advise(rebind(other))
            }
        }
    };
    let mut findings: Vec<_> =
        facts.cards.iter().filter(|card| !is_listed(card)).map(explain).collect();
    if findings.is_empty() && facts.gpus.is_empty() {
        findings.push(loss.saying("the driver lists no GPU").advise(READ_LOG));
    }
    findings
}
