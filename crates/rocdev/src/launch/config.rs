//! The shape of a launch, and whether hardware can run it.

use queue::Dispatch;

use crate::{Kernel, LaunchError};

/// The most scratch memory that a work-item can have: a wave of 64 may have 2^13 - 1 KiB.
pub const MAX_STACK_BYTES: u32 = ((1 << 13) - 1) * 1024 / 64;

/// The size of a grid along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grid {
    /// In workgroups, as in HIP.
    Groups([u32; 3]),
    /// In work-items, as in OpenCL. The last workgroup along an axis may be partial.
    Items([u32; 3]),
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
    pub fn check(&self, kernel: &Kernel) -> Result<(), LaunchError> {
        self.dispatch(kernel).map(drop)
    }

    #[inline]
    pub(crate) fn dispatch(&self, kernel: &Kernel) -> Result<Dispatch, LaunchError> {
        let (device, metadata) = (kernel.device(), kernel.metadata());
        let (gpu, group) = (device.properties(), self.group);
        let (Grid::Groups(counts) | Grid::Items(counts)) = self.grid;
        if counts.contains(&0) || group.contains(&0) {
            return Err(LaunchError::Empty);
        }
        let fits_axes = (0..3).all(|axis| group[axis] <= gpu.max_group_extent[axis]);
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
        let stack = if metadata.uses_dynamic_stack { device.stack_bytes() } else { 0 };
        let scratch_bytes = metadata.private_segment_size.max(stack);
        if scratch_bytes > MAX_STACK_BYTES * (64 / metadata.wavefront_size) {
            return Err(LaunchError::TooMuchScratch(scratch_bytes));
        }
        let grid = self.items(metadata.uniform_workgroup_size)?;
        Ok(Dispatch {
            kernel_object: kernel.object(),
            grid,
            group: group.map(|side| side as u16),
            dimensions: 3,
            lds_bytes: needed as u32,
            scratch_bytes,
        })
    }

    #[inline]
    fn items(&self, whole_groups_only: bool) -> Result<[u32; 3], LaunchError> {
        match self.grid {
            Grid::Groups(groups) => {
                let along = |axis: usize| groups[axis].checked_mul(self.group[axis]);
                match [along(0), along(1), along(2)] {
                    [Some(x), Some(y), Some(z)] => Ok([x, y, z]),
                    _ => Err(LaunchError::GridTooLarge),
                }
            }
            Grid::Items(items) => {
                let whole = (0..3).all(|axis| items[axis].is_multiple_of(self.group[axis]));
                if whole || !whole_groups_only { Ok(items) } else { Err(LaunchError::PartialGroup) }
            }
        }
    }
}
