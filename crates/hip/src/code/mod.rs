//! Device code: the modules that a program loads, and those compiled into it.

mod attributes;
mod fat_binary;
mod function;
mod image;
mod kpack;
mod library;
mod managed;
mod module;
mod occupancy;
mod register;
mod symbols;

pub use function::{FunctionRef, resolve as resolve_function};
pub use library::function_on;
pub use managed::is_managed_variable;
pub use module::variable as module_variable;
pub use symbols::{function_of, name_in_c, variable, with_function};
