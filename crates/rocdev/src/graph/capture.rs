//! Capture: streams that add their work to a graph instead of running it.
//!
//! A capture begins and ends on one stream. Another stream joins it by waiting for an event that
//! was recorded inside it. Each member has a *frontier*, the nodes that its next node will depend
//! on. A call that cannot be captured fails and spoils the capture, whose end then gives no graph
//! but leaves every stream as it was before.

use std::collections::HashSet;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::{fmt, mem};

use parking_lot::{Mutex, MutexGuard};
use queue::Point;

use super::{CaptureError, Graph, Node, Task};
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

impl Stream {
    /// The graph of the work that `submit` gives to this stream, none of which runs.
    ///
    /// Launches, copies and fills are captured. To capture other streams too, have them
    /// [wait for](Self::wait_for) an event of this one, and have this one wait for theirs at the
    /// end. Anything else that is asked of a capturing stream fails, and spoils the capture.
    pub fn capture(&self, submit: impl FnOnce() -> Result<()>) -> Result<Graph> {
        self.begin_capture(Graph::new(), &[])?;
        let (submitted, graph) = (submit(), self.end_capture());
        submitted.and(graph)
    }

    /// Starts to add this stream's work to `graph`, after the nodes `after`.
    pub fn begin_capture(&self, graph: Graph, after: &[Node]) -> Result<Capture> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        if self.is_null() {
            return Err(CaptureError::Unsupported.into());
        }
        graph.body().nodes.check_dependencies(&graph.keys(after)?)?;
        let progress = Progress { state: CaptureState::Active, members: vec![], let_go: vec![] };
        let id = NEXT_ID.fetch_add(1, Relaxed);
        let capture = Capture(Arc::new(Session { id, graph, progress: Mutex::new(progress) }));
        if !capture.admit(&mut capture.progress(), self, after) {
            return Err(CaptureError::AlreadyCapturing.into());
        }
        Ok(capture)
    }

    /// Ends the capture that began on this stream, even if that fails because it was spoiled or
    /// has unjoined work.
    pub fn end_capture(&self) -> Result<Graph> {
        let capture = self.current_capture().ok_or(CaptureError::NotCapturing)?;
        let progress = capture.progress();
        if progress.position(self)? != 0 {
            return Err(CaptureError::WrongStream.into());
        }
        let outcome = progress.check_active().and_then(|()| capture.check_joined(&progress));
        capture.end(progress);
        Ok(outcome.map(|()| capture.graph().clone())?)
    }

    /// Whether it is in a capture, spoiled or not.
    #[inline]
    pub fn is_capturing(&self) -> bool {
        self.membership().is_member.load(Acquire)
    }

    /// The capture that it is in.
    pub fn current_capture(&self) -> Option<Capture> {
        self.membership().capture.lock().clone()
    }

    /// Adds a node to the capture that it is in, after its earlier captured work.
    #[cold]
    pub fn capture_task(&self, task: impl Into<Task>) -> Result<()> {
        self.capture_with(|graph, after| Ok((graph.add(task, after)?, ())))
    }

    /// Like [`Self::capture_task`], with a node that `add` puts in the graph after the given ones.
    pub fn capture_with<T>(
        &self,
        add: impl FnOnce(&Graph, &[Node]) -> Result<(Node, T)>,
    ) -> Result<T> {
        self.as_member(|capture, progress, position| {
            let frontier = &mut progress.members[position].frontier;
            let (node, result) = add(capture.graph(), frontier)?;
            *frontier = vec![node];
            Ok(result)
        })
    }

    /// The nodes that its next captured work will depend on.
    pub fn capture_frontier(&self) -> Result<Vec<Node>> {
        self.as_member(|_, progress, position| Ok(progress.members[position].frontier.clone()))
    }

    /// Replaces [`Self::capture_frontier`]. The nodes that leave it need not be joined.
    pub fn set_capture_frontier(&self, nodes: &[Node]) -> Result<()> {
        self.as_member(|capture, progress, position| {
            let graph = capture.graph();
            nodes
                .iter()
                .try_for_each(|node| graph.body().nodes.get(graph.key(*node)?).map(drop))?;
            let member = &mut progress.members[position];
            let old = mem::take(&mut member.frontier);
            member.follow(nodes);
            progress.let_go.extend(old.into_iter().filter(|node| !nodes.contains(node)));
            Ok(())
        })
    }

    /// Fails, and spoils the captures concerned, unless work can really be submitted.
    #[inline]
    pub(crate) fn check_uncaptured(&self) -> Result<()> {
        let followers = &self.device().state().capturing_followers;
        match self.is_capturing() || self.is_null() && followers.any.load(Acquire) {
            true => self.refuse_uncaptured(),
            false => Ok(()),
        }
    }

    #[cold]
    fn refuse_uncaptured(&self) -> Result<()> {
        if self.is_null() {
            let captures = self.device().state().capturing_followers.captures.lock().clone();
            captures.iter().for_each(Capture::spoil);
            return if captures.is_empty() { Ok(()) } else { Err(CaptureError::NullStream.into()) };
        }
        self.current_capture()
            .map_or(Ok(()), |capture| Err(capture.broken(CaptureError::Unsupported)))
    }

    /// What an event recorded now would stand for.
    #[cold]
    pub(crate) fn captured_point(&self) -> Result<Arc<CapturedPoint>> {
        self.as_member(|capture, progress, position| {
            let frontier = progress.members[position].frontier.clone();
            Ok(Arc::new(CapturedPoint { session: Arc::downgrade(&capture.0), frontier }))
        })
    }

    /// Makes later work depend on `point`, joining its capture. After that has ended, it is reached.
    #[cold]
    pub(crate) fn wait_for_captured(&self, point: &CapturedPoint) -> Result<()> {
        let Some(capture) = point.capture() else { return Ok(()) };
        if self.is_null() {
            return Err(capture.broken(CaptureError::NullStream));
        }
        let mut progress = capture.progress();
        if progress.state == CaptureState::Ended {
            return Ok(());
        }
        if let Ok(position) = progress.position(self) {
            progress.members[position].follow(&point.frontier);
        } else if !capture.admit(&mut progress, self, &point.frontier) {
            drop(progress);
            self.current_capture().inspect(Capture::spoil);
            return Err(capture.broken(CaptureError::Merge));
        }
        Ok(progress.check_active()?)
    }

    /// Has this capturing stream wait for real work of the stream numbered `source`. The wait is
    /// no part of the graph: it holds back what the stream is given after the capture.
    #[cold]
    pub(crate) fn wait_outside_capture(&self, source: Option<u64>, point: &Point) -> Result<()> {
        self.as_member(|_, progress, _| {
            if progress.members.iter().any(|member| Some(member.stream) == source) {
                progress.state = CaptureState::Spoiled;
                return Err(CaptureError::Isolation.into());
            }
            Ok(())
        })?;
        Ok(self.lane().wait_for(point)?)
    }

    fn as_member<T>(
        &self,
        act: impl FnOnce(&Capture, &mut Progress, usize) -> Result<T>,
    ) -> Result<T> {
        let capture = self.current_capture().ok_or(CaptureError::NotCapturing)?;
        let progress = &mut *capture.progress();
        let position = progress.position(self)?;
        progress.check_active()?;
        act(&capture, progress, position)
    }
}

impl Device {
    /// Whether a stream that follows its null stream is capturing, so that that cannot be used.
    pub fn null_stream_is_captured(self) -> bool {
        self.state().capturing_followers.any.load(Acquire)
    }
}

impl Capture {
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
