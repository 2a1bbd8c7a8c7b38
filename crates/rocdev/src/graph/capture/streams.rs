//! What streams do to begin, join, add to and end a capture.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use queue::Point;

use super::{Capture, CaptureState, CapturedPoint, Progress};
use crate::graph::{CaptureError, Graph, Node, Task};
use crate::{Device, Result, Stream};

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
        if self.is_null() {
            return Err(CaptureError::Unsupported.into());
        }
        graph.body().nodes.check_dependencies(&graph.keys(after)?)?;
        let capture = Capture::new(graph);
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
    pub(crate) fn capture_with<T>(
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
