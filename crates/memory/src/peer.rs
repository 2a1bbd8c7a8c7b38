//! Mapping one GPU's memory for others.

use std::sync::atomic::Ordering;

use crate::{Error, Kind, Memory, MemoryObject, Permission, Place, Result};

impl Memory {
    /// Lets kernels on `from` use all present and future memory of `owner`. Returns whether that
    /// is a change.
    pub fn enable_peer_access(&self, from: usize, owner: usize) -> Result<bool> {
        self.check_route(from, owner)?;
        let mut peers = self.peers.write();
        if peers[owner].contains(&from) {
            return Ok(false);
        }
        for object in self.objects(|object| object.place() == Place::Device(owner)) {
            self.map_for(&object, &[from])?;
        }
        peers[owner].push(from);
        Ok(true)
    }

    /// Stops mapping new memory of `owner` for `from`. Returns whether that is a change.
    /// What is mapped already stays so, because copies between the two may be relying on it.
    pub fn disable_peer_access(&self, from: usize, owner: usize) -> bool {
        let peers = &mut self.peers.write()[owner];
        peers.iter().position(|&peer| peer == from).map(|at| peers.remove(at)).is_some()
    }

    /// Makes sure that GPU `from` can use `object`.
    #[inline]
    pub fn grant_access(&self, object: &MemoryObject, from: usize) -> Result<()> {
        match object.place() {
            _ if object.kind() == Kind::Virtual => self.open_for(object, from, Permission::Read),
            // Its GPUs were fixed when it was opened.
            Place::Device(owner) if object.kind() == Kind::Imported => {
                let mapped = object.peers.lock().contains(&from);
                if mapped { Ok(()) } else { Err(Error::Unreachable { from, owner }) }
            }
            Place::Device(owner) if owner != from => {
                self.check_route(from, owner)?;
                self.map_for(object, &[from])
            }
            _ => Ok(()),
        }
    }

    /// Whether another process, or any GPU but its owner, can use `object`.
    pub fn is_shared(&self, object: &MemoryObject) -> bool {
        let object = object.whole();
        object.exported.load(Ordering::Relaxed) || !object.peers.lock().is_empty()
    }

    #[inline]
    pub(crate) fn map_for(&self, object: &MemoryObject, wanted: &[usize]) -> Result<()> {
        let has_own_rules = matches!(object.kind(), Kind::Virtual | Kind::Imported);
        if wanted.is_empty() || has_own_rules || !matches!(object.place(), Place::Device(_)) {
            return Ok(());
        }
        let object = object.whole();
        let mut peers = object.peers.lock();
        let missing = wanted.iter().filter(|peer| !peers.contains(peer));
        let all: Vec<usize> = peers.iter().chain(missing).copied().collect();
        if all.len() > peers.len() {
            // ROCr replaces the list of agents, so the earlier ones are named again.
            let agents: Vec<_> = all.iter().map(|&peer| self.topology.gpus[peer].agent).collect();
            self.topology.system.allow_access(self.block_of(object), &agents)?;
            *peers = all;
        }
        Ok(())
    }

    /// ROCr maps whole allocations, and a variable is part of its module's.
    fn block_of(&self, object: &MemoryObject) -> usize {
        let module = (object.kind() == Kind::Variable)
            .then(|| self.topology.system.pointer_info(object.address()));
        module.flatten().map_or(object.address(), |module| module.base)
    }

    pub(crate) fn check_route(&self, from: usize, owner: usize) -> Result<()> {
        let route = self.topology.gpus[from].peer_routes[owner];
        route.link().map(drop).ok_or(Error::Unreachable { from, owner })
    }
}
