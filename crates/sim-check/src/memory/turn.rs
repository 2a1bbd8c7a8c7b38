//! Performs and checks the memory accesses of one turn of a workgroup.

use std::ops::Range;
use std::sync::atomic::{Ordering::SeqCst, fence};

use parking_lot::MutexGuard;
use sim_gpu::{AddressSpace, Location, PAGE_BYTES};
use sim_isa::{Access, AccessKind, CacheOperation, Checker, Dispatch, Path, Refused};

use super::translation::Page;
use super::{PAGE, pages};
use crate::report::{Problem, Site};
use crate::state::State;

pub(crate) struct Turn<'a> {
    state: MutexGuard<'a, State>,
    memory: &'a AddressSpace,
    dispatch: &'a Dispatch,
    workgroup: [u32; 3],
    gpu: usize,
    /// The dispatch's place in `state.running`.
    work: usize,
}

/// The part of an access that lies on one page.
struct Piece {
    page: u64,
    bytes: Range<usize>,
    /// Those of them that the program surely means. It may be empty.
    meant: Range<usize>,
    kind: AccessKind,
}

/// The bytes of a load that the program surely means. Scalar loads come in powers of two from four
/// bytes up, and the compiler rounds others up wherever alignment makes that safe.
#[inline(always)]
fn meant_bytes(access: &Access, len: usize) -> usize {
    match access.path {
        Path::Scalar if len == 4 => 1,
        Path::Scalar if len > 8 && access.address.is_multiple_of(len as u64) => len / 2 + 1,
        _ => len,
    }
}

/// Calls `each` with the part on each page of `len` bytes, and with that part's place among them.
#[inline(always)]
fn split(
    access: &Access,
    kind: AccessKind,
    len: usize,
    mut each: impl FnMut(&Piece, Range<usize>) -> Result<(), Refused>,
) -> Result<(), Refused> {
    let meant = if kind == AccessKind::Read { meant_bytes(access, len) } else { len };
    let piece = |page, bytes: Range<usize>, done: usize| {
        let meant = bytes.start..bytes.end.min(bytes.start + meant.saturating_sub(done));
        Piece { page, bytes, meant, kind }
    };
    let (address, offset) = (access.address, (access.address % PAGE_BYTES) as usize);
    if offset + len <= PAGE {
        return each(&piece(address - offset as u64, offset..offset + len, 0), 0..len);
    }
    let mut done = 0;
    for (page, bytes) in pages(address..address.checked_add(len as u64).ok_or(Refused { address })?)
    {
        let part = done..done + bytes.len();
        done = part.end;
        each(&piece(page, bytes, part.start), part)?;
    }
    Ok(())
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

    fn prefetch(&mut self, addresses: &[u64]) {
        let State { recent, caches, running, .. } = &mut *self.state;
        for address in addresses {
            let offset = (address % PAGE_BYTES) as usize;
            let Some(page) = recent.get(address - offset as u64) else { continue };
            page.host.prefetch(offset);
            if let Some(slot) = page.cached {
                caches[self.gpu].page(slot).prefetch(offset);
            }
            if let Some(slot) = page.marks {
                let marks = running[self.work].footprint.marks(slot);
                [&marks.read, &marks.changed].iter().for_each(|set| set.prefetch(offset));
            }
        }
    }

    fn cache(&mut self, operation: CacheOperation) {
        self.state.running[self.work].synchronises = true;
        match operation {
            CacheOperation::WriteBackL2 => self.state.release(self.memory, self.gpu),
            CacheOperation::InvalidateL2 => self.state.acquire(self.gpu),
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
        Self { state, memory, dispatch, workgroup, gpu, work }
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
                match self.admit(access, piece)? {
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

    /// The page of `piece`, once any error has been reported. `None` if the access goes nowhere.
    #[inline(always)]
    fn admit(&mut self, access: &Access, piece: &Piece) -> Result<Option<Page>, Refused> {
        match self.state.recent.get(piece.page) {
            Some(page)
                if piece.meant.end <= page.usable.into()
                    && (page.writable || piece.kind == AccessKind::Read)
                    && !page.is_contended =>
            {
                Ok(Some(page))
            }
            known => self.admit_slowly(access, piece, known),
        }
    }

    #[inline(never)]
    fn admit_slowly(
        &mut self,
        access: &Access,
        piece: &Piece,
        known: Option<Page>,
    ) -> Result<Option<Page>, Refused> {
        let address = piece.page + piece.bytes.start as u64;
        let Some(page) = known.or_else(|| self.look_up(access.path, piece.page)) else {
            self.report(access, piece, piece.bytes.start, Problem::Unmapped);
            // It is only chance that no red zone is mapped there, so go on as if one were.
            return if self.state.heap.is_near_miss(address) {
                Ok(None)
            } else {
                Err(Refused { address })
            };
        };
        if !page.writable && piece.kind != AccessKind::Read {
            self.report(access, piece, piece.bytes.start, Problem::ReadOnly);
            return Err(Refused { address });
        }
        if piece.meant.is_empty() {
            return Ok(Some(page));
        }
        if piece.meant.end > page.usable.into() {
            self.report(
                access,
                piece,
                piece.meant.start.max(page.usable.into()),
                Problem::OutOfBounds,
            );
        } else if page.is_contended
            && let Some((byte, problem)) =
                self.state.unreleased(Some(self.gpu), page.host, piece.meant.clone())
        {
            self.report(access, piece, byte, problem);
        }
        Ok(Some(page))
    }

    fn look_up(&mut self, path: Path, address: u64) -> Option<Page> {
        let (state, gpu) = (&mut *self.state, self.gpu);
        let translation = state.translations.find(self.memory, gpu, address)?;
        let mut page = Page {
            host: translation.host,
            usable: PAGE as u16,
            writable: translation.writable,
            is_local: translation.location == Location::Vram(gpu),
            is_contended: false,
            cached: None,
            marks: None,
        };
        // Nobody else ever looks at a wave's scratch memory.
        if path != Path::Scratch {
            page.usable = state.heap.usable(address, &translation) as u16;
            page.marks = state.running[self.work].footprint.slot(address);
            if !translation.coherent {
                if state.caches[gpu].is_full() {
                    state.release(self.memory, gpu);
                    state.acquire(gpu);
                }
                page.cached = Some(state.caches[gpu].slot(page.host, address));
                page.is_contended = state.unreleased(Some(gpu), page.host, 0..PAGE).is_some();
            }
        }
        state.recent.insert(address, page);
        Some(page)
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

    /// Reports a problem with the byte at `offset` in the page of `piece`.
    #[cold]
    fn report(&mut self, access: &Access, piece: &Piece, offset: usize, problem: Problem) {
        let (address, size) = (piece.page + offset as u64, u64::from(access.lane_size));
        let lanes_before = (address - access.address) / size;
        let State { running, heap, reporter, .. } = &mut *self.state;
        let site = Site {
            kernel: &running[self.work].kernel,
            dispatch: self.dispatch,
            gpu: self.gpu,
            workgroup: self.workgroup,
            wave: access.wave,
            lane: (access.path != Path::Scalar).then_some(access.lane + lanes_before as u32),
            pc: access.pc,
        };
        reporter.access(heap, &problem, piece.kind, size, address, access.pc, || site.describe());
    }
}
