//! The trace file: one JSON array, which any number of processes add to under a lock.
//!
//! Each write replaces the closing bracket and ends with a new one, so the file is whole at any
//! moment. If a kill cuts a write short, Perfetto still reads an array that is not closed, and the
//! next writer mends it.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{self, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::event::{self, Time};

const VERSION: u32 = 1;
/// The first event is padded to this length, so that it can be written again in place.
const HEADER_BYTES: usize = 160;
const HEADER_NAME: &str = "rocdev_trace";
pub(crate) const SEPARATOR: &[u8] = b",\n";
const END: &[u8] = b"\n]";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Header {
    version: u32,
    /// The moment that the events' times count from.
    pub origin_ns: Time,
    /// How many have joined. Process ids will not do to tell them apart: they are used again, and a
    /// process that has both HIP and OpenCL has two device layers.
    pub writers: u32,
}

/// Makes `path` a trace with nothing in it, whatever it held.
pub fn create_file(path: &Path) -> io::Result<()> {
    let file = Locked::open(path, true)?;
    file.0.set_len(0)?;
    file.begin().map(drop)
}

/// A trace that this process adds to. It is opened for each write, since a program may close
/// descriptors that it does not know of.
pub(crate) struct TraceFile(PathBuf);

impl TraceFile {
    /// Counts one more writer of the trace at `path`, beginning one if there is no file or an
    /// empty one. Any other file is left as it is.
    pub fn join(path: &Path) -> io::Result<(Self, Header)> {
        let file = Locked::open(path, true)?;
        let mut header = if file.0.metadata()?.len() == 0 { file.begin()? } else { file.header()? };
        header.writers += 1;
        file.set_header(header)?;
        Ok((Self(path::absolute(path)?), header))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Adds `events`, each of which follows a [`SEPARATOR`], and leaves the buffer empty.
    pub fn append(&self, events: &mut Vec<u8>) -> io::Result<()> {
        events.extend(END);
        let result = Locked::open(&self.0, false).and_then(|file| {
            let end = file.end_of_events()?;
            // On a full disk, keep what there was.
            file.0.write_all_at(events, end).or_else(|error| file.close_at(end).and(Err(error)))
        });
        events.clear();
        result
    }
}

struct Locked(File);

impl Locked {
    fn open(path: &Path, create: bool) -> io::Result<Self> {
        let mut options = File::options();
        let options = options.read(true).write(true).create(create).custom_flags(libc::O_NOCTTY);
        let file = options.open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        loop {
            match file.lock() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                locked => return locked.map(|()| Self(file)),
            }
        }
    }

    fn begin(&self) -> io::Result<Header> {
        let header = Header { version: VERSION, origin_ns: event::now(), writers: 0 };
        self.set_header(header)?;
        self.close_at(HEADER_BYTES as u64).map(|()| header)
    }

    fn set_header(&self, header: Header) -> io::Result<()> {
        let event =
            json!({"ph": "M", "name": HEADER_NAME, "pid": 0, "tid": 0, "ts": 0, "args": header});
        self.0.write_all_at(format!("{:HEADER_BYTES$}", format!("[{event}")).as_bytes(), 0)
    }

    fn header(&self) -> io::Result<Header> {
        let mut text = [0; HEADER_BYTES];
        let event = self
            .0
            .read_exact_at(&mut text, 0)
            .ok()
            .and_then(|()| serde_json::from_slice::<Value>(text.strip_prefix(b"[")?).ok());
        event
            .filter(|event| event["name"] == HEADER_NAME && event["args"]["version"] == VERSION)
            .and_then(|event| Header::deserialize(&event["args"]).ok())
            .ok_or_else(|| io::Error::other(format!("it is not a trace of version {VERSION}")))
    }

    fn close_at(&self, end: u64) -> io::Result<()> {
        self.0.set_len(end)?;
        self.0.write_all_at(END, end)
    }

    /// Where the last whole event ends. Anything after that but [`END`] is cut off.
    fn end_of_events(&self) -> io::Result<u64> {
        let end = self.0.metadata()?.len().saturating_sub(END.len() as u64);
        let mut tail = [0; END.len()];
        if self.0.read_exact_at(&mut tail, end).is_ok() && tail == END {
            return Ok(end);
        }
        self.header()?;
        // Only separators have line breaks, so each line that has an end holds a whole event.
        let (mut whole, mut read) = (HEADER_BYTES, 0);
        let (mut lines, mut line) = (BufReader::new(&self.0), Vec::new());
        while lines.read_until(b'\n', &mut line)? > 0 {
            read += line.len();
            if line.ends_with(SEPARATOR) {
                whole = read - SEPARATOR.len();
            }
            line.clear();
        }
        self.close_at(whole as u64).map(|()| whole as u64)
    }
}

impl Drop for Locked {
    /// Closing would not do: a child forked meanwhile has the descriptor too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn add(file: &TraceFile, numbers: &[u32]) {
        let events = numbers.iter().map(|number| format!(",\n{}", json!({"n": number})));
        file.append(&mut events.collect::<String>().into_bytes()).unwrap();
    }

    fn numbers(path: &Path) -> Vec<u64> {
        let events: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        events[1..].iter().map(|event| event["n"].as_u64().unwrap()).collect()
    }

    #[test]
    fn writers_share_an_origin_and_lose_none_of_each_others_events() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let join_and_write = |first: u32| {
            let (file, header) = TraceFile::join(&path).unwrap();
            (first..first + 100).for_each(|number| add(&file, &[number]));
            (header.writers, header.origin_ns)
        };
        let mut joined = std::thread::scope(|scope| {
            let writers = [0, 100, 200].map(|first| scope.spawn(move || join_and_write(first)));
            writers.map(|writer| writer.join().unwrap())
        });
        joined.sort_unstable();
        assert_eq!(joined, [1, 2, 3].map(|number| (number, joined[0].1)));
        let mut all = numbers(&path);
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..300));
    }

    #[test]
    fn a_write_that_was_cut_short_anywhere_is_mended() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let (file, _) = TraceFile::join(&path).unwrap();
        add(&file, &[1, 2, 3]);
        let whole = fs::read(&path).unwrap();
        for length in HEADER_BYTES..whole.len() {
            fs::write(&path, &whole[..length]).unwrap();
            add(&file, &[9]);
            let kept = whole[..length].windows(3).filter(|bytes| bytes == b"},\n").count();
            assert_eq!(numbers(&path), [&[1, 2, 3][..kept], &[9]].concat(), "at {length}");
        }
    }

    #[test]
    fn a_file_that_is_not_a_trace_of_this_version_is_left_alone() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        create_file(&path).unwrap();
        let later = fs::read_to_string(&path).unwrap().replace("\"version\":1", "\"version\":2");
        for text in ["notes".into(), "[1,\n2\n]".repeat(100), later] {
            fs::write(&path, &text).unwrap();
            let error = TraceFile::join(&path).map(drop).unwrap_err();
            assert_eq!(error.to_string(), "it is not a trace of version 1");
            assert_eq!(fs::read_to_string(&path).unwrap(), text);
        }
    }
}
