//! Streams: sequences of work that run in order.
//!
//! All work passes through [`Stream::submit`], which is the one place for the sticky error, capture,
//! the null stream's order and the waits that the user may ask for. Below it is a plain runner.

mod calls;
mod capture;
mod handle;
mod null;
mod session;
mod submit;

pub use calls::CooperativeGrid;
pub use handle::{Stream, StreamOptions};
pub use session::{Capture, CaptureState};
