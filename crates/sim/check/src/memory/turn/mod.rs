//! Performs and checks the memory accesses of one turn of a workgroup.

mod admit;
mod piece;

use std::sync::atomic::{Ordering::SeqCst, fence};

use parking_lot::MutexGuard;
use sim_gpu::{AddressSpace, PAGE_BYTES};
use sim_isa::{Access, AccessKind, CacheOperation, Checker, Dispatch, Path, Refused};

use self::piece::{Piece, split};
use super::translation::Page;
use crate::report::Problem;
use crate::state::State;

pub(crate) struct Turn<'a> {
    state: MutexGuard<'a, State>,
    memory: &'a AddressSpace,
    dispatch: &'a Dispatch,
    workgroup: [u32; 3],
    gpu: usize,
    /// The dispatch's place in `state.running`.
    work: usize,
    /// The first byte past its block, on its page, of the atomic that is being admitted.
    overhang: Option<usize>,
}

impl Checker for Turn<'_> {
    fn load(&mut self, access: &Access, data: &mut [u8]) -> Result<(), Refused> {
        if access.glc {
            self.state.running[self.work].synchronises = true;
            fence(SeqCst);
        }
        split(
            access,
            AccessKind::Read,
            data.len(),
            #[inline(always)]
            |piece, part| {
                match self.admit(access, piece)? {
                    Some(page) => self.read(access, piece, page, &mut data[part]),
                    None => data[part].fill(0),
                }
                Ok(())
            },
        )
    }

    fn store(&mut self, access: &Access, data: &[u8]) -> Result<(), Refused> {
        split(
            access,
            AccessKind::Write,
            data.len(),
            #[inline(always)]
            |piece, part| {
                if let Some(page) = self.admit(access, piece)? {
                    self.write(access, piece, page, &data[part]);
                }
                Ok(())
            },
        )
    }

    fn atomic(&mut self, access: &Access, update: &dyn Fn(u64) -> u64) -> Result<u64, Refused> {
        self.state.running[self.work].synchronises = true;
        match access.lane_size {
            8 => self.update::<8>(access, update),
            _ => self.update::<4>(access, update),
        }
    }

    fn prefetch(&mut self, addresses: &[u64], kind: AccessKind) {
        let State { recent, caches, running, .. } = &mut *self.state;
        for address in addresses {
            let offset = (address % PAGE_BYTES) as usize;
            let Some(page) = recent.get(address - offset as u64) else { continue };
            page.host.prefetch(offset);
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

    fn cache(&mut self, operation: CacheOperation) {
        self.state.running[self.work].synchronises = true;
        match operation {
            CacheOperation::WriteBackL2 => self.state.release(self.memory, self.gpu),
            CacheOperation::InvalidateL2 => self.state.acquire(self.gpu),
            // Narrower scopes leave this L2 alone: it stands for all of a GPU's.
            _ => {}
        }
    }
}

impl<'a> Turn<'a> {
    pub fn new(
        mut state: MutexGuard<'a, State>,
        memory: &'a AddressSpace,
        work: usize,
        dispatch: &'a Dispatch,
        workgroup: [u32; 3],
    ) -> Self {
        let (gpu, serial) = (state.running[work].gpu, state.running[work].serial);
        state.recent.serve(serial, memory.generation());
        Self { state, memory, dispatch, workgroup, gpu, work, overhang: None }
    }

    fn update<const SIZE: usize>(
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
                Ok(())
            },
        )?;
        Ok(u64::from_le_bytes(old))
    }

    #[inline(always)]
    fn read(&mut self, access: &Access, piece: &Piece, page: Page, data: &mut [u8]) {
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
    fn write(&mut self, access: &Access, piece: &Piece, page: Page, data: &[u8]) {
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
