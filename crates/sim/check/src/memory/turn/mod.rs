//! Performs and checks the memory accesses of one turn of a workgroup.

mod admit;
mod data;
mod gather;
mod order;
mod piece;
mod twin;

use std::mem::{self, ManuallyDrop};
use std::sync::atomic::{Ordering::SeqCst, fence};

use parking_lot::MutexGuard;
use sim_gpu::{AddressSpace, PAGE_BYTES};
use sim_isa::{
    Access, AccessKind, CacheOperation, Checker, Decision, Dispatch, Fault, LdsAccess, Outcome,
    Refused, Whereabouts,
};

use self::order::Effect;
use self::piece::split;
use crate::crew::{Crew, SharedMemory};
use crate::races::Kind;
use crate::state::State;
use crate::unset::{self, Use};

pub(crate) struct Turn<'a> {
    state: MutexGuard<'a, State>,
    memory: &'a AddressSpace,
    dispatch: &'a Dispatch,
    crew: ManuallyDrop<Box<Crew>>,
    gpu: usize,
    /// The dispatch's place in `state.running`.
    work: usize,
    /// The first byte past its block, on its page, of the atomic that is being admitted.
    overhang: Option<usize>,
    /// The running instruction's number in the history, or 0 until it has one.
    record: u32,
    is_flag: bool,
    has_read_unset: bool,
    /// Whether the turn has changed any memory.
    has_changed: bool,
    /// Whether the workgroup has ended.
    is_over: bool,
}

impl Checker for Turn<'_> {
    fn begin(&mut self, is_flag: bool) {
        (self.record, self.is_flag) = (0, is_flag);
    }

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
                    Some(page) => {
                        self.read(access, piece, page, &mut data[part]);
                        let kind = if access.glc || self.is_flag { Kind::Poll } else { Kind::Read };
                        self.enter_in_history(access, piece, page, kind, &Effect::NONE);
                        if page.has_unset
                            && let Some(unset) = self.state.unset.made(piece.page)
                        {
                            self.has_read_unset |= unset::any(&unset.bits[piece.bytes.clone()]);
                        }
                    }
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
                    self.judge_store(access, piece, page, &data[part.clone()]);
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
        self.prefetch_all(addresses, kind);
    }

    fn gather(
        &mut self,
        access: &Access,
        addresses: &[u64; 64],
        lanes: u64,
        words: &mut [u32; 64],
    ) -> u64 {
        self.load_plain_words(access, addresses, lanes, words)
    }

    fn cache(&mut self, wave: u32, operation: CacheOperation) {
        use CacheOperation::{InvalidateDieL2, InvalidateL2, InvalidateVectorL1, WriteBackL2};
        self.state.running[self.work].synchronises = true;
        self.crew.waves[wave as usize].has_fenced |= operation == WriteBackL2;
        if matches!(operation, InvalidateL2 | InvalidateDieL2 | InvalidateVectorL1) {
            self.crew.acquire(wave, &mut self.state.order);
        }
        match operation {
            WriteBackL2 => self.state.release(self.memory, self.gpu),
            InvalidateL2 => self.state.acquire(self.gpu),
            // Narrower scopes leave this L2 alone: it stands for all of a GPU's.
            _ => {}
        }
    }

    fn stores_done(&mut self, wave: u32) {
        let wave = &mut self.crew.waves[wave as usize];
        // On RDNA only a release waits for stores, and gfx11's has no other instruction.
        (wave.unwaited, wave.has_fenced) =
            (None, wave.has_fenced || self.dispatch.target.is_rdna());
    }

    fn lds(&mut self, access: &LdsAccess) {
        self.has_read_unset |= self.crew.use_lds(&mut self.state, access, self.is_flag);
    }

    fn survives(&mut self, fault: &Fault) -> bool {
        self.state.report_wave_fault(self.work, self.dispatch, self.crew.by.group.id, fault);
        true
    }

    fn dropped(&mut self, access: &Access) {
        let title = "float atomic on fine-grained memory: this GPU does nothing for it";
        let State { reporter, heap, .. } = &mut *self.state;
        reporter.finding(title, access.pc, || {
            let fix =
                "to fix it, use coarse-grained memory, or atomicAdd without -munsafe-fp-atomics";
            let spot = self.crew.spot(access.wave, Some(access.lane), access.pc);
            spot.doing("updates it").and(heap.place(access.address)).and(fix)
        });
    }

    fn barrier(&mut self, waves: &mut dyn Iterator<Item = Whereabouts>) {
        self.crew.check_barrier(&mut self.state, waves);
        self.crew.pass_barrier(self.state.order.tick());
    }

    fn grid_barrier(&mut self, wave: u32) {
        self.has_changed = true;
        self.crew.meet_grid(wave, self.state.order.tick());
    }

    fn paused(&mut self, outcome: Outcome, waves: &mut dyn Iterator<Item = Whereabouts>) {
        if outcome != Outcome::Waiting || self.has_changed {
            self.state.note_progress();
        }
        self.crew.waits(waves);
        self.is_over = matches!(outcome, Outcome::Done | Outcome::Fault(_));
    }

    fn take_unset(&mut self) -> bool {
        mem::take(&mut self.has_read_unset)
    }

    fn may_have_differences(&mut self, address: u64) -> bool {
        self.has_unset(address / PAGE_BYTES * PAGE_BYTES)
    }

    fn differences(&mut self, access: &Access, bits: &mut [u8]) {
        self.read_differences(access, bits);
    }

    fn set_differences(&mut self, access: &Access, bits: &[u8]) {
        self.write_differences(access, bits);
    }

    fn parted(&mut self, wave: u32, lane: u32, pc: u64, over: Decision) {
        let origin = self.crew.waves[wave as usize].origin.take();
        self.state.report_unset(
            origin.as_deref(),
            &self.crew.spot(wave, Some(lane), pc),
            Use::Decision(over),
        );
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing uses it after this.
        let crew = unsafe { ManuallyDrop::take(&mut self.crew) };
        match self.is_over {
            true => self.state.spare_lds.push(crew.lds),
            false => _ = self.state.running[self.work].crews.insert(crew.by.group.id, crew),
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
        let State { running, order, spare_lds, lds_made, .. } = &mut *state;
        let own = &mut running[work];
        let crew = own.crews.remove(&workgroup).unwrap_or_else(|| {
            let lds = spare_lds
                .pop()
                .unwrap_or_else(|| SharedMemory::new(mem::replace(lds_made, *lds_made + 1)));
            own.task.dispatch.get_or_init(|| *dispatch);
            Box::new(Crew::new(own.task.clone(), workgroup, [own.floor, order.tick()], lds))
        });
        let (crew, [is_flag, has_read_unset, has_changed, is_over]) =
            (ManuallyDrop::new(crew), [false; 4]);
        Self {
            state,
            memory,
            dispatch,
            crew,
            gpu,
            work,
            overhang: None,
            record: 0,
            is_flag,
            has_read_unset,
            has_changed,
            is_over,
        }
    }
}
