//! Launches whose workgroups are all resident at once, and so can wait for each other.
//!
//! They run on the device's one cooperative queue, which waits for the runner before and is waited
//! for by it afterwards.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use once_cell::sync::OnceCell;
use queue::{Request, Room, Strand};

use super::Runner;
use super::builtin::Call;
use crate::device::{Device, PerDevice};
use crate::error::{Error, Fault, LaunchError, Result};
use crate::module::Services;
use crate::op::{GridPlace, Launch};

/// Where grids count in memory, the count has 16 bits.
const MAX_COUNTED_GROUPS: u64 = 65_535;
/// How long the queue may make no progress before it is asked whether an error has stopped it.
/// Asking interrupts the kernel that is running.
const STALL: Duration = Duration::from_millis(30);

static QUEUES: PerDevice<OnceCell<CooperativeQueue>> = PerDevice::new();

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

struct CooperativeQueue {
    strand: Strand,
    is_watched: AtomicBool,
}

impl Runner {
    /// # Safety
    /// As for [`Self::launch`]; and the launch has been checked.
    pub(super) unsafe fn launch_cooperative(
        &self,
        launch: &Launch<'_>,
        place: Option<&GridPlace>,
    ) -> Result<()> {
        let (device, groups) = (self.device, check_resident(launch)?);
        let on = QUEUES.of(device).get_or_try_init(|| {
            let strand = device.new_strand(Request::Cooperative)?;
            Ok::<_, Error>(CooperativeQueue { strand, is_watched: AtomicBool::new(false) })
        })?;
        let sync = SyncBlock {
            shared_counter: place.map_or(0, |place| place.counter.address() as u64),
            grid_id: place.map_or(0, |place| place.index),
            grid_count: place.map_or(1, |place| place.count),
            items_of_earlier_grids: place.map_or(0, |place| place.items_before),
            items_of_all_grids: place.map_or(launch.items(), |place| place.items_of_all),
            own_counter: 0,
            groups: groups.into(),
        };
        let init_barrier = device.builtins()?.init_grid_barrier(groups);
        let (size, align) = (size_of::<SyncBlock>(), align_of::<SyncBlock>());
        let init_room = init_barrier.as_ref().map_or(Room::default(), Call::room);
        let room =
            Room::WAIT + init_room + Room::arguments(size, align) + launch.room() + Room::MARKER;
        let submit = |services| {
            let earlier = self.strand.completion()?;
            // One submission, so that no other grid comes between the barrier's set-up and its use.
            let finished = on.strand.submit(room, |writer| {
                writer.act_for(&self.strand);
                earlier.iter().try_for_each(|earlier| writer.wait_for(earlier))?;
                writer.acquire_next();
                let grid_sync = writer.arguments(size, align, |block| {
                    block.copy_from_slice(bytemuck::bytes_of(&sync))
                });
                // SAFETY: the set-up touches no memory, and the caller vouches for the kernel.
                unsafe {
                    init_barrier.iter().try_for_each(|call| call.write(writer))?;
                    launch.write(writer, &Services { grid_sync, ..services })?;
                }
                place.inspect(|place| writer.hold(place.counter.clone()));
                writer.mark()
            })?;
            self.strand.wait_for(&finished.into())?;
            on.watch(device)
        };
        // SAFETY: promised by the caller.
        unsafe { self.with_services(launch, on.strand.queue(), submit) }
    }
}

impl CooperativeQueue {
    /// ROCr gives this queue's errors to nobody, so the reactor looks at it for as long as it is busy.
    fn watch(&'static self, device: Device) -> Result<()> {
        if self.is_watched.swap(true, SeqCst) {
            return Ok(());
        }
        let queue = self.strand.queue();
        let (mut progress, mut since) = (queue.progress(), Instant::now());
        let look = move || {
            if !queue.may_be_busy() {
                self.is_watched.store(false, SeqCst);
                // A launch in between has found the queue watched.
                return queue.may_be_busy() && !self.is_watched.swap(true, SeqCst);
            }
            let is_stalled = std::mem::replace(&mut progress, queue.progress()) == progress;
            let is_due = is_stalled && since.elapsed() > STALL;
            if is_due && queue.is_stopped() {
                device.raise(Fault::Cooperative);
            }
            if is_due || !is_stalled {
                since = Instant::now();
            }
            true
        };
        device.runtime().watch(look).inspect_err(|_| self.is_watched.store(false, SeqCst))
    }
}

impl Launch<'_> {
    /// The work-items of its grid.
    pub(crate) fn items(&self) -> u64 {
        self.dispatch().grid.iter().map(|&side| u64::from(side)).product()
    }
}

/// The workgroups of a launch that has been checked, if they can all be resident.
pub(crate) fn check_resident(launch: &Launch<'_>) -> Result<u32> {
    let (kernel, dispatch) = (launch.kernel, launch.dispatch());
    let (gpu, group) = (kernel.device().properties(), dispatch.group.map(u32::from));
    if gpu.cooperative_compute_units == 0 {
        return Err(Error::Unsupported("cooperative launch"));
    }
    let along = |axis: usize| u64::from(dispatch.grid[axis].div_ceil(group[axis]));
    let groups = along(0).saturating_mul(along(1)).saturating_mul(along(2));
    let per_unit = kernel.resident_groups(group.iter().product(), launch.config.shared_bytes);
    let limit =
        (u64::from(per_unit) * u64::from(gpu.cooperative_compute_units)).min(MAX_COUNTED_GROUPS);
    if groups > limit {
        Err(LaunchError::NotResident { groups, limit }.into())
    } else {
        Ok(groups as u32)
    }
}
