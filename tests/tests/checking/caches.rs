//! Without its fence, coarse-grained memory really is stale.

use std::sync::atomic::Ordering::SeqCst;

use hsa::Grain;
use rocdev_tests::program;

use crate::rig::{AGENT, NONE, Packet, Rig, SYSTEM, at, wait};
use crate::{assert_finds, assert_only_mistake_found, checked};

fn scope(mistake: bool) -> u64 {
    if mistake { AGENT } else { SYSTEM }
}

#[test]
fn the_cpu_sees_coarse_grained_writes_only_after_a_system_release() {
    checked("mi210").run(|| {
        let rig = Rig::new(0);
        let queue = rig.queue();
        let places = [rig.vram(), rig.host(Grain::Coarse), rig.host(Grain::Fine)];
        let seen = || places.map(|place| at(place).load(SeqCst));
        for place in places {
            rig.run(&queue, rig.store(place, 7).fences(SYSTEM, AGENT));
        }
        assert_eq!(seen(), [0, 0, 7]);
        rig.run(&queue, rig.store(rig.vram(), 0));
        assert_eq!(seen(), [7, 7, 7]);
    });
}

#[test]
fn a_copy_engine_needs_a_system_release() {
    let report = ["missing release", "by a copy engine", "store wrote it on GPU 0"];
    assert_only_mistake_found(checked("mi210"), &report, |mistake| {
        let rig = Rig::new(0);
        let (data, result) = (rig.vram(), rig.host(Grain::Fine));
        rig.run(&rig.queue(), rig.store(data, 7).fences(SYSTEM, scope(mistake)));
        wait(rig.download(result, data, None));
        assert_eq!(at(result).load(SeqCst), if mistake { 0 } else { 7 });
    });
}

#[test]
fn a_peer_needs_a_system_release() {
    let report = ["missing release", "at copy+0x", "GPU 1", "store wrote it on GPU 0"];
    assert_only_mistake_found(checked("mi250x-node"), &report, |mistake| {
        let [writer, reader] = [0, 1].map(Rig::new);
        let (data, result) = (writer.vram(), reader.host(Grain::Fine));
        writer.run(&writer.queue(), writer.store(data, 7).fences(SYSTEM, scope(mistake)));
        reader.run(&reader.queue(), reader.copy(result, data));
        assert_eq!(at(result).load(SeqCst), if mistake { 0 } else { 7 });
    });
}

#[test]
fn a_line_that_was_read_stays_stale_until_a_system_acquire() {
    assert_only_mistake_found(checked("mi210"), &["missing acquire", "at copy+0x"], |mistake| {
        let rig = Rig::new(0);
        let (queue, result) = (rig.queue(), rig.host(Grain::Fine));
        let places =
            [(rig.vram(), true), (rig.host(Grain::Coarse), true), (rig.host(Grain::Fine), false)];
        for (data, is_cached) in places {
            rig.run(&queue, rig.copy(result, data));
            // A neighbour of the word that was read.
            at(data + 4).store(7, SeqCst);
            rig.run(&queue, rig.copy(result, data + 4).fences(scope(mistake), SYSTEM));
            assert_eq!(at(result).load(SeqCst), if mistake && is_cached { 0 } else { 7 });
        }
    });
}

#[test]
fn recycled_kernel_arguments_need_a_system_acquire() {
    assert_only_mistake_found(checked("mi210"), &["missing acquire", "at store+0x"], |mistake| {
        let rig = Rig::new(0);
        let (queue, arguments, result) =
            (rig.queue(), rig.host(Grain::Coarse), rig.host(Grain::Fine));
        for value in [1, 2] {
            let dispatch = rig.dispatch_with("store", arguments, [result, 0, value]);
            rig.run(&queue, dispatch.fences(scope(mistake), SYSTEM));
        }
        assert_eq!(at(result).load(SeqCst), if mistake { 1 } else { 2 });
    });
}

/// One dispatch writes and the next reads, with these fences between them.
fn hand_over(rig: &Rig, data: usize, release: u64, between: Option<Packet>, acquire: u64) {
    let queue = rig.queue();
    queue.submit(rig.store(data, 7).fences(SYSTEM, release));
    between.map(|packet| queue.submit(packet));
    rig.run(&queue, rig.copy(rig.vram(), data).fences(acquire, SYSTEM));
}

#[test]
fn a_dispatch_needs_an_agent_acquire_to_read_what_an_earlier_one_wrote() {
    let report = ["missing acquire: no fence of agent scope", "store (packet 0", "copy (packet 1"];
    assert_only_mistake_found(checked("mi210"), &report, |mistake| {
        let rig = Rig::new(0);
        hand_over(&rig, rig.vram(), AGENT, None, if mistake { NONE } else { AGENT });
    });
}

#[test]
fn an_l2_for_each_xcc_needs_an_agent_release_too() {
    let report = ["missing release: a write may still be in the L2 cache of another XCC"];
    assert_only_mistake_found(checked("mi300x-node"), &report, |mistake| {
        let rig = Rig::new(0);
        hand_over(&rig, rig.vram(), if mistake { NONE } else { AGENT }, None, AGENT);
    });
}

#[test]
fn no_fence_of_its_own_is_needed_after_a_barriers_or_for_fine_grained_memory() {
    checked("mi210").run(|| {
        let rig = Rig::new(0);
        hand_over(&rig, rig.vram(), NONE, Some(Packet::fence(AGENT, NONE)), NONE);
        hand_over(&rig, rig.host(Grain::Fine), NONE, None, NONE);
    });
}

#[test]
fn amds_runtime_misses_a_release_before_a_copy_that_it_moves_to_another_gpu() {
    let (machine, program) = (|| checked("mi210-dual-socket"), program("checking/moved-copy.hip"));
    machine().program(&program, &[]).succeeded();
    let outcome = machine().options(["--runtime", "amd"]).program(&program, &[]);
    assert_finds(&outcome, &["missing release", "by a copy engine", "set(int*) wrote it on GPU 1"]);
}

/// That fault keeps this program out of the suite that checks AMD's runtime.
#[test]
fn amds_runtime_orders_random_work_on_one_gpu() {
    let run = checked("mi210-small-bar").options(["--runtime", "amd"]);
    run.program(program("programs/stress-order.hip"), &[]).succeeded();
}

#[test]
fn the_packet_log_puts_an_hdp_flush_before_the_packet_that_follows_it() {
    let outcome = rocdev_tests::machine("mi210-dual-socket").log_packets().run(|| {
        let rig = Rig::new(1);
        let queue = rig.queue();
        rig.run(&queue, rig.store(rig.vram(), 0));
        rig.gpu.hdp_registers().unwrap().flush();
        rig.run(&queue, rig.store(rig.vram(), 0));
    });
    let last = outcome.packets.iter().rev().take(3).map(|line| line["kind"].as_str().unwrap());
    assert_eq!(Vec::from_iter(last), ["dispatch", "hdp_flush", "dispatch"]);
}
