//! What an event stands for at one time.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use queue::{OwnedLine, Point};
use signal::{Completion, WaitPolicy};

use super::shared::ForeignRecord;
use crate::alloc::Stamp;
use crate::device::Device;
use crate::error::Result;

/// One record of an [`Event`](crate::Event). Later records of that event leave it as it is.
#[derive(Clone, Debug)]
pub struct Record {
    pub(crate) device: Device,
    pub(crate) point: Point,
    /// The stream that really made it, if that is of this process, and its frees by then.
    pub(crate) frees: Stamp,
    /// Set if the stream was capturing. Once that has ended, the record counts as reached.
    pub(crate) captured: Option<Arc<dyn Captured>>,
    pub(crate) foreign: Option<ForeignRecord>,
}

/// A place in a capture, which only streams can make sense of.
pub(crate) trait Captured: Any + Debug + Send + Sync {
    /// Fails, and spoils the capture, if that is still going on.
    fn check_ended(&self) -> Result<()>;
}

/// What the host waits for in order to see a record reached.
#[derive(Clone, Debug)]
pub(super) struct Awaited {
    pub device: Device,
    pub completion: Option<Completion>,
    line: Option<Arc<OwnedLine>>,
    foreign: Option<ForeignRecord>,
}

impl Awaited {
    pub fn is_reached(&self) -> Result<bool> {
        let is_over = self.device.runtime().context.waiter.poll(&self.completion)?;
        if is_over { self.check_outcome().map(|()| true) } else { Ok(false) }
    }

    #[inline]
    pub fn wait(&self, policy: WaitPolicy) -> Result<()> {
        self.device.runtime().context.waiter.wait(&self.completion, policy)?;
        self.check_outcome()
    }

    /// Call it once the completion has come.
    #[inline]
    pub fn check_outcome(&self) -> Result<()> {
        self.line.as_ref().inspect(|line| line.announce_done());
        self.foreign.as_ref().map_or(Ok(()), ForeignRecord::check_reached)
    }
}

impl Record {
    #[inline]
    pub(crate) fn at(device: Device, point: Point) -> Self {
        Self { device, point, frees: Stamp::default(), captured: None, foreign: None }
    }

    /// Call it before a queue waits for the record's point.
    #[inline]
    pub(crate) fn prepare_to_hold_stream(&self) -> Result<()> {
        self.check_uncaptured()?;
        self.foreign.as_ref().map_or(Ok(()), ForeignRecord::hold_stream)
    }

    #[inline]
    pub(super) fn awaited(&self) -> Result<Awaited> {
        self.check_uncaptured()?;
        Ok(Awaited {
            device: self.device,
            completion: self.point.completion()?,
            line: self.point.line().cloned(),
            foreign: self.foreign.clone(),
        })
    }

    #[inline]
    fn check_uncaptured(&self) -> Result<()> {
        self.captured.as_ref().map_or(Ok(()), |captured| captured.check_ended())
    }
}
