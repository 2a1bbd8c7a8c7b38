//! What makes a GPU that works slow or limited.

use std::collections::BTreeSet;

use sim_machine::Gpu;

use super::{Finding, Severity, named};
use crate::doctor::binding::Binding;
use crate::output::numbered;

/// `gpus` are the visible ones, in HIP's order.
pub fn examine(gpus: &[&Gpu], binding: &Binding, findings: &mut Vec<Finding>) {
    if !gpus.is_empty() {
        findings.extend([atomics(gpus), bar(gpus), numa(gpus, binding)]);
    }
}

fn lacking<'a>(gpus: &[&'a Gpu], has: fn(&Gpu) -> bool) -> Option<String> {
    let lacking: Vec<&'a Gpu> = gpus.iter().copied().filter(|gpu| !has(gpu)).collect();
    (!lacking.is_empty()).then(|| named(&lacking))
}

fn atomics(gpus: &[&Gpu]) -> Finding {
    let Some(which) = lacking(gpus, |gpu| gpu.host_atomics) else {
        return Severity::Ok.saying("every GPU's atomics reach host memory");
    };
    Severity::Warning
        .saying(format!("no PCIe atomics for {which}: kernels cannot use printf, malloc or assert"))
        .advise("use a slot of PCIe 3.0 or later that is wired to the CPU, not to the chipset")
        .advise("take away any riser, switch or Thunderbolt enclosure on the way")
        .advise("in a VM, have the hypervisor pass on PCIe AtomicOps")
}

fn bar(gpus: &[&Gpu]) -> Finding {
    let Some(which) = lacking(gpus, |gpu| gpu.large_bar) else {
        return Severity::Ok.saying("the CPU can map all GPU memory");
    };
    Severity::Warning
        .saying(format!(
            "small BAR on {which}: neither the CPU nor PCIe peers can map GPU memory, \
             which slows copies"
        ))
        .advise("in the firmware (BIOS) settings, turn on Above 4G Decoding and Resizable BAR")
        .advise("if those are not offered, turn off CSM (legacy boot) or update the firmware")
}

fn numa(gpus: &[&Gpu], binding: &Binding) -> Finding {
    let parts = [("CPUs", &binding.cpus), ("memory", &binding.memory)];
    let bound: Vec<_> = parts.iter().filter_map(|(part, to)| Some((part, to.as_ref()?))).collect();
    let is_distant = |&device: &usize| {
        let excludes = |node| bound.iter().any(|(_, nodes)| !nodes.contains(&node));
        gpus[device].nearest_cpu.is_some_and(excludes)
    };
    let (distant, near): (Vec<usize>, Vec<usize>) = (0..gpus.len()).partition(is_distant);
    let homes: BTreeSet<_> = distant.iter().filter_map(|&at| gpus[at].nearest_cpu).collect();
    let Some(home) = distant.first().and_then(|&first| gpus[first].nearest_cpu) else {
        return Severity::Ok.saying("no binding keeps this process away from a GPU");
    };

    let places = bound.iter().map(|(part, nodes)| format!("{part} on {}", numbered("node", nodes)));
    let finding = Severity::Warning
        .saying(format!(
            "this process is bound to a distant NUMA node ({}) for {}, on {}: copies and launches \
             take longer",
            places.collect::<Vec<_>>().join(", "),
            numbered("device", &distant),
            numbered("node", &Vec::from_iter(homes)),
        ))
        .advise(format!(
            "for device {}, run `numactl --cpunodebind={home} --membind={home} PROGRAM`, or bind \
             the job or container so",
            distant[0]
        ));
    match near.is_empty() {
        true => finding,
        false => finding.advise(format!("or use only {}", numbered("device", &near))),
    }
}
