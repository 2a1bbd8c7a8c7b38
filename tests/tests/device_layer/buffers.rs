//! Typed buffers keep the host, other streams and their own freeing behind the work that uses them.

use std::time::Duration;
use std::{mem, thread};

use rocdev::{Error, LaunchConfig, PinnedBuffer, Stream};
use rocdev_tests::machine;

use crate::support::*;

/// Long enough for work that fails to wait to run first.
fn delay(stream: &Stream) {
    stream.run_on_host(|_| thread::sleep(Duration::from_millis(50))).unwrap();
}

#[test]
fn streams_and_devices_order_themselves_by_the_buffers_they_share() {
    machine("mi210-dual-socket").run(|| {
        let streams = [0, 0, 1].map(|index| gpu(index).new_stream().unwrap());
        let kernels = streams.each_ref().map(|stream| kernel(stream.device(), "append_digit"));
        let mut number = streams[0].zeros::<i32>(1).unwrap();
        delay(&streams[0]);
        for (digit, at) in [(1, 0), (2, 1), (3, 2), (4, 0)] {
            // SAFETY: the buffer has one element.
            unsafe { streams[at].launch(&kernels[at], &ONE, (&mut number, digit)) }.unwrap();
        }
        delay(&streams[1]);
        let copy = streams[1].upload(&number).unwrap();
        streams[2].fill(&mut number, -1).unwrap();
        assert_eq!(streams[0].download(&copy).unwrap(), [1234]);
        assert_eq!(streams[0].download(&number).unwrap(), [-1]);
    });
}

#[test]
fn the_host_waits_before_it_reads_or_overwrites() {
    machine("mi210").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let mut pinned = PinnedBuffer::from_slice(gpu(0), &[1u8; 4]).unwrap();
        delay(&stream);
        let on_gpu = stream.upload(&pinned).unwrap();
        pinned.write().unwrap().fill(2);
        delay(&stream);
        stream.copy(&mut pinned.slice_mut(1..3), &on_gpu.slice(2..)).unwrap();
        mem::forget(stream);
        assert_eq!(pinned.read().unwrap(), [2, 1, 1, 2]);
    });
}

#[test]
fn a_dropped_buffer_is_freed_after_its_work_without_blocking() {
    described("[[cpu]]\n[[gpu]]\nmodel = 'mi210'\nmemory_mib = 1024").run(|| {
        let (stream, add) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "add"));
        let most = gpu(0).memory_usage().unwrap().free as usize * 2 / 3;
        let mut small = stream.zeros::<i32>(MIB).unwrap();
        let (address, gate) = (small.address(), hold(&stream));
        // SAFETY: the buffer has more than 64 elements.
        unsafe { stream.launch(&add, &LaunchConfig::new(1, 64), (64u32, &mut small, 1)) }.unwrap();
        drop(small);
        assert!(runtime().memory().find(address).is_some());
        drop(gate);
        while runtime().memory().find(address).is_some() {
            thread::yield_now();
        }
        stream.synchronize().unwrap();

        // The second fits only once the first has gone, which it waits for.
        let source = vec![0u8; most];
        for _ in 0..2 {
            let mut large = stream.upload(&source).unwrap();
            delay(&stream);
            stream.fill(&mut large.slice_mut(..4), 1).unwrap();
        }
    });
}

#[test]
fn empty_buffers_work_and_unequal_lengths_do_not() {
    machine("mi210").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let mut empty = stream.zeros::<f64>(0).unwrap();
        stream.fill(&mut empty, 1.0).unwrap();
        assert_eq!(stream.download(&empty).unwrap().len(), 0);
        assert_eq!(PinnedBuffer::<f64>::zeros(gpu(0), 0).unwrap().read().unwrap().len(), 0);
        let unequal = stream.copy(&mut empty, &[1.0]);
        assert!(matches!(unequal, Err(Error::LengthMismatch { to: 0, from: 1 })));
        assert!(stream.zeros::<f64>(usize::MAX / 4).is_err());
    });
}
