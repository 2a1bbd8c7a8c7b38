//! The arguments that the runtime passes to a kernel on its own account.

use code_object::Hidden;
use queue::{Dispatch, Lane};

use crate::{Result, Stream};

/// What a kernel's argument block holds besides the caller's values, worked out once.
pub(crate) struct Layout {
    pub explicit_bytes: usize,
    pub needs: Needs,
}

/// The services that a kernel may use, each of which costs something to set up.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Needs {
    pub hostcall: bool,
    pub heap: bool,
    pub printf_buffer: bool,
    queue: bool,
}

/// The addresses of those services for one launch; null where the kernel has no need.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Services {
    pub hostcall: usize,
    pub heap: usize,
    pub printf: usize,
    pub queue: usize,
    /// The id of the first work-item, which only OpenCL moves from zero.
    pub global_offset: [u64; 3],
}

impl Needs {
    #[inline]
    pub fn any(self) -> bool {
        self.hostcall | self.heap | self.printf_buffer | self.queue
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            hostcall: self.hostcall | other.hostcall,
            heap: self.heap | other.heap,
            printf_buffer: self.printf_buffer | other.printf_buffer,
            queue: self.queue | other.queue,
        }
    }
}

impl Services {
    /// Those of `needs` that all launches on `lane` share, ready for the next work of `stream`.
    #[inline]
    pub fn shared(stream: &Stream, lane: &Lane, needs: Needs) -> Result<Self> {
        let device = stream.device();
        device.runtime().check()?;
        Ok(Self {
            hostcall: if needs.hostcall { device.hostcall_buffer(lane.queue())? } else { 0 },
            heap: if needs.heap { device.heap_for(stream)? } else { 0 },
            printf: 0,
            global_offset: [0; 3],
            queue: if needs.queue { lane.queue().address() } else { 0 },
        })
    }
}

impl Layout {
    pub fn new(metadata: &code_object::Kernel, has_printf_formats: bool) -> Self {
        let uses = |kind| metadata.hidden_offset(kind).is_some();
        let needs = Needs {
            hostcall: uses(Hidden::HostcallBuffer),
            heap: uses(Hidden::Heap),
            printf_buffer: uses(Hidden::PrintfBuffer) && has_printf_formats,
            queue: uses(Hidden::QueuePointer),
        };
        Self { explicit_bytes: metadata.explicit_size() as usize, needs }
    }

    /// Fills in everything after the explicit arguments. Offsets come from the metadata, which
    /// makes this the same for every version of code object.
    #[inline]
    pub fn write(
        &self,
        metadata: &code_object::Kernel,
        dispatch: &Dispatch,
        services: &Services,
        grid_sync: usize,
        block: &mut [u8],
    ) {
        if block.len() == self.explicit_bytes {
            return;
        }
        block[self.explicit_bytes..].fill(0);
        let (grid, group) = (dispatch.grid, dispatch.group.map(u32::from));
        // A shift in the common case: six divisions would be a good part of a launch.
        let whole_groups = |axis: usize| match group[axis].is_power_of_two() {
            true => grid[axis] >> group[axis].trailing_zeros(),
            false => grid[axis] / group[axis],
        };
        for hidden in &metadata.hidden {
            let place = &mut block[hidden.offset as usize..];
            let mut put = |bytes: &[u8]| place[..bytes.len()].copy_from_slice(bytes);
            match hidden.kind {
                Hidden::BlockCount(axis) => put(&whole_groups(axis).to_le_bytes()),
                Hidden::GroupSize(axis) => put(&dispatch.group[axis].to_le_bytes()),
                Hidden::Remainder(axis) => {
                    put(&((grid[axis] - whole_groups(axis) * group[axis]) as u16).to_le_bytes())
                }
                Hidden::GridDimensions => put(&dispatch.dimensions.to_le_bytes()),
                Hidden::DynamicLdsSize => {
                    put(&(dispatch.lds_bytes - metadata.group_segment_size).to_le_bytes());
                }
                Hidden::HostcallBuffer => put(&services.hostcall.to_le_bytes()),
                Hidden::Heap => put(&services.heap.to_le_bytes()),
                Hidden::PrintfBuffer => put(&services.printf.to_le_bytes()),
                Hidden::QueuePointer => put(&services.queue.to_le_bytes()),
                Hidden::GridSync => put(&grid_sync.to_le_bytes()),
                Hidden::GlobalOffset(axis) => put(&services.global_offset[axis].to_le_bytes()),
                _ => {}
            }
        }
    }
}
