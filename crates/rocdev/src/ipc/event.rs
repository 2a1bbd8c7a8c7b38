//! Events that any of several processes may record and wait for.
//!
//! The GPU itself announces a record, in a shared [`Page`]. Another process's record becomes an
//! ordinary completion here, which a worker lowers; every way of waiting then works unchanged.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use memory::MemoryObject;
use parking_lot::Mutex;
use queue::{Completions, Point, Room};
use signal::{Completion, SignalPool};

use super::page::{self, Page};
use crate::{Device, IpcHandle, Result, Stream, workers};

/// How often a wait asks whether anybody is left who could end it.
const LIVENESS_INTERVAL: Duration = Duration::from_millis(100);

/// What sharing adds to an [`Event`](crate::Event).
#[derive(Debug)]
pub(crate) struct SharedEvent {
    // Before the page, which must be unpinned while it is still attached.
    pinned: MemoryObject,
    page: Page,
    pub device: Device,
    /// The record that the event stands for in this process.
    known: AtomicU64,
    watch: Mutex<Watch>,
}

#[derive(Debug)]
struct Watch {
    signals: SignalPool,
    /// Other processes' records that are waited for here. A worker runs while there are any.
    records: Vec<(u64, Completion)>,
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
            let announce = Announce(shared.clone(), shared.begin_record());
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
        let (builtins, record) = (stream.device().builtins()?, self.begin_record());
        let slot = self.pinned.gpu_address() + self.page.offset_of(record);
        let call = builtins.write_value(slot, record, size_of::<u64>());
        let submitted = stream.ordered(|lane| {
            Ok(lane.submit(Room::MARKER + call.room(), |writer| {
                writer.mark()?;
                // SAFETY: the slot is pinned for as long as the queue holds the event.
                unsafe { call.write(writer)? };
                writer.hold(self.clone());
                // From here on another process may rewrite what this one's kernels have cached.
                writer.acquire_next();
                Ok(())
            })?)
        });
        submitted.inspect_err(|_| self.page.mark_reached(record))
    }

    /// The latest record, if another process has made one since the last call.
    pub fn newer_record(self: &Arc<Self>) -> Result<Option<Point>> {
        let record = self.page.latest();
        if self.page.is_reached(record) {
            // Also for a known record, since the worker may not have seen this yet.
            return Ok((self.known.swap(record, Relaxed) != record || self.is_watched(record))
                .then(Point::default));
        }
        if self.known.load(Relaxed) == record {
            return Ok(None);
        }
        let mut watch = self.watch.lock();
        let reached = watch.signals.arm(|| ())?;
        if watch.records.is_empty() {
            let shared = self.clone();
            workers::spawn(move || shared.watch()).inspect_err(|_| reached.complete())?;
        }
        watch.records.push((record, reached.clone()));
        self.known.store(record, Relaxed);
        Ok(Some(reached.into()))
    }

    fn on_page(device: Device, page: Page) -> Result<Arc<Self>> {
        let memory = device.runtime().memory();
        let pinned = memory.register(device.index(), page.address(), page::BYTES)?;
        let watch = Watch { signals: SignalPool::new(memory.topology().system), records: vec![] };
        Ok(Arc::new(Self { pinned, page, device, known: 0.into(), watch: watch.into() }))
    }

    fn begin_record(&self) -> u64 {
        let record = self.page.begin_record();
        self.known.store(record, Relaxed);
        record
    }

    fn is_watched(&self, record: u64) -> bool {
        self.watch.lock().records.iter().any(|(watched, _)| *watched == record)
    }

    /// Completes each watched record when it is reached, until none is left or a GPU faults.
    fn watch(&self) {
        let (mut checked, mut left) = (Instant::now(), true);
        let mut complete_any = || {
            let due = checked.elapsed() > LIVENESS_INTERVAL;
            checked = if due { Instant::now() } else { checked };
            let abandoned = due && self.page.is_abandoned();
            let records = &mut self.watch.lock().records;
            let over =
                records.extract_if(.., |(record, _)| abandoned || self.page.is_reached(*record));
            let completed = over.map(|(record, reached)| self.complete(record, &reached)).count();
            (completed > 0).then_some(!records.is_empty())
        };
        let waiter = &self.device.runtime().context.waiter;
        while left {
            let progress = || complete_any().map(|any_left| left = any_left).is_some();
            if waiter.wait_for_condition(progress).is_err() {
                return;
            }
        }
    }

    fn complete(&self, record: u64, reached: &Completion) {
        if !self.page.is_reached(record) {
            tracing::error!("the process that recorded a shared event ended before reaching it");
        }
        reached.complete();
    }
}
