//! The kernels of `kernels/builtin.cl`, loaded on a device when it first needs one.

use bytemuck::{Pod, Zeroable};
use memory::MemoryObject;
use once_cell::sync::OnceCell;
use queue::{ArgumentImage, Dispatch, Room, Writer};

use crate::device::{Device, PerDevice};
use crate::error::{Error, Result};
use crate::module::Kernel;
use crate::op::{End, Extent, Pitched};

const BUNDLE: &[u8] = include_bytes!("../../kernels/builtin.bundle");

/// The bytes that a work-item copies or fills at a time.
const CHUNK_BYTES: usize = 16;
const GROUP_SIZE: usize = 256;
/// Workgroups along a row for each compute unit: enough to saturate memory. Longer rows loop.
const GROUPS_PER_UNIT: usize = 8;
/// The argument bytes of the kernel that has most.
const MAX_ARGUMENT_BYTES: usize = 72;

static BUILTINS: PerDevice<OnceCell<Builtins>> = PerDevice::new();

pub(super) struct Builtins {
    copy: Kernel,
    fill: Kernel,
    write_value: Kernel,
    wait_value: Kernel,
    init_heap: Kernel,
    init_grid_barrier: Option<Kernel>,
    most_items_per_row: usize,
}

/// A built-in kernel with its grid and arguments, ready to be written to a queue.
pub(crate) struct Call {
    dispatch: Dispatch,
    arguments: [u8; MAX_ARGUMENT_BYTES],
    /// The size of the kernel's argument block, which may have hidden arguments that stay zero.
    block_bytes: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Rows {
    width: u64,
    stride: u64,
    group: [u32; 2],
}

impl Device {
    #[inline]
    pub(super) fn builtins(self) -> Result<&'static Builtins> {
        BUILTINS.of(self).get_or_try_init(|| {
            let module = self.load_module(BUNDLE)?;
            let gws = self.properties().architecture.syncs_grids_with_gws();
            let units = self.properties().compute_units as usize;
            Ok(Builtins {
                copy: module.kernel("rocdev_copy")?,
                fill: module.kernel("rocdev_fill")?,
                write_value: module.kernel("rocdev_write_value")?,
                wait_value: module.kernel("rocdev_wait_value")?,
                init_heap: module.kernel("rocdev_init_heap")?,
                init_grid_barrier: gws
                    .then(|| module.kernel("rocdev_init_grid_barrier"))
                    .transpose()?,
                most_items_per_row: units * GROUPS_PER_UNIT * GROUP_SIZE,
            })
        })
    }
}

impl Builtins {
    pub fn copy(&self, to: &End, from: &End, extent: Extent) -> Result<Call> {
        let ends = [words(to.on_gpu), words(from.on_gpu)];
        let transfer = to.written(Some(from), extent);
        let mut call = self.over_rows(&self.copy, extent, ends.as_flattened(), transfer)?;
        call.dispatch.reads_host = from.owner().is_none();
        Ok(call)
    }

    pub fn fill(&self, to: &End, extent: Extent, pattern: [u8; CHUNK_BYTES]) -> Result<Call> {
        let ([address, row_pitch, slice_pitch], [low, high]) =
            (words(to.on_gpu), bytemuck::cast(pattern));
        let rest = [address, row_pitch, slice_pitch, low, high];
        self.over_rows(&self.fill, extent, &rest, to.written(None, extent))
    }

    pub fn write_value(&self, address: usize, value: u64, size: usize) -> Call {
        Call::one_group(&self.write_value, 1, &[address as u64, value, size as u64])
    }

    pub fn wait_value(
        &self,
        address: usize,
        value: u64,
        size: usize,
        mask: u64,
        condition: u64,
    ) -> Call {
        Call::one_group(&self.wait_value, 1, &[address as u64, value, size as u64, mask, condition])
    }

    pub fn init_heap(
        &self,
        control: &MemoryObject,
        cleared: usize,
        slabs: usize,
        slab_count: u32,
    ) -> Call {
        let sizes = bytemuck::cast([cleared as u32, slab_count]);
        Call::one_group(&self.init_heap, 256, &[control.address() as u64, slabs as u64, sizes])
    }

    /// `None` on a chip whose grids synchronise without one.
    pub fn init_grid_barrier(&self, groups: u32) -> Option<Call> {
        self.init_grid_barrier.as_ref().map(|kernel| Call::one_group(kernel, 1, &[groups.into()]))
    }

    /// Narrow rows share a workgroup, so that its lanes are used.
    fn over_rows(
        &self,
        kernel: &Kernel,
        extent: Extent,
        rest: &[u64],
        transfer: trace::Transfer,
    ) -> Result<Call> {
        let items = extent.width.div_ceil(CHUNK_BYTES).min(self.most_items_per_row);
        let group_width = items.next_power_of_two().min(GROUP_SIZE);
        let group = [group_width, (GROUP_SIZE / group_width).min(extent.height)].map(|n| n as u32);
        let rows = Rows { width: extent.width as u64, stride: (items * CHUNK_BYTES) as u64, group };
        let axis = |count| {
            u32::try_from(count).or(Err(Error::InvalidValue("there are 2^32 rows or more")))
        };
        let grid = [items as u32, axis(extent.height)?, axis(extent.depth)?];
        let parts = [bytemuck::bytes_of(&rows), bytemuck::cast_slice(rest)];
        let mut call = Call::new(kernel, grid, [group[0] as u16, group[1] as u16, 1], parts);
        call.dispatch.transfer = Some(transfer);
        Ok(call)
    }
}

fn words(memory: Pitched) -> [u64; 3] {
    [memory.address, memory.row_pitch, memory.slice_pitch].map(|word| word as u64)
}

impl Call {
    fn one_group(kernel: &Kernel, size: u16, arguments: &[u64]) -> Self {
        Self::new(kernel, [size.into(), 1, 1], [size, 1, 1], [bytemuck::cast_slice(arguments), &[]])
    }

    fn new(kernel: &Kernel, grid: [u32; 3], group: [u16; 3], [first, second]: [&[u8]; 2]) -> Self {
        let metadata = kernel.metadata();
        let mut arguments = [0; MAX_ARGUMENT_BYTES];
        arguments[..first.len()].copy_from_slice(first);
        arguments[first.len()..][..second.len()].copy_from_slice(second);
        let mut dispatch = Dispatch::new(kernel.object(), grid, group);
        dispatch.lds_bytes = metadata.group_segment_size;
        dispatch.scratch_bytes = metadata.private_segment_size;
        Self {
            dispatch,
            arguments,
            block_bytes: MAX_ARGUMENT_BYTES.max(metadata.kernarg_size as usize),
        }
    }

    pub fn room(&self) -> Room {
        Room::DISPATCH + Room::arguments(self.block_bytes, CHUNK_BYTES)
    }

    /// Adds its arguments to `image`, and returns its packet's contents and their offset.
    pub fn stage(&self, image: &mut ArgumentImage) -> (Dispatch, usize) {
        let fill = |block: &mut [u8]| block[..MAX_ARGUMENT_BYTES].copy_from_slice(&self.arguments);
        (self.dispatch, image.push(self.block_bytes, CHUNK_BYTES, fill))
    }

    /// # Safety
    /// The memory that the call names stays valid until it has run.
    pub unsafe fn write(&self, writer: &mut Writer) -> queue::Result<()> {
        let arguments = writer.arguments(self.block_bytes, CHUNK_BYTES, |block| {
            let (explicit, hidden) = block.split_at_mut(MAX_ARGUMENT_BYTES);
            explicit.copy_from_slice(&self.arguments);
            hidden.fill(0);
        });
        // SAFETY: built-in kernels are never unloaded, and the caller vouches for the memory.
        unsafe { writer.dispatch(&self.dispatch, arguments) }
    }
}

#[cfg(test)]
mod tests {
    use code_object::{CodeObject, Image};

    use super::*;
    use crate::Architecture;

    #[test]
    fn every_generation_has_its_kernels() {
        let image = Image::parse(BUNDLE).unwrap();
        for processor in ["gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"]
        {
            let code = &*image.select(&processor.parse().unwrap()).unwrap();
            let kernels = CodeObject::parse(code).unwrap().kernels;
            let size_of =
                |name| kernels.iter().find(|it| it.name == name).map(|it| it.explicit_size());
            assert_eq!(size_of("rocdev_copy"), Some(MAX_ARGUMENT_BYTES as u32), "{processor}");
            assert_eq!(size_of("rocdev_fill"), Some(64), "{processor}");
            if Architecture::parse(processor).unwrap().syncs_grids_with_gws() {
                assert_eq!(size_of("rocdev_init_grid_barrier"), Some(4), "{processor}");
            }
        }
    }
}
