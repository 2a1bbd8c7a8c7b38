//! The simulator's counters, and their sum over the processes of a run.
//!
//! Each process keeps its counters in a mapped file of native 64-bit words, so they are current at
//! every moment and outlive a crash. The file's extension carries the layout's version.

use std::path::Path;
use std::{fs, io};

use serde_json::{Map, Value};

/// The NUMA nodes that are counted apart: those of a mask's first word.
const NUMA_NODES: usize = 64;

macro_rules! counters {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// Something that the simulator counts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Counter {
            $($(#[$doc])* $variant,)*
            /// Calls of the ioctl with this number.
            Ioctl(u8),
            /// Host allocations bound to this NUMA node.
            HostAllocationsOnNode(u8),
        }

        /// Numbers the counters that have a name of their own.
        enum Slot { $($variant,)* }

        const NAMED: &[(Counter, &str)] = &[$((Counter::$variant, $name),)*];

        impl Counter {
            /// The counter's index among the words of a process's file.
            pub const fn slot(self) -> usize {
                match self {
                    $(Self::$variant => Slot::$variant as usize,)*
                    Self::Ioctl(number) => NAMED.len() + number as usize,
                    Self::HostAllocationsOnNode(node) => {
                        NAMED.len() + 256 + node as usize % NUMA_NODES
                    }
                }
            }
        }
    };
}

// The first eight, one cache line, are written by the device; the rest by host threads.
counters! {
    /// Kernel dispatch packets.
    DispatchPackets "dispatch_packets",
    /// Barrier-AND, barrier-OR and barrier-value packets.
    BarrierPackets "barrier_packets",
    /// AQL packets that carried a completion signal.
    SignalledPackets "signalled_packets",
    /// SDMA packets other than padding.
    SdmaPackets "sdma_packets",
    /// Bytes that SDMA copied or filled.
    SdmaBytes "sdma_bytes",
    /// Instructions executed, counted once for each wave.
    WaveInstructions "wave_instructions",
    /// Interrupts that the device sent to the host.
    Interrupts "interrupts",
    /// Memory faults and queue errors.
    Faults "faults",
    /// AQL queues created, ROCr's own included.
    ComputeQueues "compute_queues",
    /// AQL queues not yet destroyed.
    ComputeQueuesLive "compute_queues_live",
    /// SDMA queues created.
    SdmaQueues "sdma_queues",
    /// Signal events created: one for each signal that can interrupt, unless ROCr reuses one.
    EventsCreated "events_created",
    /// Signal events not yet destroyed.
    EventsLive "events_live",
    /// Ranges of host pages pinned as user pointers.
    UserptrPins "userptr_pins",
    /// User-pointer pins not yet released.
    UserptrPinsLive "userptr_pins_live",
    /// SVM calls that set attributes.
    SvmCalls "svm_calls",
    /// Bytes that SVM calls opened to a GPU and that are still mapped.
    SvmBytesLive "svm_bytes_live",
    /// VRAM allocations.
    VramAllocations "vram_allocations",
    /// Bytes of VRAM not yet freed.
    VramBytesLive "vram_bytes_live",
    /// Findings of the checking mode that fail the run.
    CheckFindings "check_findings",
}

/// The driver's ioctls, by number.
const IOCTL_NAMES: &[(u8, &str)] = &[
    (0x01, "get_version"),
    (0x02, "create_queue"),
    (0x03, "destroy_queue"),
    (0x04, "set_memory_policy"),
    (0x05, "get_clock_counters"),
    (0x07, "update_queue"),
    (0x08, "create_event"),
    (0x09, "destroy_event"),
    (0x0a, "set_event"),
    (0x0b, "reset_event"),
    (0x0c, "wait_events"),
    (0x11, "set_scratch_backing_va"),
    (0x12, "get_tile_config"),
    (0x13, "set_trap_handler"),
    (0x14, "get_process_apertures_new"),
    (0x15, "acquire_vm"),
    (0x16, "alloc_memory_of_gpu"),
    (0x17, "free_memory_of_gpu"),
    (0x18, "map_memory_to_gpu"),
    (0x19, "unmap_memory_from_gpu"),
    (0x1a, "set_cu_mask"),
    (0x1c, "get_dmabuf_info"),
    (0x1d, "import_dmabuf"),
    (0x1e, "alloc_queue_gws"),
    (0x20, "svm"),
    (0x21, "set_xnack_mode"),
    (0x23, "available_memory"),
    (0x24, "export_dmabuf"),
    (0x25, "runtime_enable"),
    (0x80, "ipc_import_handle"),
    (0x81, "ipc_export_handle"),
];

impl Counter {
    /// The number of words in a process's file.
    pub const SLOTS: usize = NAMED.len() + 256 + NUMA_NODES;
    /// The extension of a process's file.
    pub const FILE_EXTENSION: &str = "counters-v1";
}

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
        let ioctls = IOCTL_NAMES.iter().map(|&(number, name)| entry(Counter::Ioctl(number), name));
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
