//! Which handles resolve, and for how long.

use std::sync::Arc;

use rocdev_handles::Table;

#[test]
fn only_held_numbers_of_the_same_table_resolve() {
    static NUMBERS: Table<u32> = Table::new(1, 0);
    static OTHERS: Table<u32> = Table::new(2, 0);
    let add = |table: &'static Table<u32>, value| table.insert(0, value).unwrap().give().number();
    let stale = add(&NUMBERS, 0);
    assert!(NUMBERS.by_number(stale).unwrap().release());
    let handles: Vec<_> = (0..1000).map(|value| add(&NUMBERS, value)).collect();
    assert!(handles.iter().zip(0..).all(|(it, value)| *NUMBERS.by_number(*it).unwrap() == value));
    assert_eq!(NUMBERS.all().map(|it| it.number()).collect::<Vec<_>>(), handles);

    let (first, on_stack) = (handles[0], (&raw const stale).addr());
    for bad in [stale, add(&OTHERS, 0), first + 1, first + 0xfff_fff0, 0, on_stack, usize::MAX] {
        assert!(NUMBERS.by_number(bad).is_none(), "{bad:#x}");
    }
}

#[test]
fn a_stale_address_stays_invalid_while_its_slot_rests() {
    const RESTING: usize = 100;
    static TABLE: Table<u32> = Table::new(0, RESTING);
    static OTHERS: Table<u32> = Table::new(0, RESTING);
    let kept: Vec<_> = (0..1000).map(|value| TABLE.insert(77, value).unwrap()).collect();
    // SAFETY: a slot starts with the word that it was given.
    assert_eq!(unsafe { *(kept[500].address() as *const usize) }, 77);
    let first = TABLE.insert(0, 7).unwrap();
    let (weak, stale, foreign) = (first.downgrade(), first.address(), OTHERS.insert(0, 0).unwrap());
    drop(first);
    for _ in 0..RESTING {
        assert_ne!(TABLE.insert(0, 0).unwrap().address(), stale);
    }
    for bad in [0, stale, foreign.address(), kept[0].address() + 8, usize::MAX] {
        assert!(TABLE.by_address(bad).is_none(), "{bad:#x}");
    }
    assert!(kept.iter().all(|it| *TABLE.by_address(it.address()).unwrap() == **it));

    let successor = TABLE.insert(0, 1).unwrap();
    assert_eq!(successor.address(), stale);
    assert!(!weak.is_alive() && weak.upgrade().is_none());
}

#[test]
fn an_object_outlives_the_programs_references_until_the_last_user_leaves() {
    static TABLE: Table<Arc<()>> = Table::new(1, 0);
    let object = Arc::new(());
    let user = TABLE.insert(0, object.clone()).unwrap();
    assert_eq!(user.give().give().given(), 2);
    assert_eq!([(); 3].map(|()| user.release()), [true, true, false]);
    assert!(TABLE.by_number(user.number()).is_none() && TABLE.all().next().is_none());
    assert!(TABLE.by_address(user.address()).is_some());
    assert_eq!(Arc::strong_count(&object), 2);
    drop(user);
    assert_eq!(Arc::strong_count(&object), 1);
}
