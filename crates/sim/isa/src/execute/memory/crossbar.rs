//! DS instructions that move values between lanes, and touch no memory.

use crate::execute::{Context, Operation, on_wave, vectorised};
use crate::instruction::LdsFields;
use crate::lanes::{LANES, ZERO, active};
use crate::{Family, Target};

pub(super) fn bind(name: &str, fields: LdsFields, target: Target) -> Option<Operation> {
    // On gfx11, each half of a wave of 64 keeps to itself.
    let reach = if target.family() == Family::Gfx11 { 31 } else { 63 };
    match name {
        "permute_b32" => permute(fields, reach),
        "bpermute_b32" | "bpermute_fi_b32" => {
            let offset = u32::from(fields.offset);
            pull(fields, fields.data[0], reach, name.contains("_fi_"), move |_, address| {
                address.wrapping_add(offset) / 4
            })
        }
        "swizzle_b32" => {
            let sources: [u8; LANES] =
                std::array::from_fn(|lane| swizzle(fields.offset, lane as u8));
            pull(fields, fields.address, reach, false, move |lane, _| sources[lane].into())
        }
        _ => None,
    }
}

/// Each lane reads `register` in the lane that `source` of its number and address gives.
fn pull(
    fields: LdsFields,
    register: u16,
    reach: usize,
    reads_inactive: bool,
    source: impl Fn(usize, u32) -> u32 + Send + 'static,
) -> Option<Operation> {
    vectorised(
        #[inline(always)]
        move |Context { wave, simd, .. }| {
            let (exec, mut pulled) = (wave.exec(), ZERO);
            let (addresses, reach) =
                (wave.vector(fields.address), reach & (wave.width.lanes() - 1));
            for lane in 0..LANES {
                pulled[lane] = partner(reach, lane, source(lane, addresses[lane]));
            }
            let mut offered = *wave.vector(register);
            if !reads_inactive && exec != simd.width.all() {
                simd.merge_all(&mut offered, &ZERO, !exec & simd.width.all());
            }
            simd.look_up(&mut pulled, &offered);
            simd.merge_all(wave.vector_mut(fields.destination), &pulled, exec);
            Ok(())
        },
    )
}

/// The lane that `lane` gets to when it names `named`, of which only the bits of `reach` count.
#[inline(always)]
fn partner(reach: usize, lane: usize, named: u32) -> u32 {
    lane as u32 & !reach as u32 | named & reach as u32
}

fn permute(fields: LdsFields, reach: usize) -> Option<Operation> {
    on_wave(move |wave| {
        let mut pushed = ZERO;
        for lane in active(wave.exec()) {
            let address = wave.vector(fields.address)[lane].wrapping_add(fields.offset.into());
            pushed[partner(reach & (wave.width.lanes() - 1), lane, address / 4) as usize] =
                wave.vector(fields.data[0])[lane];
        }
        let exec = wave.exec();
        wave.vector_mut(fields.destination).merge(&pushed, exec);
    })
}

/// The lane that `lane` reads under a swizzle pattern. Each half of the wave keeps to itself.
fn swizzle(pattern: u16, lane: u8) -> u8 {
    let [low, middle, high] = [0, 5, 10].map(|shift| (pattern >> shift & 0x1f) as u8);
    let within = match pattern {
        // Bit reversal, for FFTs.
        0xe000.. => lane.reverse_bits() >> 3 >> low.count_ones() | lane & low,
        0xc000.. => {
            let step = if high & 1 != 0 { middle.wrapping_neg() } else { middle };
            lane & low | lane.wrapping_add(step) & !low
        }
        0x8000.. => lane & !3 | (pattern >> (2 * (lane & 3)) & 3) as u8,
        _ => (lane & low | middle) ^ high,
    };
    lane & 0x20 | within & 0x1f
}
