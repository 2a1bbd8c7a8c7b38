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
        let stamps = [start.stamp()?, self.stamp()?];
        let [(first_device, first), (device, last)] = [reached(&stamps[0])?, reached(&stamps[1])?];
        let convert = |device: Device, stamp: &Completion| {
            device.gpu().agent.system_ticks(stamp.signal().end_ticks())
        };
        // ROCr recalibrates when it meets a recent stamp. Both must be converted after that.
        convert(first_device, first)?;
        let (last, first) = (convert(device, last)?, convert(first_device, first)?);
        let system = device.runtime().memory().topology().system;
        let seconds = system.duration_of(last.abs_diff(first)).as_secs_f64();
        Ok(if last < first { -seconds } else { seconds })
    }

    /// When it was reached, on the clock of [`Runtime::time`](crate::Runtime::time).
    pub fn time(&self) -> Result<Duration> {
        let stamp = self.stamp()?;
        let (device, stamp) = reached(&stamp)?;
        let ticks = device.gpu().agent.system_ticks(stamp.signal().end_ticks())?;
        Ok(device.runtime().memory().topology().system.duration_of(ticks))
    }

    fn stamp(&self) -> Result<Awaited> {
        self.awaited()?
            .filter(|it| it.completion.is_some() && self.options().timing)
            .ok_or(Error::Untimed)
    }
}

/// The device of a timed record that has been reached, and the marker that has its time.
fn reached(stamp: &Awaited) -> Result<(Device, &Completion)> {
    let is_reached = stamp.is_reached()?;
    Ok((stamp.device, stamp.completion.as_ref().filter(|_| is_reached).ok_or(Error::NotReady)?))
}
