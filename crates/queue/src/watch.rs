//! Noticing that an error has stopped the cooperative queue, which ROCr tells nobody.

use std::io;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::Duration;

use crate::Queue;

/// The bounds of the pauses between looks at a busy queue. They double while it makes no progress,
/// since each such look interrupts the kernel that is running.
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(2)];

/// A thread that looks at one queue while it is busy, for the rest of the process.
#[derive(Debug)]
pub struct Watch(Thread);

impl Watch {
    /// Has `on_stop` called if `queue`, which is of normal priority, is stopped by an error.
    pub fn new(queue: Arc<Queue>, on_stop: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let watch = move || {
            while queue.context.waiter.check().is_ok() {
                thread::park();
                if stops_before_idle(&queue) {
                    return on_stop();
                }
            }
        };
        Ok(Self(thread::Builder::new().name("rocdev-watch".into()).spawn(watch)?.thread().clone()))
    }

    /// Call this after giving the queue work.
    #[inline]
    pub fn wake(&self) {
        self.0.unpark();
    }
}

fn stops_before_idle(queue: &Queue) -> bool {
    let (hardware, mut pause) = (&queue.ring.memory().raw, PAUSES[0]);
    loop {
        let before = hardware.read_index();
        thread::sleep(pause);
        if queue.context.waiter.check().is_err() || !queue.may_be_busy() {
            return false;
        }
        let stalled = hardware.read_index() == before;
        if stalled && hardware.is_stopped() {
            return true;
        }
        pause = if stalled { (2 * pause).min(PAUSES[1]) } else { PAUSES[0] };
    }
}
