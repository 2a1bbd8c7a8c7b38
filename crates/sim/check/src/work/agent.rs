//! Fences of agent scope, which carry data from one dispatch to a later one on the same GPU.
//!
//! Each compute unit has L1 and scalar caches, which keep old lines until an acquire. They write
//! through, so a release matters only where the GPU has an L2 cache for each XCC. None of these
//! caches holds data here: a dispatch is compared with the earlier ones that no fence has carried
//! to it, and nearly always there are none.

use std::collections::VecDeque;
use std::sync::Arc;

use sim_gpu::Scope;
use sim_machine::Gpu;

use super::{MAX_COMPARED, Work};
use crate::state::State;

/// One GPU's finished dispatches whose writes its next dispatch may not see, oldest first.
pub(crate) struct AgentScope {
    /// Its L2 cache keeps even fine-grained memory, and so kernel arguments, past a narrower acquire.
    pub needs_system_acquire: bool,
    has_several_l2s: bool,
    unfenced: VecDeque<Unfenced>,
}

#[derive(Clone)]
pub(super) struct Unfenced {
    writer: Arc<Work>,
    /// If so, it lacks only an acquire.
    is_released: bool,
}

impl AgentScope {
    pub fn new(gpu: &Gpu) -> Self {
        let needs_system_acquire = gpu.target.starts_with("gfx120");
        Self { needs_system_acquire, has_several_l2s: gpu.xccs > 1, unfenced: VecDeque::new() }
    }

    pub fn acquire(&mut self, scope: Scope) {
        if scope >= Scope::Agent {
            self.unfenced.retain(|it| !it.is_released);
        }
    }

    pub fn release(&mut self, scope: Scope) {
        if scope >= Scope::Agent {
            self.unfenced.iter_mut().for_each(|it| it.is_released = true);
        }
    }

    /// A dispatch has finished. Its packet's release comes next.
    pub(super) fn add(&mut self, writer: Arc<Work>) {
        if self.unfenced.len() == MAX_COMPARED {
            self.unfenced.pop_front();
        }
        let is_released = !self.has_several_l2s || writer.synchronises;
        self.unfenced.push_back(Unfenced { writer, is_released });
    }

    pub(super) fn unfenced(&self) -> Vec<Unfenced> {
        self.unfenced.iter().cloned().collect()
    }
}

impl State {
    pub(super) fn check_fenced(
        &mut self,
        Unfenced { writer, is_released }: Unfenced,
        reader: &Work,
    ) {
        let Some(address) = writer.footprint.passed_through_caches(&reader.footprint) else {
            return;
        };
        let title = match is_released {
            true => "missing acquire: no fence of agent scope follows a write on the same GPU",
            false => "missing release: a write may still be in the L2 cache of another XCC",
        };
        self.report_pair(title, &writer, reader, "reads", address);
    }
}
