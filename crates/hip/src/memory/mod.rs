//! Allocating, describing, copying and filling memory.

pub mod allocate;
mod batch;
pub mod copy;
mod external;
pub mod fill;
pub mod ipc;
pub mod location;
mod managed;
mod pitched;
pub mod pointer;
mod symbol;
pub mod virtual_memory;

/// Exports pairs of calls: one that the host may wait for, and its twin that also takes a stream.
/// `$work` gives a `Memcpy` or a `Memset`. To use the stream in it, start with `on stream:`.
macro_rules! blocking_and_async {
    (on $stream:ident: $(
        #[$api:meta] $blocking:ident $asynchronous:ident ($($name:ident: $type:ty),*) => $work:expr;
    )*) => {$(
        #[$api]
        fn $blocking($($name: $type,)* $stream: Implied) -> Result {
            $work?.run($stream)
        }

        #[$api]
        fn $asynchronous($($name: $type,)* $stream: hipStream_t) -> Result {
            $work?.enqueue($stream)
        }
    )*};
    ($($pairs:tt)*) => { blocking_and_async! { on stream: $($pairs)* } };
}
pub(crate) use blocking_and_async;
