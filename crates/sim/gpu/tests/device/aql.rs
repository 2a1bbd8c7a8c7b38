use std::sync::atomic::Ordering::SeqCst;

use rocdev_sim_gpu::{MemoryFault, QueueKind};
use sim_machine::Counter;

use crate::bench::{Bench, Heard, INVALID, wait_until};

const BARRIER_BIT: u64 = 0x100;
const S_ENDPGM: u64 = 0xbf81_0000;
const S_BRANCH_TO_ITSELF: u64 = 0xbf82_ffff;

fn barrier_and(dependencies: [u64; 2], done: u64) -> [u64; 8] {
    [BARRIER_BIT | 3, dependencies[0], 0, 0, 0, dependencies[1], 0, done]
}

/// A dispatch, with no barrier bit, of a kernel of one instruction.
fn dispatch(bench: &Bench, instruction: u64, workgroups: u64, done: u64) -> [u64; 8] {
    let kernel = bench.allocate(512);
    bench.set(kernel + 16, &[256]);
    bench.set(kernel + 256, &[instruction]);
    let sizes = [2 | 1 << 16 | 64 << 32 | 1 << 48, 1 | (64 * workgroups) << 32, 1 | 1 << 32];
    [sizes[0], sizes[1], sizes[2], 0, kernel, 0, 0, done]
}

#[test]
fn a_packet_retires_then_signals_then_interrupts() {
    let bench = Bench::new();
    let (queue, done, mailbox) =
        (bench.queue(QueueKind::Aql, 0), bench.signal(1), bench.allocate(8));
    bench.set(done + 16, &[mailbox, 77]);
    bench.set(queue.layout().read_index + 48, &[8 << 32]); // Profiling.
    bench.submit(&queue, dispatch(&bench, S_ENDPGM, 5000, done));
    assert_eq!(bench.wait_to_hear(), Heard::Interrupt(77));
    assert_eq!((bench.value(done), bench.get(mailbox)), (0, 77));
    assert_eq!(bench.get(queue.layout().read_index), 1);
    assert_eq!(bench.get(queue.layout().ring) & 0xffff, INVALID);
    assert!(0 < bench.get(done + 32) && bench.get(done + 32) < bench.get(done + 40));
    assert_eq!(bench.counters.get(Counter::WaveInstructions), 5000);
}

#[test]
fn nothing_runs_without_a_doorbell_and_any_change_of_it_counts() {
    let bench = Bench::new();
    let (queue, done) = (bench.queue(QueueKind::Aql, 0), bench.signal(2));
    let first = bench.publish(&queue, barrier_and([0; 2], done));
    bench.publish(&queue, barrier_and([0; 2], done));
    bench.let_others_run();
    assert_eq!(bench.value(done), 2);
    queue.layout().doorbell.store(first, SeqCst);
    wait_until(|| bench.value(done) == 0);
}

#[test]
fn barriers_wait_for_all_any_or_a_value() {
    let bench = Bench::new();
    let [first, second, all, any, value] = [0x30, 1, 1, 1, 1].map(|value| bench.signal(value));
    let submit = |packet| bench.submit(&bench.queue(QueueKind::Aql, 0), packet);
    submit(barrier_and([first, second], all));
    submit([BARRIER_BIT | 5, 0, first, second, 0, 0, 0, any]);
    submit([2 << 16, first, 0x20, 0xf0, 2, 0, 0, value]); // Until the masked value is below 0x20.
    let after = |signal: u64, new| {
        bench.set(signal + 8, &[new]);
        bench.let_others_run();
        [all, any, value].map(|signal| bench.value(signal))
    };
    assert_eq!(after(first, 0x20), [1, 1, 1]);
    assert_eq!(after(first, 0x11f), [1, 1, 0]);
    assert_eq!(after(second, 0), [1, 0, 0]);
    assert_eq!(after(first, 0), [0, 0, 0]);
}

#[test]
fn only_the_barrier_bit_keeps_packets_from_overlapping() {
    let bench = Bench::new();
    let queue = bench.queue(QueueKind::Aql, 0);
    bench.submit(&queue, dispatch(&bench, S_BRANCH_TO_ITSELF, 2, 0));
    let mut packet = dispatch(&bench, S_ENDPGM, 1, 0);
    bench.submit(&queue, packet);
    packet[0] |= BARRIER_BIT;
    bench.submit(&queue, packet);
    bench.let_others_run();
    assert_eq!(bench.counters.get(Counter::DispatchPackets), 2);
    assert_eq!(bench.get(queue.layout().read_index), 0);

    bench.device.destroy_queue(&queue);
    let executed = bench.counters.get(Counter::WaveInstructions);
    bench.let_others_run();
    assert_eq!(bench.counters.get(Counter::WaveInstructions), executed);
}

#[test]
fn a_suspended_queue_resumes() {
    let bench = Bench::new();
    let (queue, done) = (bench.queue(QueueKind::Aql, 0), bench.signal(1));
    queue.set_suspended(true);
    bench.submit(&queue, barrier_and([0; 2], done));
    bench.let_others_run();
    assert_eq!(bench.value(done), 1);
    queue.set_suspended(false);
    wait_until(|| bench.value(done) == 0);
}

#[test]
fn a_malformed_packet_raises_its_code_and_never_completes() {
    let bench = Bench::new();
    let done = bench.signal(1);
    let good = dispatch(&bench, S_ENDPGM, 1, done);
    for (word, value, code) in [
        (0, good[0] & !(3 << 16), 16),
        (3, 65540 << 32, 17),
        (4, 0, 18),
        (0, 4, 20),
        (0, good[0] | 1024 << 32, 21),
        (0, 9 << 16, 23),
        (4, 1 << 60, 6),
    ] {
        let (header, payload) = (bench.allocate(64), bench.allocate(8));
        bench.set(header + 24, &[payload, 5]);
        let mut packet = good;
        packet[word] = value;
        bench.submit(&bench.queue(QueueKind::Aql, header), packet);
        assert_eq!(bench.wait_to_hear(), Heard::QueueError(5));
        assert_eq!(bench.get(payload), 1 << (code - 1));
    }
    assert_eq!(bench.value(done), 1);
}

#[test]
fn without_an_error_event_the_inactive_signal_carries_the_error() {
    let bench = Bench::new();
    let (queue, inactive) = (bench.queue(QueueKind::Aql, 0), bench.signal(0));
    bench.set(queue.layout().read_index + 64, &[inactive]);
    bench.submit(&queue, [4, 0, 0, 0, 0, 0, 0, 0]);
    wait_until(|| bench.value(inactive) == 32);
}

#[test]
fn a_wild_signal_is_a_memory_fault() {
    let bench = Bench::new();
    bench.submit(&bench.queue(QueueKind::Aql, 0), barrier_and([0x7000, 0], 0));
    assert_eq!(
        bench.wait_to_hear(),
        Heard::Fault(MemoryFault { address: 0x7008, read_only: false })
    );
}
