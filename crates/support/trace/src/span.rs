//! What the host's threads do.

use std::cell::Cell;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr;

use crate::event::{self, Details, Events, Flow, Label, Row, Time};
use crate::recorder::{self, Inbox, Record, Recorder};
use crate::work::Transfer;

thread_local! {
    /// This thread's row, and whose it is: a forked child has a new recorder and new ids.
    static ROW: Cell<Option<(*const Recorder, Row)>> = const { Cell::new(None) };
    /// The key of this thread's innermost activity.
    static INNERMOST: Cell<Option<usize>> = const { Cell::new(None) };
    /// Whether it has waited for a GPU since it last left its outermost one.
    static HAS_WAITED: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Call(&'static str),
    /// Stands in for a call where there is none, as in a Rust program.
    Submit,
    Wait,
    Copy(Transfer),
    HostFunction,
}

/// A slice of a thread's row.
pub(crate) struct Activity {
    kind: Kind,
    row: Row,
    pub start: Time,
    pub flow: Option<u64>,
    /// Whether its beginning is in the file already.
    pub has_begun: bool,
}

impl Activity {
    fn new(kind: Kind, row: Row, start: Time) -> Self {
        Self { kind, row, start, flow: None, has_begun: false }
    }

    pub fn write_beginning(&mut self, events: &mut Events) {
        self.has_begun = true;
        self.with_label(None, |label| events.begin(label, self.start));
    }

    pub fn write_end(&self, events: &mut Events, time: Time, result: Option<&str>) {
        self.with_label(result, |label| match self.has_begun {
            true => events.end(label, time),
            false => events.slice(label, self.start..time),
        });
    }

    fn with_label(&self, result: Option<&str>, write: impl FnOnce(Label)) {
        let (mut details, copy) = (Details { result, ..Details::default() }, &mut String::new());
        let (category, name) = match self.kind {
            Kind::Call(name) => ("api", name),
            Kind::Submit => ("host", "submit"),
            Kind::Wait => ("host", "wait"),
            Kind::HostFunction => ("host", "host function"),
            Kind::Copy(transfer) => {
                (*copy, details) = (transfer.to_string(), transfer.details("CPU"));
                ("host", copy.as_str())
            }
        };
        write(Label { row: self.row, category, name, details, flow: self.flow.map(Flow::Out) });
    }
}

/// Something that this thread does from now until the span is dropped. Spans end in the reverse
/// order of their making.
#[must_use = "a span ends when it is dropped"]
pub struct Span(Option<Box<Open>>);

struct Open {
    recorder: &'static Recorder,
    key: usize,
    outer: Option<usize>,
    on_one_thread: PhantomData<*const ()>,
}

impl Span {
    /// A call of a front end's.
    #[inline(always)]
    pub fn call(name: &'static str) -> Self {
        Self::new(|| Kind::Call(name))
    }

    /// A wait for a GPU.
    #[inline(always)]
    pub fn wait() -> Self {
        Self::new(|| Kind::Wait)
    }

    /// A copy by the CPU.
    #[inline(always)]
    pub fn copy(transfer: impl FnOnce() -> Transfer) -> Self {
        Self::new(|| Kind::Copy(transfer()))
    }

    /// Ends it with what the call returned.
    pub fn end_with(mut self, result: String) {
        if let Some(open) = self.0.take() {
            open.end(Some(result));
        }
    }

    #[inline(always)]
    pub(crate) fn new(kind: impl FnOnce() -> Kind) -> Self {
        Self(if recorder::is_on() { Open::begin(kind()) } else { None })
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(open) = self.0.take() {
            open.end(None);
        }
    }
}

impl Open {
    #[cold]
    fn begin(kind: Kind) -> Option<Box<Self>> {
        let recorder = Recorder::get()?;
        let activity = Activity::new(kind, own_row(recorder), event::now());
        let key = recorder.inbox.lock().activities.insert(activity);
        HAS_WAITED.set(HAS_WAITED.get() || matches!(kind, Kind::Wait));
        let outer = INNERMOST.replace(Some(key));
        Some(Box::new(Self { recorder, key, outer, on_one_thread: PhantomData }))
    }

    #[cold]
    #[expect(clippy::boxed_local, reason = "so that the box is not freed in line")]
    fn end(self: Box<Self>, result: Option<String>) {
        let (time, recorder) = (event::now(), self.recorder);
        // After a fork, the span is the parent's to end.
        if !Recorder::existing().is_some_and(|current| ptr::eq(current, recorder)) {
            return;
        }
        INNERMOST.set(self.outer);
        let mut inbox = recorder.inbox.lock();
        let activity = inbox.activities.remove(self.key);
        recorder.add(inbox, Record::Ended { activity, time, result });
        if self.outer.is_none() {
            recorder.on_return(HAS_WAITED.take());
        }
    }
}

/// Whoever submits work: where its arrow comes from.
pub(crate) struct Submitter {
    row: Row,
    pub time: Time,
}

impl Submitter {
    pub fn now(recorder: &'static Recorder) -> Self {
        Self { row: own_row(recorder), time: event::now() }
    }

    /// The number of the arrow.
    pub fn flow(&self, inbox: &mut Inbox) -> u64 {
        if let Some(key) = INNERMOST.get() {
            return inbox.flow_from(key);
        }
        let key = inbox.activities.insert(Activity::new(Kind::Submit, self.row, self.time));
        let (flow, activity) = (inbox.flow_from(key), inbox.activities.remove(key));
        inbox.records.push(Record::Ended { activity, time: event::now(), result: None });
        flow
    }
}

fn own_row(recorder: &'static Recorder) -> Row {
    if let Some((_, row)) = ROW.get().filter(|(owner, _)| ptr::eq(*owner, recorder)) {
        return row;
    }
    let mut name = [0u8; 16];
    // SAFETY: a thread's name has at most 16 bytes, with its NUL.
    let tid = unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        libc::syscall(libc::SYS_gettid) as u32
    };
    let row = Row { pid: recorder.pid, tid };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
    if !name.is_empty() {
        let record = Record::Name { kind: "thread_name", row, name: name.into() };
        recorder.add(recorder.inbox.lock(), record);
    }
    ROW.set(Some((recorder, row)));
    INNERMOST.set(None);
    row
}
