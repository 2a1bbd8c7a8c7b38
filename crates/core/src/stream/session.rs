//! One capture, and the streams that are in it.
//!
//! A capture begins and ends on one stream. Another stream joins it by waiting for an event that
//! was recorded inside it. Each member has a *frontier*, the nodes that its next node will depend
//! on. A call that cannot be captured fails and spoils the capture, whose end then gives no graph
//! but leaves every stream as it was before.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use quick_lock::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use crate::device::{Device, PerDevice};
use crate::error::{CaptureError, Error, Result};
use crate::event::Captured;
use crate::graph::{Graph, Node};

static FOLLOWERS: PerDevice<CapturingFollowers> = PerDevice::new();

/// One capture. Clones are the same capture.
#[derive(Clone)]
pub struct Capture(Arc<Session>);

/// How far a capture has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureState {
    /// Its streams add nodes.
    Active,
    /// A rule was broken. Its streams refuse work until it is ended.
    Spoiled,
    /// It was ended, or its first stream was dropped.
    Ended,
}

struct Session {
    id: u64,
    graph: Graph,
    progress: Mutex<Progress>,
}

pub(super) struct Progress {
    pub state: CaptureState,
    /// The id of the stream that began it.
    pub first: u64,
    /// By the ids of their streams.
    pub members: FxHashMap<u64, Member>,
    /// Nodes that the program took out of a frontier, and so answers for itself.
    pub let_go: Vec<Node>,
}

pub(super) struct Member {
    membership: Arc<Membership>,
    /// The stream's device, if it follows the null stream.
    follows: Option<Device>,
    /// A node may be here more than once.
    pub frontier: Vec<Node>,
}

/// The capture that a stream is in.
#[derive(Default)]
pub(super) struct Membership {
    /// Whether there is one. This is all that a launch looks at.
    is_member: AtomicBool,
    capture: Mutex<Option<Capture>>,
}

/// The captures that a device's null stream would have to wait for, by their ids.
#[derive(Default)]
pub(super) struct CapturingFollowers {
    any: AtomicBool,
    captures: Mutex<HashMap<u64, Capture>>,
}

/// What an event stands for that was recorded inside a capture.
#[derive(Debug)]
pub(super) struct CapturedPoint {
    session: Weak<Session>,
    pub frontier: Vec<Node>,
}

impl Capture {
    /// A capture into `graph` that the stream with the id `first` is about to begin.
    pub(super) fn new(graph: Graph, first: u64) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let progress = Progress {
            state: CaptureState::Active,
            first,
            members: FxHashMap::default(),
            let_go: vec![],
        };
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self(Arc::new(Session { id, graph, progress: Mutex::new(progress) }))
    }

    /// A number that no other capture of this process has or will have.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The graph that it adds to.
    pub fn graph(&self) -> &Graph {
        &self.0.graph
    }

    /// How far it has got.
    pub fn state(&self) -> CaptureState {
        self.progress().state
    }

    /// Spoils it, for a front end whose own rule was broken.
    pub fn spoil(&self) {
        let state = &mut self.progress().state;
        if *state == CaptureState::Active {
            *state = CaptureState::Spoiled;
        }
    }

    pub(super) fn broken(&self, rule: CaptureError) -> Error {
        self.spoil();
        rule.into()
    }

    pub(super) fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.progress.lock()
    }

    /// Makes a stream a member, unless it is in a capture. `follows` is its device, if it follows
    /// the null stream.
    pub(super) fn admit(
        &self,
        progress: &mut Progress,
        (stream, membership): (u64, &Arc<Membership>),
        follows: Option<Device>,
        frontier: &[Node],
    ) -> bool {
        let mut current = membership.capture.lock();
        if current.is_some() {
            return false;
        }
        *current = Some(self.clone());
        membership.is_member.store(true, Release);
        follows.inspect(|device| {
            FOLLOWERS.of(*device).edit(|all| all.insert(self.id(), self.clone()))
        });
        let member =
            Member { membership: membership.clone(), follows, frontier: frontier.to_vec() };
        progress.members.insert(stream, member);
        true
    }

    pub(super) fn end(&self, mut progress: MutexGuard<'_, Progress>) {
        progress.state = CaptureState::Ended;
        for (_, Member { membership, follows, .. }) in progress.members.drain() {
            follows.inspect(|device| FOLLOWERS.of(*device).edit(|all| all.remove(&self.id())));
            let mut current = membership.capture.lock();
            membership.is_member.store(false, Release);
            *current = None;
        }
    }

    /// Fails if it has been spoiled, or has work that its first stream has not waited for.
    pub(super) fn check_whole(&self, progress: &Progress) -> Result<(), CaptureError> {
        progress.check_active()?;
        let frontiers = |of_first: bool| {
            let members =
                progress.members.iter().filter(move |(id, _)| (**id == progress.first) == of_first);
            members.flat_map(|(_, member)| &member.frontier).copied()
        };
        let ends = frontiers(true).chain(progress.let_go.iter().copied());
        if self.graph().lead_to(frontiers(false), ends) {
            Ok(())
        } else {
            Err(CaptureError::Unjoined)
        }
    }

    pub(super) fn point(&self, frontier: Vec<Node>) -> Arc<CapturedPoint> {
        Arc::new(CapturedPoint { session: Arc::downgrade(&self.0), frontier })
    }
}

impl Progress {
    pub fn check_active(&self) -> Result<(), CaptureError> {
        if self.state == CaptureState::Active { Ok(()) } else { Err(CaptureError::Spoiled) }
    }
}

impl Member {
    /// Its frontier, with each node once.
    #[inline]
    pub fn distinct_frontier(&mut self) -> &mut Vec<Node> {
        if self.frontier.len() > 1 {
            let mut seen = HashSet::new();
            self.frontier.retain(|node| seen.insert(*node));
        }
        &mut self.frontier
    }
}

impl Membership {
    #[inline]
    pub fn is_member(&self) -> bool {
        self.is_member.load(Acquire)
    }

    pub fn capture(&self) -> Option<Capture> {
        self.capture.lock().clone()
    }

    /// Ends the capture that began on the stream numbered `stream`, which is being dropped.
    pub fn abandon(&self, stream: u64) {
        if let Some(capture) = self.capture() {
            let progress = capture.progress();
            if progress.first == stream {
                capture.end(progress);
            }
        }
    }
}

impl CapturingFollowers {
    #[inline]
    pub fn of(device: Device) -> &'static Self {
        FOLLOWERS.of(device)
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Acquire)
    }

    /// Spoils them all, and fails if there are any.
    #[cold]
    pub fn spoil(&self) -> Result<(), CaptureError> {
        let captures = Vec::from_iter(self.captures.lock().values().cloned());
        captures.iter().for_each(Capture::spoil);
        if captures.is_empty() { Ok(()) } else { Err(CaptureError::NullStream) }
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut HashMap<u64, Capture>) -> T) {
        let mut captures = self.captures.lock();
        edit(&mut captures);
        self.any.store(!captures.is_empty(), Release);
    }
}

impl CapturedPoint {
    /// Its capture, if that is still going on.
    pub fn capture(&self) -> Option<Capture> {
        self.session.upgrade().map(Capture).filter(|it| it.state() != CaptureState::Ended)
    }
}

impl Captured for CapturedPoint {
    fn check_ended(&self) -> Result<()> {
        self.capture().map_or(Ok(()), |capture| Err(capture.broken(CaptureError::CapturedEvent)))
    }
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "capture {} into {:?}", self.id(), self.graph())
    }
}
