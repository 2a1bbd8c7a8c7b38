//! When an event was reached, by the GPU's clock.

use std::time::Duration;

use signal::Completion;

use super::Event;
use super::record::Awaited;
use crate::device::Device;
use crate::error::{Error, Result};

impl Event {
    /// The time from `start` to this event by the GPU's clock, or zero if `start` came later.
    pub fn duration_since(&self, start: &Self) -> Result<Duration> {
        Ok(Duration::from_secs_f64(self.seconds_since(start)?.max(0.0)))
    }

    /// Like [`Self::duration_since`], and negative if `start` came later.
    pub fn seconds_since(&self, start: &Self) -> Result<f64> {
        let ((first_device, first), (device, last)) = (start.stamp()?, self.stamp()?);
        if !device.runtime().context.waiter.poll([&first, &last])? {
            return Err(Error::NotReady);
        }
        let convert = |device: Device, stamp: &Completion| {
            device.gpu().agent.system_ticks(stamp.signal().end_ticks())
        };
        // ROCr recalibrates when it meets a recent stamp. Both must be converted after that.
        convert(first_device, &first)?;
        let (last, first) = (convert(device, &last)?, convert(first_device, &first)?);
        let system = device.runtime().memory().topology().system;
        let seconds = system.duration_of(last.abs_diff(first)).as_secs_f64();
        Ok(if last < first { -seconds } else { seconds })
    }

    /// When it was reached, on the clock of [`Runtime::time`](crate::Runtime::time).
    pub fn time(&self) -> Result<Duration> {
        let (device, stamp) = self.stamp()?;
        if !device.runtime().context.waiter.poll([&stamp])? {
            return Err(Error::NotReady);
        }
        let ticks = device.gpu().agent.system_ticks(stamp.signal().end_ticks())?;
        Ok(device.runtime().memory().topology().system.duration_of(ticks))
    }

    fn stamp(&self) -> Result<(Device, Completion)> {
        match self.awaited()? {
            Some(Awaited { device, completion: Some(marker), .. }) if self.options().timing => {
                Ok((device, marker))
            }
            _ => Err(Error::Untimed),
        }
    }
}
