//! The streams of a queue: one if it runs in order, and else several, whose commands overlap.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rocdev_core::{Device, Result, Stream};

use super::attendant::Attendant;
use crate::progress::{Progress, Span};

/// As many as the hardware queues that a device's streams share by default.
const OUT_OF_ORDER_LANES: usize = 4;

pub struct Lanes {
    all: Box<[Lane]>,
    /// Counts the commands that found every lane busy.
    turn: AtomicUsize,
}

pub struct Lane {
    pub stream: Stream,
    pub progress: Progress,
    pub attendant: Attendant,
}

impl Lanes {
    pub fn new(gpu: Device, in_order: bool) -> Result<Self> {
        let lane = |_| {
            let (stream, attendant) = (gpu.new_stream()?, Attendant::default());
            Ok(Lane { progress: Progress::new(stream.clone()), stream, attendant })
        };
        let count = if in_order { 1 } else { OUT_OF_ORDER_LANES };
        Ok(Self { all: (0..count).map(lane).collect::<Result<_>>()?, turn: 0.into() })
    }

    /// The place of an idle lane, or else of each in turn.
    pub fn choose(&self) -> usize {
        let idle = self.all.iter().position(Lane::is_idle);
        idle.unwrap_or_else(|| self.turn.fetch_add(1, Relaxed) % self.all.len())
    }

    #[inline]
    pub fn get(&self, place: usize) -> &Lane {
        &self.all[place]
    }

    /// Makes `lane` wait for what the others have been given.
    pub fn gather(&self, lane: &Lane) -> Result<()> {
        self.beside(lane).try_for_each(|other| lane.stream.wait_for(&*other.end()?))
    }

    /// Makes the others wait for what `lane` has been given.
    pub fn hold_behind(&self, lane: &Lane) -> Result<()> {
        let end = lane.end()?;
        self.beside(lane).try_for_each(|other| other.stream.wait_for(&end))
    }

    /// Waits for all commands submitted so far.
    pub fn synchronize(&self) -> Result<()> {
        self.all.iter().try_for_each(|lane| lane.progress.synchronize())
    }

    fn beside(&self, lane: &Lane) -> impl Iterator<Item = &Lane> {
        self.all.iter().filter(move |other| !std::ptr::eq(*other, lane))
    }
}

impl Lane {
    pub fn is_idle(&self) -> bool {
        // After a fault, submitting is what tells of it.
        self.attendant.is_idle() && self.stream.is_idle().unwrap_or(true)
    }

    /// Makes it wait for the commands of `span`.
    pub fn follow(&self, span: &Span) -> Result<()> {
        if span.is_of(&self.stream) || span.has_passed() {
            return Ok(());
        }
        span.end()?.map_or(Ok(()), |end| self.stream.wait_for(&end))
    }

    fn end(&self) -> Result<Arc<rocdev_core::Event>> {
        self.progress.record(Stream::event)
    }
}
