//! Decides whether a wave may touch some bytes, and reports it if not.

use std::ops::Range;

use sim_gpu::{Location, PAGE_BYTES};
use sim_isa::{Access, AccessKind, Path, Refused};

use super::Turn;
use super::piece::Piece;
use crate::memory::PAGE;
use crate::memory::translation::{Page, Sharing, Translation};
use crate::report::{BadAccess, Kernel, Problem, Site};
use crate::state::State;
use crate::work::Suspect;

impl<'a> Turn<'a> {
    /// The page of `piece`, once any error has been reported. `None` if the access goes nowhere.
    #[inline(always)]
    pub(super) fn admit(
        &mut self,
        access: &Access,
        piece: &Piece,
    ) -> Result<Option<Page>, Refused> {
        match self.state.recent.get(piece.page) {
            Some(page)
                if page.is_known_usable(&piece.meant)
                    && (page.writable || piece.kind == AccessKind::Read)
                    && !page.is_contended =>
            {
                Ok(Some(page))
            }
            // Looking again keeps the page in registers, where a returned one would pass the stack.
            _ if self.admit_slowly(access, piece)? => Ok(self.state.recent.get(piece.page)),
            _ => Ok(None),
        }
    }

    /// Returns whether the access goes ahead. If so, its page is among the recent ones.
    #[inline(never)]
    fn admit_slowly(&mut self, access: &Access, piece: &Piece) -> Result<bool, Refused> {
        let address = piece.page + piece.bytes.start as u64;
        let Some(translation) = self.state.translations.find(self.memory, self.gpu, piece.page)
        else {
            self.report(access, piece, piece.bytes.start, Problem::Unmapped);
            // It is only chance that no red zone is mapped there, so go on as if one were.
            let is_near_miss = self.state.heap.is_near_miss(address);
            return if is_near_miss { Ok(false) } else { Err(Refused { address }) };
        };
        if !translation.writable && piece.kind != AccessKind::Read {
            self.report(access, piece, piece.bytes.start, Problem::ReadOnly);
            return Err(Refused { address });
        }
        let known = self.state.recent.get(piece.page);
        let mut page = known.unwrap_or_else(|| self.enter(access.path, piece.page, &translation));
        if !piece.meant.is_empty() {
            if let Some(byte) = self.first_unusable(access, piece, &mut page, &translation) {
                self.report(access, piece, byte, Problem::OutOfBounds);
            } else if page.is_contended
                && let Some((byte, problem)) =
                    self.state.unreleased(Some(self.gpu), page.host, piece.meant.clone())
            {
                self.report(access, piece, byte, problem);
            }
        }
        self.state.recent.insert(piece.page, page);
        Ok(true)
    }

    /// Gives a page its places in the cache, the history and the footprint.
    fn enter(&mut self, path: Path, address: u64, translation: &Translation) -> Page {
        let (state, gpu) = (&mut *self.state, self.gpu);
        let mut page = Page {
            host: translation.host,
            usable: [0, 0],
            writable: translation.writable,
            is_local: translation.location == Location::Vram(gpu),
            is_contended: false,
            cached: None,
            marks: None,
            history: None,
            is_programs: false,
            sharing: Sharing::Device,
            has_unset: !translation.coherent && state.unset.may_have(address),
        };
        if page.has_unset {
            state.unset.page(address);
        }
        // Nobody else ever looks at a wave's scratch memory.
        if path == Path::Scratch {
            return Page { usable: [0, PAGE as u16], ..page };
        }
        page.history = Some(state.history.slot(address));
        page.is_programs = self.crew.by.task().moment.is_none() || state.heap.is_programs(address);
        if translation.location == Location::Host {
            page.sharing =
                if state.heap.is_managed(address) { Sharing::Managed } else { Sharing::Host };
        }
        page.marks = state.running[self.work].footprint.slot(address, !translation.coherent);
        if !translation.coherent {
            if state.caches[gpu].is_full() {
                state.release(self.memory, gpu);
                state.acquire(gpu);
            }
            page.cached = Some(state.caches[gpu].slot(page.host, address));
            page.is_contended = state.unreleased(Some(gpu), page.host, 0..PAGE).is_some();
        }
        page
    }

    /// The first meant byte of `piece` that is in no live block. Notes in `page` what it learns.
    fn first_unusable(
        &mut self,
        access: &Access,
        piece: &Piece,
        page: &mut Page,
        translation: &Translation,
    ) -> Option<usize> {
        if page.is_known_usable(&piece.meant) {
            return None;
        }
        let heap = &self.state.heap;
        let Range { mut start, end } =
            piece.page + piece.meant.start as u64..piece.page + piece.meant.end as u64;
        if let Some(usable) = heap.usable(start, translation) {
            let on_page = |at: u64| at.saturating_sub(piece.page).min(PAGE_BYTES) as u16;
            page.usable = [usable.start, usable.end].map(on_page);
            start = usable.end;
        }
        loop {
            let heap = &self.state.heap;
            let byte = heap.first_unusable(start..end, translation)?;
            let (offset, word) = ((byte - piece.page) as usize, byte & !3);
            let overhangs = access.lane_size == 4
                && access.address.is_multiple_of(4)
                && heap.usable(word, translation).is_some();
            match piece.kind {
                // The compiler knows a variable's alignment, and widens plain reads of it too.
                AccessKind::Read if overhangs && heap.shares_word_with_variable(byte) => {}
                AccessKind::Read if overhangs => self.suspect(access, byte),
                AccessKind::Atomic if overhangs => self.overhang = Some(offset),
                _ => return Some(offset),
            }
            start = word + 4;
        }
    }

    /// Notes a read that runs over the end of a block at `address`, within one word.
    #[cold]
    fn suspect(&mut self, access: &Access, address: u64) {
        if self.state.running[self.work].overhangs.is_new(address, access.pc) {
            let kernel = self.state.running[self.work].kernel.clone();
            let (pc, site) = (access.pc, self.site(&kernel, access, address).describe());
            let problem = Problem::OutOfBounds;
            let access = BadAccess { kind: AccessKind::Read, size: 4, address, problem };
            self.state.running[self.work].overhangs.suspects.push(Suspect { access, pc, site });
        }
    }

    /// Reports the atomic that has just been admitted, if it updates bytes past a block's end.
    pub(super) fn judge_overhang(
        &mut self,
        access: &Access,
        piece: &Piece,
        update: &dyn Fn(u64) -> u64,
    ) {
        if let Some(offset) = self.overhang.take()
            && !self.state.running[self.work].overhangs.excuse(piece.page + offset as u64, update)
        {
            self.report(access, piece, offset, Problem::OutOfBounds);
        }
    }

    /// Reports a problem with the byte at `offset` in the page of `piece`.
    #[cold]
    pub(super) fn report(
        &mut self,
        access: &Access,
        piece: &Piece,
        offset: usize,
        problem: Problem,
    ) {
        let (address, size) = (piece.page + offset as u64, u64::from(access.lane_size));
        let kernel = self.state.running[self.work].kernel.clone();
        let site = self.site(&kernel, access, address);
        let State { heap, reporter, .. } = &mut *self.state;
        let bad = BadAccess { kind: piece.kind, size, address, problem };
        reporter.access(heap, &bad, access.pc, || site.describe());
    }

    /// The lane of `access` that touches `address`.
    fn site<'k>(&self, kernel: &'k Kernel, access: &Access, address: u64) -> Site<'k>
    where
        'a: 'k,
    {
        let lanes_before = (address - access.address) / u64::from(access.lane_size);
        Site {
            kernel,
            dispatch: self.dispatch,
            gpu: self.gpu,
            workgroup: self.crew.by.group.id,
            wave: access.wave,
            lane: (access.path != Path::Scalar).then_some(access.lane + lanes_before as u32),
            pc: access.pc,
        }
    }
}
