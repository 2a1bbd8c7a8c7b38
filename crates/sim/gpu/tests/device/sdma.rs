use std::sync::atomic::Ordering::SeqCst;

use rocdev_sim_gpu::{MemoryFault, QueueKind};

use crate::bench::{Bench, Heard};

const TRAP: [u32; 2] = [6, 9];

fn wide(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

fn copy(target: u64, source: u64, bytes: u32) -> Vec<u32> {
    [&[1, bytes - 1, 0][..], &wide(source), &wide(target)].concat()
}

/// Submits `packets` and a trap on a new queue.
fn submit(bench: &Bench, packets: &[&[u32]]) {
    let queue = bench.queue(QueueKind::Sdma, 0);
    let mut words = [&packets.concat()[..], &TRAP].concat();
    words.resize(words.len().next_multiple_of(2), 0);
    let pairs = words.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32);
    bench.set(queue.layout().ring, &pairs.collect::<Vec<_>>());
    queue.layout().doorbell.store(4 * words.len() as u64, SeqCst);
}

#[test]
fn a_fill_and_a_copy_longer_than_a_step_arrive_whole() {
    let bench = Bench::new();
    let bytes = 3 << 20;
    let [source, target] = [bytes + 8; 2].map(|bytes| bench.allocate(bytes));
    let fill = [&[11 | 2 << 30][..], &wide(source), &[0xabab_abab, bytes as u32 - 4]].concat();
    submit(&bench, &[&fill, &copy(target, source + 1, bytes as u32)]);
    assert_eq!(bench.wait_to_hear(), Heard::Interrupt(9));
    assert!((0..bytes - 8).step_by(8).all(|at| bench.get(target + at) == 0xabab_abab_abab_abab));
    assert_eq!(bench.get(target + bytes - 8), 0x00ab_abab_abab_abab);
}

#[test]
fn a_rectangle_honours_offsets_and_pitches() {
    let bench = Bench::new();
    let [source, target] = [4096; 2].map(|bytes| bench.allocate(bytes));
    bench.set(source, &Vec::from_iter(0..64));
    // Of 8-byte elements: 2 x 2 x 2, from (1, 1, 1) of 4 x 4 x 4, packed tightly.
    let from = [&wide(source)[..], &[1 | 1 << 16, 1 | 3 << 13, 15]].concat();
    let to = [&wide(target)[..], &[0, 1 << 13, 3]].concat();
    submit(&bench, &[&[1 | 4 << 8 | 3 << 29], &from, &to, &[1 | 1 << 16, 1]]);
    assert_eq!(bench.wait_to_hear(), Heard::Interrupt(9));
    let copied = Vec::from_iter((0..9).map(|index| bench.get(target + 8 * index)));
    assert_eq!(copied, [21, 22, 25, 26, 37, 38, 41, 42, 0]);
}

#[test]
fn a_memory_poll_waits_and_an_hdp_flush_does_not() {
    let bench = Bench::new();
    let [gate, done] = [1, 5].map(|value| bench.signal(value));
    let decrement = [&[10 | 47 << 25][..], &wide(done + 8), &wide(u64::MAX), &[0; 3]].concat();
    let poll = [&[8 | 0b1011 << 28][..], &wide(gate + 8), &[0, u32::MAX, 0]].concat();
    submit(&bench, &[&[8, 0, 1 << 31, 0, 0, 0], &decrement, &poll, &decrement]);
    bench.let_others_run();
    assert_eq!(bench.value(done), 4);
    bench.set(gate + 8, &[0]);
    assert_eq!(bench.wait_to_hear(), Heard::Interrupt(9));
    assert_eq!(bench.value(done), 3);
}

#[test]
fn a_copy_faults_at_the_first_byte_that_the_page_table_refuses() {
    let bench = Bench::new();
    let (page, alias) = (bench.allocate(8192), 0x5000_0000);
    let outcome = |target, source| {
        submit(&bench, &[&copy(target, source, 8192)]);
        bench.wait_to_hear()
    };
    let fault = |address, read_only| Heard::Fault(MemoryFault { address, read_only });
    bench.map(alias, page, 8192, false);
    assert_eq!(outcome(page, alias), Heard::Interrupt(9));
    assert_eq!(outcome(alias, page), fault(alias, true));
    bench.device.memory().unmap([0], alias + 4096..alias + 8192);
    assert_eq!(outcome(page, alias), fault(alias + 4096, false));
}
