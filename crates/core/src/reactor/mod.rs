//! What the host does later, once GPU work has finished.
//!
//! One thread sleeps on all the signals that anything waits for, and runs whatever is ready, so
//! nothing is held up by unrelated work that is not. Its jobs are short and never wait. The
//! program's own code may do either, and goes to [workers].

mod agenda;
mod release;
mod thread;
pub(crate) mod workers;

pub(crate) use release::Underway;
