//! The memory object map, and registered host memory.

use std::sync::{Arc, Barrier};
use std::thread;

use rocdev::raw::{HostNode, Kind, MemoryError, Placement, Transfer};
use rocdev::{Address, Error, Grain};
use rocdev_tests::{Run, machine};

use crate::support::*;

const ON_DEVICE: Placement = Placement::Device(Grain::Coarse);
const PAGE: usize = 4096;

fn allocate(placement: Placement, size: usize) -> usize {
    gpu(0).allocate(placement, size, 0).unwrap().address()
}

fn find(address: usize) -> Option<(usize, usize)> {
    runtime().memory().inspect(address, |object, offset| (object.address(), offset))
}

fn memory_error<T>(result: rocdev::Result<T>) -> MemoryError {
    match result.map(drop) {
        Err(Error::Memory(error)) => error,
        other => panic!("{other:?}"),
    }
}

/// The address of `count` zeroed pages that are never freed.
fn pages(count: usize) -> usize {
    (vec![0u8; (count + 1) * PAGE].leak().as_mut_ptr() as usize).next_multiple_of(PAGE)
}

/// Four GPUs whose driver pins registered memory at addresses of its own.
fn without_svm() -> Run {
    described(&format!("svm = false\n[[cpu]]{}", "\n[[gpu]]\nmodel = 'mi210'".repeat(4)))
}

#[test]
fn a_free_through_an_offset_pointer_frees_the_parent_once_and_warns() {
    let outcome = machine("mi210").env("AMD_LOG_LEVEL", "2").run(|| {
        let (size, free_before) = (64 * MIB + 5, gpu(0).memory_usage().unwrap().free);
        let base = allocate(ON_DEVICE, size);
        assert_eq!(find(base + size - 1), Some((base, size - 1)));
        assert_eq!(find(base + size), None);
        assert_eq!(
            memory_error(runtime().free(base + size, &[Kind::Device])),
            MemoryError::Unknown(base + size)
        );

        assert_eq!(runtime().free(base + 64, &[Kind::Device]).unwrap(), 64);
        assert!(runtime().memory().objects(|_| true).is_empty());
        assert_eq!(gpu(0).memory_usage().unwrap().free, free_before);
        assert_eq!(memory_error(runtime().free(base, &[Kind::Device])), MemoryError::Unknown(base));
    });
    assert!(
        outcome.stderr.contains("is 64 bytes into 67108869 bytes of device memory"),
        "{outcome}"
    );
}

#[test]
fn of_threads_that_free_one_block_exactly_one_succeeds() {
    machine("mi210").run(|| {
        for _ in 0..200 {
            let (base, start) = (allocate(ON_DEVICE, PAGE), Arc::new(Barrier::new(2)));
            let racers = [0, 100].map(|offset| {
                let start = start.clone();
                thread::spawn(move || {
                    start.wait();
                    runtime().free(base + offset, &[Kind::Device]).is_ok()
                })
            });
            assert_eq!(racers.map(|racer| u8::from(racer.join().unwrap())).iter().sum::<u8>(), 1);
        }
    });
}

#[test]
fn a_free_of_the_wrong_kind_leaves_the_object_alone() {
    machine("mi210").run(|| {
        let address = pages(1);
        gpu(0).register(address, PAGE, 0).unwrap();
        let error = memory_error(runtime().free(address + 1, &[Kind::Device, Kind::Pinned]));
        assert_eq!(error, MemoryError::WrongKind { address: address + 1, kind: Kind::Registered });
        runtime().unregister(address + 1).unwrap();
        assert_eq!(find(address), None);
    });
}

#[test]
fn a_free_waits_for_the_devices_work() {
    machine("mi210").run(|| {
        let (stream, store) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "store"));
        let (address, gate) = (allocate(ON_DEVICE, 8 * MIB), hold(&stream));
        // SAFETY: the block is freed only after the kernel.
        unsafe { stream.launch(&store, &ONE, (Address(address), 1)) }.unwrap();
        let freeing = thread::spawn(move || runtime().free(address, &[Kind::Device]).map(drop));
        while find(address).is_some() {
            thread::yield_now();
        }
        drop(gate);
        freeing.join().unwrap().unwrap();
        assert!(stream.is_idle().unwrap());
    });
}

#[test]
fn exhaustion_is_an_error_that_names_the_size() {
    described("[[cpu]]\n[[gpu]]\nmodel = 'mi210'\nmemory_mib = 512").run(|| {
        let host = Placement::Host(Grain::Fine, HostNode::Nearest);
        for (placement, kind, size) in [
            (ON_DEVICE, Kind::Device, 600 * MIB),
            (ON_DEVICE, Kind::Device, usize::MAX),
            (host, Kind::Pinned, 1 << 50),
            (Placement::Managed, Kind::Managed, 1 << 60),
        ] {
            let error = memory_error(gpu(0).allocate(placement, size, 0));
            assert_eq!(error, MemoryError::Exhausted { kind, size });
        }
        allocate(ON_DEVICE, 100 * MIB);
    });
}

#[test]
fn each_registration_pins_once_for_all_gpus_and_no_pin_survives() {
    let after = |count: usize| {
        let outcome = without_svm().run(|| {
            let (address, _) = (pages(100), gpu(0));
            for at in (0..count).map(|page| address + page * PAGE) {
                gpu(count % 4).register(at, PAGE, 0).unwrap();
            }
            (0..count).for_each(|page| runtime().unregister(address + page * PAGE).unwrap());
        });
        ["userptr_pins", "userptr_pins_live", "barrier_packets"].map(|name| outcome.stat(name))
    };
    let [pins, live, _] = after(0);
    assert_eq!(after(100), [pins + 100, live, 0]);
}

#[test]
fn a_registration_costs_the_same_driver_calls_among_many_as_among_few() {
    let ioctls = |count: usize| {
        let outcome = machine("mi210").run(|| {
            let (address, device) = (pages(count), gpu(0));
            (0..count)
                .for_each(|page| drop(device.register(address + page * PAGE, 64, 0).unwrap()));
            (0..count).for_each(|page| runtime().unregister(address + page * PAGE).unwrap());
        });
        outcome.stat("svm_calls")
    };
    let none = ioctls(0);
    assert_eq!(ioctls(100_000) - none, 1000 * (ioctls(100) - none));
}

#[test]
fn registered_ranges_may_share_a_page_but_no_byte() {
    for run in [machine("mi210"), without_svm()] {
        run.run(|| {
            let address = pages(1);
            gpu(0).register(address + 100, 100, 0).unwrap();
            for (start, size) in [(100, 100), (199, 5), (0, 101), (0, PAGE)] {
                let error = memory_error(gpu(0).register(address + start, size, 0));
                assert_eq!(error, MemoryError::Overlap(address + start));
            }
            let neighbour = gpu(0).register(address + 200, 4, 0).unwrap().gpu_address();
            runtime().unregister(address + 100).unwrap();

            let (stream, store) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "store"));
            // SAFETY: the word is registered, and read only after the wait.
            unsafe {
                stream.launch(&store, &ONE, (Address(neighbour), 42)).unwrap();
                runtime().unregister(address + 200).unwrap();
                assert_eq!(((address + 200) as *const i32).read(), 42);
            }
        });
    }
}

#[test]
fn both_addresses_of_a_registered_range_resolve_on_every_gpu() {
    without_svm().run(|| {
        let host = pages(1) + 8;
        let on_gpu = gpu(0).register(host, 8, 0).unwrap().gpu_address();
        assert_ne!(on_gpu, host);
        assert_eq!([find(host + 3), find(on_gpu + 3)], [Some((host, 3)); 2]);

        let stream = gpu(3).new_stream().unwrap();
        let source = stream.upload(&[7u32, 9]).unwrap();
        // SAFETY: both ranges are live, and the target is read only after the waits.
        unsafe {
            stream.copy_raw_blocking(&Transfer::linear(host, source.address(), 4)).unwrap();
            stream
                .copy_raw_blocking(&Transfer::linear(on_gpu + 4, source.address() + 4, 4))
                .unwrap();
            assert_eq!((host as *const [u32; 2]).read(), [7, 9]);
        }
        runtime().unregister(host).unwrap();
        assert_eq!([find(host), find(on_gpu)], [None; 2]);
    });
}

#[test]
fn unregistering_an_idle_range_adds_no_packet_and_does_not_wait() {
    let outcome = machine("mi210").run(|| {
        let (busy, other) = (gpu(0).new_stream().unwrap(), gpu(0).new_stream().unwrap());
        let (buffer, nothing) = (other.upload(&[1u8; 8]).unwrap(), kernel(gpu(0), "nothing"));
        let _never_opened = hold(&busy);
        launch_nothing(&busy, &nothing);

        let address = pages(1);
        gpu(0).register(address, PAGE, 0).unwrap();
        // SAFETY: both ranges are live until the copy is done.
        unsafe { other.copy_raw_blocking(&Transfer::linear(address, buffer.address(), 8)) }
            .unwrap();
        runtime().unregister(address).unwrap();
        std::process::exit(0);
    });
    assert_eq!(
        outcome.stat("signalled_packets"),
        machine("mi210").run(|| drop(kernel(gpu(0), "nothing"))).stat("signalled_packets")
    );
    assert!(outcome.stat("barrier_packets") <= 1, "only the wait for the host function");
}

#[test]
fn unregistering_waits_for_a_copy_that_uses_the_range() {
    without_svm().run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let (buffer, address) = (stream.upload(&pattern(MIB, 1)).unwrap(), pages(MIB / PAGE));
        gpu(0).register(address, MIB, 0).unwrap();
        // SAFETY: the range is unpinned and read only after the copy.
        unsafe {
            stream.copy_raw(&Transfer::linear(address, buffer.address(), MIB)).unwrap();
            runtime().unregister(address).unwrap();
            assert!(std::slice::from_raw_parts(address as *const u8, MIB) == pattern(MIB, 1));
        }
    });
}

#[test]
fn peer_access_covers_earlier_and_later_allocations() {
    machine("mi210-dual-socket").run(|| {
        let earlier = allocate(ON_DEVICE, 4 * MIB);
        assert!(gpu(1).enable_peer_access(gpu(0)).unwrap());
        assert!(!gpu(1).enable_peer_access(gpu(0)).unwrap());
        let (stream, store) = (gpu(1).new_stream().unwrap(), kernel(gpu(1), "store"));
        for address in [earlier, allocate(ON_DEVICE, 4 * MIB)] {
            let mut seen = 0;
            // SAFETY: the block is live, and `seen` has the size copied.
            unsafe {
                stream.launch(&store, &ONE, (Address(address), 42)).unwrap();
                stream.copy_raw(&Transfer::linear(&raw mut seen as usize, address, 4)).unwrap();
            }
            assert_eq!(seen, 42);
        }
    });
}

#[test]
fn a_reset_gives_back_what_was_allocated_by_address() {
    machine("mi210").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let kept = stream.upload(&[3]).unwrap();
        let free_before = gpu(0).memory_usage().unwrap().free;
        let address = allocate(ON_DEVICE, 64 * MIB);
        gpu(0).reset().unwrap();
        assert_eq!((find(address), gpu(0).memory_usage().unwrap().free), (None, free_before));
        assert_eq!(stream.download(&kept).unwrap(), [3]);
    });
}
