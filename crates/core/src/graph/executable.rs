//! A graph that can be launched.
//!
//! A launch may have to wait: for room in a queue, or for a copy of pageable memory. So it holds no
//! lock, but takes the executable's [`Launcher`] out and brings it back. Meanwhile the executable can
//! be read and changed, and only another launch of it waits, which has to come later anyway.

use std::collections::HashSet;
use std::sync::Arc;
use std::{fmt, mem};

use parking_lot::{Condvar, Mutex};

use super::flatten::Flat;
use super::launcher::{Launcher, Trunk};
use super::model::{Body, Graph, Kept, Operation};
use crate::error::{GraphError, Result};
use crate::node::Key;

/// A copy of a [`Graph`] that streams can launch. Its shape is fixed, but its nodes can be
/// changed; a change affects only later launches.
///
/// Dropping it does not wait: the launches already submitted still run.
pub struct Executable {
    /// The graph whose nodes name this one's.
    pub(super) source: u64,
    pub(super) state: Mutex<State>,
    launcher_is_back: Condvar,
    _sole: Arc<()>,
}

pub(super) struct State {
    pub body: Body,
    pub disabled: HashSet<Key>,
    /// By position, where each node's operations start in the flattened graph.
    firsts: Vec<usize>,
    /// What the launcher has not been told, by index there.
    changes: Vec<(usize, Operation)>,
    /// What the launch that is being submitted may be the last to need.
    no_longer_kept: Vec<Kept>,
    frees_on_launch: bool,
    launcher: Option<Box<Launcher>>,
}

/// The launcher, for as long as one thread has it.
struct Loan<'a>(&'a Executable, Option<Box<Launcher>>);

impl Graph {
    /// An executable of the graph as it is now. Fails if there is a cycle.
    pub fn instantiate(&self) -> Result<Executable> {
        let (mut original, sole) = (self.body(), Arc::new(()));
        let mut body = original.shallow_copy();
        body.own_children(0)?;
        let (flat, firsts) = Flat::of(&body)?;
        if let Some(memory) = &mut original.memory {
            if memory.executable.strong_count() > 0 {
                return Err(GraphError::HasMemory("have two executables at once").into());
            }
            memory.executable = Arc::downgrade(&sole);
        }
        let (disabled, changes, no_longer_kept, frees_on_launch) = Default::default();
        let launcher = Some(Box::new(Launcher::new(flat)));
        let state =
            State { body, disabled, firsts, changes, no_longer_kept, frees_on_launch, launcher };
        Ok(Executable {
            source: self.id(),
            state: Mutex::new(state),
            launcher_is_back: Condvar::new(),
            _sole: sole,
        })
    }
}

impl Executable {
    /// Has each launch first free what the one before it allocated and nothing has freed, which is
    /// otherwise an error.
    pub fn free_on_launch(&self) {
        self.state.lock().frees_on_launch = true;
    }

    pub(crate) fn upload_for(&self, trunk: Trunk<'_>) -> Result<()> {
        self.with_launcher(|launcher, _| launcher.upload(trunk))
    }

    /// # Safety
    /// As for [`Stream::launch_graph_raw`](crate::Stream::launch_graph_raw).
    #[inline]
    pub(crate) unsafe fn launch(&self, trunk: Trunk<'_>) -> Result<()> {
        // SAFETY: promised by the caller.
        self.with_launcher(|launcher, free_first| unsafe { launcher.launch(trunk, free_first) })
    }

    /// A graph that does what a launch would now.
    #[cold]
    pub(crate) fn as_graph(&self) -> Result<Graph> {
        let state = &mut *self.state.lock();
        let mut body = state.body.shallow_copy();
        for key in &state.disabled {
            *body.nodes.value_mut(*key)? = Operation::Empty.into();
        }
        Ok(Graph::with_body(body, 0, true))
    }

    #[inline]
    fn with_launcher(&self, act: impl FnOnce(&mut Launcher, bool) -> Result<()>) -> Result<()> {
        let mut state = self.state.lock();
        self.launcher_is_back.wait_while(&mut state, |state| state.launcher.is_none());
        let (mut loan, free_first) = (Loan(self, state.launcher.take()), state.frees_on_launch);
        drop(state);
        act(loan.1.as_mut().expect("it was waited for"), free_first)
    }
}

impl State {
    /// Notes what the node at `position` is now, for [`Self::pass_changes_on`].
    pub fn note_change(&mut self, position: usize) -> Result<(), GraphError> {
        let ((key, vertex), first) = (self.body.nodes.at(position), self.firsts[position]);
        let earlier = self.changes.len();
        match &vertex.value.operation {
            Operation::Child(child) => self.changes.extend((first..).zip(Flat::of_child(child)?)),
            other => self.changes.push((first, other.clone())),
        }
        if self.disabled.contains(&key) {
            self.changes[earlier..].iter_mut().for_each(|change| change.1 = Operation::Empty);
        }
        Ok(())
    }

    /// Makes later launches follow the changes. If the launcher is away, it learns them on its return.
    pub fn pass_changes_on(&mut self) {
        if let Some(launcher) = &mut self.launcher {
            launcher.change(self.changes.drain(..));
        }
    }

    /// Lets go of `kept` once the launches so far have ended.
    pub fn release(&mut self, kept: Vec<Kept>) {
        match &self.launcher {
            Some(launcher) => launcher.release_kept(kept),
            None => self.no_longer_kept.extend(kept),
        }
    }
}

impl Drop for Loan<'_> {
    #[inline]
    fn drop(&mut self) {
        let state = &mut *self.0.state.lock();
        state.launcher = self.1.take();
        self.0.launcher_is_back.notify_one();
        if !state.changes.is_empty() {
            state.pass_changes_on();
        }
        if !state.no_longer_kept.is_empty() {
            let kept = mem::take(&mut state.no_longer_kept);
            state.release(kept);
        }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        let kept = mem::take(&mut state.body).all_kept();
        state.release(kept);
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an executable of graph {}", self.source)
    }
}
