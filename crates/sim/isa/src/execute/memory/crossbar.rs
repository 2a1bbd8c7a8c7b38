//! DS instructions that move values between lanes, and touch no memory.

use crate::LANES;
use crate::execute::{Operation, on_wave};
use crate::instruction::LdsFields;
use crate::lanes::{ZERO, active};

pub(super) fn bind(verb: &str, fields: LdsFields) -> Option<Operation> {
    match verb {
        "permute" => permute(fields),
        "bpermute" => {
            let offset = u32::from(fields.offset);
            pull(fields, fields.data[0], move |_, address| {
                address.wrapping_add(offset) as usize / 4
            })
        }
        "swizzle" => {
            let sources: [u8; LANES] =
                std::array::from_fn(|lane| swizzle(fields.offset, lane as u8));
            pull(fields, fields.address, move |lane, _| sources[lane].into())
        }
        _ => None,
    }
}

/// Each lane reads `register` in the lane that `source` of its number and address gives.
fn pull(
    fields: LdsFields,
    register: u16,
    source: impl Fn(usize, u32) -> usize + Send + 'static,
) -> Option<Operation> {
    on_wave(move |wave| {
        let (mut offered, mut pulled) = (ZERO, ZERO);
        offered.merge(wave.vector(register), wave.exec());
        let addresses = wave.vector(fields.address);
        pulled.set_each(|lane| offered[source(lane, addresses[lane]) % LANES]);
        let exec = wave.exec();
        wave.vector_mut(fields.destination).merge(&pulled, exec);
    })
}

fn permute(fields: LdsFields) -> Option<Operation> {
    on_wave(move |wave| {
        let mut pushed = ZERO;
        for lane in active(wave.exec()) {
            let address = wave.vector(fields.address)[lane].wrapping_add(fields.offset.into());
            pushed[address as usize / 4 % LANES] = wave.vector(fields.data[0])[lane];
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
