//! The harness of the end-to-end tests: it compiles HIP sources, runs programs and Rust tests on a
//! simulated machine through the `rocdev` command, and hands back what happened.
//!
//! Which suites there are, and running them, is up to `xtask`. `docs/contributing.md` shows how
//! to write a test.
//!
//! ```no_run
//! let outcome = rocdev_tests::machine("mi210").env("ROC_BARRIER_SYNC", "0").run(|| {
//!     // This runs in a child process, where there is a GPU.
//! });
//! assert_eq!(outcome.stat("barrier_packets"), 0);
//! ```

mod compile;
mod gpu_work;
mod gpus;
mod outcome;
mod outside;
mod places;
mod rerun;
mod run;
mod side_by_side;
mod skip;
mod tree;

pub use compile::{code_object, compile, compile_for, program};
pub use gpu_work::GpuWork;
pub use gpus::{Gpus, HARDWARE_VARIABLE, has_gpu, has_images, needs_images, on_hardware};
pub use outcome::Outcome;
pub use outside::{debian_opencl, python_packages};
pub use places::{
    cargo, dist, hip_library, rocdev, shared_file, target_folder, toolchain, workspace,
};
pub use run::{Run, described, hardware, machine, simulator_option};
pub use side_by_side::side_by_side;
pub use skip::{SKIPPED, USED_HARDWARE, needs_simulator, skip};
pub use tree::Tree;
