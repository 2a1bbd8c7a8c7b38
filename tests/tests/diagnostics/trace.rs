//! What a trace shows.

use std::fs;

use rocdev::{LaunchConfig, Runtime};
use rocdev_tests::{Outcome, Run, code_object, machine};
use serde_json::{Value, json};

use crate::support::{self, Gpu};
use crate::timeline::{Slice, Timeline, names, rows};
use crate::{printed, scene};

const SCALE: &str = "void shapes::scale<float>(float*, float)";

fn traced(run: Run, name: &str) -> Timeline {
    Timeline::of(run, |run| scene(run, &[name]).succeeded()).0
}

#[test]
fn each_kind_of_work_is_on_its_stream_with_an_arrow_from_its_call() {
    rocdev_tests::needs_simulator("a large BAR");
    let without = |variable| machine("mi210").env(variable, "0");
    let checked = machine("mi210").options(["--check"]);
    for run in [machine("mi210"), without("ROC_BARRIER_SYNC"), without("HSA_ENABLE_SDMA"), checked]
    {
        let timeline = traced(run, "tour");
        let describe = |work: &&Slice| {
            let (call, args) = (&timeline.cause_of(work).name, &work.args);
            json!([call, work.category, work.name, args["bytes"], args["by"]])
        };
        assert_eq!(
            Value::from_iter(timeline.work_on("stream 1").iter().map(describe)),
            json!([
                ["hipMemcpyAsync", "copy", "copy host to GPU 0", 4, "CPU"],
                ["hipLaunchHostFunc", "host_function", "host function", null, null],
                ["hipMemsetAsync", "fill", "fill GPU 0", 4096, "kernel"],
                ["hipLaunchKernel", "kernel", SCALE, null, null],
                ["hipMemcpyAsync", "copy", "copy GPU 0 to GPU 0", 512, "kernel"],
                ["hipMemcpyAsync", "copy", "copy GPU 0 to host", 1 << 20, "DMA engine"],
            ])
        );
        let (kernel, queue) = (timeline.one("kernel", SCALE), "queue 1 (normal priority)");
        let shape =
            json!({"grid": [2, 3, 4], "block": [8, 2, 1], "shared_bytes": 128, "queue": queue});
        assert_eq!(kernel.args, shape);
        assert_eq!(names(&timeline.work_on(queue)), ["fill GPU 0", SCALE, "copy GPU 0 to GPU 0"]);
        assert_eq!(timeline.one("queue", SCALE).args["stream"], "stream 1");

        // The second stream waits for the first one's copy, and the host for the second stream.
        let copy = timeline.one("copy", "copy GPU 0 to host");
        let waits = timeline.all("wait", "wait");
        let wait = waits.iter().find(|wait| wait.row == "stream 2").unwrap();
        assert_eq!(timeline.cause_of(wait).name, "hipStreamWaitEvent");
        assert!(wait.start < kernel.start && kernel.end < wait.end, "{wait:?} {kernel:?}");
        assert!(copy.end - copy.start > 1000, "{copy:?} has no time stamps");
        let host_wait = timeline.all("host", "wait")[0];
        assert_eq!(timeline.0[host_wait.parent.unwrap()].name, "hipStreamSynchronize");
        assert_eq!(timeline.one("host", "host function").row, "rocdev-worker");
        assert_eq!(timeline.one("api", "hipSetDevice").args["result"], "hipErrorInvalidDevice");
    }
}

#[test]
fn a_kernel_has_the_length_that_the_gpu_measured_and_lies_between_its_launch_and_its_wait() {
    let timeline = traced(machine("mi210"), "timed");
    let (kernel, wait) =
        (timeline.one("kernel", "linger"), timeline.one("api", "hipStreamSynchronize"));
    // It lingers for 20 ms, and ROCr's reading of the GPU's clock may be a little off.
    let (length, slack) = (20_000_000, 100_000);
    assert!(kernel.end - kernel.start > length - slack, "{kernel:?}");
    assert!(timeline.cause_of(kernel).start < kernel.start && kernel.end < wait.end + slack);
}

#[test]
fn a_graph_shows_each_node_of_each_launch() {
    for barrier_sync in ["1", "0"] {
        let timeline = traced(machine("mi210").env("ROC_BARRIER_SYNC", barrier_sync), "graph");
        let nodes = ["nothing", "fill GPU 0", "store", "copy GPU 0 to GPU 0", "nothing"];
        let work = timeline.work_on("stream 1");
        assert_eq!(names(&work), nodes.repeat(2));
        for (nodes, launch) in work.chunks(5).zip(timeline.all("api", "hipGraphLaunch")) {
            assert!(nodes.iter().all(|node| timeline.cause_of(node).start == launch.start));
        }
    }
}

#[test]
fn a_cooperative_kernel_is_on_its_own_stream_and_on_the_cooperative_queue() {
    let timeline = traced(machine("mi210"), "cooperative");
    let kernels = timeline.all("kernel", "together");
    assert_eq!(Vec::from_iter(kernels.iter().map(|it| &it.row)), ["stream 1", "stream 2"]);
    let on_queue = timeline.all("queue", "together");
    assert_eq!(Vec::from_iter(on_queue.iter().map(|it| &it.row)), ["queue 3 (cooperative)"; 2]);
}

#[test]
fn threads_and_gpus_have_rows_of_their_own() {
    let timeline = traced(machine("mi250x-node"), "threads");
    for (thread, gpu) in [("left", "GPU 0 ("), ("right", "GPU 1 (")] {
        let mut kernels = timeline.all("kernel", "nothing");
        kernels.retain(|kernel| kernel.process.starts_with(gpu));
        assert_eq!(kernels.len(), 300);
        assert!(
            kernels.iter().all(|it| it.row == "null stream" && timeline.cause_of(it).row == thread)
        );
    }
    assert_eq!(timeline.one("copy", "copy GPU 0 to GPU 1").args["by"], "DMA engine");
}

#[test]
fn a_rust_program_and_opencl_in_one_process_share_the_trace() {
    let code = code_object(r#"extern "C" __global__ void nothing() {}"#, &[]);
    let (timeline, _) = Timeline::of(support::machine("mi210-small-bar"), |run| {
        run.run(|| {
            let gpu = Runtime::get().unwrap().device(0).unwrap();
            let (stream, module) = (gpu.new_stream().unwrap(), gpu.load_module(&code).unwrap());
            let buffer = stream.upload(&[1u8; 100]).unwrap();
            // SAFETY: the kernel does nothing.
            unsafe {
                stream.launch(&module.kernel("nothing").unwrap(), &LaunchConfig::new(1, 1), ())
            }
            .unwrap();
            stream.download(&buffer).unwrap();

            let opencl = Gpu::open();
            let (kernel, buffer) = (
                opencl.kernel("kernel void k(global int* p) { *p = 7; }", ""),
                opencl.buffer(&[0]),
            );
            opencl.run(kernel, &[buffer], 1);
            assert_eq!(opencl.read(buffer), [7]);
        })
    });
    let (ours, theirs) = (timeline.one("kernel", "nothing"), timeline.one("kernel", "k"));
    assert_eq!(timeline.cause_of(ours).name, "submit");
    assert_eq!(timeline.cause_of(theirs).name, "clEnqueueNDRangeKernel");
    assert_eq!(rows([ours, theirs]), 2);
    assert_eq!(timeline.one("api", "clBuildProgram").args["result"], "CL_SUCCESS");
    // Pageable memory goes through a staging buffer, which the CPU fills and empties.
    let staged = timeline.all("host", "copy host to host");
    assert_eq!(
        staged.iter().filter(|copy| copy.args == json!({"bytes": 100, "by": "CPU"})).count(),
        2
    );
}

#[test]
fn names_stay_text_whatever_they_hold() {
    const PLAIN: &[u8] = b"a_kernel_to_rename";
    const ODD: &str = "\"},\n]\\\u{1}\t<b>é\u{7f} %s_";
    let mut code = code_object(r#"extern "C" __global__ void a_kernel_to_rename() {}"#, &[]);
    // The first is the name in the metadata. The symbol keeps its own.
    let at = code.windows(PLAIN.len()).position(|bytes| bytes == PLAIN).unwrap();
    code[at..at + PLAIN.len()].copy_from_slice(ODD.as_bytes());
    let folder = tempfile::tempdir().unwrap();
    let description = folder.path().join("odd.toml");
    let gpu = r#"name = "a \"GPU\"\\\u0001""#;
    fs::write(&description, format!("version = 1\n[[cpu]]\n[[gpu]]\nmodel = 'mi210'\n{gpu}"))
        .unwrap();
    let (timeline, _) = Timeline::of(machine(description), |run| {
        run.run(|| {
            let gpu = Runtime::get().unwrap().device(0).unwrap();
            let kernel = gpu.load_module(&code).unwrap().kernel(ODD).unwrap();
            // SAFETY: the kernel does nothing.
            unsafe { gpu.new_stream().unwrap().launch(&kernel, &LaunchConfig::new(1, 1), ()) }
                .unwrap();
            gpu.synchronize().unwrap();
        })
    });
    let process = &timeline.one("kernel", ODD).process;
    assert!(process.starts_with("GPU 0 (a \"GPU\"\\\u{1}) of process "), "{process:?}");
}

#[test]
fn a_trace_adds_a_signal_to_each_dispatch_and_changes_no_packet_or_fence() {
    let run = machine("mi210").log_packets();
    let off = scene(&run, &["graph"]).succeeded();
    let (_, on) = Timeline::of(run, |run| scene(run, &["graph"]).succeeded());
    let shapes = |outcome: &Outcome| -> Vec<_> {
        let shape = |packet: &Value| {
            ["kind", "kernel", "acquire", "release"].map(|key| packet[key].clone())
        };
        outcome.packets.iter().map(shape).collect()
    };
    assert_eq!(shapes(&off), shapes(&on));
    let signals = |outcome: &Outcome| -> Vec<_> {
        let stores = outcome.packets.iter().filter(|packet| packet["kernel"] == "store");
        stores.map(|packet| packet["completion_signal"] != 0).collect()
    };
    assert_eq!([signals(&off), signals(&on)], [[false; 2], [true; 2]]);
}

/// `costs.rs` counts allocations, packets and driver calls.
#[test]
fn without_a_trace_there_is_no_thread_and_no_look_at_the_clock() {
    let counts =
        |outcome: &Outcome| ["clock reads", "tracing threads"].map(|what| printed(outcome, what));
    assert_eq!(counts(&scene(&machine("mi210"), &["clock"]).succeeded()), [0, 0]);
    let [reads, threads] = counts(&Timeline::of(machine("mi210"), |run| scene(run, &["clock"])).1);
    assert!(reads >= 400 && threads == 1, "{reads} {threads}");
}
