//! One in-order sequence of ops on one device.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use queue::{Request, Strand};

use crate::alloc::Line;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::reactor::workers::RUNNING_FOR;

/// What a stream, or one branch of a graph, submits to. It owns no memory and no signal.
pub(crate) struct Runner {
    pub device: Device,
    pub strand: Strand,
    pub line: Line,
}

impl Runner {
    /// `name` gives its name in the log and the trace, from its id.
    pub fn new(device: Device, request: Request, name: impl Fn(u64) -> String) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let (strand, id) = (device.new_strand(request)?, NEXT_ID.fetch_add(1, Relaxed));
        tracing::debug!(
            target: "rocdev::queue",
            "device {}: {} runs on the queue at {:#x}", device.index(), name(id), strand.queue().address()
        );
        Ok(Self {
            device,
            strand: strand.traced_as(|| name(id)).announced_as(|| name(id), device.index()),
            line: Line::new(id),
        })
    }

    /// A number that no other runner of this process has or will have. It is not zero.
    #[inline]
    pub fn id(&self) -> u64 {
        self.line.id
    }

    /// Fails on the thread of one of its own host functions, which its later work is waiting for.
    #[inline]
    pub fn check_may_wait(&self) -> Result<()> {
        match RUNNING_FOR.get() {
            Some((_, id)) if id == self.id() => Err(Error::WouldDeadlock),
            _ => Ok(()),
        }
    }

    /// Waits for the work submitted so far.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        self.check_may_wait()?;
        self.device.wait(&self.strand.completion()?).map(|()| self.strand.announce_done())
    }
}
