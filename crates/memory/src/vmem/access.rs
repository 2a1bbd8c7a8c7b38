//! Which GPUs may use a mapping.
//!
//! Kernels get what the program has set. A copy or fill may run on any GPU, so it needs only that
//! some GPU has the permission; a GPU that has none is then given the same, unseen by the program.

use hsa::vmem::Permission;

use super::{Mapped, Span, with_mapped};
use crate::{Error, Memory, MemoryObject, Result};

/// One GPU's standing with one mapping.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    set: Permission,
    actual: Permission,
}

impl Memory {
    /// Sets what each of some GPUs may do with a range of whole, adjacent mappings.
    pub fn set_access(
        &self,
        address: usize,
        size: usize,
        list: &[(usize, Permission)],
    ) -> Result<()> {
        let mappings = self.whole_mappings(address, size)?;
        for &(gpu, permission) in list {
            self.topology.gpus.get(gpu).ok_or(Error::NoSuchDevice(gpu))?;
            let mut owners = mappings.iter().map(|mapping| mapping.device());
            if permission != Permission::None {
                owners.try_for_each(|owner| self.check_reach(gpu, owner))?;
            }
        }
        mappings.iter().try_for_each(|mapping| {
            with_mapped(mapping, |mapped| {
                list.iter().try_for_each(|&(gpu, permission)| {
                    self.permit(mapped, gpu, permission)?;
                    mapped.access[gpu].set = permission;
                    Ok(())
                })
            })
        })
    }

    /// What [`Self::set_access`] has let GPU `device` do at `address`.
    pub fn access(&self, address: usize, device: usize) -> Result<Permission> {
        with_mapped(&*self.mapping_at(address)?, |mapped| {
            mapped.access.get(device).map(|access| access.set).ok_or(Error::NoSuchDevice(device))
        })
    }

    /// Readies a mapping or a span for a copy or fill that GPU `device` does.
    pub fn open_for(&self, object: &MemoryObject, device: usize, needed: Permission) -> Result<()> {
        if let Some(Span(mappings)) = object.backing() {
            return mappings.iter().try_for_each(|it| self.open_for(it, device, needed));
        }
        self.check_reach(device, object.device())?;
        with_mapped(object, |mapped| {
            let permission = match mapped.access[device].set {
                Permission::None => mapped.access.iter().map(|it| it.set).max().unwrap_or_default(),
                set => set,
            };
            match permission >= needed {
                true => self.permit(mapped, device, permission),
                false => Err(Error::Forbidden(object.address())),
            }
        })
    }

    fn permit(&self, mapped: &mut Mapped, gpu: usize, permission: Permission) -> Result<()> {
        if mapped.access[gpu].actual != permission {
            mapped.raw.permit(self.topology.gpus[gpu].agent, permission)?;
            mapped.access[gpu].actual = permission;
        }
        Ok(())
    }

    fn check_reach(&self, from: usize, owner: usize) -> Result<()> {
        if from == owner { Ok(()) } else { self.check_route(from, owner) }
    }
}

pub(super) fn is_usable_by(mapping: &MemoryObject, gpu: usize) -> bool {
    with_mapped(mapping, |mapped| Ok(mapped.access[gpu].actual != Permission::None)) == Ok(true)
}
