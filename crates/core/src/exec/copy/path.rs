//! Which way a copy goes.

use memory::{Kind, Place};
use queue::Backlog;

use crate::device::Device;
use crate::op::{Copying, End, Extent};

/// The CPU writes up to this much straight into VRAM, in less time than a DMA engine takes to start.
const MAX_BAR_BYTES: usize = 8 << 10;
/// Up to this, a kernel beats a DMA engine that the host starts.
const MAX_INLINE_BYTES: usize = 16 << 10;
/// Up to this, it beats an engine that the reactor has to be woken to start.
const MAX_INLINE_ASYNC_BYTES: usize = 256 << 10;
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
    /// Whether the host goes on, and no stream has unfinished work on the queue.
    pub queue_is_idle: bool,
    /// Whether both ends are on GPUs that cannot reach each other.
    pub owners_apart: bool,
    /// Whether the CPU may write to the target through a large BAR.
    pub bar_writable: bool,
    pub pin_threshold: usize,
    /// Whether the pageable end is a Rust borrow, which no GPU may be given.
    pub is_borrowed: bool,
    /// Whether the GPU is an APU, where pinning takes many times as long as staging.
    pub is_integrated: bool,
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

impl Facts {
    #[inline]
    pub fn new(
        device: Device,
        [to, from]: [&End; 2],
        extent: Extent,
        copying: Copying,
        backlog: Backlog,
    ) -> Self {
        let gpus = &device.runtime().memory().topology().gpus;
        let reaches = |a: usize, b: usize| gpus[a].peer_routes[b].is_reachable();
        let side = |end: &End| match end.place() {
            None => Side::Pageable,
            Some(Place::Host(_)) => Side::Host,
            Some(Place::Device(owner)) if owner == device.index() => Side::Local,
            Some(Place::Device(owner)) => Side::Peer { reachable: reaches(device.index(), owner) },
        };
        // Only plain allocations are sure to be mapped for the CPU.
        let is_plain = to.object.as_ref().is_some_and(|object| object.kind() == Kind::Device);
        Self {
            to: side(to),
            from: side(from),
            bytes: extent.bytes(),
            linear: extent.is_linear(),
            blocking: copying == Copying::Blocking,
            backlog,
            queue_is_idle: false,
            owners_apart: to
                .owner()
                .zip(from.owner())
                .is_some_and(|(a, b)| !reaches(a, b) || !reaches(b, a)),
            bar_writable: is_plain
                && side(to) == Side::Local
                && device.coherence().upload_flush.is_some(),
            pin_threshold: device.runtime().settings().pin_threshold_bytes,
            is_borrowed: copying == Copying::Borrowed,
            is_integrated: device.properties().integrated,
        }
    }
}

#[inline]
pub(super) fn choose(facts: &Facts) -> Path {
    use Side::{Host, Local, Pageable, Peer};
    let &Facts { to, from, bytes, linear, backlog, .. } = facts;
    let kernel_can = ![to, from].contains(&Peer { reachable: false });
    let may_pin = linear && !facts.is_borrowed && !facts.is_integrated;
    let most_inline = if facts.blocking { MAX_INLINE_BYTES } else { MAX_INLINE_ASYNC_BYTES };
    match (to, from) {
        (Host, Host) if !facts.blocking => Path::Kernel,
        (Pageable | Host, Pageable | Host) => Path::Cpu,
        (_, Pageable)
            if facts.bar_writable && bytes <= MAX_BAR_BYTES && backlog == Backlog::None =>
        {
            Path::Bar
        }
        (Pageable, _) | (_, Pageable) if may_pin && bytes > facts.pin_threshold => Path::Pinned,
        (Pageable, _) | (_, Pageable) => Path::Staged,
        (Local, Local) => Path::Kernel,
        _ if facts.owners_apart => Path::Staged,
        _ if !kernel_can => Path::Engine,
        _ if !linear => Path::Kernel,
        (Local, Peer { .. }) | (Peer { .. }, Local) if bytes <= MAX_PEER_KERNEL_BYTES => {
            Path::Kernel
        }
        (Local, Host) | (Host, Local) if bytes <= most_inline && backlog == Backlog::Queue => {
            Path::Kernel
        }
        (Local, Host) | (Host, Local) if bytes <= MAX_INLINE_BYTES && facts.queue_is_idle => {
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
            queue_is_idle: false,
            owners_apart: false,
            bar_writable: true,
            pin_threshold: MIB,
            is_borrowed: false,
            is_integrated: false,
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
    fn an_apu_and_a_rust_borrow_never_pin() {
        for large in [copy(Local, Pageable, 9 * MIB), copy(Pageable, Local, 9 * MIB)] {
            assert_eq!(choose(&Facts { is_integrated: true, ..large }), Path::Staged);
            assert_eq!(choose(&Facts { is_borrowed: true, ..large }), Path::Staged);
        }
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
        assert_eq!(behind(Backlog::Engine(queue::Engine::Other), 4), Path::Engine);
        assert_eq!(behind(Backlog::None, 4), Path::Engine);
    }

    #[test]
    fn a_small_pinned_copy_starts_in_a_queue_that_nothing_holds_up() {
        let alone = |bytes| choose(&Facts { queue_is_idle: true, ..copy(Local, Host, bytes) });
        assert_eq!([16 << 10, (16 << 10) + 1].map(alone), [Path::Kernel, Path::Engine]);
    }
}
