//! The simulator's counters, and their sum over the processes of a run.
//!
//! Each process keeps its counters in a mapped file of native 64-bit words, so they are current at
//! every moment and outlive a crash. The file's extension carries the layout's version.

mod counter;
mod ioctl;

use std::path::Path;
use std::{fs, io};

use serde_json::{Map, Value};

pub use self::counter::Counter;
use self::counter::{NAMED, NUMA_NODES};
pub use self::ioctl::Ioctl;

/// Counters summed over the processes of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stats {
    slots: Vec<u64>,
}

impl Stats {
    /// Sums what is in the folder named by [`crate::Settings::reports`], during or after the run.
    pub fn collect(reports: &Path) -> io::Result<Self> {
        let mut slots = vec![0u64; Counter::SLOTS];
        for entry in fs::read_dir(reports)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == Counter::FILE_EXTENSION) {
                for (sum, word) in slots.iter_mut().zip(fs::read(path)?.as_chunks().0) {
                    *sum = sum.wrapping_add(u64::from_ne_bytes(*word));
                }
            }
        }
        Ok(Self { slots })
    }

    /// The value of one counter.
    pub fn get(&self, counter: Counter) -> u64 {
        self.slots[counter.slot()]
    }

    /// The number of ioctls of all kinds.
    fn ioctls(&self) -> u64 {
        (0..=u8::MAX).map(|number| self.get(Counter::Ioctl(number))).sum()
    }

    /// One JSON object, ending in a newline.
    pub fn to_json(&self) -> String {
        let entry = |counter, name: &str| (name.to_owned(), Value::from(self.get(counter)));
        let ioctls = ioctl::NAMES.iter().map(|&(number, name)| entry(Counter::Ioctl(number), name));
        let nodes = (0..NUMA_NODES as u8)
            .map(|node| entry(Counter::HostAllocationsOnNode(node), &node.to_string()))
            .filter(|(_, count)| *count != 0);

        let mut object: Map<_, _> = NAMED.iter().map(|&(id, name)| entry(id, name)).collect();
        object.insert("version".into(), 1.into());
        object.insert("ioctls".into(), self.ioctls().into());
        object.insert("ioctls_by_name".into(), Value::Object(ioctls.collect()));
        object.insert("host_allocations_by_node".into(), Value::Object(nodes.collect()));
        format!("{:#}\n", Value::Object(object))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processes_are_summed() {
        let reports = tempfile::tempdir().unwrap();
        for (process, count) in [("a", 2u64), ("b", 3)] {
            let mut words = vec![0; Counter::SLOTS];
            words[Counter::DispatchPackets.slot()] = count;
            words[Counter::Ioctl(0x20).slot()] = 10 * count;
            words[Counter::Ioctl(0x01).slot()] = 1;
            words[Counter::HostAllocationsOnNode(1).slot()] = 4;
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
            let file = reports.path().join(process).with_extension(Counter::FILE_EXTENSION);
            fs::write(file, bytes).unwrap();
        }
        fs::write(reports.path().join("other"), [1; 64]).unwrap();

        let json = Stats::collect(reports.path()).unwrap().to_json();
        let json: Value = serde_json::from_str(&json).unwrap();
        assert_eq!(json["dispatch_packets"], 5);
        assert_eq!(json["barrier_packets"], 0);
        assert_eq!(json["ioctls"], 52);
        assert_eq!(json["ioctls_by_name"]["svm"], 50);
        assert_eq!(json["host_allocations_by_node"], serde_json::json!({"1": 8}));
    }
}
