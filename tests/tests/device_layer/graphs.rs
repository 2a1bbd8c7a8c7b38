//! Graphs through the Rust API, and what their launches cost.

use rocdev::graph::{CaptureError, Executable, Graph, GraphError, Operation};
use rocdev::raw::KernelCall;
use rocdev::{DeviceBuffer, Error, LaunchConfig, Stream};
use rocdev_tests::{Outcome, Run, machine};

use crate::support::*;

fn chain_of_nothing(stream: &Stream, length: usize) -> Executable {
    let nothing = kernel(stream.device(), "nothing");
    // SAFETY: the kernel does nothing.
    let submit = || (0..length).try_for_each(|_| unsafe { stream.launch(&nothing, &ONE, ()) });
    stream.capture(submit).unwrap().instantiate().unwrap()
}

fn launch(stream: &Stream, graph: &Executable, number: &mut DeviceBuffer<i32>) {
    // SAFETY: the graphs here use no other memory.
    unsafe { stream.launch_graph(graph, (number,)) }.unwrap();
}

/// Launches a chain of kernels, and waits after each launch.
fn chains(run: Run, length: usize, launches: usize) -> Outcome {
    run.run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let graph = chain_of_nothing(&stream, length);
        for _ in 0..launches {
            // SAFETY: the kernels do nothing.
            unsafe { stream.launch_graph(&graph, ()) }.unwrap();
            stream.synchronize().unwrap();
        }
    })
}

#[test]
fn a_launch_is_one_packet_for_each_kernel_with_the_fences_of_a_stream() {
    let headers = |run: Run| {
        let outcome = chains(run.log_packets(), 4, 1);
        let queue = queues_of(&outcome, "nothing")[0];
        let on_queue = outcome.packets.iter().filter(|packet| packet["queue"] == queue);
        on_queue.map(|packet| packet["header"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    let with = |name| headers(machine("mi210").env(name, "0"));
    assert_eq!(headers(machine("mi210")), [0x0d02, 0x0b02, 0x0b02, 0x0b02, 0x1503]);
    assert_eq!(with("ROC_BARRIER_SYNC"), [0x1502, 0x0b02, 0x0b02, 0x1302]);
    assert_eq!(with("AMD_OPT_FLUSH"), [0x1502, 0x1502, 0x1502, 0x1502, 0x1503]);
}

#[test]
fn a_graph_may_be_longer_than_a_ring() {
    // ROCr dispatches kernels of its own to load code.
    let dispatches = |length| chains(machine("mi210"), length, 1).stat("dispatch_packets");
    assert_eq!(dispatches(17_000) - dispatches(0), 17_000);
}

#[test]
fn a_built_graph_follows_its_dependencies_and_its_buffers_remember_it() {
    for device_kernargs in ["0", "1"] {
        machine("mi210").env("HIP_FORCE_DEV_KERNARG", device_kernargs).run(|| {
            let (stream, other) = (gpu(0).new_stream().unwrap(), gpu(0).new_stream().unwrap());
            let (append, mut number) = (kernel(gpu(0), "append_digit"), stream.zeros(1).unwrap());
            let mut digit = |digit: i32| {
                Operation::Kernel(KernelCall::typed(&append, &ONE, (&mut number, digit)).unwrap())
            };
            let (graph, three) = (Graph::new(), digit(3));
            let [second, first] = [2, 1].map(|value| graph.add(digit(value), &[]).unwrap());
            graph.connect(&[(first, second)]).unwrap();
            let executable = graph.instantiate().unwrap();

            let gate = hold(&stream);
            launch(&stream, &executable, &mut number);
            executable.replace(first, three).unwrap();
            launch(&stream, &executable, &mut number);
            let refused = executable.replace(first, Operation::Empty);
            assert!(matches!(refused, Err(Error::Graph(GraphError::DifferentKind(_)))));
            drop(executable);
            let copy = other.upload(&number).unwrap();
            drop(gate);
            assert_eq!(other.download(&copy).unwrap(), [1232]);
        });
    }
}

#[test]
fn updates_and_dropped_executables_leave_no_memory_behind() {
    let live_bytes = |rounds: i32| {
        let outcome = machine("mi210").env("HIP_FORCE_DEV_KERNARG", "1").run(|| {
            let stream = gpu(0).new_stream().unwrap();
            let (add, mut number) = (kernel(gpu(0), "add"), stream.zeros(1).unwrap());
            let graph = Graph::new();
            let adding = |number: &mut DeviceBuffer<i32>, amount: i32| {
                Operation::Kernel(KernelCall::typed(&add, &ONE, (1u32, number, amount)).unwrap())
            };
            let node = graph.add(adding(&mut number, 1), &[]).unwrap();
            let updated = graph.instantiate().unwrap();
            for round in 1..=rounds {
                updated.replace(node, adding(&mut number, round)).unwrap();
                let fresh = graph.instantiate().unwrap();
                [&updated, &fresh].into_iter().for_each(|it| launch(&stream, it, &mut number));
                stream.synchronize().unwrap();
            }
            assert_eq!(stream.download(&number).unwrap(), [rounds * (rounds + 3) / 2]);
            std::mem::forget(updated);
        });
        outcome.stat("vram_bytes_live")
    };
    assert_eq!(live_bytes(600), live_bytes(10));
}

#[test]
fn a_cooperative_launch_is_captured_and_a_host_slice_is_not() {
    machine("mi210").run(|| {
        let (stream, sum) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "sum_across_grid"));
        let [mut parts, mut sums] = [(); 2].map(|()| stream.zeros::<i32>(3).unwrap());
        let refused = stream.capture(|| stream.download(&sums).map(drop));
        assert!(matches!(refused, Err(Error::Capture(CaptureError::Unsupported))));

        // SAFETY: the kernel uses one element of each buffer for each workgroup.
        unsafe {
            let config = LaunchConfig::new(3, 64);
            let submit = || stream.launch_cooperative(&sum, &config, (&mut parts, &mut sums));
            let graph = stream.capture(submit).unwrap().instantiate().unwrap();
            (0..2).for_each(|_| stream.launch_graph(&graph, (&mut parts, &mut sums)).unwrap());
        }
        assert_eq!(stream.download(&sums).unwrap(), [12; 3]);
    });
}
