//! VOPD: two ordinary operations that both read their sources before either writes.

use std::mem;

use crate::execute::gang::MOST_MEMBERS;
use crate::execute::{Binding, Gang, Stop};
use crate::instruction::{Operand, VectorFields};
use crate::lanes::ZERO;
use crate::{Target, Width};

pub(in crate::execute) fn bind(operations: &[(&str, VectorFields); 2], target: Target) -> Binding {
    let reads = |reader: usize| {
        let written = Operand::Vector(operations[1 - reader].1.destination);
        operations[reader].1.sources.contains(&written)
    };
    // One that reads the other's destination goes first.
    let order = if reads(1) { [1, 0] } else { [0, 1] };
    let [first, second] =
        order.map(|index| super::bind(operations[index].0, &operations[index].1, target));
    let (Some(first), Some(second)) = (first?, second?) else { return Ok(None) };
    let held = (reads(0) && reads(1)).then_some(operations[order[0]].1.destination);
    Ok(Some(Box::new(move |gang| {
        if gang.simd.width == Width::Wave64 {
            return gang.each(|_| Err(Stop::not_modelled("a wave of 64 lanes")));
        }
        let Some(register) = held else { return first(gang) | second(gang) };
        // Each reads what the other writes, so the first result waits on the side.
        let mut aside = [ZERO; MOST_MEMBERS];
        let mut exchange = |gang: &mut Gang, keeps: bool| {
            for (wave, aside) in gang.waves.iter_mut().zip(&mut aside) {
                if keeps {
                    *aside = *wave.vector(register)
                } else {
                    mem::swap(aside, wave.vector_mut(register))
                }
            }
        };
        exchange(gang, true);
        let first_stopped = first(gang);
        exchange(gang, false);
        let second_stopped = second(gang);
        exchange(gang, false);
        first_stopped | second_stopped
    })))
}
