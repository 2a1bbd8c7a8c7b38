//! Barriers that waves disagree about, and waves that wait for ever.

use std::time::{Duration, Instant};

use sim_isa::{Others, Whereabouts};

use super::Crew;
use crate::report::{Spot, Text};
use crate::state::State;

/// A dispatch that has got nowhere for this long is looked into.
const PATIENCE: Duration = Duration::from_millis(250);
/// After this long, the user hears of a wait that might yet end.
const LONG_WAIT: Duration = Duration::from_secs(10);
const POLLS_BEFORE_TIMING: u32 = 32;
/// How many places a report names.
const MOST_PLACES: usize = 8;

/// A wave's latest atomic or volatile read.
#[derive(Clone, Copy)]
pub(crate) struct Poll {
    pub pc: u64,
    pub address: u64,
    pub is_of_host_memory: bool,
}

/// How long no kernel of this process has got anywhere.
pub(crate) struct Stall {
    /// The clock is read only once some polls have passed with no progress.
    polls: u32,
    since: Option<Instant>,
    /// How long it must have lasted at the next look.
    next_look: Option<Duration>,
}

impl Default for Stall {
    fn default() -> Self {
        Self { polls: 0, since: None, next_look: Some(PATIENCE) }
    }
}

/// The waves that are at one place.
struct Place {
    spot: Spot,
    call: u64,
    doing: String,
    count: usize,
}

impl Place {
    fn describe(&self) -> Text {
        let others = match self.count {
            1 => String::new(),
            count => format!(", as do {} more", count - 1),
        };
        let ([x, y, z], wave) = (self.spot.workgroup, self.spot.wave);
        let lead = format!("wave {wave} of workgroup ({x},{y},{z}) {}{others}", self.doing);
        Text::from(lead).and(self.spot.code(Some(self.call)).indented())
    }
}

fn gather(places: &mut Vec<Place>, spot: Spot, call: u64, doing: impl FnOnce() -> String) {
    match places.iter_mut().find(|place| place.spot.pc == spot.pc) {
        Some(place) => place.count += 1,
        None => places.push(Place { spot, call, doing: doing(), count: 1 }),
    }
}

fn describe(places: &[Place], fix: &str) -> Text {
    let all = places.iter().take(MOST_PLACES).map(Place::describe);
    all.fold(places[0].spot.launch(), Text::and).and(format!("to fix it, {fix}"))
}

impl Crew {
    /// All of `waves` have come to a barrier, which should be the same one.
    pub fn check_barrier(&self, state: &mut State, waves: &mut dyn Iterator<Item = Whereabouts>) {
        let Some(first) = waves.next() else { return };
        let mut others = waves.skip_while(|wave| wave.pc == first.pc).peekable();
        let Some(culprit) = others.peek().map(|other| other.pc.wrapping_mul(first.pc)) else {
            return;
        };
        let title = "divergent barrier: the waves of a workgroup meet at different barriers";
        if state.reporter.has_seen(title, culprit) {
            return;
        }
        let mut places = Vec::new();
        for wave in [first].into_iter().chain(others) {
            gather(&mut places, self.spot(wave.wave, None, wave.pc), wave.call, || "waits".into());
        }
        places.iter_mut().for_each(|place| place.count = 1);
        // The compiler may have made several instructions of one barrier.
        let code = |place: &Place| place.spot.code(None).words;
        match places.iter().all(|place| code(place) == code(&places[0])) {
            true => state.reporter.excuse(title, culprit),
            false => state.reporter.finding(title, culprit, || {
                describe(
                    &places,
                    "move each barrier out of the branch or loop that only some threads take",
                )
            }),
        }
    }

    /// Its turn has ended with these `waves`, all of which wait.
    pub fn waits(&mut self, waves: &mut dyn Iterator<Item = Whereabouts>) {
        self.waiting.clear();
        self.waiting.extend(waves);
    }
}

impl State {
    /// Some kernel has begun, ended, computed or changed memory.
    #[inline]
    pub fn note_progress(&mut self) {
        if std::mem::take(&mut self.stall).next_look != Some(PATIENCE) {
            self.reporter.suspect(None);
        }
    }

    /// Reports the kernels that are stuck, if they all have been for a while.
    pub fn look_for_deadlock(&mut self) {
        if self.stall.polls < POLLS_BEFORE_TIMING {
            self.stall.polls += 1;
            return;
        }
        let elapsed = self.stall.since.get_or_insert_with(Instant::now).elapsed();
        let Some(waited) = self.stall.next_look.filter(|&due| elapsed > due) else { return };
        self.stall.next_look = (waited == PATIENCE).then_some(LONG_WAIT);
        let (mut places, mut polls, mut is_at_grid) = (Vec::new(), Vec::new(), false);
        let mut crews = Vec::from_iter(self.running.iter().flat_map(|work| work.crews.values()));
        crews.sort_by_key(|crew| crew.by.group.id);
        for crew in crews {
            for &Whereabouts { wave, pc, call, waits_for } in &crew.waiting {
                let (pc, doing) = match (waits_for, crew.waves[wave as usize].poll) {
                    (Some(Others::Waves), _) => (pc, "waits for the rest of its workgroup".into()),
                    (Some(Others::Workgroups), _) => (pc, "waits for the rest of its grid".into()),
                    (None, Some(poll)) => {
                        polls.push(poll);
                        (poll.pc, format!("polls {:#x}", poll.address))
                    }
                    // It only sleeps, and may be watching a clock.
                    (None, None) => return,
                };
                is_at_grid |= waits_for == Some(Others::Workgroups);
                gather(&mut places, crew.spot(wave, None, pc), call, || doing);
            }
        }
        let title = "deadlock: every wave waits, and none can go on";
        if polls.is_empty() && is_at_grid {
            let fix = "have every thread of the grid reach its barrier, with no early return";
            self.reporter.finding(title, places[0].spot.pc, || describe(&places, fix));
        } else if !polls.is_empty() && !polls.iter().any(|poll| poll.is_of_host_memory) {
            // A copy or another process may yet answer, so it is a finding only if the run ends so.
            let fix = "see that what they wait for is done by a wave that is running, and not by a lane of their own";
            let text = Text::from(title).and(describe(&places, fix));
            if waited == LONG_WAIT {
                crate::report::note(&format!("possible {}", text.words));
            }
            self.reporter.suspect(Some(text));
        }
    }
}
