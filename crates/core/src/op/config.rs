//! The shape of a launch, and whether hardware can run it.

use properties::Properties;
use queue::Dispatch;

use crate::error::LaunchError;
use crate::module::Kernel;

/// The size of a grid along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grid {
    /// In workgroups, as in HIP.
    Groups([u32; 3]),
    /// In work-items, as in OpenCL. The last workgroup along an axis may be partial.
    Items([u32; 3]),
}

/// How a kernel sees its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexSpace {
    /// How many axes are in use, from 1 to 3. The others have a size of 1.
    pub dimensions: u16,
    /// The id of the first work-item along each axis.
    pub offset: [u64; 3],
}

/// How many work-items to launch, and how they are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchConfig {
    /// The whole grid.
    pub grid: Grid,
    /// The work-items of one workgroup along each axis.
    pub group: [u32; 3],
    /// Dynamic shared memory for each workgroup, in bytes.
    pub shared_bytes: usize,
}

impl LaunchConfig {
    /// A row of `groups` workgroups with `group_size` work-items each.
    pub const fn new(groups: u32, group_size: u32) -> Self {
        Self { grid: Grid::Groups([groups, 1, 1]), group: [group_size, 1, 1], shared_bytes: 0 }
    }

    /// Enough workgroups of 256 for `items` work-items. The kernel must ignore the excess.
    pub const fn covering(items: u32) -> Self {
        Self::new(items.div_ceil(256), 256)
    }

    /// The same, with dynamic shared memory.
    #[must_use]
    pub const fn with_shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Fails if `kernel` cannot be launched in this shape.
    #[inline(always)]
    pub fn check(&self, kernel: &Kernel) -> Result<(), LaunchError> {
        let (device, metadata) = (kernel.device(), kernel.metadata());
        let (gpu, group) = (device.properties(), self.group);
        let (Grid::Groups(counts) | Grid::Items(counts)) = self.grid;
        if !on_every_axis(|axis| counts[axis] != 0 && group[axis] != 0) {
            return Err(LaunchError::Empty);
        }
        let fits_axes = on_every_axis(|axis| group[axis] <= gpu.max_group_extent[axis]);
        let group_size = || group.iter().map(|&side| u64::from(side)).product::<u64>();
        if !fits_axes || group_size() > gpu.max_group_size.into() {
            return Err(LaunchError::GroupTooLarge(group));
        }
        if group_size() > metadata.max_workgroup_size.into() {
            return Err(LaunchError::OverLaunchBounds(metadata.max_workgroup_size));
        }
        if let Some(required) = metadata.required_workgroup_size.filter(|shape| *shape != group) {
            return Err(LaunchError::WrongGroup(required));
        }
        let needed = (self.shared_bytes as u64).saturating_add(metadata.group_segment_size.into());
        if needed > gpu.lds_bytes.into() {
            return Err(LaunchError::TooMuchSharedMemory { needed, limit: gpu.lds_bytes });
        }
        if scratch_bytes(kernel) * u64::from(metadata.wavefront_size)
            > Properties::MAX_WAVE_SCRATCH_BYTES.into()
        {
            return Err(LaunchError::TooMuchScratch(scratch_bytes(kernel) as u32));
        }
        let fits = |axis: usize| counts[axis].checked_mul(group[axis]).is_some();
        let is_whole = |axis: usize| counts[axis].is_multiple_of(group[axis]);
        match self.grid {
            Grid::Groups(_) if !on_every_axis(fits) => Err(LaunchError::GridTooLarge),
            Grid::Items(_) if metadata.uniform_workgroup_size && !on_every_axis(is_whole) => {
                Err(LaunchError::PartialGroup)
            }
            _ => Ok(()),
        }
    }

    /// The contents of the packet, for a shape that has passed [`Self::check`].
    #[inline(always)]
    pub(crate) fn dispatch(&self, kernel: &Kernel) -> Dispatch {
        let [width, height, depth] = self.group;
        let grid = match self.grid {
            Grid::Groups([x, y, z]) => [x * width, y * height, z * depth],
            Grid::Items(items) => items,
        };
        let mut dispatch = Dispatch::new(kernel.object(), grid, self.group.map(|side| side as u16));
        dispatch.lds_bytes = self.shared_bytes as u32 + kernel.metadata().group_segment_size;
        dispatch.scratch_bytes = scratch_bytes(kernel) as u32;
        dispatch
    }
}

/// Written out, since a loop here is not unrolled and every launch pays for it.
#[inline(always)]
fn on_every_axis(holds: impl Fn(usize) -> bool) -> bool {
    holds(0) && holds(1) && holds(2)
}

#[inline]
fn scratch_bytes(kernel: &Kernel) -> u64 {
    let metadata = kernel.metadata();
    let stack = if metadata.uses_dynamic_stack { kernel.device().stack_bytes() } else { 0 };
    metadata.private_segment_size.max(stack).into()
}
