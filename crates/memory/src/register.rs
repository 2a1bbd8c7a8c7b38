//! Pinning the program's own host memory.

use std::sync::atomic::Ordering;

use hsa::{Grain, Pin};
use parking_lot::Mutex;

use crate::object::Backing;
use crate::table::valid_range;
use crate::{Error, Kind, Memory, MemoryObject, Place, Result};

/// The first addresses of the pins that copies hold.
static CLAIMED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// The sole right to a pin that starts at one address. ROCr unpins by that address alone.
struct Claim(usize);

impl Claim {
    fn new(address: usize) -> Option<Self> {
        let mut claimed = CLAIMED.lock();
        (!claimed.contains(&address)).then(|| {
            claimed.push(address);
            Self(address)
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.lock().retain(|&address| address != self.0);
    }
}

impl Memory {
    /// Pins `size` bytes at `address` for every GPU, with one call into ROCr. The pin ends with the
    /// object: the pages may be unmapped and reused unseen, so none is kept for later.
    ///
    /// The range may share a page with another object, but no byte.
    pub fn register(&self, device: usize, address: usize, size: usize) -> Result<MemoryObject> {
        // Checked before `insert` does so too, since ROCr cannot tell two pins of one address apart.
        if self.table.read().live.overlaps(&valid_range(address, size)?) {
            return Err(Error::Overlap(address));
        }
        let mut object = self.pin(device, address, size, &self.all_gpus(), ())?;
        object.registration = self.registrations.fetch_add(1, Ordering::Relaxed) + 1;
        Ok(object)
    }

    /// Pins `size` bytes at `address` for the length of one copy to or from GPU `device`. Fails if
    /// another pin may start at the same address.
    pub fn pin_for_copy(&self, device: usize, address: usize, size: usize) -> Result<MemoryObject> {
        let claim = Claim::new(address).filter(|_| self.summary(address).is_none());
        let claim = claim.ok_or(Error::Overlap(address))?;
        self.pin(device, address, size, &[self.topology.gpus[device].agent], claim)
    }

    /// The number of registrations so far.
    #[inline]
    pub fn registrations(&self) -> u64 {
        self.registrations.load(Ordering::Relaxed)
    }

    fn pin(
        &self,
        device: usize,
        address: usize,
        size: usize,
        gpus: &[hsa::Agent],
        claim: impl Send + Sync + 'static,
    ) -> Result<MemoryObject> {
        let range = valid_range(address, size)?;
        let cpu = self.topology.nearest_cpu(device);
        let pin = Pin::new(cpu.pool(Grain::Fine), address, size, gpus)?;
        let (place, gpu_address) = (Place::Host(cpu.agent), pin.gpu_address());
        let backing = Backing::Other(Box::new((pin, claim)));
        let mut object = MemoryObject::new(Kind::Registered, device, place, range, backing);
        object.gpu_address = gpu_address;
        object.grain = Grain::Fine;
        Ok(object)
    }
}
