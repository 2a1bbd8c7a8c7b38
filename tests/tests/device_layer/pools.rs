//! What stream-ordered pools cost, and how much they keep.

use rocdev::raw::Kind;
use rocdev::{Pool, PoolOptions, Stream};
use rocdev_tests::machine;

use crate::heap::allocations_in;
use crate::support::*;

fn pool_that_keeps_all() -> Pool {
    gpu(0).new_pool(PoolOptions::default().with_release_threshold(u64::MAX))
}

fn allocate_and_free(pool: &Pool, stream: &Stream, size: usize) {
    let address = pool.allocate(stream, size).unwrap().address();
    stream.free_raw(address, &[Kind::Device]).unwrap();
}

#[test]
fn reuse_takes_no_packet_no_ioctl_and_no_heap_allocation() {
    let run = |pairs: usize| {
        machine("mi210").run(|| {
            let (pool, stream) =
                (gpu(0).new_pool(Default::default()), gpu(0).new_stream().unwrap());
            let pair_of_each = || [4096, 8 * MIB].map(|it| allocate_and_free(&pool, &stream, it));
            assert!(allocations_in(|| _ = pair_of_each()) > 0);
            assert_eq!(allocations_in(|| (0..pairs).for_each(|_| _ = pair_of_each())), 0);
        })
    };
    let (few, many) = (run(1), run(10_000));
    assert_eq!(many.stat("barrier_packets"), few.stat("barrier_packets"));
    // ROCr's own threads make a few, depending on timing.
    assert!(many.stat("ioctls") < few.stat("ioctls") + 20, "{}", many.stats);
}

#[test]
fn a_loop_over_several_sizes_settles_in_a_pool_with_room_to_spare() {
    machine("mi210").run(|| {
        let (pool, stream) = (pool_that_keeps_all(), gpu(0).new_stream().unwrap());
        allocate_and_free(&pool, &stream, 64 * MIB);
        let round = || _ = [300, 5000, MIB].map(|size| allocate_and_free(&pool, &stream, size));
        (0..3).for_each(|_| round());
        assert_eq!(allocations_in(|| (0..100).for_each(|_| round())), 0);
    });
}

#[test]
fn a_buffer_that_grows_step_by_step_leaves_few_blocks_behind() {
    machine("mi210").run(|| {
        let (pool, stream) = (pool_that_keeps_all(), gpu(0).new_stream().unwrap());
        (1..=200).for_each(|mib| allocate_and_free(&pool, &stream, mib * MIB));
        assert_eq!(pool.usage().reserved.peak, 200 * MIB);
    });
}

#[test]
fn blocks_that_one_stream_allocates_and_another_frees_go_round() {
    machine("mi210").run(|| {
        let (pool, nothing) = (pool_that_keeps_all(), kernel(gpu(0), "nothing"));
        let [producer, consumer] = [(); 2].map(|()| gpu(0).new_stream().unwrap());
        for _ in 0..500 {
            let address = pool.allocate(&producer, 4096).unwrap().address();
            launch_nothing(&consumer, &nothing);
            consumer.synchronize().unwrap();
            launch_nothing(&consumer, &nothing);
            consumer.free_raw(address, &[Kind::Device]).unwrap();
        }
        assert!(pool.usage().reserved.peak <= 2 * 4096, "{:?}", pool.usage());
    });
}
