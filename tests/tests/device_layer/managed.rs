//! Managed memory with and without HMM and XNACK.

use rocdev::raw::MemoryError;
use rocdev::{Address, Advice, Error, Grain, LaunchConfig, Location, ManagedBuffer};
use rocdev_tests::machine;

use crate::support::*;

const HALF: usize = 64 << 10;
const COUNT: usize = 2 * HALF / size_of::<i32>();

fn buffer() -> ManagedBuffer<i32> {
    ManagedBuffer::from_slice(gpu(0), &[1; COUNT]).unwrap()
}

/// Has GPU `index` and then the host use the buffer.
fn use_on_both_sides(index: usize, buffer: &mut ManagedBuffer<i32>) {
    let (stream, add) = (gpu(index).new_stream().unwrap(), kernel(gpu(index), "add"));
    let before = buffer.read().unwrap()[0];
    // SAFETY: the buffer has more than 64 elements.
    unsafe { stream.launch(&add, &LaunchConfig::new(1, 64), (64u32, &mut *buffer, 5)) }.unwrap();
    assert_eq!(buffer.read().unwrap()[..64], [before + 5; 64]);
}

#[test]
fn each_advice_reads_back_for_the_pages_it_named() {
    machine("mi210-dual-socket").run(|| {
        let (mut buffer, memory) = (buffer(), runtime().memory());
        let (low, high) = (buffer.address(), buffer.address() + HALF);
        let advise = |address, advice| memory.advise(0, address, HALF, advice).unwrap();

        advise(low, Advice::ReadMostly(true));
        assert_eq!([low, high].map(|at| memory.is_read_mostly(at, HALF).unwrap()), [true, false]);
        advise(low, Advice::ReadMostly(false));
        assert!(!memory.is_read_mostly(low, HALF).unwrap());

        for location in [Some(Location::Device(1)), Some(Location::Host), None] {
            advise(high, Advice::PreferredLocation(location));
            assert_eq!(memory.preferred_location(high, HALF).unwrap(), location);
        }

        advise(low, Advice::AccessedBy(Location::Device(1), true));
        assert_eq!([low, high].map(|at| memory.accessed_by(at, HALF).unwrap()), [vec![1], vec![]]);
        advise(low, Advice::AccessedBy(Location::Device(1), false));
        assert_eq!(memory.accessed_by(low, HALF).unwrap().len(), 0);

        advise(low, Advice::CoarseGrain(true));
        let grains = [(low, HALF), (high, HALF), (low, 2 * HALF)]
            .map(|(at, size)| memory.grain_of(at, size).unwrap());
        assert_eq!(grains, [Some(Grain::Coarse), Some(Grain::Fine), None]);

        let past_the_end = memory.advise(0, high, HALF + 1, Advice::ReadMostly(true));
        assert_eq!(past_the_end, Err(MemoryError::OutOfBounds { address: high, size: HALF + 1 }));
        [0, 1].into_iter().for_each(|index| use_on_both_sides(index, &mut buffer));
    });
}

#[test]
fn a_prefetch_is_in_stream_order_and_does_not_block_the_host() {
    let outcome = machine("mi210").log_packets().run(|| {
        let (mut buffer, stream) = (buffer(), gpu(0).new_stream().unwrap());
        for target in [Location::Device(0), Location::Host] {
            let gate = hold(&stream);
            stream.prefetch(&buffer, target).unwrap();
            assert!(!stream.is_idle().unwrap());
            drop(gate);
            use_on_both_sides(0, &mut buffer);
            let location = runtime().memory().prefetch_location(buffer.address(), 2 * HALF);
            assert_eq!(location.unwrap(), Some(target));
        }
    });
    assert!(packets(&outcome, "kernel", "add").iter().all(|packet| packet["acquire"] == "system"));
}

#[test]
fn hmm_flags_force_system_memory_prefetch_early_or_refuse_other_ranges() {
    let location = |buffer: &ManagedBuffer<i32>| {
        runtime().memory().prefetch_location(buffer.address(), HALF).unwrap()
    };
    let with = |flags| machine("mi210").env("ROC_HMM_FLAGS", flags);
    with("1").run(|| {
        let (buffer, stream) = (buffer(), gpu(0).new_stream().unwrap());
        stream.prefetch(&buffer, Location::Device(0)).unwrap();
        stream.synchronize().unwrap();
        assert_eq!(location(&buffer), Some(Location::Host));
    });
    with("0").run(|| assert_eq!(location(&buffer()), None));
    with("2").run(|| assert_eq!(location(&buffer()), Some(Location::Device(0))));
    with("4").run(|| {
        let address = vec![0u8; HALF].leak().as_ptr() as usize;
        let advised = runtime().memory().advise(0, address, HALF, Advice::ReadMostly(true));
        assert_eq!(advised, Err(MemoryError::Unknown(address)));
    });
}

#[test]
fn without_hmm_managed_memory_is_pinned_and_advice_does_nothing() {
    mi210_with("svm = false").run(|| {
        assert!(!gpu(0).properties().managed_memory);
        let mut buffer = buffer();
        buffer.advise(Advice::ReadMostly(true)).unwrap();
        gpu(0).new_stream().unwrap().prefetch(&buffer, Location::Device(0)).unwrap();
        use_on_both_sides(0, &mut buffer);
        let query = runtime().memory().is_read_mostly(buffer.address(), HALF);
        assert!(matches!(query, Err(MemoryError::Unsupported(_))));
    });
}

#[test]
fn only_with_xnack_can_kernels_and_prefetches_use_ordinary_memory() {
    let prefetch = |address| gpu(0).new_stream()?.prefetch_raw(address, 4, Location::Device(0));
    machine("mi210").run(|| {
        assert!(!gpu(0).properties().pageable_access);
        let refused = prefetch(&raw const *Box::leak(Box::new(0)) as usize);
        assert!(matches!(refused, Err(Error::Memory(MemoryError::Unsupported(_)))));
    });
    machine("mi210").env("HSA_XNACK", "1").run(|| {
        assert!(gpu(0).properties().pageable_access);
        let (word, stream) = (Box::into_raw(Box::new(0)), gpu(0).new_stream().unwrap());
        prefetch(word as usize).unwrap();
        // SAFETY: the word is never freed, and is read only after the wait.
        unsafe {
            stream.launch(&kernel(gpu(0), "store"), &ONE, (Address(word as usize), 42)).unwrap();
            gpu(0).synchronize().unwrap();
            assert_eq!(word.read(), 42);
        }
    });
}
