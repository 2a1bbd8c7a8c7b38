//! Debian's unmodified builds of real applications and libraries, on rocdev.

mod ggml;
mod gtest;
mod libraries;
mod library_cases;
mod llama;
mod machine_tools;
mod places;
mod releases;
mod rocblas;
mod several_gpus;
mod stuck;
