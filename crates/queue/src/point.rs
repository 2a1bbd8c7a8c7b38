//! Places in a strand's sequence of work.

use std::sync::{Arc, Weak};

use signal::Completion;

use crate::{OwnedLine, Queue, Result};

/// The moment when all work that a strand had been given, at some time, is finished.
#[derive(Clone, Debug, Default)]
pub struct Point(pub(crate) Place, pub(crate) Option<Arc<OwnedLine>>);

#[derive(Clone, Debug, Default)]
pub(crate) enum Place {
    #[default]
    Passed,
    /// After a packet. A queue outlives its work, so a dead one means that the point has passed.
    Packet {
        queue: Weak<Queue>,
        position: u64,
        mark: Option<Completion>,
        /// The GPU whose kernels see all that came before it with no acquire at system scope.
        visible_on: Option<usize>,
    },
    OffRing(Completion),
}

impl Point {
    /// What completes at this point; `None` if it is known to have passed. If nothing would
    /// announce it, a marker is placed behind whatever its queue has been given since.
    #[inline]
    pub fn completion(&self) -> Result<Option<Completion>> {
        match &self.0 {
            Place::Passed => Ok(None),
            Place::OffRing(done) | Place::Packet { mark: Some(done), .. } => Ok(Some(done.clone())),
            Place::Packet { queue, position, mark: None, .. } => match queue.upgrade() {
                Some(queue) => queue.cover(&mut queue.state.lock(), *position),
                None => Ok(None),
            },
        }
    }

    /// What a tool knows it by.
    #[inline]
    pub fn line(&self) -> Option<&Arc<OwnedLine>> {
        self.1.as_ref()
    }

    /// Whether this point is known to have passed. Asking places no marker.
    pub fn has_passed(&self) -> bool {
        let has_passed = self.is_behind();
        self.line().filter(|_| has_passed).inspect(|line| line.announce_done());
        has_passed
    }

    /// The same for the runtime's own purposes, which give the program no right to rely on it.
    pub fn is_behind(&self) -> bool {
        match &self.0 {
            Place::Passed => true,
            Place::OffRing(done) | Place::Packet { mark: Some(done), .. } => done.is_complete(),
            Place::Packet { queue, position, mark: None, .. } => queue
                .upgrade()
                .is_none_or(|queue| *position <= queue.state.lock().timeline.retire()),
        }
    }
}

impl From<Completion> for Point {
    fn from(completion: Completion) -> Self {
        Self(Place::OffRing(completion), None)
    }
}
