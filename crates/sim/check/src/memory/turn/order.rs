//! Enters a wave's accesses to global memory in the history, and follows its flags.

use std::ops::Range;

use sim_isa::Access;

use super::Turn;
use super::piece::Piece;
use crate::crew::Poll;
use crate::memory::translation::{Page, Sharing};
use crate::races::{Kind, Lanes, Space, Touch};

/// What a store does to the bytes that were there.
pub(super) struct Effect<'a> {
    pub is_idle: bool,
    pub is_idle_at: &'a dyn Fn(Range<usize>) -> bool,
    /// Whether one lane makes it.
    pub is_lone: bool,
}

impl Effect<'_> {
    pub const NONE: Self = Self { is_idle: false, is_idle_at: &|_| false, is_lone: true };
}

impl Turn<'_> {
    #[inline(always)]
    pub(super) fn enter_in_history(
        &mut self,
        access: &Access,
        piece: &Piece,
        page: Page,
        kind: Kind,
        effect: &Effect,
    ) {
        let Some(slot) = page.history.filter(|_| !piece.meant.is_empty()) else { return };
        // Runtimes order their own memory in ways that are not announced. Only its flags count.
        if kind == Kind::Read && !page.is_programs {
            return;
        }
        if self.record == 0 {
            self.open_record(
                access,
                piece,
                page.is_programs.then_some(page.sharing),
                kind,
                effect.is_lone,
            );
        }
        match kind {
            Kind::Read | Kind::Write => {
                self.touch(access, piece, slot, page.is_programs, kind, effect)
            }
            Kind::Update if !self.is_flag => {
                self.touch(access, piece, slot, page.is_programs, kind, effect)
            }
            _ => self.touch_flag(access, piece, slot, page.is_programs, kind),
        }
    }

    #[inline(always)]
    fn touch(
        &mut self,
        access: &Access,
        piece: &Piece,
        slot: u32,
        is_programs: bool,
        kind: Kind,
        effect: &Effect,
    ) {
        let before = (piece.page + piece.bytes.start as u64 - access.address) as usize;
        let lanes = Lanes { first: access.lane, size: access.lane_size };
        let touch = Touch {
            record: self.record,
            kind,
            bytes: piece.meant.clone(),
            lanes: if before == 0 { lanes } else { Lanes { first: lanes.at(before), ..lanes } },
            is_idle: effect.is_idle,
            is_idle_at: effect.is_idle_at,
            minds_lanes: kind == Kind::Write,
        };
        if let Some(clash) =
            self.state.history.touch(slot, &self.crew.by, &touch).filter(|_| is_programs)
        {
            self.state.report_race(&clash, self.record, Space::Global(piece.page));
        }
    }

    /// `sharing` is that of the program's memory, and `None` for a runtime's.
    #[inline(never)]
    fn open_record(
        &mut self,
        access: &Access,
        piece: &Piece,
        sharing: Option<Sharing>,
        kind: Kind,
        is_lone: bool,
    ) {
        let (state, crew) = (&mut *self.state, &mut *self.crew);
        let is_plain = matches!(kind, Kind::Read | Kind::Write);
        if !is_plain {
            crew.flush_lds(state);
        }
        let wave = crew.select(access.wave);
        if !is_plain {
            let address = piece.page + piece.bytes.start as u64;
            wave.poll = Some(Poll {
                pc: access.pc,
                address,
                is_of_host_memory: sharing.is_some_and(|it| it != Sharing::Device),
            });
        }
        let is_for_host = match (sharing, kind) {
            (None | Some(Sharing::Device), _)
            | (_, Kind::Read)
            | (Some(Sharing::Managed), Kind::Update) => false,
            (_, Kind::Write) => is_lone && (wave.has_fenced || self.is_flag),
            _ => true,
        };
        if is_for_host {
            let task = crew.by.task();
            task.life.lock().talks_to_host = true;
            state.judge_host();
            if kind != Kind::Write {
                state.order.meet_host(task);
            }
            if kind != Kind::Poll {
                state.order.tell_host(task);
            }
        }
        let time = state.order.tick();
        if !kind.is_read() {
            crew.stores(kind, time);
        }
        self.record =
            state.history.record(&crew.by, Some((access.pc, access.lane_size)), kind, time);
    }

    #[inline(never)]
    fn touch_flag(
        &mut self,
        access: &Access,
        piece: &Piece,
        slot: u32,
        is_programs: bool,
        kind: Kind,
    ) {
        let flag = self.state.history.read_flag(slot, &piece.meant, kind).cloned();
        // What an atomic reads orders later accesses, and not itself.
        if kind != Kind::Poll {
            self.touch(access, piece, slot, is_programs, kind, &Effect::NONE);
        }
        let Some(flag) = flag else { return };
        // The device library's grid barrier has its fence before its counter, and none after.
        let may_be_runtimes = !is_programs || self.crew.by.task().moment.is_none();
        self.crew.sees(
            &flag,
            if may_be_runtimes { Kind::Poll } else { kind },
            &mut self.state.order,
        );
        if may_be_runtimes {
            self.crew.trust_flags();
        }
    }
}
