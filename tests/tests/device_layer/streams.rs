//! Order within and between streams, events and futures.

use std::pin::{Pin, pin};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use rocdev::raw::{Condition, Word};
use rocdev::{Address, Error, PinnedBuffer, Stream, StreamOptions};
use rocdev_tests::machine;

use crate::support::*;

fn follower() -> Stream {
    gpu(0).new_stream_with(StreamOptions::default().following_null_stream(true)).unwrap()
}

/// A number that kernels append digits to by address, so that only streams order them.
struct Digits(PinnedBuffer<i32>, rocdev::Kernel);

impl Digits {
    fn new() -> Self {
        Self(PinnedBuffer::zeros(gpu(0), 1).unwrap(), kernel(gpu(0), "append_digit"))
    }

    fn append(&self, stream: &Stream, digit: i32) {
        // SAFETY: the number is read only after the device has been waited for.
        unsafe { stream.launch(&self.1, &ONE, (Address(self.0.address()), digit)) }.unwrap();
    }

    fn finish(self) -> i32 {
        gpu(0).synchronize().unwrap();
        self.0.read().unwrap()[0]
    }
}

#[test]
fn the_null_stream_and_its_followers_wait_for_each_other_but_not_for_others() {
    machine("mi210").run(|| {
        let (null, first, second) = (gpu(0).null_stream().unwrap(), follower(), follower());
        let (independent, digits) = (gpu(0).new_stream().unwrap(), Digits::new());
        let gate = hold(&first);
        digits.append(&first, 2);
        assert!(!null.is_idle().unwrap());
        drop(first);
        digits.append(null, 3);
        digits.append(&second, 4);
        digits.append(null, 5);
        digits.append(&independent, 1);
        independent.synchronize().unwrap();
        drop(gate);
        assert_eq!(digits.finish(), 12345);
    });
}

#[test]
fn a_wait_refers_to_the_record_before_it_on_any_queue() {
    for (queues, barriers) in [("1", 0), ("4", 1)] {
        let outcome = machine("mi210").env("GPU_MAX_HW_QUEUES", queues).log_packets().run(|| {
            let [first, second] = [(); 2].map(|()| gpu(0).new_stream().unwrap());
            let (digits, gate) = (Digits::new(), hold(&first));
            digits.append(&first, 1);
            let event = first.event().unwrap();
            second.wait_for(&event).unwrap();
            assert!(!second.is_idle().unwrap());
            digits.append(&second, 2);
            second.record(&event).unwrap();
            drop((gate, event));
            assert_eq!(digits.finish(), 12);
        });
        let waits = outcome.packets.iter().filter(|packet| packet["header"] == 0x0103).count();
        assert_eq!(waits, 1 + barriers, "one for the host function, and one between queues");
    }
}

#[test]
fn a_stream_is_not_held_up_by_a_later_wait_on_its_queue() {
    machine("mi210").env("GPU_MAX_HW_QUEUES", "1").run(|| {
        let [early, late] = [(); 2].map(|()| gpu(0).new_stream().unwrap());
        let digits = Digits::new();
        digits.append(&early, 1);
        let gate = hold(&late);
        digits.append(&late, 2);
        early.synchronize().unwrap();
        drop(gate);
        assert_eq!(digits.finish(), 12);
    });
}

#[test]
fn one_threads_wait_does_not_block_anothers_calls() {
    machine("mi210").run(|| {
        let (stream, digits) = (gpu(0).new_stream().unwrap(), Digits::new());
        let gate = hold(&stream);
        thread::scope(|scope| {
            let waiters = [(); 3].map(|()| scope.spawn(|| stream.synchronize()));
            (1..=9).for_each(|digit| digits.append(&stream, digit));
            drop(gate);
            waiters.into_iter().for_each(|waiter| waiter.join().unwrap().unwrap());
        });
        assert_eq!(digits.finish(), 123_456_789);
    });
}

#[test]
fn a_host_function_that_waits_for_itself_gets_an_error() {
    machine("mi210").run(|| {
        let (stream, (report, results)) = (gpu(0).new_stream().unwrap(), mpsc::channel());
        let same = stream.clone();
        stream
            .run_on_host(move |_| report.send([same.synchronize(), gpu(0).synchronize()]).unwrap())
            .unwrap();
        stream.run_on_host(|_| panic!("this must not stall the stream")).unwrap();
        stream.synchronize().unwrap();
        assert!(matches!(
            results.recv().unwrap(),
            [Err(Error::WouldDeadlock), Err(Error::WouldDeadlock)]
        ));
    });
}

#[test]
fn streams_meet_through_a_word_of_memory() {
    machine("mi210").run(|| {
        let [waiting, writing] = [(); 2].map(|()| gpu(0).new_stream().unwrap());
        let (word, digits) = (PinnedBuffer::<u64>::zeros(gpu(0), 1).unwrap(), Digits::new());
        // SAFETY: the word outlives the wait at the end.
        unsafe {
            waiting.wait_value(word.address(), Condition::AtLeast, Word::U32(5), 0xf).unwrap();
            digits.append(&waiting, 2);
            writing.write_value(word.address(), Word::U64(0x14)).unwrap();
            digits.append(&writing, 1);
            writing.synchronize().unwrap();
            assert!(!waiting.is_idle().unwrap());
            writing.write_value(word.address(), Word::U32(5)).unwrap();
        }
        assert_eq!(digits.finish(), 12);
    });
}

#[test]
fn an_event_is_a_future_that_needs_no_executor() {
    struct Notify(mpsc::Sender<()>);
    impl Wake for Notify {
        fn wake(self: Arc<Self>) {
            self.0.send(()).unwrap();
        }
    }
    machine("mi210").run(|| {
        let (stream, (notify, woken)) = (gpu(0).new_stream().unwrap(), mpsc::channel());
        let gate = hold(&stream);
        let mut future = pin!(stream.event().unwrap().into_future());
        assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        let waker = Waker::from(Arc::new(Notify(notify)));
        assert!(future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        drop(gate);
        woken.recv().unwrap();
        assert!(matches!(future.poll(&mut Context::from_waker(&waker)), Poll::Ready(Ok(()))));
    });
}

#[test]
fn only_reached_and_timed_events_have_times() {
    machine("mi210").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let (start, gate) = (stream.timed_event().unwrap(), hold(&stream));
        let (end, untimed) = (stream.timed_event().unwrap(), stream.event().unwrap());
        assert!(matches!(end.duration_since(&start), Err(Error::NotReady)));
        drop(gate);
        untimed.synchronize().unwrap();
        assert!(matches!(untimed.duration_since(&start), Err(Error::Untimed)));
        assert!(
            end.seconds_since(&start).unwrap() > 0.0 && start.seconds_since(&end).unwrap() < 0.0
        );
    });
}

#[test]
fn futures_take_no_thread_each_and_wake_in_any_order() {
    machine("mi210").run(|| {
        struct Count(mpsc::Sender<()>);

        impl Wake for Count {
            fn wake(self: Arc<Self>) {
                self.0.send(()).unwrap();
            }
        }

        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let streams = [(); 2].map(|()| gpu(0).new_stream().unwrap());
        let ([_first_gate, second_gate], (report, woken)) =
            (streams.each_ref().map(hold), mpsc::channel());
        let (waker, before) = (Waker::from(Arc::new(Count(report))), threads());
        let mut futures =
            Vec::from_iter((0..10_000).map(|at| streams[at % 2].event().unwrap().into_future()));
        let mut ready = || {
            let polls =
                futures.iter_mut().map(|it| Pin::new(it).poll(&mut Context::from_waker(&waker)));
            polls.filter(Poll::is_ready).count()
        };
        assert_eq!(ready(), 0);
        // The gates' own two may have started since.
        assert!(threads() <= before + 2);
        drop(second_gate);
        assert_eq!((woken.iter().take(5000).count(), ready()), (5000, 5000));
    });
}
