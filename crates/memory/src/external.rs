//! Memory that is shared with other drivers, as dma-buf descriptors.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hsa::dma_buf;

use crate::{Error, Kind, Memory, MemoryObject, Result};

impl Memory {
    /// Maps all the memory behind `descriptor` for GPU `device` alone, and enters it in the map.
    pub fn import_external(
        &self,
        device: usize,
        descriptor: BorrowedFd,
    ) -> Result<Arc<MemoryObject>> {
        let gpu = self.topology.gpus.get(device).ok_or(Error::NoSuchDevice(device))?;
        let mapping = dma_buf::Mapping::new(gpu.agent, descriptor).map_err(|_| Error::BadHandle)?;
        let mut object = MemoryObject::borrowed(Kind::Imported, device, mapping.range(), mapping);
        *object.peers.get_mut() = vec![device];
        self.insert(object)
    }

    /// A descriptor of the driver's block that holds the `size` bytes of device memory at
    /// `address`, and their offset in it.
    pub fn export_external(&self, address: usize, size: usize) -> Result<(OwnedFd, u64)> {
        let (object, offset) = self.find(address).ok_or(Error::Unknown(address))?;
        if size > object.size() - offset {
            return Err(Error::Unknown(object.address() + object.size()));
        }
        match object.kind() {
            Kind::Virtual => Ok((self.physical_at(address)?.export()?, offset as u64)),
            Kind::Device => {
                object.whole().exported.store(true, Relaxed);
                Ok(dma_buf::export(self.topology.system, address..address + size)?)
            }
            kind => Err(Error::WrongKind { address, kind }),
        }
    }
}
