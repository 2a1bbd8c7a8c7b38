//! Debian's unmodified builds of real applications and libraries, on rocdev.

mod ggml;
mod llama;
mod places;
mod releases;
mod rocblas;
