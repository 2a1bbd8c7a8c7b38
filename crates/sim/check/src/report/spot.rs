//! Says who made an access, which may be long past.

use std::sync::Arc;

use super::{Site, Text};
use crate::order::{Doer, Task};

/// One instruction as one lane ran it, or all of a task that is no kernel of the program's.
#[derive(Clone)]
pub(crate) struct Spot {
    pub task: Arc<Task>,
    pub workgroup: [u32; 3],
    pub wave: u32,
    pub lane: Option<u32>,
    pub pc: u64,
}

impl Task {
    /// Where the host asked for it.
    pub fn submission(&self) -> Text {
        let Some(stack) = &self.stack else { return Text::default() };
        match self.doer {
            Doer::Gpu => stack.describe("launched at").in_background(),
            _ => stack.describe("at"),
        }
    }

    fn name(&self) -> String {
        let name = match (&self.doer, self.packet.get()) {
            (Doer::Transfer(words), _) => words.to_string(),
            (Doer::Gpu, Some(packet)) => packet.describe(),
            (Doer::Host, _) if self.stream.is_some() => "a host function".into(),
            (Doer::Free, _) => "a free".into(),
            _ => "the host".into(),
        };
        self.stream.as_ref().map_or(name.clone(), |stream| format!("{name} in {stream}"))
    }
}

impl Spot {
    /// The same for all accesses by the same code.
    pub fn culprit(&self) -> u64 {
        match (&self.task.doer, &self.task.stack) {
            (Doer::Gpu, _) | (_, None) => self.pc,
            (_, Some(stack)) => stack.fingerprint(),
        }
    }

    fn site(&self) -> Option<Site<'_>> {
        let (packet, dispatch) = self
            .task
            .packet
            .get()
            .zip(self.task.dispatch.get())
            .filter(|_| self.task.doer == Doer::Gpu)?;
        let Self { workgroup, wave, lane, pc, .. } = *self;
        Some(Site { kernel: &packet.kernel, dispatch, gpu: packet.gpu, workgroup, wave, lane, pc })
    }

    /// Its source lines, with those of `call` if it lies in a function that was called there.
    pub fn code(&self, call: Option<u64>) -> Text {
        self.site().map(|site| site.place(call)).unwrap_or_default()
    }

    /// Its task, and where that was launched.
    pub fn launch(&self) -> Text {
        Text::from(format!("in {}", self.task.name())).and(self.task.submission().indented())
    }

    pub fn doing(&self, verb: &str) -> Text {
        let details =
            self.site().map(|site| site.describe()).unwrap_or_default().and(self.task.submission());
        Text::from(format!("{} {verb}", self.task.name())).and(details.indented())
    }
}
