//! Tables of the objects that C holds handles to.
//!
//! An object lives in a slot, which is never freed or moved. So a null, stale or foreign handle is
//! recognised without being followed. A lookup takes no lock: it counts itself into the slot, and
//! whoever leaves last drops the object.
//!
//! A handle takes one of two forms. A [number](Table::by_number) is never valid again once the
//! program has released it. An [address](Table::by_address) can be followed by C, to one word that
//! the front end chooses, and is valid again when its slot is reused.
//!
//! ```
//! use rocdev_handles::Table;
//!
//! static NAMES: Table<String> = Table::new(1, 0);
//! let handle = NAMES.insert(0, "a stream".into()).unwrap().give().number();
//! let in_use = NAMES.by_number(handle).unwrap();
//! assert!(in_use.release() && NAMES.by_number(handle).is_none());
//! assert_eq!(*in_use, "a stream");
//! ```
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

mod sync;
mod table;

pub use table::{Ref, Table, Weak};
