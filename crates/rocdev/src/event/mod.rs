//! Events: points in a stream that the host, other streams and futures can wait for.

mod future;
mod time;

use std::sync::{Arc, OnceLock};

pub use future::EventFuture;
use parking_lot::{Mutex, MutexGuard};
use queue::Point;
use signal::Completion;

use crate::graph::CapturedPoint;
use crate::ipc::{ForeignRecord, SharedEvent};
use crate::pool::Frees;
use crate::{Device, Error, IpcHandle, Result, Stream, WaitPolicy};

/// What an [`Event`] does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventOptions {
    /// Whether it records when its stream reaches it. That takes a packet for each record.
    pub timing: bool,
    /// Whether threads that wait for it sleep at once, whatever the device's policy.
    pub blocking: bool,
}

impl EventOptions {
    /// The same, with [`Self::timing`] set.
    #[must_use]
    pub fn with_timing(self, timing: bool) -> Self {
        Self { timing, ..self }
    }

    /// The same, with [`Self::blocking`] set.
    #[must_use]
    pub fn with_blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }
}

/// A point in a stream. It can be recorded again and again; each use refers to the latest record,
/// and one that was never recorded counts as reached.
///
/// Await it, or a reference to it, on any executor or none.
#[derive(Debug, Default)]
pub struct Event {
    options: EventOptions,
    record: Mutex<Option<Record>>,
    shared: OnceLock<Arc<SharedEvent>>,
}

#[derive(Clone, Debug)]
struct Record {
    device: Device,
    /// The id of the stream that really made it, if that is of this process.
    stream: Option<u64>,
    point: Point,
    frees: Frees,
    /// Set if the stream was capturing. Once that has ended, the event counts as reached.
    captured: Option<Arc<CapturedPoint>>,
    foreign: Option<ForeignRecord>,
}

/// What the host waits for in order to see a record reached.
#[derive(Clone, Debug)]
struct Awaited {
    device: Device,
    completion: Option<Completion>,
    foreign: Option<ForeignRecord>,
}

impl Awaited {
    fn is_reached(&self) -> Result<bool> {
        let is_over = self.device.runtime().context.waiter.poll(&self.completion)?;
        if is_over { self.check_outcome().map(|()| true) } else { Ok(false) }
    }

    #[inline]
    fn wait(&self, policy: WaitPolicy) -> Result<()> {
        self.device.runtime().context.waiter.wait(&self.completion, policy)?;
        self.check_outcome()
    }

    #[inline]
    fn check_outcome(&self) -> Result<()> {
        self.foreign.as_ref().map_or(Ok(()), ForeignRecord::check_reached)
    }
}

impl Record {
    fn at(device: Device, point: Point) -> Self {
        Self { device, stream: None, point, frees: Frees::default(), captured: None, foreign: None }
    }
}

impl Event {
    /// An event that has not been recorded. It owns nothing until it is.
    pub fn new(options: EventOptions) -> Self {
        Self { options, record: Mutex::new(None), shared: OnceLock::new() }
    }

    /// The event that another process has [exported](Self::export), for use with any device.
    pub fn open(device: Device, handle: &IpcHandle) -> Result<Self> {
        device.runtime().check()?;
        Ok(Self { shared: SharedEvent::open(device, handle)?.into(), ..Self::default() })
    }

    /// A handle with which other processes [open](Self::open) this event, for as long as any has
    /// it. Each can then record it and wait for it. An event with timing cannot be shared.
    ///
    /// If a process ends before its record is reached, asking about that record or waiting for it
    /// gives [`Error::Abandoned`]. A stream that was already waiting for it causes
    /// [`Fault::Abandoned`](crate::Fault::Abandoned).
    pub fn export(&self, device: Device) -> Result<IpcHandle> {
        if self.options.timing {
            return Err(Error::InvalidValue("an event with timing cannot be shared"));
        }
        let record = self.record.lock();
        if let Some(shared) = self.shared.get() {
            return Ok(shared.handle());
        }
        let shared = SharedEvent::new(device, record.as_ref().map(|record| &record.point))?;
        Ok(self.shared.get_or_init(|| shared).handle())
    }

    /// What it was made with.
    pub fn options(&self) -> EventOptions {
        self.options
    }

    /// Whether the work before it has finished.
    pub fn is_reached(&self) -> Result<bool> {
        self.awaited()?.map_or(Ok(true), |awaited| awaited.is_reached())
    }

    /// Waits until the work before it has finished.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        let Some(awaited @ Awaited { device, .. }) = self.awaited()? else { return Ok(()) };
        let policy =
            if self.options.blocking { WaitPolicy::Blocking } else { device.wait_policy() };
        let _span = trace::Span::wait();
        awaited.wait(policy)?;
        device.runtime().pools.settle();
        Ok(())
    }

    /// Like [`Self::synchronize`], for a thread that should sleep whatever the device's policy.
    pub fn sleep_until_reached(&self) -> Result<()> {
        self.awaited()?.map_or(Ok(()), |awaited| awaited.wait(WaitPolicy::Blocking))
    }

    #[inline]
    fn awaited(&self) -> Result<Option<Awaited>> {
        let record = self.latest()?;
        let Some(Record { device, point, captured, foreign, .. }) = &*record else {
            return Ok(None);
        };
        captured.iter().try_for_each(|captured| captured.check_ended())?;
        Ok(Some(Awaited {
            device: *device,
            completion: point.completion()?,
            foreign: foreign.clone(),
        }))
    }

    /// The latest record, which may be another process's.
    #[inline]
    fn latest(&self) -> Result<MutexGuard<'_, Option<Record>>> {
        let mut record = self.record.lock();
        if let Some(shared) = self.shared.get()
            && let Some((point, foreign)) = shared.newer_record()?
        {
            *record = Some(Record { foreign, ..Record::at(shared.device, point) });
        }
        Ok(record)
    }
}

impl Stream {
    /// Makes `event` stand for the work submitted to this stream so far.
    #[inline]
    pub fn record(&self, event: &Event) -> Result<()> {
        if self.is_capturing() {
            let captured = Some(self.captured_point()?);
            *event.record.lock() =
                Some(Record { captured, ..Record::at(self.device(), Point::default()) });
            return Ok(());
        }
        let frees = self.frees();
        event.shared.get().map_or(Ok(()), |shared| shared.announce(self))?;
        let point = self.ordered(|lane| match event.options.timing {
            true => Ok(lane.timed_point()?),
            false => Ok(lane.announced_point()?),
        })?;
        let (device, stream) = (self.device(), Some(self.id()));
        *event.record.lock() =
            Some(Record { device, stream, point, frees, captured: None, foreign: None });
        Ok(())
    }

    /// A new event, without timing, that stands for the work submitted so far.
    pub fn event(&self) -> Result<Event> {
        let event = Event::default();
        self.record(&event).map(|()| event)
    }

    /// A new event that also records when this stream reaches it.
    pub fn timed_event(&self) -> Result<Event> {
        let event = Event::new(EventOptions { timing: true, blocking: false });
        self.record(&event).map(|()| event)
    }

    /// Makes later work of this stream wait for `event`, which may be of another device. The host
    /// does not wait.
    #[inline]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let Some(Record { stream, point, frees, captured, foreign, .. }) = event.latest()?.clone()
        else {
            return Ok(());
        };
        foreign.as_ref().map_or(Ok(()), ForeignRecord::hold_stream)?;
        match captured {
            Some(captured) => self.wait_for_captured(&captured),
            None if self.is_capturing() => self.wait_outside_capture(stream, &point),
            None => self.ordered(|lane| Ok(lane.wait_for(&point)?)).map(|()| self.follow(frees)),
        }
    }
}
