//! What a benchmark's case gives the GPU to do, which on a card costs more than the host's part.

use std::path::Path;

use serde_json::Value;

use crate::Run;

/// Counts for one operation of a case.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GpuWork {
    /// Dispatch packets.
    pub dispatches: f64,
    /// Barrier packets.
    pub barriers: f64,
    /// Jobs of the DMA engines: copies and fills.
    pub transfers: f64,
    /// Acquires and releases at system scope.
    pub system_fences: f64,
    /// Packets that lower a signal.
    pub signals: f64,
    /// Rings of a compute queue's doorbell.
    pub doorbells: f64,
    /// Calls of the driver.
    pub ioctls: f64,
}

impl GpuWork {
    /// Their names, in the order of [`Self::counts`].
    pub const NAMES: [&str; 7] =
        ["dispatches", "barriers", "DMA jobs", "system fences", "signals", "doorbells", "ioctls"];

    /// Runs `case` of a program that uses `timing.h`. `doorbells` is `doorbells.cpp` as a library.
    /// The difference between a longer run and a shorter one leaves out start-up and exit.
    pub fn of(run: &Run, program: &Path, case: &str, doorbells: &Path) -> Self {
        let run = run.clone().log_packets().env("HSA_TOOLS_LIB", doorbells);
        let [(few, short), (many, long)] = ["1", "5"].map(|batches| {
            let outcome =
                run.program(program, &["--operations", "--batches", batches, case]).succeeded();
            let printed = |name: &str| -> f64 {
                let value =
                    |line: &str| line.strip_prefix(name)?.split(' ').nth(1)?.parse::<f64>().ok();
                outcome.stdout.lines().filter_map(value).sum()
            };
            let packets =
                |is: &dyn Fn(&Value) -> bool| outcome.packets.iter().filter(|it| is(it)).count();
            let counts = [
                outcome.stat("dispatch_packets") as f64,
                outcome.stat("barrier_packets") as f64,
                packets(&|it| it["kind"] == "sdma_copy" || it["kind"] == "sdma_fill") as f64,
                (packets(&|it| it["acquire"] == "system")
                    + packets(&|it| it["release"] == "system")) as f64,
                outcome.stat("signalled_packets") as f64,
                printed("doorbells"),
                outcome.stat("ioctls") as f64,
            ];
            (printed("operations"), counts)
        });
        let [dispatches, barriers, transfers, system_fences, signals, doorbells, ioctls] =
            std::array::from_fn(|at| (long[at] - short[at]).max(0.0) / (many - few));
        Self { dispatches, barriers, transfers, system_fences, signals, doorbells, ioctls }
    }

    /// All of them.
    pub fn counts(&self) -> [f64; 7] {
        let Self { dispatches, barriers, transfers, system_fences, signals, doorbells, ioctls } =
            *self;
        [dispatches, barriers, transfers, system_fences, signals, doorbells, ioctls]
    }
}
