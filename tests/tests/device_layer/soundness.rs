//! Safe calls run none of a module's code, and show no memory that was never written.

use rocdev::raw::Transfer;
use rocdev::{Error, Module, Stream};
use rocdev_tests::{code_object, machine};

use crate::support::*;

const CONSTRUCTED: &str = r#"
    __device__ int count;
    __device__ __attribute__((constructor)) void construct() { count += 40; }
    extern "C" __global__ void add_one() { count++; }"#;

fn count(stream: &Stream, module: &Module) -> i32 {
    let (mut count, variable) = (0, module.variable("count").unwrap());
    let transfer =
        Transfer::linear(&raw mut count as usize, variable.address(), size_of_val(&count));
    // SAFETY: both are an `int`.
    unsafe { stream.copy_raw_blocking(&transfer) }.unwrap();
    count
}

#[test]
fn constructors_run_once_and_only_for_an_unsafe_launch() {
    let code = code_object(CONSTRUCTED, &[]);
    for in_graph in [false, true] {
        machine("mi210").run(|| {
            let (stream, module) =
                (gpu(0).new_stream().unwrap(), gpu(0).load_module(&code).unwrap());
            let add_one = module.kernel("add_one").unwrap();
            // SAFETY: the module's code changes only its own variable.
            let launch = || unsafe { stream.launch(&add_one, &ONE, ()) };
            let graph = stream.capture(launch).unwrap().instantiate().unwrap();
            graph.upload(&stream).unwrap();
            assert_eq!(count(&stream, &module), 0);
            for expected in [41, 42] {
                // SAFETY: as above.
                if in_graph { unsafe { stream.launch_graph(&graph, ()) } } else { launch() }
                    .unwrap();
                assert_eq!(count(&stream, &module), expected);
            }
        });
    }
}

#[test]
fn the_compiler_loads_no_plugin() {
    machine("mi210").run(|| {
        let refused = gpu(0).compile_module("", &["-Xclang", "-load", "-Xclang", "libm.so.6"]);
        assert!(matches!(refused, Err(Error::ForbiddenOption(option)) if option == "-load"));
    });
}

#[test]
fn buffers_that_are_made_in_a_capture_hold_zeros_until_it_runs() {
    machine("mi210").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let source = stream.upload(&[5u8; 4096]).unwrap();
        // The new buffers get this memory.
        drop([(); 2].map(|()| stream.upload(&[9u8; 4096]).unwrap()));
        let mut made = None;
        let make = || {
            made = Some((stream.zeros::<u8>(4096)?, stream.upload(&source)?));
            Ok(())
        };
        let graph = stream.capture(make).unwrap().instantiate().unwrap();
        let (mut zeros, mut copy) = made.unwrap();
        assert_eq!([&zeros, &copy].map(|it| stream.download(it).unwrap()), [[0; 4096]; 2]);
        // SAFETY: the graph uses these three buffers.
        unsafe { stream.launch_graph(&graph, (&mut zeros, &mut copy, &source)) }.unwrap();
        assert_eq!(stream.download(&copy).unwrap(), [5; 4096]);
    });
}

#[test]
fn no_gpu_is_ever_given_a_borrowed_slice() {
    machine("mi210").run(|| {
        let (stream, bytes) = (gpu(0).new_stream().unwrap(), pattern(8 * MIB, 1));
        let gate = hold(&stream);
        // Pinning would have to wait for the stream, and the slice is gone before that goes on.
        let on_gpu = stream.upload(&bytes.clone()).unwrap();
        drop(gate);
        assert!(stream.download(&on_gpu).unwrap() == bytes);
    });
}
