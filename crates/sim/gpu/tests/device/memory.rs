use rocdev_sim_gpu::{SvmAttributes, SvmError};
use sim_machine::Counter;

use crate::bench::Bench;

const PAGE: u64 = 4096;

/// The address of eight pages of this process.
fn host_pages() -> u64 {
    (vec![0u8; 9 * PAGE as usize].leak().as_ptr() as u64).next_multiple_of(PAGE)
}

#[test]
fn svm_attributes_are_kept_page_by_page() {
    let (bench, start) = (Bench::new(), host_pages());
    let memory = bench.device.memory();
    let pages = |first, end| start + first * PAGE..start + end * PAGE;
    memory.set_svm(pages(0, 8), |page| page.preferred_location = 7).unwrap();
    assert!(memory.region(0, start).is_none(), "no GPU has access yet");

    memory.set_svm(pages(2, 6), |page| (page.access, page.preferred_location) = (1, 0)).unwrap();
    memory.set_svm(pages(4, 8), |page| page.flags &= !2).unwrap();
    let (range, region) = memory.region(0, start + 5 * PAGE).unwrap();
    assert_eq!((range, region.coherent, region.host_offset), (pages(4, 6), false, 0));
    assert_eq!(memory.svm(pages(0, 2)).unwrap().0.preferred_location, 7);
    let (common, any_flags) = memory.svm(pages(0, 8)).unwrap();
    assert_eq!(common.preferred_location, SvmAttributes::NOWHERE);
    assert_eq!((common.access, common.flags & 2, any_flags & 2), (0, 0, 2));
    assert_eq!(bench.counters.get(Counter::SvmBytesLive), 4 * PAGE);

    memory.forget_host_pages(pages(0, 3));
    assert!(memory.region(0, start + 2 * PAGE).is_none());
    assert_eq!(bench.counters.get(Counter::SvmBytesLive), 3 * PAGE);
}

#[test]
fn svm_is_only_for_the_programs_own_pages() {
    let (bench, start) = (Bench::new(), host_pages());
    let memory = bench.device.memory();
    assert_eq!(memory.set_svm(PAGE..2 * PAGE, |_| ()), Err(SvmError::NoSuchPages));
    bench.map(start + PAGE, bench.allocate(PAGE), PAGE, true);
    assert_eq!(memory.set_svm(start..start + 4 * PAGE, |_| ()), Err(SvmError::AlreadyMapped));
}
