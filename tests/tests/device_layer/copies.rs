//! Copies and fills along every path.

use rocdev::raw::{Extent, Fill, MemoryError, Pattern, Pitched, Transfer};
use rocdev::{Error, ManagedBuffer, PinnedBuffer};
use rocdev_tests::{Run, machine};

use crate::support::*;

const GUARD: u8 = 0xee;

fn two_gpus(keys: &str) -> Run {
    described(&format!("{keys}\n[[cpu]]\n[[gpu]]\nmodel = 'mi210'\n[[gpu]]\nmodel = 'mi210'"))
}

/// Memory of each kind, `size` bytes of each, and what keeps it alive.
fn every_kind(size: usize) -> ([usize; 5], impl Sized) {
    let on = |index| gpu(index).new_stream().unwrap().zeros::<u8>(size).unwrap();
    let (mut pageable, local, peer) = (vec![0u8; size], on(0), on(1));
    let pinned = PinnedBuffer::<u8>::zeros(gpu(0), size).unwrap();
    let managed = ManagedBuffer::<u8>::zeros(gpu(0), size).unwrap();
    runtime().devices().for_each(|device| device.synchronize().unwrap());
    let addresses = [
        pageable.as_mut_ptr() as usize,
        pinned.address(),
        managed.address(),
        local.address(),
        peer.address(),
    ];
    (addresses, (pageable, pinned, managed, local, peer))
}

/// Copies a box between every two kinds of memory, and compares all bytes with a copy on the host.
fn copy_between_all_kinds(extent: Extent, to: Pitched, from: Pitched, size: usize) {
    let stream = gpu(0).new_stream().unwrap();
    let ((targets, _kept), (sources, _also_kept)) = (every_kind(size), every_kind(size));
    let (data, guards) = (pattern(size, extent.width), vec![GUARD; size]);
    let mut expected = guards.clone();
    for (y, z) in (0..extent.depth).flat_map(|z| (0..extent.height).map(move |y| (y, z))) {
        let row = |it: Pitched| it.address + y * it.row_pitch + z * it.slice_pitch;
        expected[row(to)..][..extent.width].copy_from_slice(&data[row(from)..][..extent.width]);
    }
    // SAFETY: every range is inside memory that lives to the end, and one stream orders all uses.
    let copy = |transfer| unsafe { stream.copy_raw(&transfer) }.unwrap();
    for (source_kind, source) in sources.into_iter().enumerate() {
        copy(Transfer::linear(source, data.as_ptr() as usize, size));
        for (target_kind, target) in targets.into_iter().enumerate() {
            let mut seen = vec![0; size];
            copy(Transfer::linear(target, guards.as_ptr() as usize, size));
            let to = Pitched { address: target + to.address, ..to };
            copy(Transfer { to, from: Pitched { address: source + from.address, ..from }, extent });
            copy(Transfer::linear(seen.as_mut_ptr() as usize, target, size));
            assert!(seen == expected, "{extent:?} from kind {source_kind} to kind {target_kind}");
        }
    }
}

#[test]
fn linear_copies_of_any_size_and_alignment_are_exact() {
    for run in [two_gpus(""), two_gpus("svm = false\npcie_peers = false")] {
        run.run(|| {
            for size in [1, 15, 17, 4097, 16 * 1024 + 1, MIB + 33] {
                let (to, from) = (Pitched::linear(3), Pitched::linear(size % 5));
                copy_between_all_kinds(Extent::linear(size), to, from, size + 40);
            }
        });
    }
}

#[test]
fn pitched_copies_touch_only_their_rows() {
    for run in [two_gpus(""), two_gpus("pcie_peers = false")] {
        run.run(|| {
            for (width, height, depth) in [(3, 70, 1), (100, 5, 3), (9000, 20, 2)] {
                let spaced = |address, gap| Pitched {
                    address,
                    row_pitch: width + gap,
                    slice_pitch: (width + gap) * (height + 1),
                };
                let (to, from) = (spaced(5, 13), spaced(2, 1));
                copy_between_all_kinds(
                    Extent { width, height, depth },
                    to,
                    from,
                    to.slice_pitch * depth + 5,
                );
            }
        });
    }
}

#[test]
fn a_large_pageable_copy_pins_in_pieces_and_keeps_no_pin() {
    let pins = |threshold_mib: &str, size: usize| {
        let run = mi210_with("svm = false").env("GPU_PINNED_MIN_XFER_SIZE", threshold_mib);
        let outcome = run.run(|| {
            let stream = gpu(0).new_stream().unwrap();
            let mut data = vec![1u8; size];
            data[size - 1] = 2;
            let (buffer, mut back) = (stream.zeros::<u8>(size).unwrap(), vec![0u8; size]);
            let (source, target) = (data.as_ptr() as usize, back.as_mut_ptr() as usize);
            for (to, from) in [(buffer.address(), source), (target, buffer.address())] {
                // SAFETY: each has `size` bytes, which nothing else uses meanwhile.
                unsafe { stream.copy_raw_blocking(&Transfer::linear(to, from, size)) }.unwrap();
            }
            assert!(back == data);
        });
        [
            outcome.stat("userptr_pins") - outcome.stat("userptr_pins_live"),
            outcome.stat("userptr_pins_live"),
        ]
    };
    let [released, live] = pins("1", 2 * MIB);
    assert_eq!(pins("1", 70 * MIB), [released + 4, live]);
    assert_eq!(pins("100", 2 * MIB)[0], released - 2, "below the threshold it is staged");
}

#[test]
fn read_only_pages_can_be_uploaded() {
    static CONSTANT: [u8; MIB + 1] = [7; MIB + 1];
    mi210_with("svm = false").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        assert!(stream.download(&stream.upload(&CONSTANT).unwrap()).unwrap() == CONSTANT);
    });
}

#[test]
fn fills_repeat_their_pattern_within_their_rows() {
    machine("mi210").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        for (size, count, height) in
            [(1, 1, 1), (1, 1000, 1), (2, 9, 7), (4, 67, 3), (8, 3, 2), (16, 5, 4)]
        {
            let (width, value) = (size * count, pattern(size, 1));
            let row_pitch = width + 16;
            let mut expected = vec![GUARD; row_pitch * height + size];
            let buffer = stream.upload(&expected).unwrap();
            for row in expected[size..].chunks_mut(row_pitch) {
                row[..width].copy_from_slice(&value.repeat(count));
            }
            let to = Pitched { address: buffer.address() + size, row_pitch, slice_pitch: 0 };
            let fill = Fill {
                to,
                extent: Extent { width, height, depth: 1 },
                pattern: Pattern::new(&value).unwrap(),
            };
            // SAFETY: the rows are inside the buffer, which one stream uses.
            unsafe { stream.fill_raw(&fill) }.unwrap();
            assert_eq!(stream.download(&buffer).unwrap(), expected, "{fill:?}");
        }
    });
}

#[test]
fn ranges_that_are_not_memory_are_refused() {
    machine("mi210").run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let (buffer, mut host) = (stream.zeros::<u8>(100).unwrap(), [0u8; 200]);
        let (device, host) = (buffer.address(), host.as_mut_ptr() as usize);
        let freed = stream.zeros::<u8>(8 * MIB).unwrap();
        let stale = stream.synchronize().map(move |()| { freed }.address()).unwrap();
        // SAFETY: none of these copies starts.
        let refusal =
            |to, from, size| match unsafe { stream.copy_raw(&Transfer::linear(to, from, size)) } {
                Err(Error::Memory(error)) => error,
                other => panic!("{other:?}"),
            };
        assert_eq!(
            refusal(host, device + 1, 100),
            MemoryError::OutOfBounds { address: device + 1, size: 100 }
        );
        assert_eq!(refusal(device, 0, 4), MemoryError::InvalidRange { address: 0, size: 4 });
        assert_eq!(refusal(device, stale, 4), MemoryError::Unknown(stale));
        assert_eq!(refusal(host, 0xdead_0000, 4), MemoryError::Unknown(0xdead_0000));
    });
}
