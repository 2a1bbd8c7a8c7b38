//! The table under every interleaving of its users, checked with loom, which also reports any two
//! accesses to a slot's value that the table does not order.

#[allow(dead_code, reason = "the other test uses the rest")]
#[path = "../src/table.rs"]
mod table;

mod sync {
    pub use loom::cell::UnsafeCell;
    pub use loom::sync::atomic::{AtomicU32, AtomicU64};

    pub struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(value.into())
        }

        pub fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }
}

use std::sync::Arc;

use loom::thread;
use table::{Ref, Table};

/// A number, and a token whose count shows whether the object has been dropped.
type Object = (u32, Arc<()>);

/// Runs `race` on an object numbered 1, of which it must leave no reference.
fn model(race: fn(&'static Table<Object>, Ref<Object>)) {
    loom::model(move || {
        let (table, token) = (&*Box::leak(Box::new(Table::new(1, 0))), Arc::new(()));
        race(table, table.insert(0, (1, token.clone())).unwrap());
        assert_eq!(Arc::strong_count(&token), 1);
    });
}

#[test]
fn a_number_never_finds_the_next_occupant_of_its_slot() {
    model(|table, object| {
        let number = object.give().number();
        let user = thread::spawn(move || table.by_number(number).map(|found| found.0));
        assert!(object.release());
        drop(object);
        table.insert(0, (2, Arc::default())).unwrap().give();
        assert_ne!(user.join().unwrap(), Some(2));
    });
}

#[test]
fn an_address_finds_a_whole_object_or_none_and_a_weak_name_only_its_own() {
    model(|table, object| {
        let (address, weak) = (object.address(), object.downgrade());
        let user = thread::spawn(move || {
            assert!(weak.upgrade().is_none_or(|found| found.0 == 1));
            assert!(table.by_address(address).is_none_or(|found| matches!(found.0, 1 | 2)));
        });
        drop(object);
        let _successor = table.insert(0, (2, Arc::default()));
        user.join().unwrap();
    });
}

#[test]
fn of_two_releases_of_one_reference_one_succeeds() {
    model(|table, object| {
        let number = object.give().number();
        drop(object);
        let release = move || table.by_number(number).is_some_and(|found| found.release());
        let other = thread::spawn(release);
        assert_ne!(release(), other.join().unwrap());
    });
}

#[test]
fn a_reference_can_be_released_as_soon_as_it_is_given() {
    model(|table, object| {
        let address = object.address();
        let release = move || table.by_address(address).is_some_and(|found| found.release());
        let other = thread::spawn(release);
        assert_eq!(object.give().0, 1);
        drop(object);
        assert!(other.join().unwrap() || release());
    });
}
