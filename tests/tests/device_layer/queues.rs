//! The queue pool, and the hostcall services of its queues.

use rocdev::raw::{Arguments, CooperativeGrid};
use rocdev::{
    CuMask, Error, LaunchConfig, LaunchError, PinnedBuffer, Priority, Stream, StreamOptions,
};
use rocdev_tests::machine;
use serde_json::json;

use crate::support::*;

fn stream_with(priority: Priority, cu_mask: Option<&[u32]>) -> Stream {
    let options =
        StreamOptions::default().with_priority(priority).with_cu_mask(cu_mask.map(CuMask::new));
    gpu(0).new_stream_with(options).unwrap()
}

fn speak(stream: &Stream, id: i32) {
    // SAFETY: the kernel only prints.
    unsafe { stream.launch(&kernel(gpu(0), "speak"), &ONE, (id,)) }.unwrap();
}

#[test]
fn streams_share_a_limited_number_of_queues_for_each_priority() {
    let queues_used = |limit: &str, high: usize| {
        let outcome = machine("mi210").env("GPU_MAX_HW_QUEUES", limit).log_packets().run(|| {
            let priorities = [vec![Priority::Normal; 9], vec![Priority::High; high]].concat();
            let streams: Vec<_> = priorities.into_iter().map(|it| stream_with(it, None)).collect();
            let nothing = kernel(gpu(0), "nothing");
            streams.iter().for_each(|stream| launch_nothing(stream, &nothing));
            gpu(0).synchronize().unwrap();
        });
        queues_of(&outcome, "nothing").len()
    };
    assert_eq!(queues_used("", 0), 4);
    assert_eq!(queues_used("", 1), 5);
    assert_eq!(queues_used("2", 3), 4);
    assert_eq!(queues_used("0", 0), 1);
}

#[test]
fn an_idle_shared_queue_is_reused_and_a_masked_one_destroyed() {
    let after = |rounds: usize, mask: Option<&[u32]>| {
        let outcome = machine("mi210").run(|| {
            let nothing = kernel(gpu(0), "nothing");
            for _ in 0..rounds {
                let stream = stream_with(Priority::Normal, mask);
                launch_nothing(&stream, &nothing);
                stream.synchronize().unwrap();
            }
        });
        (outcome.stat("compute_queues"), outcome.stat("compute_queues_live"))
    };
    let (made, live) = after(0, None);
    assert_eq!(after(20, None), (made + 1, live + 1));
    assert_eq!(after(3, Some(&[0xf])), (made + 3, live));
}

#[test]
fn a_masked_stream_prints_and_its_work_outlives_it() {
    let outcome = machine("mi210").log_packets().run(|| {
        let stream = stream_with(Priority::Normal, Some(&[0b110, 1]));
        let gate = hold(&stream);
        speak(&stream, 7);
        drop((stream, gate));
        gpu(0).synchronize().unwrap();
    });
    assert!(outcome.stdout.contains("kernel 7 speaks"), "{outcome}");
    assert_eq!(packets(&outcome, "kernel", "speak")[0]["compute_units"], json!([1, 2, 32]));
}

#[test]
fn the_global_mask_confines_every_queue() {
    let outcome = machine("mi210").env("ROC_GLOBAL_CU_MASK", "0xf0").log_packets().run(|| {
        let nothing = kernel(gpu(0), "nothing");
        for (mask, effective) in [(None, 0xf0), (Some(&[0x3c][..]), 0x30), (Some(&[0x03]), 0xf0)] {
            let stream = stream_with(Priority::Normal, mask);
            assert_eq!(stream.cu_mask().words(), [effective, 0, 0, 0]);
            launch_nothing(&stream, &nothing);
            stream.synchronize().unwrap();
        }
    });
    let launches = packets(&outcome, "kernel", "nothing");
    let units: Vec<_> = launches.iter().map(|packet| &packet["compute_units"]).collect();
    assert_eq!(json!(units), json!([[4, 5, 6, 7], [4, 5], [4, 5, 6, 7]]));
}

#[test]
fn cooperative_launches_share_one_queue_and_can_print() {
    let outcome = machine("mi210").log_packets().run(|| {
        let sum = kernel(gpu(0), "sum_across_grid");
        for groups in [4, 9] {
            let stream = stream_with(Priority::Normal, None);
            let mut parts = stream.zeros::<i32>(groups).unwrap();
            let mut sums = stream.zeros::<i32>(groups).unwrap();
            let config = LaunchConfig::new(groups as u32, 64);
            // SAFETY: each buffer has an element for each workgroup.
            unsafe { stream.launch_cooperative(&sum, &config, (&mut parts, &mut sums)) }.unwrap();
            let expected = (1..=groups as i32).sum::<i32>();
            assert_eq!(stream.download(&sums).unwrap(), vec![expected; groups]);

            let units = gpu(0).properties().compute_units;
            let too_many = LaunchConfig::new(units * sum.resident_groups(64, 0) + 1, 64);
            // SAFETY: the launch is refused.
            let refused =
                unsafe { stream.launch_cooperative(&sum, &too_many, (&mut parts, &mut sums)) };
            assert!(matches!(refused, Err(Error::Launch(LaunchError::NotResident { .. }))));
        }
    });
    assert!(outcome.stdout.contains("the grid summed 10\nthe grid summed 45\n"), "{outcome}");
    assert_eq!(queues_of(&outcome, "sum_across_grid").len(), 1);
    assert_eq!(packets(&outcome, "kernel", "sum_across_grid")[0]["cooperative"], true);
}

#[test]
fn grids_on_two_devices_synchronise_with_each_other() {
    machine("mi210-dual-socket").run(|| {
        let shared = PinnedBuffer::<i32>::zeros(gpu(0), 4).unwrap();
        let address = shared.address().to_le_bytes();
        let parts =
            [0, 1].map(|at| (gpu(at).new_stream().unwrap(), kernel(gpu(at), "sum_across_devices")));
        let grids = parts.each_ref().map(|(stream, kernel)| CooperativeGrid {
            stream,
            kernel,
            config: LaunchConfig::new(2, 64),
            arguments: Arguments::packed(&address),
        });
        // SAFETY: the buffer has two elements for each grid, and is read only after the wait.
        unsafe { runtime().launch_cooperative_raw(&grids) }.unwrap();
        parts.iter().for_each(|(stream, _)| stream.synchronize().unwrap());
        assert_eq!(shared.read().unwrap(), [256, 384, 640, 640]);
    });
}

#[test]
fn kernels_allocate_from_a_heap_that_grows() {
    for initial in ["0", "8388608"] {
        machine("mi210").env("HIP_INITIAL_DM_SIZE", initial).run(|| {
            assert_eq!(gpu(0).heap_bytes().to_string(), initial);
            let (stream, sum) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "sum_on_heap"));
            for count in [16u32, 1 << 20] {
                let mut sums = stream.zeros::<i64>(4).unwrap();
                // SAFETY: there is a sum for each work-item.
                unsafe { stream.launch(&sum, &LaunchConfig::new(1, 4), (count, &mut sums)) }
                    .unwrap();
                assert_eq!(stream.download(&sums).unwrap(), [0, 8, 16, 24]);
            }
        });
    }
}

#[test]
fn without_pcie_atomics_only_kernels_that_call_the_host_are_refused() {
    mi210_with("pcie_atomics = false").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        // SAFETY: the kernel only prints.
        let refused = unsafe { stream.launch(&kernel(gpu(0), "speak"), &ONE, (1i32,)) };
        assert!(refused.unwrap_err().to_string().contains("PCIe atomics"));
        launch_nothing(&stream, &kernel(gpu(0), "nothing"));
        stream.synchronize().unwrap();
    });
}
