//! Work as plain data. Nothing here submits anything.

mod arguments;
mod call;
mod config;
mod end;
mod shape;
mod value;
mod work;

pub use arguments::Arguments;
pub use call::KernelCall;
pub use config::{Grid, IndexSpace, LaunchConfig};
pub use end::End;
pub(crate) use shape::Piece;
pub use shape::{Extent, Fill, Pattern, Pitched, Transfer};
pub use value::{Condition, Word, WordAccess};
pub use work::{Copying, GridPlace, Launch, LaunchMode, Op, Outcome};
