//! What the simulator counts, and where in a process's file each count lies.

/// The NUMA nodes that are counted apart: those of a mask's first word.
pub(super) const NUMA_NODES: usize = 64;

macro_rules! counters {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// Something that the simulator counts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Counter {
            $($(#[$doc])* $variant,)*
            /// Calls of the ioctl with this number, be it an [`Ioctl`](super::Ioctl) or unknown.
            Ioctl(u8),
            /// Host allocations bound to this NUMA node.
            HostAllocationsOnNode(u8),
        }

        /// Numbers the counters that have a name of their own.
        enum Slot { $($variant,)* }

        pub(super) const NAMED: &[(Counter, &str)] = &[$((Counter::$variant, $name),)*];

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
    /// Those that a suppression has left out.
    CheckSuppressed "check_suppressed",
    /// The dispatches that it has checked, but for rocdev's copies and fills.
    CheckedKernels "check_kernels",
}

impl Counter {
    /// The number of words in a process's file.
    pub const SLOTS: usize = NAMED.len() + 256 + NUMA_NODES;
    /// The extension of a process's file.
    pub const FILE_EXTENSION: &str = "counters-v1";
}
