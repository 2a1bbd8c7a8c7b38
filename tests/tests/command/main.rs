//! The `rocdev` command, used as its users do.

mod cc;
mod harness;
mod info;
mod libraries;
mod run;
mod setup;
mod support;
