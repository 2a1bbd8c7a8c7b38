//! Runs the workgroups of dispatches, a bounded slice at a time, on any number of threads.

mod executor;
mod grid;
mod workers;

pub(crate) use self::executor::{Executor, Session};
pub(crate) use self::grid::Grid;
pub(crate) use self::workers::Workers;
