//! Capture: streams that add their work to a graph instead of running it.

use std::any::Any;
use std::collections::HashSet;
use std::mem;
use std::sync::Arc;

use memory::{Kind, MemoryObject, Permission};
use queue::Point;

use super::Stream;
use super::session::{Capture, CaptureState, CapturedPoint, CapturingFollowers, Member, Progress};
use crate::device::Device;
use crate::error::{CaptureError, Error, Result};
use crate::event::Record;
use crate::graph::{Executable, Graph, Node, Operation, Task};
use crate::op::{
    Condition, Copying, End, Fill, KernelCall, Launch, LaunchMode, Op, Outcome, Transfer, Word,
    WordAccess,
};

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
        graph.check_dependencies(after)?;
        let capture = Capture::new(graph, self.id());
        if !self.join(&capture, &mut capture.progress(), after) {
            return Err(CaptureError::AlreadyCapturing.into());
        }
        Ok(capture)
    }

    /// Ends the capture that began on this stream, even if that fails because it was spoiled or
    /// has unjoined work.
    pub fn end_capture(&self) -> Result<Graph> {
        let capture = self.current_capture().ok_or(CaptureError::NotCapturing)?;
        let progress = capture.progress();
        match progress.state {
            CaptureState::Ended => return Err(CaptureError::NotCapturing.into()),
            _ if progress.first != self.id() => return Err(CaptureError::WrongStream.into()),
            _ => {}
        }
        let outcome = capture.check_whole(&progress);
        capture.end(progress);
        Ok(outcome.map(|()| capture.graph().clone())?)
    }

    /// Ends any capture that began on this stream, without a graph, as dropping the stream does.
    pub fn abandon_capture(&self) {
        self.0.membership.get().inspect(|membership| membership.abandon(self.id()));
    }

    /// Whether it is in a capture, spoiled or not.
    #[inline]
    pub fn is_capturing(&self) -> bool {
        self.0.membership.get().is_some_and(|membership| membership.is_member())
    }

    /// The capture that it is in.
    #[inline]
    pub fn current_capture(&self) -> Option<Capture> {
        self.0.membership.get().filter(|membership| membership.is_member())?.capture()
    }

    /// Adds a node to the capture that it is in, after its earlier captured work.
    #[inline]
    pub fn capture_task(&self, task: impl Into<Task>) -> Result<()> {
        self.capture_node(|graph, after| Ok((graph.add(task, after)?, ())))
    }

    /// The nodes that its next captured work will depend on.
    pub fn capture_frontier(&self) -> Result<Vec<Node>> {
        self.as_member(|_, member| Ok(member.distinct_frontier().clone()))
    }

    /// Replaces [`Self::capture_frontier`]. The nodes that leave it need not be joined.
    pub fn set_capture_frontier(&self, nodes: &[Node]) -> Result<()> {
        let (capture, old) = self.as_member(|capture, member| {
            capture.graph().check_nodes(nodes)?;
            Ok((capture.clone(), mem::replace(&mut member.frontier, nodes.to_vec())))
        })?;
        let kept: HashSet<_> = nodes.iter().collect();
        capture.progress().let_go.extend(old.into_iter().filter(|node| !kept.contains(node)));
        Ok(())
    }

    #[inline(never)]
    pub(super) fn capture_launch(&self, launch: &Launch<'_>) -> Result<Outcome> {
        let is_cooperative = match launch.mode {
            LaunchMode::Plain => false,
            LaunchMode::Cooperative => true,
            _ => return Err(self.refuse_uncapturable()),
        };
        let call = KernelCall::new(launch.kernel, launch.config, launch.arguments)?;
        self.device().expect_own("kernel", launch.kernel.device())?;
        self.capture_task(Operation::Kernel(call.with_cooperative(is_cooperative)))?;
        Ok(Outcome::Captured)
    }

    /// What each other op becomes in a capture.
    #[cold]
    #[inline(never)]
    pub(super) fn capture_op(&self, op: &Op<'_>) -> Result<Outcome> {
        match *op {
            Op::Copy([to, from], extent, Copying::Async) => {
                self.capture_task(Operation::Copy(Transfer {
                    to: to.on_cpu,
                    from: from.on_cpu,
                    extent,
                }))?;
            }
            Op::Fill(to, extent, pattern) => {
                self.capture_task(Operation::Fill(Fill { to: to.on_cpu, extent, pattern }))?
            }
            Op::WriteValue(word, value) => self.capture_word(word, value, None)?,
            Op::WaitValue(word, condition, value, mask) => {
                self.capture_word(word, value, Some((condition, mask)))?
            }
            Op::Record(event) => {
                let point = self.as_member(|capture, member| {
                    Ok(capture.point(member.distinct_frontier().clone()))
                })?;
                event.set_record(Record {
                    captured: Some(point),
                    ..Record::at(self.device(), Point::default())
                });
            }
            Op::Wait(record) => {
                match record.captured.as_deref().and_then(|it| (it as &dyn Any).downcast_ref()) {
                    Some(point) => self.wait_for_captured(point)?,
                    None => self.wait_outside_capture(record)?,
                }
            }
            Op::Allocate(pool, size) => {
                let (device, runtime) = (pool.device(), pool.device().runtime());
                let peers = Vec::from_iter(
                    runtime.devices().filter(|it| pool.access(*it) != Permission::None),
                );
                let allocation =
                    self.capture_node(|graph, after| graph.allocate(device, size, &peers, after))?;
                let range = allocation.address()..allocation.address() + size.max(1);
                let described =
                    MemoryObject::borrowed(Kind::Virtual, device.index(), range, allocation);
                return Ok(Outcome::Allocated(Arc::new(described)));
            }
            Op::Free(address, _) => {
                self.capture_node(|graph, after| Ok((graph.free(address, after)?, ())))?
            }
            _ => return Err(self.refuse_uncapturable()),
        }
        Ok(Outcome::Captured)
    }

    fn capture_word(&self, word: &End, value: Word, wait: Option<(Condition, u64)>) -> Result<()> {
        let access = WordAccess { address: word.on_cpu.address, value, wait };
        self.capture_task(Operation::Words([access].into()))
    }

    #[cold]
    pub(super) fn capture_launch_of(&self, graph: &Executable) -> Result<Outcome> {
        self.capture_task(Operation::Child(graph.as_graph()?)).map(|()| Outcome::Captured)
    }

    /// Fails, and spoils the captures concerned, unless work can really be submitted.
    #[inline]
    pub(super) fn check_uncaptured(&self) -> Result<()> {
        match self.is_capturing() {
            true => Err(self.refuse_uncapturable()),
            false if self.is_null() => self.check_null_stream_is_usable(),
            false => Ok(()),
        }
    }

    #[inline]
    pub(super) fn check_null_stream_is_usable(&self) -> Result<()> {
        let followers = CapturingFollowers::of(self.device());
        if followers.any() { Ok(followers.spoil()?) } else { Ok(()) }
    }

    #[cold]
    fn refuse_uncapturable(&self) -> Error {
        self.current_capture().inspect(Capture::spoil);
        CaptureError::Unsupported.into()
    }

    /// Has `add` put a node in the graph after the given ones, which the next will follow.
    #[inline]
    fn capture_node<T>(&self, add: impl FnOnce(&Graph, &[Node]) -> Result<(Node, T)>) -> Result<T> {
        self.as_member(|capture, member| {
            let frontier = member.distinct_frontier();
            let (node, result) = add(capture.graph(), frontier)?;
            frontier.clear();
            frontier.push(node);
            Ok(result)
        })
    }

    /// Makes later work depend on `point`, joining its capture. After that has ended, it is reached.
    fn wait_for_captured(&self, point: &CapturedPoint) -> Result<()> {
        let Some(capture) = point.capture() else { return Ok(()) };
        if self.is_null() {
            return Err(capture.broken(CaptureError::NullStream));
        }
        let mut progress = capture.progress();
        if progress.state == CaptureState::Ended {
            return Ok(());
        }
        if let Some(member) = progress.members.get_mut(&self.id()) {
            member.frontier.extend(&point.frontier);
        } else if !self.join(&capture, &mut progress, &point.frontier) {
            drop(progress);
            self.current_capture().inspect(Capture::spoil);
            return Err(capture.broken(CaptureError::Merge));
        }
        Ok(progress.check_active()?)
    }

    /// Has this capturing stream wait for real work. The wait is no part of the graph: it holds back
    /// what the stream is given after the capture.
    fn wait_outside_capture(&self, record: &Record) -> Result<()> {
        let capture = self.as_member(|capture, _| Ok(capture.clone()))?;
        if capture.progress().members.contains_key(&record.frees.line) {
            return Err(capture.broken(CaptureError::Isolation));
        }
        self.runner().wait_for(record)
    }

    fn join(&self, capture: &Capture, progress: &mut Progress, frontier: &[Node]) -> bool {
        let follows = self.options().follows_null_stream.then(|| self.device());
        capture.admit(
            progress,
            (self.id(), self.0.membership.get_or_init(Default::default)),
            follows,
            frontier,
        )
    }

    #[inline]
    fn as_member<T>(&self, act: impl FnOnce(&Capture, &mut Member) -> Result<T>) -> Result<T> {
        let capture = self.current_capture().ok_or(CaptureError::NotCapturing)?;
        let progress = &mut *capture.progress();
        let is_active = progress.check_active();
        let member = progress.members.get_mut(&self.id()).ok_or(CaptureError::NotCapturing)?;
        is_active?;
        act(&capture, member)
    }
}

impl Capture {
    /// Whether it began on `stream`, and has not ended.
    pub fn began_on(&self, stream: &Stream) -> bool {
        let progress = self.progress();
        progress.first == stream.id() && progress.state != CaptureState::Ended
    }
}

impl Device {
    /// Whether a stream that follows its null stream is capturing, so that that cannot be used.
    pub fn null_stream_is_captured(self) -> bool {
        CapturingFollowers::of(self).any()
    }
}
