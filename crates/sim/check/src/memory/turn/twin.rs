//! Keeps the differences of a wave's twin in memory, and where they came from.

use std::sync::Arc;

use sim_gpu::{Location, PAGE_BYTES};
use sim_isa::{Access, Path};

use super::Turn;
use crate::memory::pages;
use crate::unset::{self, Origin, Use};

impl Turn<'_> {
    /// Whether `page` may have unset bytes. If so, they have been made.
    pub(super) fn has_unset(&mut self, page: u64) -> bool {
        let state = &mut *self.state;
        state.recent.get(page).map(|page| page.has_unset).unwrap_or_else(|| {
            let has = state.unset.may_have(page)
                && state
                    .translations
                    .find(self.memory, self.gpu, page)
                    .is_some_and(|it| !it.coherent);
            has.then(|| state.unset.page(page)).is_some()
        })
    }

    pub(super) fn read_differences(&mut self, access: &Access, bits: &mut [u8]) {
        let mut earlier = None;
        if access.path == Path::Lds {
            let lds = &mut self.crew.lds;
            if let Some(own) = lds.differences(access.address, bits.len()) {
                bits.copy_from_slice(own);
            }
            earlier = lds.origin.as_ref().filter(|_| bits.iter().any(unset::is_computed)).cloned();
        } else {
            let mut done = 0;
            for (page, bytes) in
                pages(access.address..access.address.saturating_add(bits.len() as u64))
            {
                let part = &mut bits[done..done + bytes.len()];
                done += bytes.len();
                if self.has_unset(page)
                    && let Some(page) = self.state.unset.made(page)
                {
                    part.copy_from_slice(&page.bits[bytes]);
                    earlier = page
                        .origin
                        .as_ref()
                        .filter(|_| part.iter().any(unset::is_computed))
                        .cloned()
                        .or(earlier);
                }
            }
        }
        let known = &self.crew.waves[access.wave as usize].origin;
        // Spilled registers keep the origin that their wave has.
        let is_new = known
            .as_ref()
            .is_none_or(|known| known.load.pc != access.pc && access.path != Path::Scratch);
        if unset::any(bits) && (is_new || earlier.is_some()) {
            let origin = earlier.unwrap_or_else(|| {
                let load = self.crew.spot(access.wave, Some(access.lane), access.pc);
                Arc::new(Origin {
                    load,
                    address: (access.path != Path::Lds).then_some(access.address),
                })
            });
            self.crew.waves[access.wave as usize].origin = Some(origin);
        }
    }

    pub(super) fn write_differences(&mut self, access: &Access, bits: &[u8]) {
        let is_computed = bits.iter().any(unset::is_computed);
        let origin =
            self.crew.waves[access.wave as usize].origin.as_ref().filter(|_| is_computed).cloned();
        if access.path == Path::Lds {
            let lds = &mut self.crew.lds;
            lds.set_differences(access.address, bits);
            lds.origin = origin.or(lds.origin.take());
            return;
        }
        let first_page = access.address / PAGE_BYTES * PAGE_BYTES;
        let Some(translation) = self.state.translations.find(self.memory, self.gpu, first_page)
        else {
            return;
        };
        if translation.location == Location::Host && access.path != Path::Scratch {
            if is_computed {
                let spot = self.crew.spot(access.wave, Some(access.lane), access.pc);
                self.state.report_unset(origin.as_deref(), &spot, Use::Output);
            }
            return;
        }
        let mut rest = bits;
        for (address, bytes) in pages(access.address..access.address + bits.len() as u64)
            .filter(|_| !translation.coherent)
        {
            let part;
            (part, rest) = rest.split_at(bytes.len());
            if !self.has_unset(address) {
                if !unset::any(part) {
                    continue;
                }
                self.state.recent.clear();
            }
            let page = self.state.unset.page(address);
            page.bits[bytes].copy_from_slice(part);
            page.origin = origin.clone().or(page.origin.take());
        }
    }
}
