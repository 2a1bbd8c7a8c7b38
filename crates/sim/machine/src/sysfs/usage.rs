//! The files that change as processes take memory and make queues.

use super::{Entry, Files, card, kfd};
use crate::Machine;

const PROCESSES: &str = "/sys/devices/virtual/kfd/kfd/proc";
/// KFD numbers address spaces from here.
const FIRST_PASID: usize = 0x8000;

/// A process that has opened the driver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    /// Its process id.
    pub id: u32,
    /// What it has of each GPU.
    pub holdings: Vec<Holding>,
}

/// What one process has of one GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holding {
    /// The VRAM that it has allocated.
    pub vram_bytes: u64,
    /// Its queues of both kinds.
    pub queues: u64,
}

/// Whether the file at `path` is one of those of [`Files::of_usage`].
pub fn shows_usage(path: &str) -> bool {
    path.starts_with(PROCESSES) || path.ends_with("vram_used")
}

impl Files {
    /// The files that tell what `processes` hold.
    pub fn of_usage(machine: &Machine, processes: &[Process]) -> Self {
        let (mut files, gpus) = (Self::default(), machine.gpus());
        files.add(&format!("{}/proc", kfd::FOLDER), Entry::Folder);
        for (index, gpu) in gpus.iter().enumerate() {
            let used: u64 = processes.iter().map(|it| it.holdings[index].vram_bytes).sum();
            let window = &card::board(machine.topology(), gpu)["mem_info_vis_vram_total"];
            let folder = card::folder(gpu);
            files.line(&format!("{folder}/mem_info_vram_used"), used);
            let visible = used.min(window.parse().unwrap_or(used));
            files.line(&format!("{folder}/mem_info_vis_vram_used"), visible);
        }
        for (process, pasid) in processes.iter().zip(FIRST_PASID..) {
            let (folder, mut queues) = (format!("{PROCESSES}/{}", process.id), 0..);
            files.line(&format!("{folder}/pasid"), pasid);
            files.add(&format!("{folder}/queues"), Entry::Folder);
            for (gpu, holding) in gpus.iter().zip(&process.holdings) {
                files.line(&format!("{folder}/vram_{}", gpu.id), holding.vram_bytes);
                for queue in queues.by_ref().take(holding.queues as usize) {
                    files.line(&format!("{folder}/queues/{queue}/gpuid"), gpu.id);
                }
            }
        }
        files
    }
}
