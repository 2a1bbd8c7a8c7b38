//! Launching an executable: keeping its programs up to date, and its launches in order.
//!
//! Launches of one executable run one after another, whatever their streams. So the end of the
//! latest is the end of all, and is all that has to be known to free what they use.

use std::mem::{self, ManuallyDrop};

use queue::{Point, Priority};
use signal::Completion;

use super::flatten::Flat;
use super::model::{Kept, Operation};
use super::program::{Program, Setting};
use super::schedule::{Schedule, is_chain};
use crate::alloc::MemoryPlan;
use crate::device::Device;
use crate::error::Result;
use crate::exec::Runner;
use crate::module::Needs;
use crate::reactor::workers;

/// Programs for this many settings are kept, which is more than a device has shared queues.
const KEPT_PROGRAMS: usize = 16;

/// A runner that can launch graphs.
#[derive(Clone, Copy)]
pub(crate) struct Trunk<'a> {
    pub runner: &'a Runner,
    /// The priority of its queue, if that is a shared one. Only those have branches beside them.
    pub shared: Option<Priority>,
}

pub(super) struct Launcher {
    flat: Flat,
    /// Whether any two of its operations are independent.
    may_branch: bool,
    /// All that any of its kernels has needed.
    needs: Needs,
    memory: MemoryPlan,
    programs: Vec<Program>,
    latest: Option<Launched>,
}

struct Launched {
    device: Device,
    stream: u64,
    end: Point,
}

impl Launcher {
    pub fn new(flat: Flat) -> Self {
        let may_branch = !is_chain(&flat.dependencies) && {
            let does_anything =
                |operation: &Operation| (!matches!(operation, Operation::Empty)).then_some(0);
            let devices = Vec::from_iter(flat.operations.iter().map(does_anything));
            Schedule::new(&flat.dependencies, &devices, 0, 2).branches.len() > 1
        };
        let needs = flat.operations.iter().map(needs_of).fold(Needs::default(), Needs::or);
        let (programs, latest) = Default::default();
        Self { memory: memory_plan(&flat), flat, may_branch, needs, programs, latest }
    }

    /// Has later launches do each of these operations in place of the one with that index.
    pub fn change(&mut self, changes: impl IntoIterator<Item = (usize, Operation)>) {
        let mut is_about_memory = false;
        for (index, operation) in changes {
            if !self.flat.operations[index].is_same_as(&operation) {
                is_about_memory |= operation.is_about_memory();
                self.needs = self.needs.or(needs_of(&operation));
                self.flat.operations[index] = operation;
                self.programs.iter_mut().for_each(|program| program.stale.push(index));
            }
        }
        if is_about_memory {
            self.memory = memory_plan(&self.flat);
        }
        // Those of streams that no longer launch it would grow without end.
        let limit = 2 * self.flat.operations.len();
        while let Some(position) = self.programs.iter().position(|it| it.stale.len() > limit) {
            self.retire(position);
        }
    }

    /// Does all that a launch on `trunk` would do before it submits.
    pub fn upload(&mut self, trunk: Trunk<'_>) -> Result<()> {
        let _held = self.memory.hold(trunk.runner.id(), &trunk.runner.strand)?;
        self.prepare(trunk).map(drop)
    }

    /// # Safety
    /// As for [`Stream::launch_graph_raw`](crate::Stream::launch_graph_raw).
    #[inline]
    pub unsafe fn launch(&mut self, trunk: Trunk<'_>, free_first: bool) -> Result<()> {
        let runner = trunk.runner;
        self.memory.check(free_first)?;
        if let Some(latest) = self.latest.as_ref().filter(|latest| latest.stream != runner.id()) {
            runner.strand.wait_for(&latest.end)?;
        }
        let held = self.memory.hold(runner.id(), &runner.strand)?;
        let position = self.prepare(trunk)?;
        // SAFETY: stores are kept until the launch has ended, and the caller vouches for the rest.
        let result = unsafe { self.programs[position].run(runner) };
        // Even a launch that fails may have been submitted in part.
        let end = runner.strand.point();
        self.memory.launched(held, &end);
        self.latest = Some(Launched { device: runner.device, stream: runner.id(), end });
        result
    }

    /// Drops `kept` once the launches so far have ended. That may run the program's destructors.
    pub fn release_kept(&self, kept: Vec<Kept>) {
        let Some(Launched { device, end, .. }) = self.latest.as_ref().filter(|_| !kept.is_empty())
        else {
            return;
        };
        let (runtime, kept) = (device.runtime(), ManuallyDrop::new(kept));
        let release = move || drop(ManuallyDrop::into_inner(kept));
        match runtime.work_before([end]) {
            Ok(work) if work.iter().all(Completion::is_complete) => release(),
            Ok(work) => {
                _ = runtime.after(work, |outcome| outcome.map_or((), |()| workers::spawn(release)))
            }
            Err(_) => {}
        }
    }

    /// The position of the program for a launch on `trunk`.
    #[inline]
    fn prepare(&mut self, Trunk { runner, shared }: Trunk<'_>) -> Result<usize> {
        let (device, queue, needs) = (runner.device, runner.strand.queue(), self.needs);
        let setting = Setting {
            device,
            needs,
            services: runner.services(queue, needs)?,
            stack_bytes: device.stack_bytes(),
            beside: shared.filter(|_| self.may_branch).map(|priority| (priority, queue.address())),
        };
        let position = self.programs.iter().position(|program| program.setting == setting);
        match position {
            Some(position) if self.programs[position].refresh(&self.flat.operations) => {
                Ok(position)
            }
            outdated => self.build(setting, outdated),
        }
    }

    #[cold]
    fn build(&mut self, setting: Setting, outdated: Option<usize>) -> Result<usize> {
        if let Some(position) = outdated.or((self.programs.len() == KEPT_PROGRAMS).then_some(0)) {
            self.retire(position);
        }
        self.programs.push(Program::build(&self.flat, setting)?);
        Ok(self.programs.len() - 1)
    }

    fn retire(&mut self, position: usize) {
        let program = self.programs.remove(position);
        let runtime = program.setting.device.runtime();
        let work = runtime.work_before(self.latest.as_ref().map(|latest| &latest.end));
        runtime.release_after(work, program.stores);
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        if let Some(Launched { device, end, .. }) = &self.latest {
            let stores =
                Vec::from_iter(self.programs.iter_mut().map(|it| mem::take(&mut it.stores)));
            device.runtime().release_after(device.runtime().work_before([end]), stores);
        }
    }
}

fn needs_of(operation: &Operation) -> Needs {
    match operation {
        Operation::Kernel(call) if !call.is_cooperative() => call.kernel().layout().needs,
        _ => Needs::default(),
    }
}

fn memory_plan(flat: &Flat) -> MemoryPlan {
    MemoryPlan::new(flat.operations.iter().filter_map(|operation| match operation {
        Operation::Allocate(allocation) => Some((allocation, true)),
        Operation::Free(allocation) => Some((allocation, false)),
        _ => None,
    }))
}
