//! Where a process's records wait, and when they are written.
//!
//! They are written at each tick of a thread, when many have gathered, after a wait for a GPU, at
//! a fault and at exit. So a process that is killed loses only its last tick's worth, and memory
//! does not grow with the length of a run.
//!
//! Lock order: any lock of the device layer, the output, the inbox.

use std::collections::HashMap;
use std::io::{self, Write as _};
use std::path::{self, Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, mem, process, ptr, thread};

use parking_lot::{Mutex, MutexGuard, RwLock};
use slab::Slab;

use crate::event::{self, Details, Events, Label, Row, Time};
use crate::file::TraceFile;
use crate::span::Activity;
use crate::work::{Backlog, Work};

const TICK: Duration = Duration::from_millis(50);
/// This many records wake the thread early. Each may be keeping a signal from being used again.
const BATCH: usize = 256;
/// At this many the thread is not keeping up, and whoever adds one writes them all.
const MOST_RECORDS: usize = 8 * BATCH;
/// The waits in one tick that are followed by a write: all those of a program that does a few
/// things and calls `_exit`, and about 1% of the time of one that does nothing but wait.
const WRITES_AFTER_WAITS: u32 = 32;
/// What has gone on for this long is written before its end, which may never come.
const PATIENCE: Time = 1_000_000_000;
/// Linux has no process id this high.
const FIRST_GPU_PID: u32 = 1 << 22;
const PIDS_PER_WRITER: u32 = 1 << 10;
const FIRST_TRACK_TID: u32 = 1 << 30;

static ON: AtomicBool = AtomicBool::new(false);
static PATH: OnceLock<PathBuf> = OnceLock::new();
/// Null until the first use, and again in a forked child. What it points to is never freed.
static CURRENT: AtomicPtr<OnceLock<Option<Recorder>>> = AtomicPtr::new(ptr::null_mut());

/// Whether a trace has been asked for.
#[inline(always)]
pub fn is_on() -> bool {
    ON.load(Acquire)
}

pub(crate) fn turn_on(path: &Path) {
    extern "C" fn in_forked_child() {
        CURRENT.store(ptr::null_mut(), Release);
    }
    extern "C" fn at_exit() {
        if let Some(recorder) = Recorder::existing() {
            recorder.is_exiting.store(true, Relaxed);
            recorder.write_everything();
        }
    }
    PATH.get_or_init(|| {
        // SAFETY: both are plain functions, and the first only stores a word.
        unsafe {
            libc::pthread_atfork(None, None, Some(in_forked_child));
            libc::atexit(at_exit);
        }
        path::absolute(path).unwrap_or_else(|_| path.into())
    });
    ON.store(true, Release);
}

pub(crate) enum Record {
    Name { kind: &'static str, row: Row, name: String },
    Ended { activity: Activity, time: Time, result: Option<String> },
    Submitted(Work),
    Fault { report: String, time: Time },
}

pub(crate) struct Inbox {
    pub records: Vec<Record>,
    /// What threads are in the middle of.
    pub activities: Slab<Activity>,
    last_flow: u64,
}

impl Inbox {
    /// The number of the arrows that leave the activity with this key.
    pub fn flow_from(&mut self, key: usize) -> u64 {
        *self.activities[key].flow.get_or_insert_with(|| {
            self.last_flow += 1;
            self.last_flow
        })
    }
}

struct Output {
    /// `None` once a write has failed.
    file: Option<TraceFile>,
    events: Events,
    backlog: Backlog,
    /// Changes places with the inbox's, so that neither grows anew.
    records: Vec<Record>,
}

pub(crate) struct Recorder {
    pub pid: u32,
    pub kernels: RwLock<HashMap<u64, Arc<str>>>,
    pub inbox: Mutex<Inbox>,
    output: Mutex<Output>,
    first_gpu_pid: u32,
    next_track_tid: AtomicU32,
    writes_after_waits: AtomicU32,
    is_exiting: AtomicBool,
    thread: Option<thread::Thread>,
}

impl Recorder {
    /// This process's recorder, if a trace has been asked for and its file could be used.
    pub fn get() -> Option<&'static Self> {
        let path = PATH.get()?;
        if CURRENT.load(Acquire).is_null() {
            let _ = CURRENT.compare_exchange(
                ptr::null_mut(),
                Box::leak(Box::default()),
                AcqRel,
                Acquire,
            );
        }
        let start = || Self::new(path).inspect_err(|error| complain(path, error)).ok();
        Self::place()?.get_or_init(start).as_ref()
    }

    pub fn existing() -> Option<&'static Self> {
        Self::place()?.get()?.as_ref()
    }

    fn place() -> Option<&'static OnceLock<Option<Self>>> {
        // SAFETY: it is null or a leaked box.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    fn new(path: &Path) -> io::Result<Self> {
        let (file, header) = TraceFile::join(path)?;
        let (pid, mut events) = (process::id(), Events::new(header.origin_ns));
        if let Some(name) = env::current_exe().unwrap_or_default().file_name() {
            events.name("process_name", Row { pid, tid: pid }, &name.to_string_lossy());
        }
        let (records, activities) = Default::default();
        let last_flow = u64::from(header.writers) << 32;
        let output =
            Output { file: Some(file), events, backlog: Backlog::default(), records: Vec::new() };
        // Without the thread, the other occasions to write remain.
        let thread = thread::Builder::new().name("rocdev-trace".into()).spawn(tick).ok();
        Ok(Self {
            pid,
            kernels: RwLock::default(),
            inbox: Mutex::new(Inbox { records, activities, last_flow }),
            output: Mutex::new(output),
            first_gpu_pid: header.writers.wrapping_mul(PIDS_PER_WRITER).wrapping_add(FIRST_GPU_PID),
            next_track_tid: AtomicU32::new(FIRST_TRACK_TID),
            writes_after_waits: AtomicU32::new(0),
            is_exiting: AtomicBool::new(false),
            thread: thread.map(|handle| handle.thread().clone()),
        })
    }

    /// A row under GPU `gpu` that nothing else has.
    pub fn new_row(&self, gpu: usize) -> Row {
        Row { pid: self.first_gpu_pid + gpu as u32, tid: self.next_track_tid.fetch_add(1, Relaxed) }
    }

    pub fn name_gpu(&self, gpu: usize, name: &str) {
        let pid = self.first_gpu_pid + gpu as u32;
        let name = format!("GPU {gpu} ({name}) of process {}", self.pid);
        let record = Record::Name { kind: "process_name", row: Row { pid, tid: pid }, name };
        self.add(self.inbox.lock(), record);
    }

    pub fn note_fault(&self, report: &str) {
        self.add(self.inbox.lock(), Record::Fault { report: report.into(), time: event::now() });
        self.write_everything();
    }

    /// Adds `record` and unlocks the inbox.
    pub fn add(&self, mut inbox: MutexGuard<Inbox>, record: Record) {
        inbox.records.push(record);
        let count = inbox.records.len();
        drop(inbox);
        if count >= MOST_RECORDS {
            self.write(&mut self.output.lock(), PATIENCE);
        } else if count >= BATCH {
            self.thread.iter().for_each(thread::Thread::unpark);
        }
    }

    /// A thread goes back to the program, which may end without notice.
    pub fn on_return(&self, has_waited: bool) {
        let is_due = || self.writes_after_waits.fetch_add(1, Relaxed) < WRITES_AFTER_WAITS;
        if self.is_exiting.load(Relaxed) || has_waited && is_due() {
            self.write(&mut self.output.lock(), PATIENCE);
        }
    }

    /// Writes even what has not ended.
    fn write_everything(&self) {
        // A signal handler may have called `exit` on the very thread that holds a lock.
        let limit = Duration::from_secs(5);
        if let Some(mut output) = self.output.try_lock_for(limit)
            && self.inbox.try_lock_for(limit).is_some()
        {
            self.write(&mut output, 0);
        }
    }

    /// Writes what has ended, and the beginning of what has gone on for `patience`.
    fn write(&self, output: &mut Output, patience: Time) {
        let Output { file, events, backlog, records } = output;
        let mut inbox = self.inbox.lock();
        let overdue = event::now().saturating_sub(patience);
        mem::swap(records, &mut inbox.records);
        let is_overdue = |activity: &Activity| activity.start <= overdue && !activity.has_begun;
        let keys: Vec<_> =
            inbox.activities.iter().filter(|it| is_overdue(it.1)).map(|it| it.0).collect();
        for key in keys {
            // It may yet submit work.
            inbox.flow_from(key);
            inbox.activities[key].write_beginning(events);
        }
        drop(inbox);

        for record in records.drain(..) {
            match record {
                Record::Name { kind, row, name } => events.name(kind, row, &name),
                Record::Ended { activity, time, result } => {
                    activity.write_end(events, time, result.as_deref());
                }
                Record::Submitted(work) => backlog.push(work),
                Record::Fault { report, time } => {
                    let label = Label::new(Row { pid: self.pid, tid: self.pid }, "fault", "fault");
                    let details = Details { report: Some(&report), ..Details::default() };
                    events.instant(Label { details, ..label }, time);
                }
            }
        }
        backlog.write_finished(events, overdue);

        if let Some(open) = file.as_ref().filter(|_| !events.text.is_empty())
            && let Err(error) = open.append(&mut events.text)
        {
            complain(open.path(), &error);
            *file = None;
        }
        events.text.clear();
    }
}

fn tick() {
    let Some(recorder) = Recorder::get() else { return };
    let mut last_tick = event::now();
    loop {
        thread::park_timeout(TICK);
        let mut output = recorder.output.lock();
        // The process's end would cut this thread's write short.
        if recorder.is_exiting.load(Relaxed) {
            return;
        }
        recorder.write(&mut output, PATIENCE);
        if Duration::from_nanos(event::now() - last_tick) >= TICK {
            last_tick = event::now();
            recorder.writes_after_waits.store(0, Relaxed);
        }
    }
}

/// Not a log event: the user has asked for this file, and should not take a part of it for all.
fn complain(path: &Path, error: &io::Error) {
    let _ = writeln!(io::stderr(), "rocdev: cannot write the trace {}: {error}", path.display());
}
