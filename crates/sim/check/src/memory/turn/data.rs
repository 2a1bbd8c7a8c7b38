//! Moves the bytes of an access that has been admitted, through the GPU's cache or past it.

use std::ops::Range;

use sim_isa::{Access, AccessKind, Path, Refused};

use super::Turn;
use super::order::Effect;
use super::piece::{Piece, split};
use crate::memory::host_page;
use crate::memory::translation::Page;
use crate::races::Kind;
use crate::report::Problem;
use crate::state::State;
use crate::unset;

/// What one run of lanes can store.
const MOST_STORED: usize = 16 * 64;

impl Turn<'_> {
    /// Enters a store in the history, before it takes effect, and makes its bytes set ones.
    #[inline(always)]
    pub(super) fn judge_store(&mut self, access: &Access, piece: &Piece, page: Page, data: &[u8]) {
        let mut was_unset = false;
        if page.has_unset
            && let Some(unset) = self.state.unset.made(piece.page)
        {
            was_unset = unset::any(&unset.bits[piece.bytes.clone()]);
            unset.bits[piece.bytes.clone()].fill(0);
        }
        if page.history.is_none() {
            return;
        }
        let (mut few, mut many);
        let old = if data.len() <= 16 {
            few = [0; 16];
            &mut few[..data.len()]
        } else {
            many = [0; MOST_STORED];
            &mut many[..data.len()]
        };
        match page.cached {
            Some(slot) => _ = self.state.caches[self.gpu].page(slot).read(piece.bytes.start, old),
            None => page.host.read(piece.bytes.start, old),
        }
        let is_idle_at = &|bytes: Range<usize>| {
            let part = bytes.start - piece.bytes.start..bytes.end - piece.bytes.start;
            !was_unset && old[part.clone()] == data[part]
        };
        let (is_idle, is_lone) =
            (!was_unset && host_page::equal(old, data), data.len() <= access.lane_size as usize);
        self.has_changed |= !is_idle;
        let kind = if access.glc { Kind::Swap } else { Kind::Write };
        self.enter_in_history(access, piece, page, kind, &Effect { is_idle, is_idle_at, is_lone });
    }

    pub(super) fn update<const SIZE: usize>(
        &mut self,
        access: &Access,
        update: &dyn Fn(u64) -> u64,
    ) -> Result<u64, Refused> {
        let mut old = [0; 8];
        split(
            access,
            AccessKind::Atomic,
            SIZE,
            #[inline(always)]
            |piece, _| {
                let page = self.admit(access, piece)?;
                self.judge_overhang(access, piece, update);
                match page {
                    Some(page) if page.cached.is_some() => {
                        // Nobody will look at the footprint of work that synchronises.
                        let page = Page { marks: None, ..page };
                        self.read(access, piece, page, &mut old[..SIZE]);
                        let new = update(u64::from_le_bytes(old)).to_le_bytes();
                        self.write(access, piece, page, &new[..SIZE]);
                    }
                    Some(page) => {
                        old = page.host.update(piece.bytes.start, SIZE, update).to_le_bytes()
                    }
                    None => {}
                }
                if let Some(page) = page {
                    let kind = if self.record == 0 {
                        Kind::of_atomic(update)
                    } else {
                        self.state.history.get(self.record).kind
                    };
                    self.enter_in_history(access, piece, page, kind, &Effect::NONE);
                }
                Ok(())
            },
        )?;
        let old = u64::from_le_bytes(old);
        self.has_changed = self.has_changed || (update(old) ^ old) << (64 - 8 * SIZE) != 0;
        Ok(old)
    }

    #[inline(always)]
    pub(super) fn read(&mut self, access: &Access, piece: &Piece, page: Page, data: &mut [u8]) {
        if let Some(slot) = page.marks.filter(|_| !piece.meant.is_empty()) {
            self.state.running[self.work].footprint.marks(slot).read.insert(piece.meant.clone());
        }
        let Some(slot) = page.cached else { return page.host.read(piece.bytes.start, data) };
        if !self.state.caches[self.gpu].page(slot).read(piece.bytes.start, data) {
            self.check_staleness(access, piece, page.is_local, slot, data);
        }
    }

    #[inline(never)]
    fn check_staleness(
        &mut self,
        access: &Access,
        piece: &Piece,
        is_local: bool,
        slot: u16,
        data: &mut [u8],
    ) {
        let cached = self.state.caches[self.gpu].page(slot);
        let Some(byte) = cached.first_stale(piece.meant.clone()) else { return };
        // A wave that polls must see the new value in the end. In the GPU's own memory it does on
        // hardware too, where a write from outside drops the line.
        let polls = access.glc || piece.kind == AccessKind::Atomic;
        if polls {
            cached.forget(piece.bytes.clone());
            cached.read(piece.bytes.start, data);
        }
        if !(polls && is_local) {
            self.report(access, piece, byte, Problem::Stale);
        }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, access: &Access, piece: &Piece, page: Page, data: &[u8]) {
        let State { running, caches, .. } = &mut *self.state;
        let (work, offset) = (&mut running[self.work], piece.bytes.start);
        let changes = match page.cached {
            Some(slot) => caches[self.gpu].write(slot, offset, data, &work.kernel),
            None => {
                // What one lane stores where the host sees it at once may be a flag.
                let is_alone = data.len() <= access.lane_size as usize;
                work.synchronises |= is_alone && access.path != Path::Scratch;
                let changes = page.marks.is_some() && !page.host.holds(offset, data);
                page.host.write(offset, data);
                changes
            }
        };
        if let Some(slot) = page.marks.filter(|_| changes) {
            work.footprint.marks(slot).changed.insert(piece.bytes.clone());
        }
    }
}
