//! Copies by a DMA engine.
//!
//! An engine works through its jobs in order, and all streams share it. So it is given a job only
//! when that can start, or follows one that the same engine has already. Until then the job waits
//! in the reactor, where it holds up nothing.

use memory::Place;
use queue::{Backlog, Completions, Engine};
use signal::Completion;

use super::copier::Copier;
use crate::error::{Fault, Result};
use crate::op::{Copying, End, Extent};

/// With this many copies in an engine's ring, a stream lets the engine catch up. ROCr would wait for
/// room in a full ring with locks held, and for ever after a fault.
const MOST_IN_A_ROW: u32 = 512;

impl Copier<'_> {
    pub fn by_engine(&self, backlog: Backlog, to: &End, from: &End, extent: Extent) -> Result<()> {
        let runtime = self.runner.device.runtime();
        // ROCr picks the engine, so each owner must be able to reach the other's memory.
        if let Some((target, source)) = to.owner().zip(from.owner()) {
            to.grant(runtime.device(source)?)?;
            from.grant(runtime.device(target)?)?;
        }
        let route = [to, from].map(|end| match end.place() {
            Some(Place::Host(cpu)) => cpu,
            Some(Place::Device(owner)) => runtime.memory().topology().gpus[owner].agent,
            None => unreachable!("pageable memory is staged or pinned first"),
        });
        let mut in_a_row = match backlog {
            Backlog::None => 0,
            other => given_to(route, other).unwrap_or(match self.copying {
                // A host that waits anyway starts the copy sooner than the reactor would.
                Copying::Blocking => MOST_IN_A_ROW,
                _ => 0,
            }),
        };
        for row in extent.rows() {
            if in_a_row >= MOST_IN_A_ROW {
                self.runner.wait()?;
            }
            in_a_row = self.submit_row(route, [to, from], row, extent.width)?;
        }
        Ok(())
    }

    /// Returns how many copies in a row the engine has now been given.
    fn submit_row(
        &self,
        route: [hsa::Agent; 2],
        ends @ [to, from]: [&End; 2],
        row: [usize; 3],
        bytes: usize,
    ) -> Result<u32> {
        let (device, strand, mut in_a_row) = (self.runner.device, &self.runner.strand, 0);
        let [target, source] = [0, 1].map(|at| hsa::CopyEnd {
            address: ends[at].on_gpu.offset(row).address,
            owner: route[at],
        });
        strand
            .line()
            .inspect(|line| line.announce_copy(target.address, source.address, bytes, false));
        // SAFETY: the rows are valid and mapped, and the strand holds both signals.
        let start = move |after: Option<&Completion>, done: &Completion| unsafe {
            hsa::copy_async(target, source, bytes, after.map(Completion::signal), done.signal())
        };
        strand.submit_off_ring(ends.map(End::held), |earlier, done| {
            let before = earlier.map_or(Some(0), |(_, backlog)| given_to(route, backlog));
            let earlier = earlier.map(|(completion, _)| completion);
            let start_or_defer = || match before {
                Some(_) => Ok(start(earlier, done)?),
                None => {
                    let (work, done) = (Completions::from_iter(earlier.cloned()), done.clone());
                    device.runtime().after(work, move |turn| {
                        if let Ok(Err(error)) = turn.map(|()| start(None, &done)) {
                            device.raise(Fault::NotStarted(error.to_string()));
                        }
                    })
                }
            };
            match strand.track() {
                None => start_or_defer()?,
                Some(track) => track.by_engine(
                    to.written(Some(from), Extent::linear(bytes)),
                    done,
                    start_or_defer,
                )?,
            }
            in_a_row = before.map_or(0, |before| before + 1);
            Result::<_>::Ok(if before.is_some() {
                Engine::Copy { route, in_a_row }
            } else {
                Engine::Other
            })
        })?;
        Ok(in_a_row)
    }
}

/// If `backlog` is all in the ring of the engine for `route`, how many copies it may be.
fn given_to(route: [hsa::Agent; 2], backlog: Backlog) -> Option<u32> {
    match backlog {
        Backlog::Engine(Engine::Copy { route: earlier, in_a_row }) if earlier == route => {
            Some(in_a_row)
        }
        _ => None,
    }
}
