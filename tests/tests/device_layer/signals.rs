//! Signal reuse, barrier-less waits, fences and kernel arguments.

use std::time::Duration;
use std::{fs, thread};

use rocdev::raw::{HostNode, Placement};
use rocdev::{Event, EventOptions, Grain, PinnedBuffer, WaitPolicy};
use rocdev_tests::{Outcome, Run, machine};

use crate::support::*;

fn without_barriers() -> Run {
    machine("mi210").env("ROC_BARRIER_SYNC", "0")
}

/// Launches `count` empty kernels, and waits after every `burst`.
fn launches(run: Run, count: usize, burst: usize) -> Outcome {
    run.run(|| {
        let (stream, nothing) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "nothing"));
        for _ in 0..count / burst {
            (0..burst).for_each(|_| launch_nothing(&stream, &nothing));
            stream.synchronize().unwrap();
        }
    })
}

/// The packets on the queue that ran the empty kernel, one to a line.
fn trace(outcome: &Outcome) -> String {
    let queue = queues_of(outcome, "nothing")[0];
    let on_queue = outcome.packets.iter().filter(|packet| packet["queue"] == queue);
    let line = |packet: &serde_json::Value| {
        let signal = if packet["completion_signal"] == 0 { "" } else { " signals" };
        format!("{:#06x}{signal}", packet["header"].as_u64().unwrap())
    };
    on_queue.map(line).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_wait_appends_one_system_scope_barrier() {
    // The first dispatch after a wait acquires at system scope: the host may have written since.
    assert_eq!(
        trace(&launches(machine("mi210").log_packets(), 4, 2)),
        "0x0d02, 0x0b02, 0x1103 signals, 0x0d02, 0x0b02, 0x1103 signals"
    );
}

#[test]
fn waiting_for_another_queue_acquires_at_system_scope_only_what_came_from_outside() {
    let acquire_after = |follows_host: bool| {
        let outcome = machine("mi210").log_packets().run(|| {
            let [first, second, outside] = [(); 3].map(|()| gpu(0).new_stream().unwrap());
            let nothing = kernel(gpu(0), "nothing");
            [&first, &second, &second].iter().for_each(|stream| launch_nothing(stream, &nothing));
            // The function is held, since its end would make every queue's next dispatch acquire.
            let (release, released) = std::sync::mpsc::channel::<()>();
            if follows_host {
                outside.run_on_host(move |_| _ = released.recv()).unwrap();
                first.wait_for(&outside.event().unwrap()).unwrap();
            }
            second.wait_for(&first.event().unwrap()).unwrap();
            launch_nothing(&second, &nothing);
            drop(release);
            second.synchronize().unwrap();
        });
        let launches = packets(&outcome, "kernel", "nothing");
        let on_queue = |queue| launches.iter().filter(|it| it["queue"] == queue).count();
        launches.iter().rfind(|it| on_queue(it["queue"].clone()) == 3).unwrap()["acquire"].clone()
    };
    assert_eq!([false, true].map(acquire_after), ["agent", "system"]);
}

#[test]
fn without_barrier_sync_a_wait_uses_the_dispatchs_own_signal() {
    assert_eq!(
        trace(&launches(without_barriers().log_packets(), 4, 2)),
        "0x1502 signals, 0x1302 signals, 0x1502 signals, 0x1302 signals"
    );
    assert_eq!(launches(without_barriers(), 1000, 1).stat("barrier_packets"), 0);
}

#[test]
fn wide_fences_and_blocking_launches_can_be_asked_for() {
    let with =
        |name, value| trace(&launches(machine("mi210").env(name, value).log_packets(), 2, 2));
    assert_eq!(with("AMD_OPT_FLUSH", "0"), "0x1502, 0x1502, 0x1503 signals");
    assert_eq!(with("HIP_LAUNCH_BLOCKING", "1"), "0x0d02, 0x1103 signals, 0x0d02, 0x1103 signals");
}

#[test]
fn active_wait_lengthens_the_spin_but_never_overrides_blocking() {
    machine("mi210").run(|| assert_eq!(gpu(0).wait_policy(), WaitPolicy::Brief));
    let outcome = machine("mi210").env("ROC_ACTIVE_WAIT", "1").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let sleeps_in_a_long_wait = || {
            let before = sleeps_of_this_thread();
            stream.run_on_host(|_| thread::sleep(Duration::from_millis(100))).unwrap();
            stream.synchronize().unwrap();
            sleeps_of_this_thread() - before
        };
        // Starting the host function's thread may sleep too, and is not needed every time.
        assert_eq!((0..5).map(|_| sleeps_in_a_long_wait()).min(), Some(0));
        gpu(0).set_wait_policy(WaitPolicy::Blocking);
        assert_ne!(sleeps_in_a_long_wait(), 0);
    });
    assert_eq!(outcome.stat("barrier_packets"), 0, "the host waits for a host function directly");
}

fn sleeps_of_this_thread() -> u64 {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap();
    let count = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
    count.unwrap().trim().parse().unwrap()
}

#[test]
fn signals_and_argument_memory_stay_bounded_over_a_million_launches() {
    for run in [machine("mi210"), without_barriers()] {
        let (few, many) = (launches(run.clone(), 1, 1), launches(run, 1_000_000, 1_000_000));
        assert!(many.stat("dispatch_packets") >= 1_000_000);
        assert!(many.stat("events_created") <= few.stat("events_created") + 600, "{}", many.stats);
        // ROCr takes a few more pages for the signals themselves.
        assert!(many.stat("userptr_pins") <= few.stat("userptr_pins") + 8, "{}", many.stats);
    }
}

#[test]
fn recycled_argument_blocks_carry_the_right_values() {
    for in_vram in ["0", "1"] {
        machine("mi210").env("HIP_FORCE_DEV_KERNARG", in_vram).run(|| {
            let (stream, add) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "add"));
            let mut sum = stream.zeros::<i32>(1).unwrap();
            for amount in 0..10_000 {
                // SAFETY: the buffer has one element.
                unsafe { stream.launch(&add, &ONE, (1u32, &mut sum, amount)) }.unwrap();
            }
            assert_eq!(stream.download(&sum).unwrap(), [(0..10_000).sum::<i32>()]);
        });
    }
}

#[test]
fn arguments_go_in_vram_only_when_asked_and_the_cpu_can_reach_it() {
    let place = |run: Run| {
        let outcome = launches(run.log_packets(), 1, 1);
        packets(&outcome, "kernel", "nothing")[0]["kernarg_memory"].clone()
    };
    let forced = |name| machine(name).env("HIP_FORCE_DEV_KERNARG", "1");
    assert_eq!(place(machine("mi210")), "host_coarse");
    assert_eq!(place(without_barriers()), "host_fine");
    assert_eq!(place(forced("mi210")), "vram_coarse");
    assert_eq!(place(forced("mi210").env("DEBUG_CLR_KERNARG_HDP_FLUSH_WA", "1")), "vram_coarse");
    assert_eq!(place(forced("mi210-small-bar")), "host_coarse");
}

#[test]
fn a_held_event_stays_complete_while_signals_are_reused() {
    machine("mi210").run(|| {
        let (stream, nothing) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "nothing"));
        let (first, second) = (stream.timed_event().unwrap(), stream.timed_event().unwrap());
        stream.synchronize().unwrap();
        let gate = hold(&stream);
        let later = Event::new(EventOptions::default());
        for _ in 0..500 {
            launch_nothing(&stream, &nothing);
            stream.record(&later).unwrap();
            assert!(first.is_reached().unwrap() && !later.is_reached().unwrap());
        }
        drop(gate);
        later.synchronize().unwrap();
        assert!(second.seconds_since(&first).unwrap() >= 0.0);
    });
}

#[test]
fn without_barrier_sync_host_memory_bypasses_the_l2_cache() {
    let coarse = Placement::Host(Grain::Coarse, HostNode::Nearest);
    machine("mi210")
        .run(|| assert_eq!(gpu(0).allocate(coarse, 8, 0).unwrap().grain(), Grain::Coarse));
    without_barriers().run(|| {
        assert_eq!(gpu(0).allocate(coarse, 8, 0).unwrap().grain(), Grain::Fine);
        let (stream, add) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "add"));
        let mut pinned = PinnedBuffer::from_slice(gpu(0), &[40]).unwrap();
        // SAFETY: the buffer has one element.
        unsafe { stream.launch(&add, &ONE, (1u32, &mut pinned, 2)) }.unwrap();
        assert_eq!(pinned.read().unwrap(), [42]);
    });
}

#[test]
fn the_cpus_writes_to_vram_use_the_flush_register_only_on_request() {
    for by_register in [false, true] {
        let switch = if by_register { "1" } else { "0" };
        let outcome = machine("mi210")
            .env("DEBUG_CLR_KERNARG_HDP_FLUSH_WA", switch)
            .log_packets()
            .run(|| {
                let (stream, add) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "add"));
                // The simulated register keeps what is written to it until the test clears it.
                let register = gpu(0).hdp_registers().unwrap()[0] as *mut u32;
                // SAFETY: ROCr keeps the register mapped.
                let flushed = || unsafe { register.replace(0) == 1 };
                flushed();
                let mut values = stream.upload(&[3, 4]).unwrap();
                assert_eq!(flushed(), by_register);
                // SAFETY: the buffer has two elements.
                unsafe {
                    stream.launch(&add, &rocdev::LaunchConfig::covering(2), (2u32, &mut values, 1))
                }
                .unwrap();
                assert_eq!(stream.download(&values).unwrap(), [4, 5]);
            });
        assert_eq!(packets(&outcome, "kernel", "add")[0]["acquire"], "system");
    }
}

#[test]
fn a_long_wait_does_not_poll_the_driver() {
    let calls = |milliseconds| {
        let outcome = machine("mi210").run(|| {
            let stream = gpu(0).new_stream().unwrap();
            for _ in 0..2 {
                stream
                    .run_on_host(move |_| thread::sleep(Duration::from_millis(milliseconds)))
                    .unwrap();
            }
            stream.synchronize().unwrap();
        });
        outcome.stat("ioctls")
    };
    // The order in which threads wake moves the count by up to 20. A poll every 100 ms adds 40.
    let (short, long) = (calls(20), calls(2020));
    assert!(long < short + 35, "{short} calls grew to {long}");
}
