//! How far a queue has got, known without a packet for each command.
//!
//! A queue's commands fall into spans. One ends wherever the queue learns something anyway: at a
//! command with an event, or when the host waits. Only if somebody asks for the end of the latest
//! span is a marker placed for it.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rocdev_core::{Event, Result, Sequence, Stream};

/// Each span that has ended holds a signal, until it is seen to have passed.
const MAX_UNCHECKED_SPANS: usize = 64;

/// The spans of one queue.
pub struct Progress {
    stream: Stream,
    /// Those not known to have passed, oldest first. Only the last can be open.
    spans: Mutex<VecDeque<Arc<Span>>>,
    jobs: Arc<Sequence>,
}

/// Commands that follow each other in one queue.
pub struct Span {
    stream_id: u64,
    /// Cleared before the end is recorded. So a command that has been submitted, and then finds
    /// this set, lies before the end.
    is_open: AtomicBool,
    end: Mutex<End>,
    jobs: Arc<Sequence>,
}

#[derive(Clone)]
enum End {
    Unmarked(Stream),
    At(Arc<Event>),
    Passed,
}

impl Progress {
    pub fn new(stream: Stream) -> Self {
        Self { stream, spans: Mutex::default(), jobs: Arc::default() }
    }

    /// A span that ends after all commands submitted so far.
    pub fn current(&self) -> Arc<Span> {
        let mut spans = self.spans.lock();
        if let Some(open) = spans.back().filter(|span| span.is_open.load(Relaxed)) {
            return open.clone();
        }
        if spans.len() >= MAX_UNCHECKED_SPANS {
            while spans.pop_front_if(|span| span.has_passed()).is_some() {}
        }
        let span = Arc::new(Span {
            stream_id: self.stream.id(),
            is_open: true.into(),
            end: End::Unmarked(self.stream.clone()).into(),
            jobs: self.jobs.clone(),
        });
        spans.push_back(span.clone());
        span
    }

    /// Whether `span` is what [`Self::current`] would give. This takes no lock.
    #[inline]
    pub fn is_current(&self, span: &Span) -> bool {
        span.is_of(&self.stream) && span.is_open.load(Relaxed)
    }

    /// Has `record` make an event on the stream, and ends the current span with it.
    pub fn record(&self, record: fn(&Stream) -> Result<Event>) -> Result<Arc<Event>> {
        let latest = self.spans.lock().back().filter(|it| it.is_open.swap(false, Relaxed)).cloned();
        let event = Arc::new(record(&self.stream)?);
        latest.inspect(|span| span.end_at(&event));
        Ok(event)
    }

    /// Waits for all commands submitted so far.
    pub fn synchronize(&self) -> Result<()> {
        let spans = mem::take(&mut *self.spans.lock());
        spans.back().inspect(|span| span.is_open.store(false, Relaxed));
        self.stream.synchronize()?;
        spans.iter().for_each(|span| *span.end.lock() = End::Passed);
        Ok(())
    }
}

impl Drop for Progress {
    /// So that no span keeps the stream.
    fn drop(&mut self) {
        self.spans.get_mut().back().map(|span| span.end());
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Span {
    pub fn is_of(&self, stream: &Stream) -> bool {
        self.stream_id == stream.id()
    }

    pub fn is_of_same_queue(&self, other: &Self) -> bool {
        self.stream_id == other.stream_id
    }

    /// Whether its commands are known to have finished. Asking places no marker.
    pub fn has_passed(&self) -> bool {
        let mut end = self.end.lock();
        if matches!(&*end, End::At(event) if matches!(event.is_reached(), Ok(true))) {
            *end = End::Passed;
        }
        matches!(*end, End::Passed)
    }

    /// Ends it, if nothing has yet. `None` if its commands are known to have finished.
    pub fn end(&self) -> Result<Option<Arc<Event>>> {
        let end = self.end.lock().clone();
        Ok(match end {
            End::Passed => None,
            End::At(event) => Some(event),
            End::Unmarked(stream) => {
                self.is_open.store(false, Relaxed);
                let event = Arc::new(stream.event()?);
                self.end_at(&event);
                Some(event)
            }
        })
    }

    /// Has another thread call `job` once `end` is reached. After a fault it is dropped instead.
    pub fn after(&self, end: &Event, job: impl FnOnce() + Send + 'static) {
        let jobs = self.jobs.clone();
        end.when_reached(move |outcome| outcome.map_or((), |()| jobs.push(job)));
    }

    fn end_at(&self, event: &Arc<Event>) {
        let mut end = self.end.lock();
        if matches!(*end, End::Unmarked(_)) {
            *end = End::At(event.clone());
        }
    }
}
