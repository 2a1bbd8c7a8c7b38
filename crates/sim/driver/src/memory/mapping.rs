//! Entering allocations in the GPUs' page tables.

use std::ops::Range;

use sim_gpu::{Location, PAGE_BYTES, Region};
use sim_machine::GpuSet;

use super::{Buffer, COHERENT, Memory, Pages, WRITABLE, each_gpu};
use crate::driver::gpu_number;
use crate::sys::{EINVAL, Result};
use crate::{abi, tools};

impl Memory {
    /// The GPUs that a map or unmap call names.
    fn named_gpus(&self, args: &mut abi::MapMemory) -> Result<GpuSet> {
        let add = |set, &id| Ok(set | 1 << gpu_number(self.device.gpus(), id)?);
        args.gpu_ids.items(args.count)?.iter().try_fold(0, add)
    }

    pub fn map(&self, args: &mut abi::MapMemory) -> Result {
        let gpus = self.named_gpus(args)?;
        let mut table = self.table.lock();
        let allocation = table.live.get_mut(&args.handle).ok_or(EINVAL)?;
        let writable = allocation.buffer.flags & WRITABLE != 0;
        for gpu in each_gpu(gpus & !allocation.mapped_on) {
            self.map_buffer(gpu, &allocation.buffer, 0, allocation.range(), writable)?;
            allocation.mapped_on |= 1 << gpu;
        }
        args.succeeded = args.count;
        Ok(())
    }

    pub fn unmap(&self, args: &mut abi::MapMemory) -> Result {
        let named = self.named_gpus(args)?;
        let mut table = self.table.lock();
        let allocation = table.live.get_mut(&args.handle).ok_or(EINVAL)?;
        let (gpus, range) = (named & allocation.mapped_on, allocation.range());
        allocation.mapped_on &= !named;
        drop(table);
        self.device.memory().unmap(each_gpu(gpus), range);
        args.succeeded = args.count;
        Ok(())
    }

    /// Lets `gpu` find `buffer`, from `offset` on, at `range`.
    pub fn map_buffer(
        &self,
        gpu: usize,
        buffer: &Buffer,
        offset: u64,
        range: Range<u64>,
        writable: bool,
    ) -> Result {
        let (host, location, owner) = match &buffer.pages {
            Pages::Driver(backing) => {
                (backing.view, backing.extent.location, Some(backing.clone() as _))
            }
            Pages::Pinned(address) => (*address, Location::Host, None),
        };
        let fits = offset <= buffer.size && range.end - range.start <= buffer.size - offset;
        let is_aligned = (offset | range.start | range.end).is_multiple_of(PAGE_BYTES);
        if range.start == 0
            || range.is_empty()
            || !fits
            || !is_aligned
            || !self.reaches(gpu, location)
        {
            return Err(EINVAL);
        }
        let host_offset = (host + offset).wrapping_sub(range.start);
        let coherent = buffer.flags & COHERENT != 0;
        // ROCr's own host memory is pinned too, but at the addresses that the CPU uses.
        let is_only_pinned = tools::is_pinning() && owner.is_none() && host_offset != 0;
        let region = Region { host_offset, writable, coherent, location, is_only_pinned, owner };
        // SAFETY: the range lies within the buffer. The region keeps the driver's pages alive, and
        // pinned ones are the program's own.
        unsafe { self.device.memory().map(gpu, range, region) };
        Ok(())
    }

    /// A peer reaches VRAM over a link of its own, or through the BAR.
    fn reaches(&self, gpu: usize, location: Location) -> bool {
        let Location::Vram(owner) = location else { return true };
        let gpus = self.device.gpus();
        owner == gpu || gpus[owner].large_bar || gpus[gpu].linked_nodes.contains(&gpus[owner].node)
    }
}
