//! Capture: streams that add their work to a graph instead of running it.
//!
//! A capture begins and ends on one stream. Another stream joins it by waiting for an event that
//! was recorded inside it. Each member has a *frontier*, the nodes that its next node will depend
//! on. A call that cannot be captured fails and spoils the capture, whose end then gives no graph
//! but leaves every stream as it was before.

mod streams;

use std::collections::HashSet;
use std::fmt;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use super::{CaptureError, Graph, Node};
use crate::stream::WeakStream;
use crate::{Device, Error, Result, Stream};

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

struct Progress {
    state: CaptureState,
    /// The first began the capture.
    members: Vec<Member>,
    /// Nodes that the program took out of a frontier, and so answers for itself.
    let_go: Vec<Node>,
}

struct Member {
    stream: u64,
    handle: WeakStream,
    /// The stream's device, if it follows the null stream.
    follows: Option<Device>,
    frontier: Vec<Node>,
}

/// The capture that a stream is in.
#[derive(Default)]
pub(crate) struct Membership {
    /// Whether there is one. This is all that a launch looks at.
    is_member: AtomicBool,
    capture: Mutex<Option<Capture>>,
}

/// The captures that a device's null stream would have to wait for, once for each such stream.
#[derive(Default)]
pub(crate) struct CapturingFollowers {
    any: AtomicBool,
    captures: Mutex<Vec<Capture>>,
}

/// What an event stands for that was recorded inside a capture.
#[derive(Debug)]
pub(crate) struct CapturedPoint {
    session: Weak<Session>,
    frontier: Vec<Node>,
}

impl Capture {
    fn new(graph: Graph) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let progress = Progress { state: CaptureState::Active, members: vec![], let_go: vec![] };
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

    /// Whether it began on `stream`, and has not ended.
    pub fn began_on(&self, stream: &Stream) -> bool {
        self.progress().position(stream) == Ok(0)
    }

    /// Spoils it, for a front end whose own rule was broken.
    pub fn spoil(&self) {
        let state = &mut self.progress().state;
        if *state == CaptureState::Active {
            *state = CaptureState::Spoiled;
        }
    }

    fn broken(&self, rule: CaptureError) -> Error {
        self.spoil();
        rule.into()
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.progress.lock()
    }

    /// Makes `stream` a member, unless it is in a capture.
    fn admit(&self, progress: &mut Progress, stream: &Stream, frontier: &[Node]) -> bool {
        let membership = stream.membership();
        let mut current = membership.capture.lock();
        if current.is_some() {
            return false;
        }
        *current = Some(self.clone());
        membership.is_member.store(true, Release);
        let follows = stream.options().follows_null_stream.then(|| stream.device());
        if let Some(device) = follows {
            device.state().capturing_followers.edit(|captures| captures.push(self.clone()));
        }
        let (handle, frontier) = (stream.downgrade(), frontier.to_vec());
        progress.members.push(Member { stream: stream.id(), handle, follows, frontier });
        true
    }

    fn end(&self, mut progress: MutexGuard<'_, Progress>) {
        progress.state = CaptureState::Ended;
        for Member { handle, follows, .. } in progress.members.drain(..) {
            if let Some(device) = follows {
                let others = |captures: &mut Vec<Self>| captures.retain(|it| it.id() != self.id());
                device.state().capturing_followers.edit(others);
            }
            if let Some(stream) = handle.upgrade() {
                let mut current = stream.membership().capture.lock();
                stream.membership().is_member.store(false, Release);
                *current = None;
            }
        }
    }

    fn check_joined(&self, progress: &Progress) -> Result<(), CaptureError> {
        let keys = |nodes: &[Node]| nodes.iter().map(|node| node.key).collect::<Vec<_>>();
        let Some((first, others)) = progress.members.split_first() else { return Ok(()) };
        let mut loose: HashSet<_> =
            others.iter().flat_map(|member| keys(&member.frontier)).collect();
        let (body, ends) =
            (self.graph().body(), [keys(&first.frontier), keys(&progress.let_go)].concat());
        let mut joined = body.nodes.ancestry(&ends);
        while !loose.is_empty() {
            loose.remove(&joined.next().ok_or(CaptureError::Unjoined)?);
        }
        Ok(())
    }
}

impl Progress {
    fn position(&self, stream: &Stream) -> Result<usize, CaptureError> {
        let position = self.members.iter().position(|member| member.stream == stream.id());
        position.ok_or(CaptureError::NotCapturing)
    }

    fn check_active(&self) -> Result<(), CaptureError> {
        if self.state == CaptureState::Active { Ok(()) } else { Err(CaptureError::Spoiled) }
    }
}

impl Member {
    fn follow(&mut self, nodes: &[Node]) {
        for node in nodes {
            if !self.frontier.contains(node) {
                self.frontier.push(*node);
            }
        }
    }
}

impl Membership {
    /// Ends the capture that began on the stream numbered `stream`, which is being dropped.
    #[inline]
    pub fn abandon(&mut self, stream: u64) {
        if let Some(capture) = self.capture.get_mut() {
            let progress = capture.progress();
            if progress.members.first().is_some_and(|first| first.stream == stream) {
                capture.end(progress);
            }
        }
    }
}

impl CapturingFollowers {
    fn edit(&self, edit: impl FnOnce(&mut Vec<Capture>)) {
        let mut captures = self.captures.lock();
        edit(&mut captures);
        self.any.store(!captures.is_empty(), Release);
    }
}

impl CapturedPoint {
    /// Fails, and spoils the capture, if that is still going on.
    #[cold]
    pub fn check_ended(&self) -> Result<()> {
        self.capture().map_or(Ok(()), |capture| Err(capture.broken(CaptureError::CapturedEvent)))
    }

    fn capture(&self) -> Option<Capture> {
        self.session.upgrade().map(Capture).filter(|it| it.state() != CaptureState::Ended)
    }
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "capture {} into {:?}", self.id(), self.graph())
    }
}
