//! Which way a copy goes.

use queue::{Backlog, Engine};

/// The CPU writes up to this much straight into VRAM, in less time than a DMA engine takes to start.
const MAX_BAR_BYTES: usize = 8 << 10;
/// Up to this, a kernel in a busy queue beats handing over to a DMA engine and back.
const MAX_INLINE_BYTES: usize = 16 << 10;
/// Between GPUs, a DMA engine is worth starting above this.
const MAX_PEER_KERNEL_BYTES: usize = 1 << 20;

/// What kind of memory one end of a copy is, to the device of the stream that copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    /// Host memory that GPUs cannot reach.
    Pageable,
    /// Host memory that they can.
    Host,
    /// The device's own memory.
    Local,
    /// Another GPU's memory, which the device can map or not.
    Peer { reachable: bool },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub to: Side,
    pub from: Side,
    pub bytes: usize,
    pub linear: bool,
    /// Whether the host waits for the copy anyway.
    pub blocking: bool,
    pub backlog: Backlog,
    /// Whether both ends are on GPUs that cannot reach each other.
    pub owners_apart: bool,
    /// Whether the CPU may write to the target through a large BAR.
    pub bar_writable: bool,
    pub pin_threshold: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Path {
    /// The CPU copies host memory, once the stream is idle.
    Cpu,
    /// The CPU writes into VRAM.
    Bar,
    /// The copy kernel runs on the stream's queue.
    Kernel,
    /// A DMA engine copies, one job for each row.
    Engine,
    /// The data passes through staging buffers in host memory.
    Staged,
    /// The pageable end is pinned for the length of the copy.
    Pinned,
}

#[inline]
pub(super) fn choose(facts: &Facts) -> Path {
    use Side::{Host, Local, Pageable, Peer};
    let &Facts { to, from, bytes, linear, backlog, .. } = facts;
    let kernel_can = ![to, from].contains(&Peer { reachable: false });
    match (to, from) {
        (Host, Host) if !facts.blocking => Path::Kernel,
        (Pageable | Host, Pageable | Host) => Path::Cpu,
        (_, Pageable)
            if facts.bar_writable && bytes <= MAX_BAR_BYTES && backlog == Backlog::None =>
        {
            Path::Bar
        }
        (Pageable, _) | (_, Pageable) if linear && bytes > facts.pin_threshold => Path::Pinned,
        (Pageable, _) | (_, Pageable) => Path::Staged,
        (Local, Local) => Path::Kernel,
        _ if facts.owners_apart => Path::Staged,
        _ if !kernel_can => Path::Engine,
        _ if !linear => Path::Kernel,
        (Local, Peer { .. }) | (Peer { .. }, Local) if bytes <= MAX_PEER_KERNEL_BYTES => {
            Path::Kernel
        }
        // A DMA engine that waits for this stream would also hold up other streams' copies.
        (Local, Host) | (Host, Local)
            if bytes <= MAX_INLINE_BYTES
                && matches!(backlog, Backlog::Queue | Backlog::Engine(Engine::Other)) =>
        {
            Path::Kernel
        }
        _ => Path::Engine,
    }
}

#[cfg(test)]
mod tests {
    use Side::{Host, Local, Pageable, Peer};

    use super::*;

    const MIB: usize = 1 << 20;

    fn copy(to: Side, from: Side, bytes: usize) -> Facts {
        Facts {
            to,
            from,
            bytes,
            linear: true,
            blocking: false,
            backlog: Backlog::None,
            owners_apart: false,
            bar_writable: true,
            pin_threshold: MIB,
        }
    }

    #[test]
    fn the_cpu_touches_vram_only_to_write_a_little_through_a_large_bar() {
        let upload = copy(Local, Pageable, 8 << 10);
        assert_eq!(choose(&upload), Path::Bar);
        assert_eq!(choose(&Facts { bar_writable: false, ..upload }), Path::Staged);
        assert_eq!(choose(&Facts { backlog: Backlog::Queue, ..upload }), Path::Staged);
        assert_eq!(choose(&copy(Local, Pageable, (8 << 10) + 1)), Path::Staged);
        assert_eq!(choose(&copy(Pageable, Local, 1)), Path::Staged);
    }

    #[test]
    fn large_pageable_copies_pin() {
        assert_eq!(choose(&copy(Pageable, Local, MIB)), Path::Staged);
        assert_eq!(choose(&copy(Pageable, Local, MIB + 1)), Path::Pinned);
        assert_eq!(
            choose(&Facts { linear: false, ..copy(Local, Pageable, 9 * MIB) }),
            Path::Staged
        );
    }

    #[test]
    fn peers_use_a_kernel_then_an_engine_and_bounce_if_they_must() {
        let (near, far) = (Peer { reachable: true }, Peer { reachable: false });
        assert_eq!(choose(&copy(near, Local, MIB)), Path::Kernel);
        assert_eq!(choose(&copy(near, Local, MIB + 1)), Path::Engine);
        assert_eq!(choose(&Facts { owners_apart: true, ..copy(far, Local, 1) }), Path::Staged);
        assert_eq!(choose(&Facts { linear: false, ..copy(far, Host, 64) }), Path::Engine);
    }

    #[test]
    fn a_small_pinned_copy_stays_in_a_busy_queue() {
        let behind = |backlog, bytes| choose(&Facts { backlog, ..copy(Host, Local, bytes) });
        assert_eq!(behind(Backlog::Queue, 16 << 10), Path::Kernel);
        assert_eq!(behind(Backlog::Queue, MIB), Path::Engine);
        assert_eq!(behind(Backlog::Engine(Engine::Copy), 4), Path::Engine);
        assert_eq!(behind(Backlog::None, 4), Path::Engine);
    }
}
