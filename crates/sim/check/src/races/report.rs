//! The report of a race.

use std::sync::Arc;

use sim_isa::Access;

use super::history::Clash;
use super::{Accessor, Kind, Record};
use crate::order::Doer;
use crate::report::{Spot, Text};
use crate::state::State;

/// What the page of an access is a part of, and its address there.
#[derive(Clone, Copy)]
pub(crate) enum Space {
    Global(u64),
    Lds(u64),
}

/// A race's title, and what would end it.
fn diagnose(earlier: &Record, later: &Record, space: Space) -> (&'static str, &'static str) {
    let tasks = [earlier, later].map(|it| &it.group.task);
    let any_is = |doer| tasks.iter().any(|task| task.doer == doer);
    if earlier.time == later.time {
        let fix = "give each lane its own place, or use an atomic; if the place comes from a ballot or a lane's number, see that warpSize lanes fit";
        ("lane conflict: lanes of one wave store different values to one address", fix)
    } else if Arc::ptr_eq(&earlier.group, &later.group) {
        let title = match space {
            Space::Lds(_) => {
                "race on shared memory (LDS): no barrier orders two waves of a workgroup"
            }
            Space::Global(_) => "race on global memory: no barrier orders two waves of a workgroup",
        };
        (title, "put __syncthreads() between the two accesses")
    } else if Arc::ptr_eq(tasks[0], tasks[1]) {
        let fix = "use atomics for both, or two launches; or have __threadfence() before the atomic that announces the data, and after the one that sees it";
        ("race on global memory: nothing orders two workgroups", fix)
    } else if any_is(Doer::Host) {
        let fix = "wait for that work before the host's access, with hipStreamSynchronize or hipEventSynchronize";
        ("host race: the host uses memory of work that it has not waited for", fix)
    } else if any_is(Doer::Free) {
        let fix = "have the stream that frees it wait for an event that is recorded after the use";
        ("missing dependency: memory is freed while another stream may use it", fix)
    } else {
        let fix = "record an event after one and have the other's stream wait for it; in a graph, add an edge";
        ("missing dependency: work that nothing orders uses the same memory", fix)
    }
}

impl State {
    /// Two `lanes` of `access` store different values at `offset` in LDS.
    #[cold]
    pub fn report_lanes(&mut self, by: &Accessor, access: &Access, lanes: [u32; 2], offset: u32) {
        let (wave, time) = (access.wave as u8, self.order.tick());
        let record = Record {
            group: by.group.clone(),
            pc: access.pc,
            time,
            wave,
            lane_size: 0,
            kind: Kind::Write,
        };
        self.report_clash(
            &Clash { earlier: record.clone(), lanes, byte: 0 },
            &record,
            Space::Lds(offset.into()),
        );
    }

    #[cold]
    pub fn report_race(&mut self, clash: &Clash, later: u32, space: Space) {
        self.report_clash(clash, &self.history.get(later).clone(), space);
    }

    fn report_clash(
        &mut self,
        Clash { earlier, lanes, byte }: &Clash,
        later: &Record,
        space: Space,
    ) {
        let tasks = [earlier, later].map(|it| &it.group.task);
        let talks = |at: usize| tasks[at].life.lock().talks_to_host;
        if matches!(space, Space::Global(page) if self.heap.is_host_memory(page + *byte as u64))
            && talks(0)
            && talks(1)
        {
            // The host may be what orders them.
            return;
        }
        let (title, fix) = diagnose(earlier, later, space);
        let mut sides = [(earlier, lanes[0]), (later, lanes[1])].map(|(record, lane)| {
            (
                record.kind,
                Spot {
                    task: record.group.task.clone(),
                    workgroup: record.group.id,
                    wave: record.wave.into(),
                    lane: Some(lane),
                    pc: record.pc,
                },
            )
        });
        // The same words, whichever came first.
        sides.sort_by_key(|(kind, spot)| (*kind != Kind::Write, kind.is_read(), spot.culprit()));
        let culprit = sides[0].1.culprit() ^ sides[1].1.culprit().rotate_left(32);
        self.reporter.finding(title, culprit, || {
            let [first, second] = sides.map(|(kind, spot)| {
                spot.doing(if spot.task.doer == Doer::Free { "ends its life" } else { kind.verb() })
            });
            let place = match space {
                Space::Global(page) => self.heap.place(page + *byte as u64),
                Space::Lds(page) => Text::from(format!(
                    "at offset {} of the workgroup's shared memory",
                    page + *byte as u64
                )),
            };
            first.and(second).and(place).and(format!("to fix it, {fix}"))
        });
    }
}
