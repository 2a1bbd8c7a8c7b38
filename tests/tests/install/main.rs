//! Getting rocdev, and building on it, as somebody new does.

mod command;
mod crates;
mod repository;
mod user;
