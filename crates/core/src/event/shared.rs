//! Events that any of several processes may record and wait for.
//!
//! The GPU itself announces a record, in a shared [`Page`]. Another process's record becomes an
//! ordinary completion here, which the reactor lowers; every way of waiting then works unchanged.
//!
//! If that process ends first, the host's waits fail. A stream's wait cannot be taken back, and the
//! work behind it must neither run nor count as done, so that is a [`Fault`].

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use memory::{Handle as IpcHandle, MemoryObject};
use parking_lot::Mutex;
use queue::{Completions, Point};
use signal::{Completion, SignalPool};

use super::page::{self, Page};
use super::presence::Presence;
use crate::device::Device;
use crate::error::{Error, Fault, Result};

/// How often a wait asks whether the process that should end it still can.
const LIVENESS_INTERVAL: Duration = Duration::from_millis(100);

/// What sharing adds to an [`Event`](crate::Event).
#[derive(Debug)]
pub(crate) struct SharedEvent {
    // Before the page, which must be unpinned while it is still attached.
    pinned: MemoryObject,
    page: Page,
    pub device: Device,
    presence: Presence,
    /// The record that the event stands for in this process.
    known: AtomicU64,
    watch: Mutex<Watch>,
}

#[derive(Debug)]
struct Watch {
    signals: SignalPool,
    /// Other processes' records that are waited for here. The reactor watches while there are any.
    records: Vec<Watched>,
}

#[derive(Debug)]
struct Watched {
    record: u64,
    /// Completed when the record is reached, and also if it is abandoned and no stream waits.
    over: Completion,
    holds_stream: bool,
}

/// A record that another process made, and had not reached when it was seen here.
#[derive(Clone, Debug)]
pub(crate) struct ForeignRecord(Arc<SharedEvent>, u64);

impl ForeignRecord {
    /// Fails if a wait for it has ended because it was abandoned.
    pub fn check_reached(&self) -> Result<()> {
        if self.0.page.is_reached(self.1) { Ok(()) } else { Err(Error::Abandoned) }
    }

    /// Call it before a stream waits for the record.
    pub fn hold_stream(&self) -> Result<()> {
        let mut watch = self.0.watch.lock();
        let Some(watched) = watch.records.iter_mut().find(|it| it.record == self.1) else {
            return self.check_reached();
        };
        watched.holds_stream = true;
        Ok(())
    }
}

impl SharedEvent {
    /// Shares an event whose latest record, if it has one, is reached at `point`.
    pub fn new(device: Device, point: Option<&Point>) -> Result<Arc<Self>> {
        let shared = Self::on_page(device, Page::new()?)?;
        if let Some(work) = point.map(Point::completion).transpose()?.flatten() {
            let (event, record) = (shared.clone(), shared.begin_record()?);
            let announce =
                move |outcome: Result<()>| outcome.map_or((), |()| event.page.mark_reached(record));
            device.runtime().after(Completions::from_iter([work]), announce)?;
        }
        Ok(shared)
    }

    pub fn open(device: Device, handle: &IpcHandle) -> Result<Arc<Self>> {
        Self::on_page(device, Page::open(handle)?)
    }

    pub fn handle(&self) -> IpcHandle {
        self.page.handle()
    }

    /// Makes a record, and has `submit` add work that stores a value at an address once it is
    /// reached. The address is valid while this event is.
    pub fn announce(&self, submit: impl FnOnce(usize, u64) -> Result<()>) -> Result<()> {
        let record = self.begin_record()?;
        let slot = self.pinned.gpu_address() + self.page.offset_of(record);
        submit(slot, record).inspect_err(|_| self.page.abandon(record))
    }

    /// The latest record, if another process has made one since the last call. Fails if the latest
    /// will never be reached.
    pub fn newer_record(self: &Arc<Self>) -> Result<Option<(Point, Option<ForeignRecord>)>> {
        let record = self.page.latest();
        if self.page.is_reached(record) {
            // Also for a known record, since the reactor may not have seen this yet.
            let is_news = self.known.swap(record, Relaxed) != record || self.is_watched(record);
            return Ok(is_news.then(Default::default));
        }
        if self.page.is_abandoned(record) {
            // This process's own records are abandoned by a fault, which says more.
            return self.device.runtime().check().and(Err(Error::Abandoned));
        }
        if self.known.load(Relaxed) == record {
            return Ok(None);
        }
        let mut watch = self.watch.lock();
        let over = watch.signals.arm()?;
        if watch.records.is_empty() {
            let (shared, mut checked) = (self.clone(), Instant::now());
            let watched = self.device.runtime().watch(move || shared.look(&mut checked));
            watched.inspect_err(|_| over.complete())?;
        }
        watch.records.push(Watched { record, over: over.clone(), holds_stream: false });
        self.known.store(record, Relaxed);
        Ok(Some((over.into(), Some(ForeignRecord(self.clone(), record)))))
    }

    fn on_page(device: Device, page: Page) -> Result<Arc<Self>> {
        let (memory, presence) = (device.runtime().memory(), Presence::own(device.runtime())?);
        let pinned = memory.register(device.index(), page.address(), page::BYTES)?;
        let watch = Watch { signals: SignalPool::new(memory.topology().system), records: vec![] };
        Ok(Arc::new(Self { pinned, page, device, presence, known: 0.into(), watch: watch.into() }))
    }

    fn begin_record(&self) -> Result<u64> {
        let record = self.page.begin_record(self.presence)?;
        self.known.store(record, Relaxed);
        Ok(record)
    }

    fn is_watched(&self, record: u64) -> bool {
        self.watch.lock().records.iter().any(|watched| watched.record == record)
    }

    /// Ends the wait for each record that is reached or abandoned, and returns whether any is left.
    fn look(&self, liveness_checked: &mut Instant) -> bool {
        let is_due = liveness_checked.elapsed() > LIVENESS_INTERVAL;
        if is_due {
            *liveness_checked = Instant::now();
        }
        let is_over = |Watched { record, .. }: &mut Watched| {
            self.page.is_reached(*record) || is_due && self.page.is_abandoned(*record)
        };
        let records = &mut self.watch.lock().records;
        records.extract_if(.., is_over).for_each(|watched| self.end_wait(&watched));
        !records.is_empty()
    }

    fn end_wait(&self, watched: &Watched) {
        if watched.holds_stream && !self.page.is_reached(watched.record) {
            self.device.raise(Fault::Abandoned);
        } else {
            watched.over.complete();
        }
    }
}
