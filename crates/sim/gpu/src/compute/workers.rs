//! Threads that help the command processor with dispatches that outlast a slice.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};

use parking_lot::{Condvar, Mutex};

use super::{Executor, Grid};
use crate::backoff::Progress;
use crate::{Device, threads};

pub(crate) struct Workers {
    count: usize,
    start: Once,
    shared: Mutex<VecDeque<Arc<Grid>>>,
    has_work: Condvar,
}

impl Workers {
    pub fn new(count: usize) -> Self {
        Self { count, start: Once::new(), shared: Mutex::default(), has_work: Condvar::new() }
    }

    /// Lets the workers run `grid` for as long as it keeps them busy.
    pub(super) fn share(&self, device: &'static Device, grid: &Arc<Grid>) {
        if self.count == 0 || grid.is_shared.load(Relaxed) || !grid.has_work_to_share() {
            return;
        }
        self.start.call_once(|| {
            for _ in 0..self.count {
                // With fewer workers, dispatches only take longer.
                _ = threads::spawn("rocdev-sim-wave", move || device.workers.work(device));
            }
        });
        grid.is_shared.store(true, Relaxed);
        self.shared.lock().push_back(grid.clone());
        self.has_work.notify_all();
    }

    fn work(&self, device: &'static Device) {
        if let Some(pinning) = &device.pinning {
            pinning.move_to_other_cores();
        }
        let mut executor = Executor::new(device);
        loop {
            let grid = self.next();
            let progress = executor.on_behalf_of(&grid.queue, |session| session.run(&grid));
            if progress != Some(Progress::Busy) || grid.has_ended() {
                self.shared.lock().retain(|other| !Arc::ptr_eq(other, &grid));
                grid.is_shared.store(false, Relaxed);
                device.wake();
            }
        }
    }

    /// The shared grids in rotation. Sleeps while there is none.
    fn next(&self) -> Arc<Grid> {
        let mut shared = self.shared.lock();
        loop {
            if let Some(grid) = shared.pop_front() {
                shared.push_back(grid.clone());
                return grid;
            }
            self.has_work.wait(&mut shared);
        }
    }
}
