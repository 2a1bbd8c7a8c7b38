//! Graphs through the Rust API, and what their launches cost.

use std::sync::{Arc, Mutex, mpsc};
use std::{mem, thread};

use rocdev::graph::{
    CaptureError, Executable, Graph, GraphError, MAX_NESTING, Operation, kernel_call,
};
use rocdev::raw::{Kind, Transfer};
use rocdev::{DeviceBuffer, Error, LaunchConfig, Stream};
use rocdev_tests::{Outcome, Run, machine};

use crate::heap::allocations_in;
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
    assert_eq!(headers(machine("mi210")), [0x0d02, 0x0b02, 0x0b02, 0x0b02, 0x1103]);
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
                Operation::Kernel(kernel_call(&append, &ONE, (&mut number, digit)).unwrap())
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
                Operation::Kernel(kernel_call(&add, &ONE, (1u32, number, amount)).unwrap())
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

#[test]
fn a_change_writes_only_its_own_node_again() {
    machine("mi210").run(|| {
        let (stream, add) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "add"));
        let mut number = stream.zeros(1).unwrap();
        let mut adding = |amount: i32| {
            Operation::Kernel(kernel_call(&add, &ONE, (1u32, &mut number, amount)).unwrap())
        };
        let (one, changes) = (adding(1), [2, 3].map(adding));
        let mut allocations_for = |length: i32| {
            let (graph, mut nodes) = (Graph::new(), Vec::new());
            for at in 0..length as usize {
                nodes.push(graph.add(one.clone(), &nodes[at.saturating_sub(1)..]).unwrap());
            }
            let executable = graph.instantiate().unwrap();
            stream.fill(&mut number, 0).unwrap();
            launch(&stream, &executable, &mut number);
            let allocations = allocations_in(|| {
                for (change, enabled) in changes.iter().zip([false, true]) {
                    executable.replace(nodes[2], change.clone()).unwrap();
                    executable.set_enabled(nodes[0], enabled).unwrap();
                    launch(&stream, &executable, &mut number);
                }
            });
            assert_eq!(stream.download(&number).unwrap(), [3 * length + 2]);
            allocations
        };
        assert_eq!(allocations_for(8), allocations_for(800));
    });
}

#[test]
fn a_launch_that_waits_leaves_its_executable_free_to_change() {
    machine("mi210").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let (number, mut pageable) = (stream.upload(&[7]).unwrap(), 0i32);
        let (graph, (started, has_started)) = (Graph::new(), mpsc::channel());
        let (gate, opened) = mpsc::channel::<()>();
        let opened = Mutex::new(opened);
        let wait = move || _ = (started.send(()), opened.lock().unwrap().recv());
        let first = graph.add(Operation::Host(Arc::new(wait)), &[]).unwrap();
        let download = Transfer::linear(&raw mut pageable as usize, number.address(), 4);
        let copy = graph.add(Operation::Copy(download), &[first]).unwrap();
        let executable = graph.instantiate().unwrap();
        thread::scope(|scope| {
            // SAFETY: `pageable` is not used until the launch has returned.
            scope.spawn(|| unsafe { stream.launch_graph(&executable, (&number,)) }.unwrap());
            has_started.recv().unwrap();
            executable.set_enabled(copy, false).unwrap();
            drop(gate);
        });
        assert_eq!((pageable, executable.is_enabled(copy).unwrap()), (7, false));
    });
}

#[test]
fn the_deepest_nest_needs_little_stack() {
    machine("mi210").run(|| {
        let (stream, append) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "append_digit"));
        let (mut number, mut graph) = (stream.zeros(1).unwrap(), Graph::new());
        graph
            .add(Operation::Kernel(kernel_call(&append, &ONE, (&mut number, 4)).unwrap()), &[])
            .unwrap();
        let nest = move || {
            for _ in 0..MAX_NESTING {
                let parent = Graph::new();
                parent
                    .add(Operation::Child(mem::replace(&mut graph, parent.clone())), &[])
                    .unwrap();
            }
            let refused = Graph::new().add(Operation::Child(graph.clone()), &[]);
            assert!(matches!(refused, Err(Error::Graph(GraphError::TooDeep(_)))));
            assert_eq!(graph.to_dot(false).matches("subgraph").count(), MAX_NESTING + 1);
            let executable = graph.instantiate().unwrap();
            executable.update(&graph.duplicate().unwrap()).unwrap();
            executable
        };
        let executable =
            thread::Builder::new().stack_size(48 << 10).spawn(nest).unwrap().join().unwrap();
        launch(&stream, &executable, &mut number);
        assert_eq!(stream.download(&number).unwrap(), [4]);
    });
}

#[test]
fn capturing_temporaries_takes_work_in_proportion_to_them() {
    machine("mi210").run(|| {
        let (stream, pool) = (gpu(0).new_stream().unwrap(), gpu(0).new_pool(Default::default()));
        let allocations_for = |count: usize| {
            let pass = || {
                let addresses = Vec::from_iter(
                    (0..count).map(|_| pool.allocate(&stream, 4096).unwrap().address()),
                );
                addresses.into_iter().try_for_each(|it| stream.free_raw(it, &[Kind::Device]))
            };
            allocations_in(|| drop(stream.capture(|| pass().and(pass())).unwrap()))
        };
        let (few, many) = (allocations_for(200), allocations_for(2000));
        assert!(many < 11 * few, "{few} heap allocations grew to {many}");
    });
}
