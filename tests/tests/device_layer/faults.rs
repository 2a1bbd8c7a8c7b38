//! A GPU fault wakes waiters, explains itself and sticks, and the process lives on.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rocdev::{Address, Error, Fault, Result, Stream, WaitPolicy};
use rocdev_tests::{Outcome, machine};

use crate::support::*;

fn fault_of<T>(result: Result<T>) -> Fault {
    match result.map(drop) {
        Err(Error::Fault(fault)) => fault,
        other => panic!("{other:?}"),
    }
}

/// Has a kernel write to the address that `target` gives, and expects a fault there.
fn scribble_at(target: fn() -> usize) -> Outcome {
    machine("mi210").run(|| {
        let (stream, scribble) =
            (gpu(0).new_stream().unwrap(), kernel(gpu(0), "_ZN6shapes8scribbleEPi"));
        let address = target();
        // SAFETY: the address is not mapped, so nothing is written.
        unsafe { stream.launch(&scribble, &ONE, (Address(address),)) }.unwrap();
        let Fault::IllegalAddress { address: found, .. } = fault_of(stream.synchronize()) else {
            panic!()
        };
        assert_eq!(found / 4096, address / 4096);
    })
}

#[test]
fn a_report_names_the_kernel_and_the_nearest_allocation() {
    let past_the_end = scribble_at(|| {
        let buffer = gpu(0).new_stream().unwrap().upload(&vec![0u8; 4 * MIB]).unwrap();
        Box::leak(Box::new(buffer)).address() + 4 * MIB
    });
    assert!(
        past_the_end.stderr.contains("is 0 bytes after 4194304 bytes of device memory"),
        "{past_the_end}"
    );
    assert!(
        past_the_end.stderr.contains("kernel in flight: shapes::scribble(int*)"),
        "{past_the_end}"
    );

    let after_free = scribble_at(|| {
        let stream = gpu(0).new_stream().unwrap();
        let buffer = stream.zeros::<u8>(4 * MIB).unwrap();
        // Otherwise its free would wait for the fill.
        stream.synchronize().unwrap();
        buffer.address() + 8192
    });
    assert!(after_free.stderr.contains("is 8192 bytes inside 4194304 bytes"), "{after_free}");
    assert!(after_free.stderr.contains("which was freed"), "{after_free}");
}

#[test]
fn a_fault_wakes_every_waiter_and_sticks_on_every_device() {
    machine("mi210-dual-socket").run(|| {
        gpu(0).set_wait_policy(WaitPolicy::Blocking);
        let (stream, store) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "store"));
        let (mut buffer, gate) = (stream.zeros::<i32>(1).unwrap(), hold(&stream));
        // SAFETY: the address is not mapped, so nothing is written.
        unsafe { stream.launch(&store, &ONE, (Address(0x1000), 1)) }.unwrap();
        let (event, (report, called)) = (stream.event().unwrap(), mpsc::channel());
        stream.run_on_host(move |reached| report.send(reached).unwrap()).unwrap();
        let expected = Fault::IllegalAddress { address: 0x1000, read_only: false };
        thread::scope(|scope| {
            let waiters = [
                scope.spawn(|| stream.synchronize()),
                scope.spawn(|| event.synchronize()),
                scope.spawn(|| gpu(0).synchronize()),
            ];
            drop(gate);
            waiters.into_iter().for_each(|it| assert_eq!(fault_of(it.join().unwrap()), expected));
        });
        assert_eq!(fault_of(called.recv().unwrap()), expected);
        assert_eq!(fault_of(stream.fill(&mut buffer, 1)), expected);
        assert_eq!(fault_of(gpu(1).new_stream()), expected);
    });
}

#[test]
fn a_failed_assertion_is_a_trap_with_its_message() {
    let outcome = machine("mi210").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        // SAFETY: the kernel touches no memory.
        unsafe { stream.launch(&kernel(gpu(0), "check_positive"), &ONE, (-1,)) }.unwrap();
        assert_eq!(fault_of(stream.synchronize()), Fault::Trap);
    });
    assert!(outcome.stderr.contains("value > 0"), "{outcome}");
}

#[test]
fn a_failed_assertion_in_a_cooperative_kernel_is_found_by_waiting_or_polling() {
    let polling: fn(&Stream) -> Result<()> = |stream| {
        while !stream.is_idle()? {
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    };
    for wait in [Stream::synchronize, polling] {
        let outcome = machine("mi210").run(|| {
            let (stream, check) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "check_positive"));
            // SAFETY: the kernel touches no memory.
            let launch = |value: i32| unsafe { stream.launch_cooperative(&check, &ONE, (value,)) };
            launch(1).and_then(|()| wait(&stream)).unwrap();
            launch(-1).unwrap();
            assert_eq!(fault_of(wait(&stream)), Fault::Cooperative);
            assert_eq!(std::env::var_os("HSA_ENABLE_QUEUE_FAULT_MESSAGE"), None);
        });
        assert!(outcome.stderr.contains("value > 0"), "{outcome}");
        assert!(outcome.stderr.contains("kernel in flight: check_positive"), "{outcome}");
    }
}

#[test]
fn a_cooperative_launch_that_waits_for_long_is_no_fault() {
    machine("mi210").run(|| {
        let (stream, store) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "store"));
        let (mut buffer, gate) = (stream.zeros::<i32>(1).unwrap(), hold(&stream));
        // SAFETY: the kernel writes one element.
        unsafe { stream.launch_cooperative(&store, &ONE, (&mut buffer, 7)) }.unwrap();
        thread::sleep(Duration::from_millis(500));
        drop(gate);
        assert_eq!(stream.download(&buffer).unwrap(), [7]);
    });
}
