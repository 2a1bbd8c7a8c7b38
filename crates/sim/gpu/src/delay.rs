//! Pauses that an [`Observer`] asks for, to vary the order of work.

use std::time::{Duration, Instant};

use crate::backoff::Progress;
use crate::{Observer, Queue};

/// Where in a packet's life a [`Delay`] falls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Before its workgroups run, or its bytes move.
    Work,
    /// Between its work and its completion signal.
    Completion,
}

/// How long one packet pauses while everything else goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Delay {
    /// Rounds of the command processor.
    pub rounds: u32,
    /// Time that must have passed as well.
    pub time: Duration,
}

/// What is left of a [`Delay`].
#[derive(Default)]
pub(crate) struct Pause {
    rounds: u32,
    until: Option<Instant>,
}

impl Pause {
    #[inline]
    pub fn new(
        observers: &[Box<dyn Observer>],
        queue: &Queue,
        position: u64,
        phase: Phase,
    ) -> Self {
        match observers.iter().find_map(|each| each.delay(queue, position, phase)) {
            Some(Delay { rounds, time }) => {
                Self { rounds, until: (!time.is_zero()).then(|| Instant::now() + time) }
            }
            None => Self::default(),
        }
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.rounds == 0 && self.until.is_none()
    }

    /// Lets one round pass. Rounds follow each other at once, whereas time may be slept through.
    pub fn tick(&mut self) -> Progress {
        if self.rounds > 0 {
            self.rounds -= 1;
            return Progress::Busy;
        }
        self.until.take_if(|until| Instant::now() >= *until);
        Progress::WavesWaiting
    }
}
