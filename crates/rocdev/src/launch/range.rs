//! Launches whose work-items are numbered as in OpenCL.

use super::{Arguments, Launch, LaunchConfig};
use crate::{Kernel, Result, Stream};

/// How a kernel sees its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexSpace {
    /// How many axes are in use, from 1 to 3. The others have a size of 1.
    pub dimensions: u16,
    /// The id of the first work-item along each axis.
    pub offset: [u64; 3],
}

impl Stream {
    /// Like [`Self::launch_raw`], whose grids have three axes and start at zero. It cannot be
    /// captured in a graph.
    ///
    /// # Safety
    /// As for [`Self::launch_raw`].
    #[inline]
    pub unsafe fn launch_range_raw(
        &self,
        kernel: &Kernel,
        config: &LaunchConfig,
        space: IndexSpace,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let mut launch = Launch::new(kernel, config, arguments);
        launch.prepare(self, self.lane())?;
        launch.dimensions = space.dimensions.clamp(1, 3);
        launch.services.global_offset = space.offset;
        // SAFETY: promised by the caller.
        unsafe { launch.submit(self)? };
        launch.finish(self)
    }
}
