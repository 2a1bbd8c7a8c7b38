//! Loads of words from all over memory, whose time goes on misses of the host's cache.

use sim_gpu::PAGE_BYTES;
use sim_isa::{Access, AccessKind};

use super::Turn;
use crate::races::Kind;
use crate::state::State;

impl Turn<'_> {
    pub(super) fn prefetch_all(&mut self, addresses: &[u64], kind: AccessKind) {
        let State { recent, caches, running, history, .. } = &mut *self.state;
        for address in addresses {
            let offset = (address % PAGE_BYTES) as usize;
            let Some(page) = recent.get(address - offset as u64) else { continue };
            page.host.prefetch(offset);
            if let Some(slot) = page.history {
                history.prefetch(slot, offset);
            }
            if let Some(slot) = page.cached {
                caches[self.gpu].page(slot).prefetch(offset, kind != AccessKind::Read);
            }
            if let Some(slot) = page.marks {
                let marks = running[self.work].footprint.marks(slot);
                let set = if kind == AccessKind::Read { &marks.read } else { &marks.changed };
                set.prefetch(offset);
            }
        }
    }

    /// Loads for those of `lanes` about which there is nothing to say, and returns the others.
    pub(super) fn load_plain_words(
        &mut self,
        access: &Access,
        addresses: &[u64; 64],
        mut lanes: u64,
        words: &mut [u32; 64],
    ) -> u64 {
        if access.glc || self.is_flag {
            return lanes;
        }
        let State { recent, caches, running, history, order, .. } = &mut *self.state;
        let (cache, footprint) = (&mut caches[self.gpu], &mut running[self.work].footprint);
        self.crew.select(access.wave);
        self.record = history.record(&self.crew.by, Some((access.pc, 4)), Kind::Read, order.tick());
        for lane in 0..64 {
            let offset = (addresses[lane] % PAGE_BYTES) as usize;
            let bytes = offset..offset + 4;
            let Some(page) = recent.get(addresses[lane] - offset as u64) else { continue };
            let (Some(cached), Some(slot)) = (page.cached, page.history) else { continue };
            let mut word = [0; 4];
            if lanes >> lane & 1 != 0
                && offset.is_multiple_of(4)
                && page.is_known_usable(&bytes)
                && !(page.is_contended || page.has_unset)
                && cache.page(cached).read(offset, &mut word)
                && history.read_word(slot, &self.crew.by, offset / 4, self.record, lane as u32)
            {
                if let Some(slot) = page.marks {
                    footprint.marks(slot).read.insert(bytes);
                }
                words[lane] = u32::from_le_bytes(word);
                lanes &= !(1 << lane);
            }
        }
        lanes
    }
}
