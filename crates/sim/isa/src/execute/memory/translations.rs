//! A core's cache of GPU mappings.

use crate::{Device, Mapping};

/// More buffers than a kernel's inner loop usually touches, and few enough to search in turn.
const CAPACITY: usize = 16;

#[derive(Default)]
pub(crate) struct Translations {
    mappings: Vec<Mapping>,
    /// The entry to replace next.
    victim: usize,
}

impl Translations {
    pub fn clear(&mut self) {
        self.mappings.clear();
    }

    /// The mapping that holds `address` and allows the access.
    #[inline(never)]
    pub fn find(&mut self, device: &mut dyn Device, address: u64, write: bool) -> Option<Mapping> {
        let fits = |mapping: &Mapping| {
            mapping.host_range(address, 1).is_some() && (mapping.writable || !write)
        };
        if let Some(mapping) = self.mappings.iter().find(|mapping| fits(mapping)) {
            return Some(*mapping);
        }
        let mapping = device.translate(address).filter(fits)?;
        if self.mappings.len() < CAPACITY {
            self.mappings.push(mapping);
        } else {
            self.victim = (self.victim + 1) % CAPACITY;
            self.mappings[self.victim] = mapping;
        }
        Some(mapping)
    }
}

impl Mapping {
    pub(super) const EMPTY: Self =
        Self { start: 0, len: 0, host: std::ptr::null_mut(), writable: false, fine_grained: false };

    /// Where the `size` bytes at `address` are in host memory, if all lie in this mapping.
    #[inline(always)]
    pub(super) fn host_range(&self, address: u64, size: usize) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.len.saturating_sub(size as u64 - 1))
            .then(|| self.host.wrapping_add(offset as usize))
    }
}
