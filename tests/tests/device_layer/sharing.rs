//! Pools, virtual memory and shared things leave nothing behind. `tests/programs/ipc-*.hip` have
//! the second process.

use std::fs;
use std::os::fd::AsFd;

use rocdev::raw::{Extent, Fill, Kind, Pattern, Pitched, Placement};
use rocdev::{Event, Grain, Permission, Stream};
use rocdev_tests::machine;

use crate::support::*;

const SIZE: usize = 4 * MIB;

/// Free device memory, open descriptors, and attached segments of shared memory.
fn holdings() -> (u64, usize, usize) {
    let descriptors = fs::read_dir("/proc/self/fd").unwrap().count();
    let segments = fs::read_to_string("/proc/self/maps").unwrap().matches("/SYSV").count();
    (gpu(0).memory_usage().unwrap().free, descriptors, segments)
}

fn reaches_a_steady_state(round: impl Fn(&Stream)) {
    let outcome = machine("mi250x-node").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let after = |rounds| {
            (0..rounds).for_each(|_| round(&stream));
            gpu(0).synchronize().unwrap();
            holdings()
        };
        assert_eq!(after(2), after(50));
    });
    assert_eq!(outcome.stderr, "");
}

fn touch(stream: &Stream, address: usize) {
    let (to, pattern) = (Pitched::linear(address), Pattern::new(&[1]).unwrap());
    // SAFETY: every caller has at least a page there, and waits before it is unmapped.
    unsafe { stream.fill_raw(&Fill { to, extent: Extent::linear(64), pattern }) }.unwrap();
}

#[test]
fn pools_come_and_go() {
    reaches_a_steady_state(|stream| {
        let pool = gpu(0).new_pool(Default::default());
        let [early, late] = [(); 2].map(|()| pool.allocate(stream, SIZE).unwrap().address());
        runtime().free(early, &[Kind::Device]).unwrap();
        drop(pool);
        touch(stream, late);
        stream.free_raw(late, &[Kind::Device]).unwrap();
    });
}

#[test]
fn mappings_come_and_go() {
    reaches_a_steady_state(|stream| {
        let (memory, physical) = (runtime().memory(), gpu(0).allocate_physical(SIZE).unwrap());
        let imported = memory.import_physical(0, physical.export().unwrap().as_fd()).unwrap();
        let address = memory.reserve(2 * SIZE, 1 << 30, 0).unwrap();
        memory.map(address, SIZE, &physical).unwrap();
        memory.map(address + SIZE, SIZE, &imported).unwrap();
        memory
            .set_access(address, 2 * SIZE, &[0, 1].map(|it| (it, Permission::ReadWrite)))
            .unwrap();
        touch(stream, address + SIZE - 32);
        assert_eq!(runtime().unmap(address, 2 * SIZE).unwrap().len(), 2);
        memory.unreserve(address, 2 * SIZE).unwrap();
    });
}

#[test]
fn exported_memory_and_events_come_and_go() {
    reaches_a_steady_state(|stream| {
        let block = gpu(0).allocate(Placement::Device(Grain::Coarse), SIZE, 0).unwrap();
        assert!(!runtime().memory().is_shared(&block));
        let handle = runtime().export_memory(block.address()).unwrap();
        // SAFETY: the handle was just exported.
        let opened = unsafe { gpu(0).open_memory(&handle) }.unwrap();
        assert!(runtime().memory().is_shared(&block));
        touch(stream, opened);
        let event = Event::default();
        let twin = Event::open(gpu(0), &event.export(gpu(0)).unwrap()).unwrap();
        stream.record(&event).unwrap();
        event.synchronize().unwrap();
        assert!(twin.is_reached().unwrap());
        runtime().close_memory(opened).unwrap();
        runtime().free(block.address(), &[Kind::Device]).unwrap();
    });
}
