//! The arguments that the runtime passes to a kernel on its own account.
//!
//! A launch works out all of their values, and copies those that the kernel takes. Where each goes
//! comes from the metadata, once, which makes this the same for every version of code object.

use std::mem::offset_of;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use code_object::Hidden;
use queue::Dispatch;

use super::{Needs, Services};

/// What a kernel's argument block holds besides the caller's values.
pub(crate) struct Layout {
    pub explicit_bytes: usize,
    /// Where the value of each parameter goes.
    pub parameters: Box<[Range<usize>]>,
    pub needs: Needs,
    stretches: Vec<Stretch>,
    /// Bytes of local data share that are not dynamic.
    static_lds_bytes: u32,
}

/// The values for one launch, in the order that compilers use, so that most kernels take them in
/// two stretches.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Values {
    whole_groups: [u32; 3],
    group: [u16; 3],
    remainder: [u16; 3],
    global_offset: [u64; 3],
    dimensions: u16,
    _padding: u16,
    dynamic_lds_bytes: u32,
    printf: usize,
    hostcall: usize,
    grid_sync: usize,
    heap: usize,
    queue: usize,
}

/// Bytes that are adjacent both in [`Values`] and in the argument block.
struct Stretch {
    from: usize,
    to: usize,
    size: usize,
}

impl Layout {
    pub fn new(metadata: &code_object::Kernel, needs: Needs) -> Self {
        let mut stretches = Vec::<Stretch>::new();
        for hidden in &metadata.hidden {
            let Some(from) = Values::place_of(hidden.kind) else { continue };
            let (to, size) = (hidden.offset as usize, hidden.kind.size() as usize);
            match stretches.last_mut() {
                Some(last) if (last.from + last.size, last.to + last.size) == (from, to) => {
                    last.size += size;
                }
                _ => stretches.push(Stretch { from, to, size }),
            }
        }
        let place = |it: &code_object::Argument| it.offset as usize..(it.offset + it.size) as usize;
        Self {
            explicit_bytes: metadata.explicit_size() as usize,
            parameters: metadata.arguments.iter().map(place).collect(),
            needs,
            stretches,
            static_lds_bytes: metadata.group_segment_size,
        }
    }

    /// Fills in everything after the explicit arguments.
    #[inline]
    pub fn write(
        &self,
        dispatch: &Dispatch,
        services: &Services,
        global_offset: [u64; 3],
        block: &mut [u8],
    ) {
        if block.len() == self.explicit_bytes {
            return;
        }
        let (grid, group) = (dispatch.grid, dispatch.group.map(u32::from));
        // A shift in the common case: three divisions would be a good part of a launch.
        let whole_groups = [0, 1, 2].map(|axis| match group[axis].is_power_of_two() {
            true => grid[axis] >> group[axis].trailing_zeros(),
            false => grid[axis] / group[axis],
        });
        let values = Values {
            whole_groups,
            group: dispatch.group,
            remainder: [0, 1, 2].map(|axis| (grid[axis] - whole_groups[axis] * group[axis]) as u16),
            global_offset,
            dimensions: dispatch.dimensions,
            _padding: 0,
            dynamic_lds_bytes: dispatch.lds_bytes - self.static_lds_bytes,
            printf: services.printf,
            hostcall: services.hostcall,
            grid_sync: services.grid_sync,
            heap: services.heap,
            queue: services.queue,
        };
        block[self.explicit_bytes..].fill(0);
        for &Stretch { from, to, size } in &self.stretches {
            block[to..][..size].copy_from_slice(&bytemuck::bytes_of(&values)[from..][..size]);
        }
    }
}

impl Values {
    /// `None` for an argument that stays zero.
    fn place_of(kind: Hidden) -> Option<usize> {
        let (first, axis) = match kind {
            Hidden::BlockCount(axis) => (offset_of!(Self, whole_groups), axis),
            Hidden::GroupSize(axis) => (offset_of!(Self, group), axis),
            Hidden::Remainder(axis) => (offset_of!(Self, remainder), axis),
            Hidden::GlobalOffset(axis) => (offset_of!(Self, global_offset), axis),
            Hidden::GridDimensions => (offset_of!(Self, dimensions), 0),
            Hidden::DynamicLdsSize => (offset_of!(Self, dynamic_lds_bytes), 0),
            Hidden::PrintfBuffer => (offset_of!(Self, printf), 0),
            Hidden::HostcallBuffer => (offset_of!(Self, hostcall), 0),
            Hidden::GridSync => (offset_of!(Self, grid_sync), 0),
            Hidden::Heap => (offset_of!(Self, heap), 0),
            Hidden::QueuePointer => (offset_of!(Self, queue), 0),
            // Kernels cannot launch kernels, and from gfx9 on the apertures are in registers.
            _ => return None,
        };
        Some(first + axis * kind.size() as usize)
    }
}
