//! Packet sequences that break the rules of queues and signals.

use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use hsa::Grain;

use crate::rig::{AGENT, NONE, Packet, Queue, Rig, SYSTEM, at, wait, wait_until};
use crate::{assert_only_mistake_found, checked, machine_without_svm};

#[test]
fn a_dependency_between_queues_is_missing() {
    let report =
        ["missing dependency", "store (packet 1 of", "writes it", "copy (packet 1 of", "reads it"];
    // A queue that has a backlog skips its pauses only while it is alone.
    for (seed, backlog) in [("1", 0), ("2", 0), ("3", 0), ("1", 100)] {
        assert_only_mistake_found(checked("mi210").options(["--seed", seed]), &report, |mistake| {
            let rig = Rig::new(0);
            let ([first, second], [data, result]) =
                ([(); 2].map(|()| rig.queue()), [(); 2].map(|()| rig.vram()));
            let [gate, stored, copied] = [(); 3].map(|()| rig.signal());
            first.submit(Packet::wait(gate));
            first.submit(rig.store(data, 7).without_barrier_bit().completing(stored));
            (0..backlog).for_each(|_| _ = first.submit(Packet::fence(NONE, NONE)));
            second.submit(Packet::wait(if mistake { gate } else { stored }));
            second.submit(rig.copy(result, data).without_barrier_bit().completing(copied));
            rig.let_device_look();
            gate.store(0);
            [stored, copied].into_iter().for_each(wait);
        });
    }
}

#[test]
fn a_dispatch_on_gfx12_acquires_at_agent_scope() {
    assert_only_mistake_found(
        checked("rx9070xt"),
        &["on gfx12, every dispatch", "for store"],
        |mistake| {
            let rig = Rig::new(0);
            let acquire = if mistake { AGENT } else { SYSTEM };
            rig.run(&rig.queue(), rig.store(rig.vram(), 7).fences(acquire, SYSTEM));
        },
    );
}

#[test]
fn packets_without_the_barrier_bit_overlap() {
    assert_only_mistake_found(checked("mi210"), &["missing dependency"], |mistake| {
        let rig = Rig::new(0);
        let (queue, data, gate, done) = (rig.queue(), rig.vram(), rig.signal(), rig.signal());
        let copy = rig.copy(rig.vram(), data).completing(done);
        queue.submit(Packet::wait(gate));
        queue.submit(rig.store(data, 7));
        queue.submit(if mistake { copy.without_barrier_bit() } else { copy });
        gate.store(0);
        wait(done);
    });
}

/// The waiter is behind a closed gate while its signal completes and is armed again.
#[test]
fn a_signal_is_reused_before_a_barrier_has_seen_it() {
    let report = ["signal re-armed while a packet depends on it", "packet 1 of queue"];
    assert_only_mistake_found(checked("mi210"), &report, |mistake| {
        let rig = Rig::new(0);
        let [producer, consumer] = [(); 2].map(|()| rig.queue());
        let [gate, reused, consumed] = [(); 3].map(|()| rig.signal());
        let produce = || {
            reused.store(1);
            producer.submit(rig.store(rig.vram(), 1).completing(reused));
            wait(reused);
        };
        consumer.submit(Packet::wait(gate));
        consumer.submit(Packet::wait(reused).completing(consumed));
        produce();
        if mistake {
            produce();
        }
        gate.store(0);
        wait(consumed);
        produce();
    });
}

#[test]
fn a_signal_is_reused_before_a_copy_has_seen_it() {
    let report = ["signal re-armed while a packet depends on it", "a copy of queue"];
    assert_only_mistake_found(checked("mi210"), &report, |mistake| {
        let rig = Rig::new(0);
        let (queue, gate, reused) = (rig.queue(), rig.signal(), rig.signal());
        let copies = [gate, reused]
            .map(|after| rig.download(rig.host(Grain::Fine), rig.vram(), Some(after)));
        for _ in 0..1 + usize::from(mistake) {
            reused.store(1);
            queue.submit(rig.store(rig.vram(), 1).completing(reused));
            wait(reused);
        }
        gate.store(0);
        copies.into_iter().for_each(wait);
    });
}

#[test]
fn two_packets_share_one_arming_of_a_signal() {
    assert_only_mistake_found(checked("mi210"), &["still to lower it"], |mistake| {
        let rig = Rig::new(0);
        let (queue, shared) = (rig.queue(), rig.signal());
        shared.store(if mistake { 1 } else { 2 });
        queue.publish(rig.store(rig.vram(), 1).completing(shared));
        queue.submit(rig.store(rig.vram(), 1).completing(shared));
        rig.run(&queue, rig.store(rig.vram(), 1));
    });
}

/// Calls `meddle` with the index of a dispatch that has been published and has not started.
fn while_queued(rig: &Rig, dispatch: Packet, meddle: impl FnOnce(&Queue, u64)) {
    let (queue, gate, done) = (rig.queue(), rig.signal(), rig.signal());
    queue.submit(Packet::wait(gate));
    let index = queue.submit(dispatch.completing(done));
    rig.let_device_look();
    meddle(&queue, index);
    gate.store(0);
    wait(done);
}

#[test]
fn a_packet_changes_after_publication() {
    let report = ["packet changed after publication", "packet 1 of", "offset 40"];
    assert_only_mistake_found(checked("mi210"), &report, |mistake| {
        let rig = Rig::new(0);
        let [dispatch, other] = [1, 2].map(|value| rig.store(rig.vram(), value));
        let arguments = if mistake { other } else { dispatch }.arguments();
        while_queued(&rig, dispatch, |queue, index| {
            queue.word(index, 5).store(arguments as u64, SeqCst)
        });
    });
}

#[test]
fn the_arguments_of_a_queued_dispatch_are_overwritten() {
    let report = ["kernel arguments overwritten", "store (packet 1 of", "byte 16 of"];
    assert_only_mistake_found(checked("mi210"), &report, |mistake| {
        let rig = Rig::new(0);
        let dispatch = rig.store(rig.vram(), 1);
        let offset = if mistake { 16 } else { 1024 };
        while_queued(&rig, dispatch, |_, _| at(dispatch.arguments() + offset).store(2, SeqCst));
    });
}

/// Calls `meddle` while a kernel runs if that is the `mistake`, and otherwise after it.
fn around_a_kernel(rig: &Rig, arguments: usize, mistake: bool, meddle: impl FnOnce()) {
    let (queue, flag, done) = (rig.queue(), rig.host(Grain::Fine), rig.signal());
    queue.submit(rig.dispatch_with("hold", arguments, [flag, 0, 0]).completing(done));
    wait_until(|| at(flag).load(SeqCst) == 1);
    let mut meddle = Some(meddle);
    meddle.take_if(|_| mistake).into_iter().for_each(|meddle| meddle());
    at(flag).store(2, SeqCst);
    wait(done);
    meddle.into_iter().for_each(|meddle| meddle());
}

#[test]
fn the_arguments_of_a_running_dispatch_are_overwritten() {
    assert_only_mistake_found(checked("mi210"), &["kernel arguments overwritten"], |mistake| {
        let rig = Rig::new(0);
        let arguments = rig.vram();
        around_a_kernel(&rig, arguments, mistake, || at(arguments).store(1, SeqCst));
    });
}

#[test]
fn memory_is_freed_under_a_running_dispatch() {
    let report = ["memory freed under running work", "hold (packet 0 of"];
    assert_only_mistake_found(checked("mi210"), &report, |mistake| {
        let rig = Rig::new(0);
        let arguments = rig.freeable_host(Grain::Fine);
        around_a_kernel(&rig, arguments.address(), mistake, || drop(arguments));
    });
}

#[test]
fn memory_is_unmapped_under_a_running_dispatch() {
    let file = machine_without_svm();
    let run = checked(file.path().to_str().unwrap());
    assert_only_mistake_found(run, &["memory unmapped under running work"], |mistake| {
        #[repr(align(4096))]
        struct Page(#[expect(dead_code, reason = "the GPU uses it")] [u32; 1024]);
        let (rig, page) = (Rig::new(0), Box::leak(Box::new(Page([0; 1024]))));
        let (pin, queue, flag) =
            (rig.pin(ptr::from_mut(page).addr()), rig.queue(), rig.host(Grain::Fine));
        let (done, held) = (rig.signal(), rig.signal());
        // Packets complete in order, so the copy has done its work and cannot complete.
        queue.submit(
            rig.dispatch_with("hold", rig.host(Grain::Fine), [flag, 0, 0]).completing(held),
        );
        queue
            .submit(rig.copy(rig.vram(), pin.gpu_address()).without_barrier_bit().completing(done));
        let marker = rig.host(Grain::Fine);
        wait_until(|| at(flag).load(SeqCst) == 1);
        // By now the copy, which started first, has had more than its longest delay.
        for _ in 0..50 {
            rig.run(&rig.queue(), rig.store(marker, 1));
        }
        let mut pin = Some(pin);
        pin.take_if(|_| mistake);
        at(flag).store(2, SeqCst);
        wait(done);
    });
}

#[test]
fn a_doorbell_is_not_rung() {
    assert_only_mistake_found(checked("mi210"), &["missing doorbell", "packet 1 of"], |mistake| {
        let rig = Rig::new(0);
        let (queue, done) = (rig.queue(), rig.signal());
        rig.run(&queue, rig.store(rig.vram(), 1));
        let index = queue.publish(rig.store(rig.vram(), 1).completing(done));
        if !mistake {
            queue.0.ring_doorbell(index);
        }
        wait(done);
    });
}

#[test]
fn a_cooperative_grid_does_not_fit() {
    let report = ["cooperative grid cannot be resident", "105 workgroups", "holds 104"];
    assert_only_mistake_found(checked("mi210"), &report, |mistake| {
        let rig = Rig::new(0);
        let queue = Queue(hsa::Queue::cooperative(rig.gpu).unwrap());
        rig.run(&queue, rig.store(rig.vram(), 1).filling_units(104 + u64::from(mistake)));
    });
}
