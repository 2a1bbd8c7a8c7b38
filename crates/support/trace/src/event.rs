//! Events of the Trace Event Format, and the clock that they are on.

use std::ops::Range;

use serde::Serialize;

/// Nanoseconds of `CLOCK_BOOTTIME`, to which ROCr and the driver convert the GPUs' clocks.
pub(crate) type Time = u64;

pub(crate) fn now() -> Time {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as Time * 1_000_000_000 + time.tv_nsec as Time
}

/// One row of the timeline. The format knows only processes and threads, so a GPU poses as a
/// process, and its streams and queues as threads.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Row {
    pub pid: u32,
    pub tid: u32,
}

/// What is known of an event beyond its name. Whatever is `None` is left out.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Details<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grid: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<[u16; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_bytes: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<&'a str>,
}

/// An end of the arrows from a call to its work. Both ends have the same number.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    Out(u64),
    In(u64),
}

/// What is drawn, and where.
#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    pub row: Row,
    pub category: &'a str,
    pub name: &'a str,
    pub details: Details<'a>,
    pub flow: Option<Flow>,
}

impl<'a> Label<'a> {
    pub fn new(row: Row, category: &'a str, name: &'a str) -> Self {
        Self { row, category, name, details: Details::default(), flow: None }
    }
}

#[derive(Serialize)]
struct Event<'a> {
    ph: char,
    cat: &'a str,
    name: &'a str,
    pid: u32,
    tid: u32,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bind_id: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    flow_out: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    flow_in: bool,
    args: Details<'a>,
}

/// Events as text, each after a comma and on a line of its own.
pub(crate) struct Events {
    pub text: Vec<u8>,
    /// Times are written from here on, since a float of microseconds since boot loses nanoseconds.
    origin: Time,
}

impl Events {
    pub fn new(origin: Time) -> Self {
        Self { text: Vec::new(), origin }
    }

    /// Slices of one row must nest.
    pub fn slice(&mut self, label: Label, time: Range<Time>) {
        self.push('X', label, time.start, Some(time.end - time.start));
    }

    /// The first half of a slice whose end is not known yet.
    pub fn begin(&mut self, label: Label, time: Time) {
        self.push('B', label, time, None);
    }

    pub fn end(&mut self, label: Label, time: Time) {
        self.push('E', Label { flow: None, ..label }, time, None);
    }

    pub fn instant(&mut self, label: Label, time: Time) {
        self.push('i', Label { flow: None, ..label }, time, None);
    }

    /// `kind` is `process_name` or `thread_name`.
    pub fn name(&mut self, kind: &str, row: Row, name: &str) {
        let details = Details { name: Some(name), ..Details::default() };
        self.push('M', Label { details, ..Label::new(row, "__metadata", kind) }, self.origin, None);
    }

    fn push(&mut self, phase: char, label: Label, time: Time, length: Option<Time>) {
        let microseconds = |nanoseconds: Time| nanoseconds as f64 / 1000.0;
        let event = Event {
            ph: phase,
            cat: label.category,
            name: label.name,
            pid: label.row.pid,
            tid: label.row.tid,
            ts: microseconds(time.saturating_sub(self.origin)),
            dur: length.map(microseconds),
            bind_id: label.flow.map(|(Flow::Out(id) | Flow::In(id))| id),
            flow_out: matches!(label.flow, Some(Flow::Out(_))),
            flow_in: matches!(label.flow, Some(Flow::In(_))),
            args: label.details,
        };
        self.text.extend(crate::file::SEPARATOR);
        serde_json::to_writer(&mut self.text, &event).expect("plain data, written to memory");
    }
}
