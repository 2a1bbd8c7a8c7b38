//! A core's cache of GPU mappings.

use crate::{Device, Mapping};

/// More buffers than a kernel's inner loop usually touches, and few enough to search in turn.
const CAPACITY: usize = 16;

#[derive(Default)]
pub(crate) struct Translations {
    mappings: Vec<Mapping>,
    /// The entry to replace next.
    victim: usize,
    /// The entry that an instruction used last, by the low bits of its address.
    hints: [u8; 32],
}

impl Translations {
    pub fn clear(&mut self) {
        self.mappings.clear();
    }

    /// The mapping that holds `address` and allows the access, for the instruction at `pc`.
    #[inline(always)]
    pub fn find(
        &mut self,
        device: &mut dyn Device,
        pc: u64,
        address: u64,
        write: bool,
    ) -> Option<Mapping> {
        let hint = (pc / 4) as usize % self.hints.len();
        match self.mappings.get(usize::from(self.hints[hint])) {
            Some(mapping) if mapping.allows(address, write) => Some(*mapping),
            _ => self.search(device, hint, address, write),
        }
    }

    #[inline(never)]
    fn search(
        &mut self,
        device: &mut dyn Device,
        hint: usize,
        address: u64,
        write: bool,
    ) -> Option<Mapping> {
        if let Some(index) = self.mappings.iter().position(|it| it.allows(address, write)) {
            self.hints[hint] = index as u8;
            return Some(self.mappings[index]);
        }
        let mapping = device.translate(address).filter(|it| it.allows(address, write))?;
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

    #[inline(always)]
    fn allows(&self, address: u64, write: bool) -> bool {
        address.wrapping_sub(self.start) < self.len && (self.writable || !write)
    }

    /// Where the `size` bytes at `address` are in host memory, if all lie in this mapping.
    #[inline(always)]
    pub(super) fn host_range(&self, address: u64, size: usize) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.len.saturating_sub(size as u64 - 1))
            .then(|| self.host.wrapping_add(offset as usize))
    }
}
