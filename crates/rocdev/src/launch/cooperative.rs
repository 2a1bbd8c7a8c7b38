//! Launches whose workgroups are all resident at once, and so can wait for each other.
//!
//! They run on the device's one cooperative queue, which waits for the stream before and is waited
//! for by it afterwards.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use memory::{HostMemory, MemoryObject};
use queue::{Dispatch, Lane, Request, Room, Watch};

use super::{Arguments, KernelCall, Launch};
use crate::builtin::Call;
use crate::{
    Device, Error, Fault, Kernel, LaunchConfig, LaunchError, Result, Runtime, Stream, fault,
};

/// Where grids count in memory, the count has 16 bits.
const MAX_COUNTED_GROUPS: u64 = 65_535;

/// One device's part in a cooperative launch.
#[derive(Clone, Copy, Debug)]
pub struct CooperativeGrid<'a> {
    /// The stream whose order it runs in.
    pub stream: &'a Stream,
    /// The kernel, loaded on that stream's device.
    pub kernel: &'a Kernel,
    /// Its shape.
    pub config: LaunchConfig,
    /// Its arguments.
    pub arguments: Arguments<'a>,
}

/// What the device library reads to synchronise a grid.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SyncBlock {
    shared_counter: u64,
    grid_id: u32,
    grid_count: u32,
    items_of_earlier_grids: u64,
    items_of_all_grids: u64,
    own_counter: u64,
    groups: u64,
}

/// A device's one lane on its cooperative queue.
pub(crate) struct CooperativeLane {
    lane: Lane,
    watch: Watch,
}

impl CooperativeLane {
    fn new(device: Device) -> Result<Self> {
        let lane = device.new_lane(Request::Cooperative)?;
        let report = move || fault::raise(Some(device.index()), Fault::Cooperative);
        let watch = Watch::new(lane.queue().clone(), report);
        Ok(Self { lane, watch: watch.map_err(|error| Error::NoThread(error.kind()))? })
    }
}

struct Part<'a> {
    stream: &'a Stream,
    on: &'static CooperativeLane,
    launch: Launch<'a>,
    groups: u32,
    init_barrier: Option<Call>,
}

impl Runtime {
    /// Launches one grid on each of several devices, or just one. Its workgroups can synchronise
    /// with each other, and with those of the other grids. None starts unless all are valid.
    ///
    /// # Safety
    /// As for [`Stream::launch_raw`], for each grid.
    pub unsafe fn launch_cooperative_raw(&self, grids: &[CooperativeGrid<'_>]) -> Result<()> {
        let Some(first) = grids.first() else { return Ok(()) };
        let device_of = |at: usize| grids[at].stream.device();
        if (0..grids.len()).any(|at| (0..at).any(|earlier| device_of(earlier) == device_of(at))) {
            return Err(Error::InvalidValue("two grids of a cooperative launch share a device"));
        }
        let parts = grids.iter().map(Part::new).collect::<Result<Vec<_>>>()?;
        if grids.len() == 1 && first.stream.is_capturing() {
            let call = KernelCall::new(first.kernel, &first.config, first.arguments)?;
            return first.stream.capture_call(call.with_cooperative(true));
        }
        grids.iter().try_for_each(|grid| grid.stream.check_uncaptured())?;
        let counter =
            (grids.len() > 1).then(|| shared_counter(first.stream.device())).transpose()?;
        let mut sync = SyncBlock {
            shared_counter: counter.as_ref().map_or(0, |counter| counter.address() as u64),
            grid_count: grids.len() as u32,
            items_of_all_grids: parts.iter().map(Part::items).sum(),
            ..Zeroable::zeroed()
        };
        let waits = self.settings().serialize_kernels;
        if waits.before {
            grids.iter().try_for_each(|grid| grid.stream.synchronize())?;
        }
        for part in &parts {
            // SAFETY: promised by the caller.
            unsafe {
                part.submit(SyncBlock { groups: part.groups.into(), ..sync }, counter.clone())?
            };
            sync.grid_id += 1;
            sync.items_of_earlier_grids += part.items();
        }
        // No grid can finish before all have started, so any wait comes last.
        parts.into_iter().try_for_each(|part| {
            part.launch.finish(part.stream)?;
            if waits.after { part.stream.synchronize() } else { Ok(()) }
        })
    }
}

impl<'a> Part<'a> {
    fn new(grid: &'a CooperativeGrid<'a>) -> Result<Self> {
        let &CooperativeGrid { stream, kernel, ref config, arguments } = grid;
        let device = stream.device();
        if device.properties().cooperative_compute_units == 0 {
            return Err(Error::Unsupported("cooperative launch"));
        }
        config.check(kernel)?;
        let groups = resident_groups(kernel, &config.dispatch(kernel), config.shared_bytes)?;
        let on =
            device.state().cooperative_lane.get_or_try_init(|| CooperativeLane::new(device))?;
        let mut launch = Launch::new(kernel, config, arguments);
        launch.prepare(stream, &on.lane)?;
        Ok(Self {
            stream,
            on,
            launch,
            groups,
            init_barrier: device.builtins()?.init_grid_barrier(groups),
        })
    }

    fn items(&self) -> u64 {
        self.launch
            .config
            .dispatch(self.launch.kernel)
            .grid
            .iter()
            .map(|&side| u64::from(side))
            .product()
    }

    /// # Safety
    /// As for [`Stream::launch_raw`].
    unsafe fn submit(&self, sync: SyncBlock, counter: Option<Arc<MemoryObject>>) -> Result<()> {
        let (size, align) = (size_of::<SyncBlock>(), align_of::<SyncBlock>());
        let init_room = self.init_barrier.as_ref().map_or(Room::default(), Call::room);
        let room = Room::WAIT
            + init_room
            + Room::arguments(size, align)
            + self.launch.room()
            + Room::MARKER;
        self.stream.ordered(|stream_lane| {
            let earlier = stream_lane.completion()?;
            // One submission, so that no other grid comes between the barrier's set-up and its use.
            let finished = self.on.lane.submit(room, |writer| {
                writer.act_for(stream_lane);
                earlier.iter().try_for_each(|earlier| writer.wait_for(earlier))?;
                writer.acquire_next();
                let sync = writer.arguments(size, align, |block| {
                    block.copy_from_slice(bytemuck::bytes_of(&sync))
                });
                // SAFETY: the set-up touches no memory, and the caller vouches for the kernel.
                unsafe {
                    self.init_barrier.iter().try_for_each(|call| call.write(writer))?;
                    self.launch.write(writer, sync)?;
                }
                counter.into_iter().for_each(|counter| writer.hold(counter));
                writer.mark()
            })?;
            self.on.watch.wake();
            Ok(stream_lane.wait_for(&finished.into())?)
        })
    }
}

/// The workgroups of `dispatch`, if they can all be resident.
fn resident_groups(kernel: &Kernel, dispatch: &Dispatch, shared_bytes: usize) -> Result<u32> {
    let (gpu, group) = (kernel.device().properties(), dispatch.group.map(u32::from));
    let along = |axis: usize| u64::from(dispatch.grid[axis].div_ceil(group[axis]));
    let groups = along(0).saturating_mul(along(1)).saturating_mul(along(2));
    let per_unit = kernel.resident_groups(group.iter().product(), shared_bytes);
    let limit =
        (u64::from(per_unit) * u64::from(gpu.cooperative_compute_units)).min(MAX_COUNTED_GROUPS);
    if groups > limit {
        Err(LaunchError::NotResident { groups, limit }.into())
    } else {
        Ok(groups as u32)
    }
}

/// A zeroed counter that the GPUs of one launch update atomically.
fn shared_counter(device: Device) -> Result<Arc<MemoryObject>> {
    let memory = device.runtime().memory();
    let counter = memory.allocate_host(device.index(), size_of::<u64>(), HostMemory::COHERENT)?;
    // SAFETY: the allocation is new, aligned and mapped for the CPU.
    unsafe { (counter.address() as *mut u64).write(0) };
    Ok(Arc::new(counter))
}
