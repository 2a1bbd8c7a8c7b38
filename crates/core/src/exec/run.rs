//! What each op comes to.

use std::mem::replace;

use memory::Location;
use queue::Engine;

use super::Runner;
use crate::error::{Error, Result};
use crate::event::{Event, Record};
use crate::op::{Op, Outcome};

impl Runner {
    /// Submits `op` after the runner's earlier work. A host function is taken out of it.
    ///
    /// # Safety
    /// As for [`Stream::submit`](crate::Stream::submit).
    pub unsafe fn run(&self, op: &mut Op<'_>) -> Result<Outcome> {
        // SAFETY: promised by the caller.
        unsafe {
            match *op {
                Op::Launch(ref launch) => self.launch(launch)?,
                Op::Copy([to, from], extent, copying) => self.copy(to, from, extent, copying)?,
                Op::Fill(to, extent, pattern) => self.fill(to, extent, pattern)?,
                Op::Record(event) => self.record(event)?,
                Op::Wait(record) => self.wait_for(record)?,
                Op::Host(ref mut function) => {
                    self.run_on_host(replace(function, Box::new(drop)))?
                }
                Op::Allocate(pool, size) => {
                    return self.allocate(pool, size).map(Outcome::Allocated);
                }
                Op::Free(address, kinds) => self.free(address, kinds)?,
                Op::WriteValue(word, value) => self.write_value(word, value)?,
                Op::WaitValue(word, condition, value, mask) => {
                    self.wait_value(word, condition, value, mask)?
                }
                Op::Prefetch(address, size, target) => self.prefetch(address, size, target)?,
            }
        }
        Ok(Outcome::Submitted)
    }

    #[inline]
    fn record(&self, event: &Event) -> Result<()> {
        let frees = self.line.frees();
        if let Some(shared) = event.shared() {
            // SAFETY: the slot is pinned for as long as the queue holds the event.
            shared.announce(|slot, value| unsafe {
                self.tell_other_processes(slot, value, shared.clone())
            })?;
        }
        let point = match event.options().timing {
            true => self.strand.timed_point()?,
            false => self.strand.announced_point()?,
        };
        event.set_record(Record { frees, ..Record::at(self.device, point) });
        Ok(())
    }

    #[inline]
    pub(crate) fn wait_for(&self, record: &Record) -> Result<()> {
        record.prepare_to_hold_stream()?;
        self.strand.wait_for(&record.point)?;
        self.line.follow(record.frees);
        Ok(())
    }

    fn prefetch(&self, address: usize, size: usize, target: Location) -> Result<()> {
        let memory = self.device.runtime().memory();
        let Some((pages, agent)) =
            memory.plan_prefetch(self.device.index(), address, size, target)?
        else {
            return Ok(());
        };
        let started = self.strand.submit_off_ring([None, None], |earlier, done| {
            // SAFETY: the strand holds both signals until the job is done.
            unsafe { pages.prefetch(agent, earlier.map(|(it, _)| it.signal()), done.signal())? };
            Ok::<_, Error>(Engine::Other)
        });
        started.map(drop)
    }
}
