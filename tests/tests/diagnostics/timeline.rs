//! Reads a trace by the rules of Perfetto's JSON importer, and fails where that would complain:
//! slices of one row nest, each end has a beginning, and an arrow starts once, before it ends.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use rocdev_tests::{Outcome, Run};
use serde_json::Value;

/// The end of a slice that has none.
pub const NEVER: u64 = u64::MAX;

#[derive(Clone, Debug)]
pub struct Slice {
    pub id: (u64, u64),
    pub process: String,
    pub row: String,
    pub category: String,
    pub name: String,
    /// In nanoseconds.
    pub start: u64,
    pub end: u64,
    pub args: Value,
    /// The slice that this one is drawn inside.
    pub parent: Option<usize>,
    /// The slice whose arrow ends here.
    pub cause: Option<usize>,
}

/// Slices, in order of their start.
#[derive(Debug)]
pub struct Timeline(pub Vec<Slice>);

impl Timeline {
    /// Has `start` do a run with `--trace`.
    pub fn of(run: Run, start: impl FnOnce(&Run) -> Outcome) -> (Self, Outcome) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("trace.json");
        let outcome = start(&run.options(["--trace".as_ref(), path.as_os_str()]));
        (Self::read(&path), outcome)
    }

    pub fn read(path: &Path) -> Self {
        let mut events: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        assert_eq!(events[0]["args"]["version"], 1);
        events.sort_by_key(|event| {
            (time(&event["ts"]), Reverse(event["dur"].as_f64().map(f64::to_bits)))
        });
        let names: BTreeMap<_, _> = (events.iter().filter(|event| event["ph"] == "M"))
            .map(|event| ((event["name"].as_str().unwrap(), id(event)), &event["args"]["name"]))
            .collect();
        let name = |kind, id| names.get(&(kind, id)).map_or(String::new(), |name| text(name));

        let mut slices: Vec<Slice> = Vec::new();
        let (mut stacks, mut arrows) = (BTreeMap::<_, Vec<usize>>::new(), BTreeMap::new());
        for event in events.iter().filter(|event| event["ph"] != "M") {
            let (id @ (pid, _), start) = (id(event), time(&event["ts"]));
            let stack = stacks.entry(id).or_default();
            while stack.pop_if(|top| slices[*top].end <= start).is_some() {}
            let end = match event["ph"].as_str().unwrap() {
                "X" => start + time(&event["dur"]),
                "i" => start,
                "B" => NEVER,
                "E" => {
                    let begun = &mut slices[stack.pop().expect("a beginning")];
                    assert!(begun.end == NEVER && event["name"] == begun.name, "{event}");
                    (begun.end, begun.args) = (start, event["args"].clone());
                    continue;
                }
                phase => panic!("phase {phase}"),
            };
            assert!(stack.iter().all(|outer| end <= slices[*outer].end), "overlap: {event}");
            let arrow = event["bind_id"].as_u64();
            assert_eq!(arrow.is_some(), event["flow_in"] != event["flow_out"], "{event}");
            if event["flow_out"] == true {
                assert_eq!(arrows.insert(arrow, slices.len()), None, "{event}");
            }
            let source = || *arrows.get(&arrow).unwrap_or_else(|| panic!("no source: {event}"));
            slices.push(Slice {
                id,
                process: name("process_name", (pid, pid)),
                row: name("thread_name", id),
                category: text(&event["cat"]),
                name: text(&event["name"]),
                start,
                end,
                args: event["args"].clone(),
                parent: stack.last().copied(),
                cause: (event["flow_in"] == true).then(source),
            });
            stack.push(slices.len() - 1);
        }
        let on_gpu = |slice: &&Slice| slice.process.starts_with("GPU") && slice.end > slice.start;
        for slice in slices.iter().filter(on_gpu) {
            assert!(slice.parent.is_none() && !slice.row.is_empty(), "{slice:?}");
        }
        Self(slices)
    }

    pub fn all(&self, category: &str, name: &str) -> Vec<&Slice> {
        self.0.iter().filter(|it| it.category == category && it.name == name).collect()
    }

    #[track_caller]
    pub fn one(&self, category: &str, name: &str) -> &Slice {
        match self.all(category, name)[..] {
            [slice] => slice,
            ref found => panic!("{} of {name} in {self:#?}", found.len()),
        }
    }

    /// What a row shows, apart from waits, which come and go with the GPU's pace.
    pub fn work_on(&self, row: &str) -> Vec<&Slice> {
        let is_work = |it: &&Slice| it.name != "wait" && it.category != "unfinished";
        self.0.iter().filter(|it| it.row == row).filter(is_work).collect()
    }

    pub fn cause_of(&self, slice: &Slice) -> &Slice {
        &self.0[slice.cause.expect("an arrow")]
    }
}

pub fn names<'a>(slices: &[&'a Slice]) -> Vec<&'a str> {
    slices.iter().map(|slice| slice.name.as_str()).collect()
}

/// The number of rows that `slices` are on.
pub fn rows<'a>(slices: impl IntoIterator<Item = &'a Slice>) -> usize {
    slices.into_iter().map(|slice| slice.id).collect::<BTreeSet<_>>().len()
}

fn id(event: &Value) -> (u64, u64) {
    (event["pid"].as_u64().unwrap(), event["tid"].as_u64().unwrap())
}

fn time(microseconds: &Value) -> u64 {
    (microseconds.as_f64().unwrap() * 1000.0).round() as u64
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}
