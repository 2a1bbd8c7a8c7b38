//! The seed decides the order of work.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;

use hsa::Grain;
use rocdev_tests::program;

use crate::checked;
use crate::rig::{Packet, Rig, at, wait};

#[test]
fn a_seed_is_printed_and_repeats_its_order_of_workgroups() {
    let order = |seed| {
        let run = checked("mi210").options(["--seed", seed]);
        let outcome = run.program(program("checking/order.hip"), &[]).succeeded();
        assert!(outcome.stderr.contains(&format!("--seed {seed}")), "{outcome}");
        outcome.stdout
    };
    let [first, again, other] = ["7", "7", "8"].map(order);
    assert_eq!(first, again);
    assert_ne!(first, other);
}

#[test]
fn either_of_two_queues_may_run_first() {
    // The race is the point, so the kernel's findings are left out.
    checked("mi210").options(["--kernel", "none"]).run(|| {
        let rig = Rig::new(0);
        let (queues, last) = ([(); 2].map(|()| rig.queue()), rig.host(Grain::Fine));
        let race = |_| {
            let (gate, done) = (rig.signal(), rig.signal());
            done.store(2);
            for (number, queue) in queues.iter().enumerate() {
                queue.submit(Packet::wait(gate));
                queue.submit(rig.store(last, number).completing(done));
            }
            gate.store(0);
            wait(done);
            at(last).load(SeqCst)
        };
        assert_eq!(BTreeSet::from_iter((0..30).map(race)).len(), 2);
    });
}
