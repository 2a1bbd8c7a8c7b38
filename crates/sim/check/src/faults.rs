//! Findings about kernels that did not run to their end, or could not start.
//!
//! The runtime gives the program an error for each of these. A program may ignore that, and a check
//! that saw little or none of its work must not pass.

use sim_gpu::Queue;
use sim_isa::{AccessKind, Dispatch, Fault, FaultKind};

use crate::Check;
use crate::report::{Site, Text, bytes};
use crate::state::State;

/// What has become of the program's code.
#[derive(Default)]
pub(crate) enum Code {
    #[default]
    Unused,
    /// The runtime has loaded none of it, for this reason.
    Refused(String),
    Loaded,
}

impl State {
    /// `work` is a place in `running`.
    pub fn report_wave_fault(
        &mut self,
        work: usize,
        dispatch: &Dispatch,
        workgroup: [u32; 3],
        &Fault { kind, pc, wave, lane, .. }: &Fault,
    ) {
        let (title, details) = match kind {
            // A turn has reported the accesses that it refused.
            FaultKind::Memory { .. } if self.reporter.has_blamed(pc) => return,
            FaultKind::Memory { address, access: AccessKind::Atomic } => {
                ("misaligned atomic update".into(), format!("\n{}", self.heap.locate(address)))
            }
            FaultKind::LdsOverrun { offset, size, allocated, access } => {
                let [size, allocated] = [size, allocated].map(|count| bytes(count.into()));
                // An index below zero wraps.
                let offset = offset as i32;
                (
                    format!("invalid {access} of {size}: out of bounds of shared memory (LDS)"),
                    format!("\nat offset {offset} of the workgroup's {allocated}"),
                )
            }
            FaultKind::Trap { .. } => {
                (format!("{kind}: a failed assertion, abort or trap instruction"), String::new())
            }
            _ => (kind.to_string(), String::new()),
        };
        let (kernel, gpu) = (&*self.running[work].kernel, self.running[work].gpu);
        let site = Site { kernel, dispatch, gpu, workgroup, wave, lane: Some(lane), pc };
        self.reporter.once("wave fault", pc, || {
            Text::from(title).and(site.describe()).and(details.trim_start())
        });
    }

    /// For faults that no wave has, such as a malformed packet.
    pub fn report_queue_fault(&mut self, queue: &Queue) {
        if self.reporter.has_found_nothing() {
            let (id, gpu) = (queue.layout().id, queue.layout().gpu);
            self.reporter.finding("a queue has faulted", id.into(), || {
                format!("the remaining work of queue {id} on GPU {gpu} never runs")
            });
        }
    }

    pub fn report_unsimulated(&mut self, gpu: usize) {
        self.reporter.finding("no kernel can run", gpu as u64, || {
            format!("the simulator does not execute the code of GPU {gpu}")
        });
    }

    /// At exit, since a library built for other GPUs does no harm to a program whose own code runs.
    pub fn report_refused_code(&mut self) {
        if let Code::Refused(reason) = &self.code
            && self.reporter.has_found_nothing()
        {
            self.reporter.finding("no kernel could run", 0, || reason.clone());
        }
    }
}

impl Check {
    /// The runtime has loaded some of the program's code, or has refused to for this reason.
    pub fn code_needed(&self, refusal: Option<String>) {
        let code = &mut self.state.lock().code;
        if !matches!(code, Code::Loaded) {
            *code = refusal.map_or(Code::Loaded, Code::Refused);
        }
    }
}
