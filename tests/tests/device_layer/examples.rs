//! The examples of the `rocdev` crate, each of which checks its own results.

use rocdev_tests::machine;

#[path = "../../../crates/rocdev/examples/minimal_front_end.rs"]
mod minimal_front_end;
#[path = "../../../crates/rocdev/examples/saxpy.rs"]
mod saxpy;
#[path = "../../../crates/rocdev/examples/two_gpu_pipeline.rs"]
mod two_gpu_pipeline;

#[test]
fn each_example_runs_and_passes_the_checker() {
    let checked = machine("mi210-dual-socket").options(["--check"]);
    checked.run(|| saxpy::main().unwrap());
    checked.run(|| two_gpu_pipeline::main().unwrap());
    checked.run(minimal_front_end::main);
}
