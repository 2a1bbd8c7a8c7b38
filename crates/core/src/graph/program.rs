//! What a launch submits, worked out ahead of time.
//!
//! On each branch, consecutive kernels, fills and small copies become one run of ready-made packets.
//! Their arguments are written once and never change, since an earlier launch may be reading them. A
//! patch writes new ones further on, and once there is no room left the program is built again.

use std::collections::BTreeMap;

use queue::{ArgumentImage, OwnedLine, Point, Priority, Request, Run, Staged};

use super::flatten::{Dependencies, Flat};
use super::lower::Checked;
use super::model::Operation;
use super::schedule::Schedule;
use crate::alloc::ArgumentStore;
use crate::device::Device;
use crate::error::Result;
use crate::exec::Runner;
use crate::module::{Needs, Services};

/// A store has room for this many bytes of patches, and as many again as it starts with.
const PATCH_BYTES: usize = 16 << 10;
/// Most kernels have no more bytes of arguments.
const USUAL_BLOCK_BYTES: usize = 256;

/// All that a program takes from the stream that launches it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Setting {
    pub device: Device,
    pub needs: Needs,
    /// These belong to a queue. Most graphs need none, and have one program for all streams.
    pub services: Services,
    pub stack_bytes: u32,
    /// The priority and address of the stream's queue, if the program may have branches beside it.
    pub beside: Option<(Priority, usize)>,
}

pub(super) struct Program {
    pub setting: Setting,
    /// For each device.
    pub stores: Vec<Option<ArgumentStore>>,
    /// The operations that have changed since they were written.
    pub stale: Vec<usize>,
    /// Every branch but the first, which is the launching stream.
    sides: Vec<Runner>,
    /// For each branch; `None` on other devices.
    services: Vec<Option<Services>>,
    /// Each with its branch, in an order in which nothing waits for what comes later.
    steps: Vec<(usize, Step)>,
    /// For each operation that can be patched, its step and its place in that.
    slots: Vec<Option<(usize, usize)>>,
    checked: Checked,
    /// The points that branches pass to each other during a launch. The first is its start.
    points: Vec<Point>,
}

enum Step {
    Run(Run),
    Direct(Operation),
    /// Sets one of the points.
    Tell(usize),
    /// Waits for one.
    Await(usize),
    /// For a tool, which judges by a graph's edges and not by its branches: the next operation begins,
    /// and depends on these.
    Node(Dependencies),
}

impl Program {
    pub fn build(flat: &Flat, setting: Setting) -> Result<Self> {
        let (home, runtime) = (setting.device, setting.device.runtime());
        let mut checked = Checked::default();
        let moved = moved_home(&flat.operations, home, &mut checked);
        let operations = moved.as_ref().unwrap_or(&flat.operations);
        let devices = Vec::from_iter(operations.iter().map(|operation| operation.device(home)));
        let width = setting.beside.map_or(1, |_| runtime.settings().max_hardware_queues.max(1));
        let schedule = Schedule::new(&flat.dependencies, &devices, home.index(), width);
        let sides = open_branches(&schedule.branches, setting)?;
        let mut services = vec![Some(setting.services)];
        for side in &sides {
            services.push(
                (side.device == home)
                    .then(|| side.services(side.strand.queue(), setting.needs))
                    .transpose()?,
            );
        }

        let mut images = Vec::from_iter(runtime.devices().map(|_| ArgumentImage::default()));
        images[home.index()] = ArgumentImage::with_capacity(operations.len() * USUAL_BLOCK_BYTES);
        let mut staged = Vec::with_capacity(operations.len());
        for (operation, place) in operations.iter().zip(&schedule.places) {
            let Some(branch) = place.as_ref().map(|place| place.branch) else {
                staged.push(None);
                continue;
            };
            let device = runtime.device(schedule.branches[branch])?;
            let image = &mut images[device.index()];
            staged.push(operation.stage(device, services[branch].as_ref(), image, &mut checked)?);
        }
        let (mut stores, mut bases) = (Vec::new(), Vec::new());
        for (device, image) in runtime.devices().zip(images) {
            let new_store = || ArgumentStore::new(device, 2 * image.size() + PATCH_BYTES);
            let mut store = (image.size() > 0).then(new_store).transpose()?;
            bases.push(store.as_mut().map_or(0, |it| it.append(&image).expect("the store is new")));
            stores.push(store);
        }
        for ((_, arguments), device) in
            staged.iter_mut().zip(&devices).filter_map(|(it, device)| it.as_mut().zip(*device))
        {
            *arguments += bases[device];
        }

        let (stale, steps, slots, points) = Default::default();
        let mut program =
            Self { setting, stores, stale, sides, services, steps, slots, checked, points };
        let edges = runtime.memory().is_watched().then_some(&flat.dependencies[..]);
        program.lay_out(&schedule, operations, edges, staged);
        // Whether kernels move depends on all of them.
        if moved.is_some() {
            program.slots.fill(None);
        }
        Ok(program)
    }

    /// Writes the stale operations again. Returns false if the program has to be built anew: because
    /// it cannot be patched so, or because memory that it names has been freed. Building finds what
    /// is at those addresses now, or gives an error where the GPU would have written to them.
    #[inline]
    pub fn refresh(&mut self, operations: &[Operation]) -> bool {
        self.checked.are_current() && (self.stale.is_empty() || self.patch(operations).is_some())
    }

    /// Submits its steps. The end of `runner` is then after all of them, even if one has failed.
    ///
    /// # Safety
    /// As for [`Stream::launch_graph_raw`](crate::Stream::launch_graph_raw); and the stores last until
    /// the launch has ended.
    #[inline]
    pub unsafe fn run(&mut self, runner: &Runner) -> Result<()> {
        let Self { steps, sides, points, .. } = self;
        let (trunk, mut nodes) = (runner.strand.line(), Vec::<OwnedLine>::new());
        let result = steps.iter().try_for_each(|(branch, step)| {
            let runner = branch.checked_sub(1).map_or(runner, |side| &sides[side]);
            let as_node = |work: &dyn Fn() -> Result<()>| {
                nodes.last().map_or_else(work, |node| node.act(work))
            };
            match step {
                Step::Run(run) => {
                    // SAFETY: promised by the caller.
                    as_node(&|| unsafe { runner.strand.replay(run) }.map_err(Into::into))?
                }
                // SAFETY: as above.
                Step::Direct(operation) => as_node(&|| unsafe { operation.run(runner) })?,
                Step::Node(after) => {
                    let node = trunk.map(|trunk| trunk.fork());
                    node.iter().for_each(|node| {
                        after.iter().for_each(|&other| node.follow(*nodes[other]))
                    });
                    nodes.extend(node);
                }
                Step::Tell(point) => points[*point] = runner.strand.announced_point()?,
                Step::Await(point) => runner.strand.wait_for(&points[*point])?,
            }
            Ok(())
        });
        trunk.inspect(|trunk| nodes.iter().for_each(|node| trunk.follow(**node)));
        // So that their signals can be used again.
        points.fill(Point::default());
        result.inspect_err(|_| {
            sides.iter().for_each(|side| _ = runner.strand.wait_for(&side.strand.point()))
        })
    }

    fn lay_out(
        &mut self,
        schedule: &Schedule,
        operations: &[Operation],
        edges: Option<&[Dependencies]>,
        staged: Vec<Option<Staged>>,
    ) {
        let coherence = &self.setting.device.runtime().context.coherence;
        // For each branch, the run that its next packet can join, and whether it has begun.
        let mut open = vec![None; schedule.branches.len()];
        let mut has_begun = Vec::from_iter((0..open.len()).map(|branch| branch == 0));
        let (mut point_of, mut awaits_start) = (BTreeMap::new(), false);
        self.slots.reserve(operations.len());
        // This place is for telling the start, if some branch turns out to wait for that.
        self.steps.extend((open.len() > 1).then_some((0, Step::Direct(Operation::Empty))));
        for (index, (place, staged)) in schedule.places.iter().zip(staged).enumerate() {
            if let Some(edges) = edges {
                self.steps.push((0, Step::Node(edges[index].clone())));
                open.fill(None);
            }
            let Some(place) = place else {
                self.slots.push(None);
                continue;
            };
            let branch = place.branch;
            let is_root =
                !std::mem::replace(&mut has_begun[branch], true) && place.waits.is_empty();
            awaits_start |= is_root;
            for point in place.waits.iter().map(|other| point_of[other]).chain(is_root.then_some(0))
            {
                self.steps.push((branch, Step::Await(point)));
                open[branch] = None;
            }
            if staged.is_none() || open[branch].is_none() {
                // Most graphs are one run.
                let expected = if self.steps.is_empty() { operations.len() } else { 0 };
                let run = || Step::Run(Run::new(coherence[schedule.branches[branch]], expected));
                self.steps.push((
                    branch,
                    staged.map_or_else(|| Step::Direct(operations[index].clone()), |_| run()),
                ));
                open[branch] = staged.map(|_| self.steps.len() - 1);
            }
            let step = open[branch].unwrap_or(self.steps.len() - 1);
            let at =
                if let Step::Run(run) = &mut self.steps[step].1 { run.push(staged) } else { 0 };
            self.slots.push(self.services[branch].map(|_| (step, at)));
            if place.is_awaited {
                point_of.insert(index, point_of.len() + 1);
                self.steps.push((branch, Step::Tell(point_of.len())));
                open[branch] = None;
            }
        }
        self.steps.extend(schedule.loose_ends.iter().map(|end| (0, Step::Await(point_of[end]))));
        if awaits_start {
            self.steps[0].1 = Step::Tell(0);
        }
        self.points =
            vec![Point::default(); if self.sides.is_empty() { 0 } else { point_of.len() + 1 }];
    }

    /// Only the work of the launch's own device is patched, and only with work of the same form.
    #[inline(never)]
    fn patch(&mut self, operations: &[Operation]) -> Option<()> {
        let (home, count) = (self.setting.device, self.stale.len());
        let mut image = ArgumentImage::with_capacity(count * USUAL_BLOCK_BYTES);
        let mut packets = Vec::with_capacity(count);
        self.stale.sort_unstable();
        self.stale.dedup();
        for index in self.stale.drain(..) {
            let (operation, (step, at)) = (&operations[index], self.slots[index]?);
            let (device, (branch, written)) = (operation.device(home), &mut self.steps[step]);
            if device.is_some_and(|device| device != home.index()) {
                return None;
            }
            match written {
                Step::Direct(direct) => *direct = operation.clone(),
                _ if device.is_none() => packets.push((step, at, None)),
                _ => {
                    let services = self.services[*branch].as_ref();
                    let staged =
                        operation.stage(home, services, &mut image, &mut self.checked).ok()??;
                    packets.push((step, at, Some(staged)));
                }
            }
        }
        let base = match image.size() {
            0 => 0,
            _ => self.stores[home.index()].as_mut()?.append(&image)?,
        };
        for (step, at, staged) in packets {
            if let Step::Run(run) = &mut self.steps[step].1 {
                run.replace(at, staged.map(|(dispatch, offset)| (dispatch, base + offset)));
            }
        }
        Some(())
    }
}

/// A runner for each branch but the first. On another device the first is an ordinary stream.
fn open_branches(devices: &[usize], setting: Setting) -> Result<Vec<Runner>> {
    let (runtime, mut sides) = (setting.device.runtime(), Vec::new());
    let mut trunks = BTreeMap::from_iter(setting.beside.map(|it| (setting.device.index(), it)));
    for (branch, device) in devices.iter().enumerate().skip(1) {
        let number = devices[..branch].iter().filter(|other| *other == device).count();
        let request = match trunks.get(device) {
            Some(&(priority, beside)) => Request::Branch { priority, beside, number },
            None => Request::Shared(Priority::Normal),
        };
        let side =
            Runner::new(runtime.device(*device)?, request, |id| format!("graph branch {id}"))?;
        trunks.entry(*device).or_insert((Priority::Normal, side.strand.queue().address()));
        sides.push(side);
    }
    Ok(sides)
}

/// The operations with their kernels on `home`, if the rule of
/// [`KernelCall::portable`](crate::KernelCall::portable) moves them.
fn moved_home(
    operations: &[Operation],
    home: Device,
    checked: &mut Checked,
) -> Option<Vec<Operation>> {
    let mut first = None;
    let may_move = operations.iter().all(|operation| match operation {
        Operation::Kernel(call) => {
            let device = call.kernel().device();
            call.is_portable() && device != home && device == *first.get_or_insert(device)
        }
        other => !other.is_about_memory(),
    });
    let moved = |operation: &Operation| match operation {
        Operation::Kernel(call) => {
            Operation::Kernel(call.moved_to(home, checked).unwrap_or(call.clone()))
        }
        other => other.clone(),
    };
    (may_move && first.is_some()).then(|| operations.iter().map(moved).collect())
}
