//! A graph that can be launched.
//!
//! Launches of one executable run one after another, whatever their streams. So the end of the
//! latest is the end of all, and is all that has to be known to free what they use.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::{fmt, mem};

use parking_lot::Mutex;
use queue::Point;
use signal::Completion;

use super::program::{Program, Setting, SideStreams, Stores};
use super::topology::Key;
use super::{Body, Graph, GraphError, Kept, Operation};
use crate::launch::Needs;
use crate::{Device, KernelArguments, Result, Stream};

/// Programs for this many settings are kept, which is more than a device has shared queues.
const KEPT_PROGRAMS: usize = 16;
/// The arguments of this many replaced programs wait for their memory to be used again. Any more
/// go to the thread that frees things.
const KEPT_RETIRED: usize = 2;

/// A copy of a [`Graph`] that streams can launch. Its shape is fixed, but its nodes can be
/// changed; a change affects only later launches.
///
/// Dropping it does not wait: the launches already submitted still run.
pub struct Executable {
    /// The graph whose nodes name this one's.
    pub(super) source: u64,
    pub(super) state: Mutex<State>,
    _sole: Arc<()>,
}

#[derive(Default)]
pub(super) struct State {
    pub body: Body,
    pub disabled: HashSet<Key>,
    frees_on_launch: bool,
    /// `None` after a change.
    needs: Option<Needs>,
    programs: Vec<Program>,
    /// The arguments of replaced programs, each with the last launch that may read them.
    retired: VecDeque<(Option<Completion>, Stores)>,
    sides: SideStreams,
    latest: Option<Launched>,
}

struct Launched {
    device: Device,
    stream: u64,
    end: Point,
}

impl Graph {
    /// An executable of the graph as it is now. Fails if there is a cycle.
    pub fn instantiate(&self) -> Result<Executable> {
        let (mut original, sole) = (self.body(), Arc::new(()));
        let body = original.copy_at(0)?;
        body.for_each_operation(&HashSet::new(), &mut |_| Ok(()))?;
        if let Some(memory) = &mut original.memory {
            if memory.executable.strong_count() > 0 {
                return Err(GraphError::HasMemory("have two executables at once").into());
            }
            memory.executable = Arc::downgrade(&sole);
        }
        let state = Mutex::new(State { body, ..State::default() });
        Ok(Executable { source: self.id(), state, _sole: sole })
    }
}

impl Executable {
    /// Has each launch first free what the one before it allocated and nothing has freed, which is
    /// otherwise an error.
    pub fn free_on_launch(&self) {
        self.state.lock().frees_on_launch = true;
    }

    /// Does now the work that its first launch on `stream` would do: building packets, and writing
    /// arguments where the GPU reads them.
    pub fn upload(&self, stream: &Stream) -> Result<()> {
        self.state.lock().prepare(stream).map(drop)
    }
}

impl Stream {
    /// Launches a graph, after any work on other streams that `buffers` must wait for.
    ///
    /// A graph knows memory only by its addresses. So name here the buffers that it reads (`&`)
    /// and writes (`&mut`), in a tuple and in any order, and they remember the launch.
    ///
    /// # Safety
    /// As for [`Self::launch`], for each of its kernels; and whatever its nodes touch, apart from
    /// `buffers`, is valid and free of conflicting use until the launch has finished.
    pub unsafe fn launch_graph(
        &self,
        graph: &Executable,
        buffers: impl KernelArguments,
    ) -> Result<()> {
        // SAFETY: the buffers outlive their use, and the caller vouches for the rest.
        self.using_arguments(&buffers, || unsafe { self.launch_graph_raw(graph) })
    }

    /// Launches a graph, after its earlier launches. A capturing stream gets it as a child graph.
    ///
    /// # Safety
    /// As for [`Self::launch_raw`], [`Self::copy_raw`] and [`Self::fill_raw`], for each node.
    #[inline]
    pub unsafe fn launch_graph_raw(&self, graph: &Executable) -> Result<()> {
        if self.is_capturing() {
            return self.capture_task(Operation::Child(graph.as_graph()?));
        }
        self.check_uncaptured()?;
        let state = &mut *graph.state.lock();
        let position = state.prepare(self)?;
        let program = &state.programs[position];
        if let Some(latest) = state.latest.as_ref().filter(|latest| latest.stream != self.id()) {
            self.ordered(|lane| Ok(lane.wait_for(&latest.end)?))?;
        }
        program.memory.before_launch(self, state.frees_on_launch)?;
        // SAFETY: the program is kept until the launch has ended; the caller vouches for the rest.
        let result = unsafe { program.run(self) };
        // Even a launch that fails may have been submitted in part.
        let end = self.lane().point();
        program.memory.after_launch(self, &end);
        state.latest = Some(Launched { device: self.device(), stream: self.id(), end });
        result
    }
}

impl Executable {
    #[cold]
    fn as_graph(&self) -> Result<Graph> {
        let state = self.state.lock();
        let mut body = state.body.clone();
        for key in &state.disabled {
            *body.nodes.value_mut(*key)? = Operation::Empty.into();
        }
        Ok(Graph::with_body(body, 0, true))
    }
}

impl State {
    /// Makes the next launch build its program anew. Call it before any change.
    pub fn invalidate(&mut self) -> Result<()> {
        self.needs = None;
        while !self.programs.is_empty() {
            self.retire(0)?;
        }
        Ok(())
    }

    /// Lets go of `kept` once the launches so far have ended.
    pub fn release_all(&self, kept: Vec<Kept>) {
        if !kept.is_empty() {
            self.release(kept);
        }
    }

    /// Drops `resource` once the launches so far have ended, without waiting.
    fn release(&self, resource: impl Send + 'static) {
        if let Some(latest) = &self.latest {
            latest.device.runtime().release_at(&latest.end, resource);
        }
    }

    /// The position of the program for a launch on `stream`.
    #[inline]
    fn prepare(&mut self, stream: &Stream) -> Result<usize> {
        let needs = self.needs.map_or_else(|| self.find_needs(), Ok)?;
        let setting = Setting::of(stream, needs)?;
        match self.programs.iter().position(|program| program.setting == setting) {
            Some(position) if self.programs[position].is_current() => Ok(position),
            outdated => self.build(setting, outdated),
        }
    }

    #[cold]
    fn find_needs(&mut self) -> Result<Needs> {
        let mut needs = Needs::default();
        self.body.for_each_operation(&self.disabled, &mut |operation| {
            if let Operation::Kernel(call) = operation {
                needs = needs.or(call.replay_needs());
            }
            Ok(())
        })?;
        Ok(*self.needs.insert(needs))
    }

    #[cold]
    fn build(&mut self, setting: Setting, outdated: Option<usize>) -> Result<usize> {
        if let Some(position) = outdated.or((self.programs.len() == KEPT_PROGRAMS).then_some(0)) {
            self.retire(position)?;
        }
        let unused =
            |(user, _): &mut (Option<Completion>, _)| user.iter().all(Completion::is_complete);
        let spare = self.retired.pop_front_if(unused).map(|(_, stores)| stores).unwrap_or_default();
        // SAFETY: the spare's last launch has ended.
        let program =
            unsafe { Program::build(&self.body, &self.disabled, setting, &mut self.sides, spare)? };
        self.programs.push(program);
        Ok(self.programs.len() - 1)
    }

    fn retire(&mut self, position: usize) -> Result<()> {
        let user = self.latest.as_ref().map_or(Ok(None), |latest| latest.end.completion())?;
        let stores = self.programs.remove(position).stores;
        match self.retired.len() < KEPT_RETIRED {
            true => self.retired.push_back((user, stores)),
            false => self.release(stores),
        }
        Ok(())
    }
}

impl Body {
    /// Visits the operations of its nodes, and of its children's, in the order that they run.
    pub(super) fn for_each_operation(
        &self,
        disabled: &HashSet<Key>,
        visit: &mut impl FnMut(&Operation) -> Result<()>,
    ) -> Result<()> {
        for key in self.nodes.order()?.into_iter().filter(|key| !disabled.contains(key)) {
            match &self.nodes.get(key)?.value.operation {
                Operation::Child(child) => {
                    child.body().for_each_operation(&HashSet::new(), visit)?
                }
                operation => visit(operation)?,
            }
        }
        Ok(())
    }

    /// What it and its children keep alive.
    pub(super) fn all_kept(&self) -> Vec<Kept> {
        let of_children = self.nodes.iter().flat_map(|(_, vertex)| match &vertex.value.operation {
            Operation::Child(child) => child.body().all_kept(),
            _ => Vec::new(),
        });
        of_children.chain(self.kept.iter().cloned()).collect()
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        let (body, programs) = (mem::take(&mut state.body), mem::take(&mut state.programs));
        let in_use = (body, programs, mem::take(&mut state.retired));
        state.release(in_use);
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an executable of graph {}", self.source)
    }
}
