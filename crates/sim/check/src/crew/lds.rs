//! Races and unset bytes in a workgroup's LDS.
//!
//! Between two barriers, waves mostly only read, or keep to parts of their own. So LDS is seen as 64
//! *zones*, and an access is only logged unless another wave has used one of its zones in a way that
//! could clash. Then the log goes into the history, which is exact.

use std::ops::Range;
use std::sync::Arc;
use std::{iter, mem};

use sim_isa::{AccessKind, LdsAccess};

use super::Crew;
use crate::memory::pages;
use crate::races::{Kind, Lanes, Space, Touch};
use crate::state::State;
use crate::unset::{Origin, PATTERN};

/// Past this many, later accesses take the places of the log's second half in turn.
const MOST_LOGGED: usize = 1024;
const MOST_BYTES: u32 = 64 << 10;
/// Where in the history the LDS of workgroups lies, above every GPU address.
const FIRST_ADDRESS: u64 = 1 << 63;

pub(crate) struct SharedMemory {
    address: u64,
    /// The size of a zone, as a power of two.
    zone_shift: u32,
    /// For each wave, a bit for each zone that it has read since the barrier, and written.
    zones: Vec<[u64; 2]>,
    log: Vec<Logged>,
    overflows: usize,
    differences: Vec<u8>,
    /// A bit for each zone that may have differences.
    unset: u64,
    pub origin: Option<Arc<Origin>>,
}

struct Logged {
    offsets: [u16; 64],
    lanes: u64,
    pc: u64,
    size: u32,
    wave: u32,
    kind: Kind,
}

fn active(mut lanes: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lane = (lanes != 0).then_some(lanes.trailing_zeros() as usize % 64);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

impl Logged {
    /// Runs of lanes with consecutive addresses: the first lane of each, and its bytes. A lane that
    /// repeats the one before it adds nothing.
    fn runs(&self) -> impl Iterator<Item = (usize, Range<u64>)> {
        let (mut lanes, size) = (active(self.lanes).peekable(), u64::from(self.size));
        iter::from_fn(move || {
            let (first, at) = (lanes.next()?, |lane: usize| u64::from(self.offsets[lane]));
            let (mut next, mut end) = (first + 1, at(first) + size);
            while lanes.next_if(|&lane| lane == next && at(lane) == end).is_some() {
                (next, end) = (next + 1, end + size);
            }
            while lanes.next_if(|&lane| at(lane) == end - size).is_some() {}
            Some((first, at(first)..end))
        })
    }
}

impl SharedMemory {
    /// The one with this `number` among those that are in use at once.
    pub fn new(number: u64) -> Self {
        let (zones, log, differences) = Default::default();
        let address = FIRST_ADDRESS + number * u64::from(MOST_BYTES);
        Self {
            address,
            zone_shift: 0,
            zones,
            log,
            overflows: 0,
            differences,
            unset: 0,
            origin: None,
        }
    }

    pub(super) fn reset(&mut self, size: u32) {
        let size = size.min(MOST_BYTES);
        self.zone_shift = size.div_ceil(64).next_power_of_two().ilog2().max(2);
        self.differences.resize(size.next_multiple_of(2) as usize, 0);
        self.differences.as_chunks_mut().0.fill(PATTERN);
        (self.unset, self.origin) = (u64::MAX, None);
        self.log.clear();
        self.zones.clear();
    }

    pub(super) fn pass_barrier(&mut self) {
        let written = self.zones.drain(..).fold(0, |all, [_, written]| all | written);
        self.log.clear();
        for zone in active(self.unset & written) {
            let mut bytes = self.differences.chunks(1 << self.zone_shift).skip(zone);
            if bytes.next().is_none_or(|bytes| bytes.iter().fold(0, |any, byte| any | byte) == 0) {
                self.unset &= !(1 << zone);
            }
        }
    }

    #[inline(always)]
    fn zones_of(&self, bytes: Range<u32>) -> u64 {
        u64::MAX << (bytes.start >> self.zone_shift)
            & u64::MAX >> (63 - ((bytes.end - 1) >> self.zone_shift))
    }

    /// `None` if they are out of bounds.
    pub fn differences(&self, offset: u64, len: usize) -> Option<&[u8]> {
        self.differences.get(offset as usize..offset as usize + len)
    }

    pub fn set_differences(&mut self, offset: u64, bits: &[u8]) {
        self.differences[offset as usize..][..bits.len()].copy_from_slice(bits);
        self.unset |= self.zones_of(offset as u32..offset as u32 + bits.len() as u32);
    }

    /// Clears the differences of a store's bytes, or tells whether a load's have any.
    fn use_differences<const SIZE: usize>(&mut self, access: &LdsAccess) -> bool {
        let mut any = false;
        for lane in active(access.lanes) {
            let Some(bits) =
                self.differences[access.offsets[lane] as usize..].first_chunk_mut::<SIZE>()
            else {
                continue;
            };
            match access.kind {
                AccessKind::Write => *bits = [0; SIZE],
                _ => any |= *bits != [0; SIZE],
            }
        }
        any
    }

    fn add_to_log(&mut self, entry: Logged) {
        if self.log.len() < MOST_LOGGED {
            return self.log.push(entry);
        }
        self.overflows += 1;
        self.log[MOST_LOGGED / 2 + self.overflows % (MOST_LOGGED / 2)] = entry;
    }
}

/// Two lanes that store different values to one address.
fn quarrelling_lanes(access: &LdsAccess) -> Option<[usize; 2]> {
    let (offsets, count) = (access.offsets, 64 - access.lanes.leading_zeros() as usize);
    if iter::zip(&offsets[..count], &offsets[1..count])
        .fold(true, |rises, (low, high)| rises & (low < high))
    {
        return None;
    }
    let mut latest = [u8::MAX; 1024];
    active(access.lanes).find_map(|lane| {
        let slot = &mut latest[(offsets[lane].wrapping_mul(0x9e37_79b9) >> 22) as usize];
        let other = usize::from(mem::replace(slot, lane as u8));
        (offsets.get(other) == Some(&offsets[lane]) && !(access.agree)(lane, other))
            .then_some([other, lane])
    })
}

impl Crew {
    /// Checks an access. Returns whether it loads bytes with differences.
    pub fn use_lds(&mut self, state: &mut State, access: &LdsAccess, is_flag: bool) -> bool {
        let (wave, size, [lowest, highest]) =
            (access.access.wave, access.access.lane_size, access.extremes);
        let is_flag = is_flag || (access.access.glc && access.kind == AccessKind::Read);
        let kind = match (access.kind, access.update) {
            (_, Some(update)) => Kind::of_atomic(update),
            (AccessKind::Write, _) => Kind::Write,
            _ if is_flag => Kind::Poll,
            _ => Kind::Read,
        };
        let (zones, is_write) = (self.lds.zones_of(lowest..highest + size), !kind.is_read());
        self.lds.zones.resize(self.waves.len(), [0; 2]);
        let others = self.lds.zones.iter().enumerate().filter(|(other, _)| *other != wave as usize);
        let in_the_way = others
            .fold(0, |all, (_, [read, written])| all | written | if is_write { *read } else { 0 });
        self.lds.zones[wave as usize][usize::from(is_write)] |= zones;

        let mut entry = Logged {
            offsets: [0; 64],
            lanes: access.lanes,
            pc: access.access.pc,
            size,
            wave,
            kind,
        };
        iter::zip(&mut entry.offsets, access.offsets)
            .for_each(|(short, offset)| *short = *offset as u16);
        if kind == Kind::Write
            && let Some(lanes) = quarrelling_lanes(access)
        {
            state.report_lanes(
                &self.by,
                &access.access,
                lanes.map(|lane| lane as u32),
                access.offsets[lanes[0]],
            );
        }
        if matches!(kind, Kind::Read | Kind::Write) && zones & in_the_way == 0 {
            self.lds.add_to_log(entry);
        } else {
            self.flush_lds(state);
            self.enter_lds(state, &entry, Some(access), is_flag);
        }
        access.update.is_none()
            && zones & self.lds.unset != 0
            && match size {
                1 => self.lds.use_differences::<1>(access),
                2 => self.lds.use_differences::<2>(access),
                4 => self.lds.use_differences::<4>(access),
                8 => self.lds.use_differences::<8>(access),
                12 => self.lds.use_differences::<12>(access),
                _ => self.lds.use_differences::<16>(access),
            }
    }

    /// Enters what has been logged in the history. That gives it the present time, so it must come
    /// before any flag is used.
    #[inline]
    pub fn flush_lds(&mut self, state: &mut State) {
        if !self.lds.log.is_empty() {
            let mut log = mem::take(&mut self.lds.log);
            log.drain(..).for_each(|entry| self.enter_lds(state, &entry, None, false));
            self.lds.log = log;
        }
    }

    /// `access` is there if it has yet to take effect.
    fn enter_lds(
        &mut self,
        state: &mut State,
        entry: &Logged,
        access: Option<&LdsAccess>,
        is_flag: bool,
    ) {
        self.select(entry.wave);
        let floor = mem::replace(&mut self.by.floor, self.by.barrier);
        let (kind, time) = (entry.kind, state.order.tick());
        let record = state.history.record(&self.by, Some((entry.pc, entry.size)), kind, time);
        let (mut known, mut flag) = ((u64::MAX, 0), None);
        for (first, run) in entry.runs() {
            for (page, bytes) in pages(run.clone()) {
                if known.0 != page {
                    known = (page, state.history.slot(self.lds.address + page));
                }
                if is_flag || kind == Kind::Swap {
                    let latest = state.history.read_flag(known.1, &bytes, kind);
                    flag = latest
                        .filter(|it| it.time >= self.by.barrier && it.time != time)
                        .cloned()
                        .or(flag);
                }
                let lane_at = |byte: usize| {
                    first + (page + byte as u64 - run.start) as usize / entry.size as usize
                };
                let is_idle_at = &|bytes: Range<usize>| {
                    let is_set = || {
                        self.lds.differences[page as usize..][bytes.clone()]
                            .iter()
                            .all(|&bits| bits == 0)
                    };
                    kind == Kind::Write
                        && access.is_some_and(|it| {
                            (lane_at(bytes.start)..=lane_at(bytes.end - 1)).all(it.changes_nothing)
                                && is_set()
                        })
                };
                let lanes = Lanes {
                    first: if page > run.start { lane_at(0) } else { first } as u32,
                    size: entry.size,
                };
                let touch = Touch {
                    record,
                    kind,
                    is_idle: is_idle_at(bytes.clone()),
                    bytes,
                    lanes,
                    is_idle_at,
                    minds_lanes: false,
                };
                if kind != Kind::Poll
                    && let Some(clash) = state.history.touch(known.1, &self.by, &touch)
                {
                    state.report_race(&clash, record, Space::Lds(page));
                }
            }
        }
        self.by.floor = floor;
        // What an atomic reads orders later accesses, and not itself.
        flag.inspect(|flag| self.sees(flag, kind, &mut state.order));
    }
}
