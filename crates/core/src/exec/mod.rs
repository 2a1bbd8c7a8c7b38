//! Turning an [`Op`](crate::Op) into packets and jobs, for streams and graphs alike.
//!
//! A [`Runner`] runs ops in order, and knows nothing of the null stream or of capture. Which fences
//! its packets get is decided in one place, [`queue::Coherence`].

mod builtin;
mod cooperative;
mod copy;
mod free;
mod heap;
mod host;
mod hostcall;
mod launch;
mod lifecycle;
mod printf;
mod run;
mod runner;
mod services;
mod sync;
mod value;

pub(crate) use builtin::Call;
pub(crate) use cooperative::check_resident;
pub(crate) use copy::{clear_staging, copy_kernel, fill_kernel};
pub(crate) use runner::Runner;
