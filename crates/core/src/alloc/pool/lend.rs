//! Serving a request, from what the pool has or from a new segment.

use std::sync::Arc;
use std::time::{Duration, Instant};

use memory::{Error as MemoryError, Grain, MemoryObject, Permission};
use queue::{Point, Strand};
use quick_lock::MutexGuard;
use signal::Completion;

use super::handle::Pool;
use super::stock::{Segment, Stock};
use crate::alloc::arena::{PAGE, Taken, footprints};
use crate::alloc::room::{may_wait, owe_settling};
use crate::alloc::stamp::Line;
use crate::error::{Error, Result};

/// How long a pool waits for the frees in segments that it would give back, if the GPU is behind. A
/// new segment may take about as long.
const BRIEF_WAIT: Duration = Duration::from_millis(5);

impl Pool {
    /// Allocates `size` bytes for the later work of a stream, which is `line` and runs on `strand`.
    /// Also returns whether earlier work may still be using them.
    #[inline]
    pub(crate) fn lend(
        &self,
        size: usize,
        line: &Line,
        strand: &Strand,
    ) -> Result<(Arc<MemoryObject>, bool)> {
        let memory = self.device().runtime().memory();
        let sizes = match footprints(size, memory.is_watched()) {
            _ if size == 0 => return Err(MemoryError::InvalidRange { address: 0, size }.into()),
            Some(sizes) => sizes,
            None => return Err(Error::exhausted(size)),
        };
        let mut stock = self.0.stock.lock();
        let (object, is_in_use) = match stock.take_parked(sizes, line) {
            Some(object) => (object, true),
            None => {
                let taken = match stock.take(sizes, line) {
                    Some(taken) => taken,
                    None => MutexGuard::unlocked(&mut stock, || self.grow(sizes, line, strand))?,
                };
                let is_in_use = !taken.earlier.is_empty();
                (self.describe(&mut stock, taken)?, is_in_use)
            }
        };
        memory.lend(&object, size);
        stock.usage.used.add(size);
        Ok((object, is_in_use))
    }

    /// Enters what has been taken in the memory object map.
    fn describe(
        &self,
        stock: &mut Stock,
        taken: Taken<Segment, Point>,
    ) -> Result<Arc<MemoryObject>> {
        let part = MemoryObject::part(&taken.segment, taken.range.clone(), self.0.clone());
        // If mapping it for a peer fails, memory that work may still use stays taken.
        let give_back = |_: &_| {
            if taken.earlier.is_empty() {
                let (segment, (stamp, point)) = (taken.segment.address(), Default::default());
                stock.arena().give_back(segment, taken.range, stamp, point);
            }
        };
        Ok(self.device().runtime().memory().insert(part).inspect_err(give_back)?)
    }

    #[cold]
    fn grow(
        &self,
        sizes: [usize; 2],
        line: &Line,
        strand: &Strand,
    ) -> Result<Taken<Segment, Point>> {
        let (device, least) = (self.device(), sizes[1].next_multiple_of(PAGE));
        self.shed_for(least)?;
        let (wanted, limit) = {
            let stock = self.0.stock.lock();
            (stock.next_segment_size(least), stock.options.limit.unwrap_or(usize::MAX))
        };
        if wanted > least
            && let Ok(taken) = self.add_segment(wanted, sizes)
        {
            return Ok(taken);
        }
        match device.after_trimming(|| self.add_segment(least, sizes)) {
            Err(error) if error.is_exhaustion() => {}
            result => return result,
        }
        if let Some(taken) = self.take_any(sizes, line, strand)? {
            return Ok(taken);
        }
        let room = limit.checked_sub(least).ok_or(Error::exhausted(least))?;
        match self.await_shrinking_to(room, (!may_wait()).then(Instant::now))? {
            true => device.with_room(least, || self.add_segment(least, sizes)),
            false => Err(Error::exhausted(least)),
        }
    }

    /// Gives back empty segments, none of which can serve, if adding `size` bytes would make too many.
    fn shed_for(&self, size: usize) -> Result<()> {
        let keep = self.0.stock.lock().budget(size).saturating_sub(size);
        self.await_shrinking_to(keep, Some(Instant::now() + BRIEF_WAIT)).map(drop)
    }

    /// Gives back empty segments as their frees are reached, and returns whether it got down to
    /// `keep` bytes. Without a `deadline`, it waits only if that is sure to be enough.
    fn await_shrinking_to(&self, keep: usize, deadline: Option<Instant>) -> Result<bool> {
        let (runtime, held) = (self.device().runtime(), || self.usage().reserved.current);
        self.0.trim_to(keep);
        if held() > keep {
            let (spare, points) = self.0.stock.lock().spare();
            if deadline.is_none() && held().saturating_sub(spare) > keep {
                return Ok(false);
            }
            let mut work = runtime.work_before(&points)?;
            runtime.context.waiter.wait_for_condition(|| {
                work.retain(|work| !Completion::is_complete(work));
                work.is_empty() || deadline.is_some_and(|deadline| Instant::now() > deadline)
            })?;
            self.0.trim_to(keep);
        }
        Ok(held() <= keep)
    }

    fn add_segment(&self, size: usize, sizes: [usize; 2]) -> Result<Taken<Segment, Point>> {
        let (memory, device) = (self.device().runtime().memory(), self.device().index());
        let check_limit = |stock: &Stock| match stock.options.limit {
            Some(limit) if stock.usage.reserved.current + size > limit => {
                Err(Error::exhausted(size))
            }
            _ => Ok(()),
        };
        check_limit(&self.0.stock.lock())?;
        // Not under the pool's lock, since the driver may take long.
        let segment = memory.allocate_device(device, size, Grain::Coarse)?;
        let mut stock = self.0.stock.lock();
        check_limit(&stock)?;
        for (peer, _) in stock.access.iter().enumerate().filter(|(_, it)| **it != Permission::None)
        {
            memory.grant_access(&segment, peer)?;
        }
        let segment = memory.add_segment(Arc::new(segment))?;
        owe_settling();
        Ok(stock.grow(segment, sizes))
    }

    /// Free memory of any segment. If the options allow it, `strand` is made to wait for its frees.
    fn take_any(
        &self,
        sizes: [usize; 2],
        line: &Line,
        strand: &Strand,
    ) -> Result<Option<Taken<Segment, Point>>> {
        let mut stock = self.0.stock.lock();
        stock.arena().admit_all();
        if let Some(taken) = stock.take(sizes, line) {
            return Ok(Some(taken));
        }
        let may_wait = stock.options.insert_waits;
        let taken = stock.arena().take_across(sizes[1], |_| may_wait);
        drop(stock);
        // After a failed wait the memory may still be in use, and stays taken.
        taken
            .iter()
            .flat_map(|taken| &taken.earlier)
            .try_for_each(|point| strand.wait_for(point))?;
        Ok(taken)
    }
}
