//! Says so when every wave has been waiting for a minute. It stops nothing, since the host or another
//! process may yet do what they wait for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sim_machine::Counter;

use crate::Device;
use crate::compute::{Executor, Grid};

const PATIENCE: Duration = Duration::from_secs(60);
/// Watching slows waves down, so it starts only when no workgroup has begun or ended for this long.
const WATCH_AFTER: Duration = Duration::from_secs(2);
/// The command processor's rounds from one look to the next.
const ROUNDS: u32 = 256;

#[derive(Default)]
pub(crate) struct Watchdog {
    rounds: u32,
    still: Option<Still>,
}

/// A time in which nothing has got on.
struct Still {
    /// The dispatches so far, and the moves of those that run.
    progress: [u64; 2],
    since: Instant,
    is_reported: bool,
}

impl Watchdog {
    #[inline]
    pub fn is_due(&mut self) -> bool {
        self.rounds = (self.rounds + 1) % ROUNDS;
        self.rounds == 0
    }

    /// `grids` are all that are running.
    pub fn look(&mut self, device: &Device, executor: &mut Executor, grids: &[&Arc<Grid>]) {
        let moves = grids.iter().map(|grid| grid.moves()).sum();
        let progress = [device.counters.get(Counter::DispatchPackets), moves];
        self.still.take_if(|still| still.progress != progress || grids.is_empty());
        let still =
            self.still.get_or_insert(Still { progress, since: Instant::now(), is_reported: false });
        let waited = still.since.elapsed();
        grids.iter().for_each(|grid| grid.set_watched(waited >= WATCH_AFTER));
        if waited < PATIENCE || still.is_reported {
            return;
        }
        still.is_reported = true;
        let describe = |grid: &&Arc<Grid>| {
            let doing = executor.on_behalf_of(&grid.queue, |it| grid.describe_wait(&mut it.bus))?;
            Some(format!("\n  on GPU {}, {doing}", grid.queue.layout().gpu))
        };
        let lines: String = grids.iter().filter_map(describe).collect();
        if !lines.is_empty() {
            eprintln!("rocdev: every wave of this process has been waiting for a minute:{lines}");
        }
    }
}
