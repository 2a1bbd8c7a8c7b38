//! Events that any of several processes may record and wait for.
//!
//! The GPU itself announces a record, in a shared [`Page`]. Another process's record becomes an
//! ordinary completion here, which a worker lowers; every way of waiting then works unchanged.
//!
//! If that process ends first, the host's waits fail. A stream's wait cannot be taken back, and the
//! work behind it must neither run nor count as done, so that is a [`Fault`].

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use memory::MemoryObject;
use parking_lot::Mutex;
use queue::{Completions, Point, Room};
use signal::{Completion, SignalPool};

use super::page::{self, Page};
use super::presence::Presence;
use crate::{Device, Error, Fault, IpcHandle, Result, Stream, fault, workers};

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
    /// Other processes' records that are waited for here. A worker runs while there are any.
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
        struct Announce(Arc<SharedEvent>, u64);

        impl Drop for Announce {
            fn drop(&mut self) {
                self.0.page.mark_reached(self.1);
            }
        }

        let shared = Self::on_page(device, Page::new()?)?;
        if let Some(work) = point.map(Point::completion).transpose()?.flatten() {
            let announce = Announce(shared.clone(), shared.begin_record()?);
            device.runtime().release_after(Ok(Completions::from_iter([work])), announce);
        }
        Ok(shared)
    }

    pub fn open(device: Device, handle: &IpcHandle) -> Result<Arc<Self>> {
        Self::on_page(device, Page::open(handle)?)
    }

    pub fn handle(&self) -> IpcHandle {
        self.page.handle()
    }

    /// Has `stream` tell all processes when it has finished its work so far.
    pub fn announce(self: &Arc<Self>, stream: &Stream) -> Result<()> {
        let builtins = stream.device().builtins()?;
        stream.ordered(|lane| {
            let record = self.begin_record()?;
            let slot = self.pinned.gpu_address() + self.page.offset_of(record);
            let call = builtins.write_value(slot, record, size_of::<u64>());
            let submitted = lane.submit(Room::MARKER + call.room(), |writer| {
                writer.mark()?;
                // SAFETY: the slot is pinned for as long as the queue holds the event.
                unsafe { call.write(writer)? };
                writer.hold(self.clone());
                // From here on another process may rewrite what this one's kernels have cached.
                writer.acquire_next();
                Ok(())
            });
            Ok(submitted.inspect_err(|_| self.page.abandon(record))?)
        })
    }

    /// The latest record, if another process has made one since the last call. Fails if the latest
    /// will never be reached.
    pub fn newer_record(self: &Arc<Self>) -> Result<Option<(Point, Option<ForeignRecord>)>> {
        let record = self.page.latest();
        if self.page.is_reached(record) {
            // Also for a known record, since the worker may not have seen this yet.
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
        let over = watch.signals.arm(|| ())?;
        if watch.records.is_empty() {
            let shared = self.clone();
            workers::spawn(move || shared.watch()).inspect_err(|_| over.complete())?;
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

    /// Ends the wait for each record when it is reached or abandoned, until none is left or a GPU faults.
    fn watch(&self) {
        let (mut checked, mut left) = (Instant::now(), true);
        let mut complete_any = || {
            let due = checked.elapsed() > LIVENESS_INTERVAL;
            checked = if due { Instant::now() } else { checked };
            let is_over = |Watched { record, .. }: &mut Watched| {
                self.page.is_reached(*record) || due && self.page.is_abandoned(*record)
            };
            let records = &mut self.watch.lock().records;
            let ended = records.extract_if(.., is_over).map(|it| self.end_wait(&it)).count();
            (ended > 0).then_some(!records.is_empty())
        };
        let waiter = &self.device.runtime().context.waiter;
        while left {
            let progress = || complete_any().map(|any_left| left = any_left).is_some();
            if waiter.wait_for_condition(progress).is_err() {
                return;
            }
        }
    }

    fn end_wait(&self, watched: &Watched) {
        if watched.holds_stream && !self.page.is_reached(watched.record) {
            fault::raise(Some(self.device.index()), Fault::Abandoned);
        } else {
            watched.over.complete();
        }
    }
}
