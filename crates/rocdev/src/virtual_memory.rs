//! Virtual memory, where it involves the GPUs' work. The rest is on [`Memory`](crate::raw::Memory).

use memory::PhysicalMemory;

use crate::{Device, Result, Runtime};

impl Device {
    /// Allocates memory without an address, so that an array can grow in place, for example.
    ///
    /// ```
    /// use rocdev::Permission;
    ///
    /// let runtime = rocdev::Runtime::get()?;
    /// let (gpu, memory) = (runtime.device(0)?, runtime.memory());
    /// let step = memory.granularity(0)?;
    /// let array = memory.reserve(100 * step, 0, 0)?;
    /// for part in [array, array + step] {
    ///     memory.map(part, step, &gpu.allocate_physical(step)?)?;
    ///     memory.set_access(part, step, &[(0, Permission::ReadWrite)])?;
    /// }
    /// runtime.unmap(array, 2 * step)?;
    /// memory.unreserve(array, 100 * step)?;
    /// # Ok::<(), rocdev::Error>(())
    /// ```
    pub fn allocate_physical(self, size: usize) -> Result<PhysicalMemory> {
        self.runtime().check()?;
        self.with_room(size, || {
            Ok(self.runtime().memory().allocate_physical(self.index(), size)?)
        })
    }
}

impl Runtime {
    /// Unmaps a range of whole, adjacent mappings, once all work submitted so far that could use
    /// them has finished. Returns what was mapped there.
    pub fn unmap(&'static self, address: usize, size: usize) -> Result<Vec<PhysicalMemory>> {
        self.check()?;
        self.memory().unmap(address, size, |users| {
            users.iter().try_for_each(|&user| self.device(user)?.synchronize())
        })
    }
}
