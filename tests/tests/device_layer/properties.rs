//! Links, NUMA placement, the BAR and each front end's limits.

use std::fs;
use std::path::PathBuf;

use rocdev::image::{ChannelOrder, ChannelType, Format, Geometry, Layout};
use rocdev::raw::{DeviceMemory, HostNode, Placement};
use rocdev::{Error, FrontEnd, Grain, LinkType, Route, Runtime};
use rocdev_tests::{Run, compile, machine, workspace};

use crate::support::*;

fn link(from: usize, to: usize) -> (LinkType, u32, u32) {
    let link = gpu(from).route_to(gpu(to)).link().unwrap();
    (link.link_type, link.distance, link.hops())
}

/// How many more host allocations each of the two nodes gets when `work` runs too.
fn allocations_by_node(run: Run, work: fn()) -> [u64; 2] {
    let count = |work: fn()| {
        let outcome = run.run(|| {
            let stream = gpu(1).new_stream().unwrap();
            stream.zeros::<u8>(MIB).and_then(|_| stream.synchronize()).unwrap();
            drop(stream);
            work();
        });
        ["0", "1"].map(|node| outcome.stats["host_allocations_by_node"][node].as_u64().unwrap_or(0))
    };
    let (without, with) = (count(|| ()), count(work));
    [with[0] - without[0], with[1] - without[1]]
}

/// A libnuma whose threads are bound to `node`, or whose query fails for a negative one.
fn libnuma_bound_to(node: i32) -> PathBuf {
    let source = workspace().join("tests/tests/device_layer/libnuma.c");
    compile(&source, &["-shared", "-nostdlib", "-Wl,--as-needed", &format!("-DNODE={node}")])
        .unwrap()
}

#[test]
fn hops_come_from_the_distance() {
    machine("mi210-dual-socket").run(|| {
        assert_eq!([link(0, 1), link(1, 0)], [(LinkType::Pcie, 72, 3); 2]);
        assert_eq!(gpu(0).route_to(gpu(0)), Route::Same);
    });
    machine("mi250x-node").run(|| {
        assert_eq!([link(0, 1), link(0, 3)], [(LinkType::Xgmi, 15, 1), (LinkType::Xgmi, 30, 2)]);
    });
}

#[test]
fn an_unreachable_peer_is_not_the_same_device() {
    described("pcie_peers = false\n[[cpu]]\n[[gpu]]\nmodel = 'mi210'\n[[gpu]]\nmodel = 'mi210'")
        .run(|| {
            assert_eq!(gpu(0).route_to(gpu(1)), Route::Unreachable);
            assert!(gpu(0).enable_peer_access(gpu(1)).is_err());
        });
}

#[test]
fn the_nearest_node_supplies_pinned_memory_and_staging() {
    let two_sockets = || machine("mi210-dual-socket");
    let pinned = || {
        assert_eq!([0, 1].map(|index| gpu(index).properties().nearest_cpu_node), [0, 1]);
        gpu(1).allocate(Placement::Host(Grain::Fine, HostNode::Nearest), 4 * MIB, 0).unwrap();
    };
    let staged = || drop(gpu(1).new_stream().unwrap().upload(&vec![0u8; 100_000]).unwrap());
    assert_eq!(allocations_by_node(two_sockets(), pinned), [0, 1]);
    assert_eq!(allocations_by_node(two_sockets(), staged).map(|count| count > 0), [false, true]);
}

#[test]
fn a_node_without_memory_is_never_the_nearest() {
    described("[[cpu]]\n[[cpu]]\nmemory_mib = 0\n[[gpu]]\nmodel = 'mi210'\ncpu = 1").run(|| {
        assert_eq!(gpu(0).properties().nearest_cpu_node, 0);
        let stream = gpu(0).new_stream().unwrap();
        assert_eq!(stream.download(&stream.upload(&[1, 2]).unwrap()).unwrap(), [1, 2]);
    });
}

#[test]
fn the_threads_numa_policy_is_followed_where_it_can_be_read() {
    let placed_with = |libnuma: PathBuf| {
        allocations_by_node(machine("mi210-dual-socket").env("ROCDEV_LIBNUMA", libnuma), || {
            let placement = Placement::Host(Grain::Fine, HostNode::ThreadPolicy);
            gpu(1).allocate(placement, 4 * MIB, 0).unwrap();
        })
    };
    assert_eq!(placed_with(libnuma_bound_to(0)), [1, 0]);
    assert_eq!(placed_with(libnuma_bound_to(40)), [0, 1], "the machine has no such node");
    assert_eq!(placed_with(libnuma_bound_to(-1)), [0, 1], "the query fails");
    assert_eq!(placed_with("no-such-libnuma.so".into()), [0, 1]);
}

#[test]
fn a_large_bar_is_reported_only_where_the_cpu_can_use_it() {
    machine("mi210").run(|| assert!(gpu(0).properties().large_bar));
    for run in [machine("mi210-small-bar"), machine("mi210").env("ROC_ENABLE_LARGE_BAR", "0")] {
        let outcome = run.log_packets().run(|| {
            assert!(!gpu(0).properties().large_bar);
            let stream = gpu(0).new_stream().unwrap();
            assert_eq!(stream.download(&stream.upload(&[7u8]).unwrap()).unwrap(), [7]);
        });
        let by_gpu = [("kind", "sdma_copy"), ("kernel", "rocdev_copy")];
        assert_eq!(
            by_gpu.map(|(key, value)| packets(&outcome, key, value).len()).iter().sum::<usize>(),
            2
        );
    }
}

#[test]
fn one_device_has_a_view_for_each_front_end() {
    rocdev_tests::needs_images();
    machine("mi210").run(|| {
        let texels =
            |front_end| gpu(0).properties().limits(front_end).images.unwrap().buffer_texels;
        assert_eq!([texels(FrontEnd::Hip), texels(FrontEnd::OpenCl)], [u32::MAX, 1 << 27]);
    });
}

#[test]
fn visible_devices_are_selected_and_reordered() {
    let node = |list| machine("mi250x-node").env("HIP_VISIBLE_DEVICES", list);
    node("3,0,9,1").run(|| {
        let buses: Vec<_> = runtime().devices().map(|it| it.properties().pci_address.bus).collect();
        assert_eq!(buses, [0xce, 0xc1]);
        assert_eq!(link(0, 1), (LinkType::Xgmi, 30, 2));
        assert!(matches!(runtime().device(2), Err(Error::NoSuchDevice { index: 2, count: 2 })));
    });
    node("").run(|| assert!(matches!(Runtime::get().map(drop), Err(Error::NoDevice(_)))));
}

#[test]
fn the_log_goes_to_a_file_and_has_only_the_subjects_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let run = machine("mi210").env("AMD_LOG_LEVEL", "3").env("AMD_LOG_MASK", "0x10");
    let outcome = run.env("AMD_LOG_LEVEL_FILE", folder.path().join("log")).run(|| {
        gpu(0).new_stream().unwrap();
    });
    let file = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap();
    let log = fs::read_to_string(file.path()).unwrap();
    assert!(log.contains("new queue for Shared(Normal)") && !log.contains("MI210"), "{log}");
    assert_eq!(outcome.stderr, "");
}

#[test]
fn each_generation_has_its_own_line_stack_and_memory() {
    let models = ["vega10", "mi210", "rx7900xtx", "rx9070xt"];
    let gpus = models.map(|model| format!("[[gpu]]\nmodel = '{model}'\n")).concat();
    described(&format!("[[cpu]]\n{gpus}")).run(|| {
        let expected = [(64, 131_056), (128, 131_056), (128, 262_112), (256, 262_112)];
        for (device, (line, stack)) in runtime().devices().zip(expected) {
            assert_eq!(device.properties().cache_line_bytes, line);
            device.set_stack_bytes(stack).unwrap();
            assert!(device.set_stack_bytes(stack + 1).is_err());
            for grain in [Grain::Fine, Grain::Extended] {
                let wanted = Placement::DeviceLike(DeviceMemory::Nearest(grain));
                let had = device.allocate(wanted, MIB, 0).unwrap().grain();
                assert_eq!(had == Grain::Coarse, device == gpu(3));
            }
        }
        // ROCr must accept an image whose rows are closer than the pitch that it is told.
        let format = Format { order: ChannelOrder::R, channel: ChannelType::U8 };
        let layout = Layout { geometry: Geometry::Volume, format, size: [100, 3, 2] };
        let texels = gpu(3).new_image(layout).unwrap().memory();
        assert_eq!([texels.row_pitch, texels.slice_pitch], [128, 768]);
    });
}

#[test]
fn a_kernel_says_whether_its_workgroups_span_a_pair_of_compute_units() {
    let source = r#"extern "C" __global__ void nothing() {}"#;
    for (flag, wgp_mode) in [("-mcumode", false), ("-mno-cumode", true)] {
        let code = rocdev_tests::code_object(source, &["--offload-arch=gfx1100", flag]);
        let object = rocdev::code_object::CodeObject::parse(&code).unwrap();
        assert_eq!(object.kernels[0].wgp_mode, wgp_mode);
    }
}
