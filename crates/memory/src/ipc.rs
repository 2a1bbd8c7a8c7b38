//! Device memory that other processes map.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};
use hsa::ipc::{self, Attachment};

use crate::handle::{seal, unseal};
use crate::object::Backing;
use crate::{Error, Handle, Kind, Memory, MemoryObject, Place, Result};

/// Names the layout of [`Exported`], and its version.
const FORMAT: &str = "memory 2";

/// What a [`Handle`] of memory holds.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Exported {
    ticket: ipc::Ticket,
    size: usize,
    /// Where the program's allocation starts in ROCr's.
    offset: usize,
    /// Tells apart the allocations that have had one address.
    id: u32,
}

/// The open imports, by process and id. Locked before the peers and the table.
pub(crate) type Imports = HashMap<(u32, u32), Import>;

pub(crate) struct Import {
    object: Arc<MemoryObject>,
    opens: usize,
}

impl Memory {
    /// A handle through which other processes reach the allocation that holds `address`.
    pub fn export(&self, address: usize) -> Result<Handle> {
        let (object, _) = self.find(address).ok_or(Error::Unknown(address))?;
        if object.kind() != Kind::Device {
            return Err(Error::WrongKind { address, kind: object.kind() });
        }
        let system = self.topology.system;
        let block = system.pointer_info(address).ok_or(Error::Unknown(address))?;
        let ticket = ipc::export(system, &block)?;
        object.whole().exported.store(true, Relaxed);
        let (size, offset) = (block.size, object.address() - block.base);
        Ok(seal(FORMAT, Exported { ticket, size, offset, id: object.id() as u32 }))
    }

    /// Maps exported memory for GPU `device` and its peers, and returns the address of the
    /// allocation's first byte. An allocation is mapped once, however often it is opened.
    ///
    /// # Safety
    /// If `handle` has a right checksum, [`Self::export`] made it.
    pub unsafe fn import(&self, device: usize, handle: &Handle) -> Result<usize> {
        let exported: Exported = unseal(handle, FORMAT)?;
        let (key, mut imports) = ((handle.process(), exported.id), self.imports.lock());
        let import = match imports.get_mut(&key) {
            Some(import) => import,
            None => {
                // SAFETY: promised by the caller.
                let object = self.insert(unsafe { self.attach(device, exported)? })?;
                imports.entry(key).or_insert(Import { object, opens: 0 })
            }
        };
        self.grant_access(&import.object, device)?;
        import.opens += 1;
        Ok(import.object.address() + exported.offset)
    }

    /// Undoes one [`Self::import`] of the allocation that holds `address`. The last removes the
    /// object from the map and returns it, for the caller to keep until the GPUs have finished.
    pub fn close_import(&self, address: usize) -> Result<Option<Arc<MemoryObject>>> {
        let mut imports = self.imports.lock();
        let (object, _) = self.find(address).ok_or(Error::Unknown(address))?;
        let found = imports.iter_mut().find(|(_, import)| Arc::ptr_eq(&import.object, &object));
        let (&key, import) = found.ok_or(Error::WrongKind { address, kind: object.kind() })?;
        import.opens -= 1;
        if import.opens > 0 {
            return Ok(None);
        }
        imports.remove(&key);
        self.remove(&object);
        Ok(Some(object))
    }

    /// Closes every import that was first opened for GPU `device`. No GPU is using them.
    pub fn close_imports(&self, device: usize) {
        let mut imports = self.imports.lock();
        for (_, import) in imports.extract_if(|_, import| import.object.device() == device) {
            self.remove(&import.object);
        }
    }

    /// # Safety
    /// [`Self::export`] made `exported`.
    unsafe fn attach(&self, device: usize, exported: Exported) -> Result<MemoryObject> {
        let (system, gpus) = (self.topology.system, &self.topology.gpus);
        let attach = |users: Vec<usize>| {
            let agents: Vec<_> = users.iter().map(|&gpu| gpus[gpu].agent).collect();
            // SAFETY: promised by the caller.
            let attached =
                unsafe { Attachment::new(system, exported.ticket, exported.size, &agents) };
            attached.map(|it| (it, users))
        };
        // The owner is unknown as yet, and a peer of this GPU may be no peer of that one.
        let peers =
            (0..gpus.len()).filter(|&gpu| gpu == device || self.check_route(gpu, device).is_ok());
        let attached = attach(peers.collect()).or_else(|_| attach(vec![device]));
        let (attachment, users) = attached.map_err(|_| Error::Unavailable)?;
        let range = attachment.address()..attachment.address() + exported.size;
        // Each rank of a parallel job often sees one GPU only, and so not the owner.
        let info = system.pointer_info(range.start);
        let owner = info.and_then(|info| self.topology.device_of(info.owner));
        let place = Place::Device(owner.filter(|owner| users.contains(owner)).unwrap_or(device));
        let backing = Backing::Other(Box::new(attachment));
        let mut object = MemoryObject::new(Kind::Imported, device, place, range, backing);
        object.grain = info.map_or(object.grain, |info| info.grain);
        *object.peers.get_mut() = users;
        Ok(object)
    }
}
