//! An event as the program has it.

use std::sync::{Arc, OnceLock};

use memory::Handle as IpcHandle;
use queue::Completions;
use quick_lock::{Mutex, MutexGuard};
use signal::WaitPolicy;

use super::record::{Awaited, Record};
use super::shared::SharedEvent;
use crate::alloc::settle;
use crate::device::Device;
use crate::error::{Error, Result};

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

impl Event {
    /// An event that has not been recorded. It owns nothing until it is.
    pub fn new(options: EventOptions) -> Self {
        Self { options, record: Mutex::new(None), shared: OnceLock::new() }
    }

    /// The event that another process has [exported](Self::export), for use with any device.
    pub fn open(device: impl Into<Device>, handle: &IpcHandle) -> Result<Self> {
        let device = device.into();
        device.runtime().check()?;
        Ok(Self { shared: SharedEvent::open(device, handle)?.into(), ..Self::default() })
    }

    /// A handle with which other processes [open](Self::open) this event, for as long as any has
    /// it. Each can then record it and wait for it. An event with timing cannot be shared.
    ///
    /// If a process ends before its record is reached, asking about that record or waiting for it
    /// gives [`Error::Abandoned`]. A stream that was already waiting for it causes
    /// [`Fault::Abandoned`](crate::Fault::Abandoned).
    pub fn export(&self, device: impl Into<Device>) -> Result<IpcHandle> {
        if self.options.timing {
            return Err(Error::InvalidValue("an event with timing cannot be shared"));
        }
        let record = self.record.lock();
        if let Some(shared) = self.shared.get() {
            return Ok(shared.handle());
        }
        let shared = SharedEvent::new(device.into(), record.as_ref().map(|record| &record.point))?;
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
        settle();
        Ok(())
    }

    /// Has the reactor call `callback` once its present record is reached, or with the error if that
    /// never will be; an error that is known already is passed at once. No thread waits meanwhile.
    ///
    /// Callbacks for the records of one stream run in order. They must be short, and must not wait:
    /// longer work can go on to a [`Sequence`](crate::Sequence).
    pub fn when_reached(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let awaited = match self.awaited() {
            Ok(Some(awaited)) => awaited,
            other => return callback(other.map(drop)),
        };
        let (runtime, work) =
            (awaited.device.runtime(), Completions::from_iter(awaited.completion.clone()));
        let callback = Arc::new(Mutex::new(Some(callback)));
        let call = move |outcome| callback.lock().take().map_or((), |callback| callback(outcome));
        let call_later = call.clone();
        let job =
            move |outcome: Result<()>| call_later(outcome.and_then(|()| awaited.check_outcome()));
        runtime.after(work, job).unwrap_or_else(|error| call(Err(error)));
    }

    /// What it stands for now, unless it has never been recorded.
    #[inline]
    pub fn record(&self) -> Result<Option<Record>> {
        Ok(self.latest()?.clone())
    }

    #[inline]
    pub(crate) fn set_record(&self, record: Record) {
        *self.record.lock() = Some(record);
    }

    /// Its link to other processes, if it has one.
    #[inline]
    pub(crate) fn shared(&self) -> Option<&Arc<SharedEvent>> {
        self.shared.get()
    }

    #[inline]
    pub(super) fn awaited(&self) -> Result<Option<Awaited>> {
        self.latest()?.as_ref().map(Record::awaited).transpose()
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
