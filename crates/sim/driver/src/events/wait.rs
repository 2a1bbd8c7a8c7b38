//! Sleeping until events fire.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::event::{Kind, Watch};
use super::{Events, channel};
use crate::abi::{self, EventData};
use crate::sys::{self, Errno, Result};

pub(super) const FOREVER: u32 = u32::MAX;
const COMPLETE: u32 = 0;
const TIMED_OUT: u32 = 1;

impl Events {
    pub fn wait(&self, args: &mut abi::WaitEvents, before_sleep: impl Fn()) -> Result {
        let wanted = if args.wait_for_all != 0 { args.count as usize } else { 1 };
        let entries = args.events.items(args.count)?;
        let is_complete = self.wait_for(entries, wanted, args.timeout_ms, before_sleep)?;
        args.result = if is_complete { COMPLETE } else { TIMED_OUT };
        Ok(())
    }

    /// Returns whether `wanted` of the events fired in time. Those that did get their details.
    pub(super) fn wait_for(
        &self,
        entries: &mut [EventData],
        wanted: usize,
        timeout_ms: u32,
        before_sleep: impl Fn(),
    ) -> Result<bool> {
        entries.iter().try_for_each(|entry| self.get(entry.event_id).map(drop))?;
        let event = |entry: &EventData| &self.events[entry.event_id as usize];
        let join = |entry: &EventData| {
            let mut watch = event(entry).join();
            // A waiter that says which age it last saw has missed any firing since.
            let last_seen = if event(entry).kind() == Kind::Signal { entry.payload[0] } else { 0 };
            watch.was_signalled |= last_seen != 0 && last_seen != watch.age;
            watch
        };
        let watches: Vec<Watch> = entries.iter().map(join).collect();
        let has_fired = |watch: &Watch, age| watch.was_signalled || watch.age != age;

        let channels = entries.iter().fold(0, |all, entry| all | channel(entry.event_id));
        let deadline = (timeout_ms != FOREVER)
            .then(|| sys::monotonic_time() + Duration::from_millis(timeout_ms.into()));
        loop {
            let wakeups = self.wakeups.load(SeqCst);
            let pairs = entries.iter().zip(&watches);
            let fired = pairs.filter(|(entry, watch)| has_fired(watch, event(entry).age())).count();
            let is_late = || deadline.is_some_and(|deadline| sys::monotonic_time() >= deadline);
            if fired >= wanted.min(entries.len()) || is_late() {
                break;
            }
            before_sleep();
            sys::futex_wait(&self.wakeups, wakeups, channels, deadline);
        }

        let (mut fired, mut was_destroyed) = (0, false);
        for (entry, watch) in entries.iter_mut().zip(&watches) {
            let (kind, age) = (event(entry).kind(), event(entry).leave());
            if has_fired(watch, age) {
                fired += 1;
                match kind {
                    Kind::Vacant => was_destroyed = true,
                    Kind::Signal if entry.payload[0] != 0 => entry.payload[0] = age,
                    Kind::MemoryFault => entry.payload = *self.fault.lock(),
                    // A reset of the whole GPU, for no stated cause, that lost its memory.
                    Kind::HardwareException => {
                        entry.payload =
                            [0, 1 | u64::from(self.reset_gpu_id.load(SeqCst)) << 32, 0, 0];
                    }
                    _ => {}
                }
            }
        }
        if was_destroyed { Err(Errno(libc::EIO)) } else { Ok(fired >= wanted.min(entries.len())) }
    }
}
