use std::thread;

use sim_gpu::{Host, Location, MemoryFault};
use sim_machine::Machine;

use super::wait::FOREVER;
use super::*;
use crate::abi::EventData;
use crate::ledger::{Account, Ledger};
use crate::memory::Store;

const SIGNAL: u32 = 0;
const MEMORY_FAULT: u32 = 8;

fn events() -> Events {
    let (gpus, counters) = (Machine::load("mi210").unwrap().gpus(), Counters::private());
    let account = Account::open(Ledger::open(0, 0).unwrap()).unwrap();
    let page =
        Store::new(&[], account, counters).unwrap().allocate(8 * 4096, PAGE_BYTES, Location::Host);
    let events = Events::new(&gpus, counters);
    events.adopt_mailboxes(Arc::new(page.unwrap())).unwrap();
    events
}

fn create(events: &Events, kind: u32) -> Result<u32> {
    let mut args = abi::CreateEvent::default();
    (args.kind, args.auto_reset) = (kind, 1);
    events.create(&mut args, |_| Err(EINVAL)).map(|()| args.event_id)
}

fn entry(id: u32, last_age: u64) -> EventData {
    let mut entry = EventData::default();
    (entry.event_id, entry.payload[0]) = (id, last_age);
    entry
}

/// The details of the event, if it has fired.
fn poll(events: &Events, id: u32, last_age: u64) -> Option<[u64; 4]> {
    let mut entries = [entry(id, last_age)];
    events.wait_for(&mut entries, 1, 0, || ()).unwrap().then_some(entries[0].payload)
}

#[test]
fn a_firing_with_no_waiter_satisfies_one_wait() {
    let events = events();
    let id = create(&events, SIGNAL).unwrap();
    assert_eq!(poll(&events, id, 0), None);
    events.set(&id).unwrap();
    assert!(poll(&events, id, 0).is_some());
    assert_eq!(poll(&events, id, 0), None);
}

#[test]
fn an_age_reveals_a_firing_that_another_waiter_consumed() {
    let events = events();
    let id = create(&events, SIGNAL).unwrap();
    events.set(&id).unwrap();
    poll(&events, id, 0);
    assert_eq!(poll(&events, id, 1), Some([2, 0, 0, 0]));
    assert_eq!(poll(&events, id, 2), None);
}

#[test]
fn an_interrupt_finds_the_written_mailbox_whatever_its_hint() {
    let events = events();
    let [idle, written] = [SIGNAL; 2].map(|kind| create(&events, kind).unwrap());
    events.mailboxes().unwrap()[written as usize].store(written.into(), SeqCst);
    events.interrupt(idle);
    assert_eq!(
        (poll(&events, idle, 0).is_some(), poll(&events, written, 0).is_some()),
        (false, true)
    );
}

#[test]
fn mailboxes_run_out_and_are_reused() {
    let events = events();
    assert_eq!((0..5000).map_while(|_| create(&events, SIGNAL).ok()).count(), 4095);
    assert_eq!(create(&events, SIGNAL), Err(Errno(libc::ENOSPC)));
    events.destroy(&70).unwrap();
    assert_eq!(events.set(&70), Err(EINVAL));
    assert_eq!(create(&events, SIGNAL), Ok(70));
    assert_eq!(poll(&events, 70, 1), None);
}

#[test]
fn a_fault_carries_its_page_and_gpu() {
    let events = events();
    let id = create(&events, MEMORY_FAULT).unwrap();
    events.memory_fault(0, MemoryFault { address: 0x5123, read_only: true });
    assert_eq!(poll(&events, id, 0), Some([1 << 32, 0, 0x5000, events.gpu_ids[0].into()]));
}

#[test]
fn destroying_an_event_fails_its_waiter() {
    let events = events();
    let id = create(&events, SIGNAL).unwrap();
    let result = events.wait_for(&mut [entry(id, 0)], 1, FOREVER, || events.destroy(&id).unwrap());
    assert_eq!(result, Err(Errno(libc::EIO)));
}

#[test]
fn no_wakeup_is_lost_between_two_threads() {
    let events = events();
    let [ping, pong] = [SIGNAL; 2].map(|kind| create(&events, kind).unwrap());
    let wait = |id| assert_eq!(events.wait_for(&mut [entry(id, 0)], 1, 60_000, || ()), Ok(true));
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..500 {
                wait(ping);
                events.set(&pong).unwrap();
            }
        });
        for _ in 0..500 {
            events.set(&ping).unwrap();
            wait(pong);
        }
    });
}
