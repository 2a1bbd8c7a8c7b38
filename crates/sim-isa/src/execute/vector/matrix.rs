//! MFMA: `D = A * B + C` on blocks of matrices that are spread over the lanes.
//!
//! Each result is a chain of fused multiply-adds in order of `k`. The hardware's order and inner
//! precision for 16-bit inputs are not published.

use crate::LANES;
use crate::execute::source::{Type, Uniform, Value};
use crate::execute::{Operation, operation};
use crate::float::{Half, flush_f16, flush_f32};
use crate::instruction::{Form, Operand, VectorFields};
use crate::lanes::{Lanes, ZERO, join};
use crate::wave::Wave;

/// The most elements of A or of B in one lane.
const MOST_ITEMS: usize = 4;
/// The most registers of a result.
const MOST_REGISTERS: usize = 32;

/// `blocks` products of `size` x `depth` by `depth` x `size` matrices.
#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    depth: usize,
    blocks: usize,
    /// Elements of A, and of B, in each lane.
    items: usize,
    wide: bool,
}

impl Shape {
    /// The lane that holds element `k` of row (of A) or column (of B) `index`.
    fn input_lane(self, block: usize, index: usize, k: usize) -> usize {
        index + self.size * (block + self.blocks * (k / self.items))
    }

    /// The block and row of the result's element `item` in `lane`. Its column is `lane % size`.
    fn output(self, item: usize, lane: usize) -> (usize, usize) {
        let (group, groups) = (lane / self.size, LANES / self.size);
        if self.wide {
            return (group % self.blocks, group / self.blocks + item * groups);
        }
        // Four consecutive rows share a lane, in consecutive registers.
        let row = item % 4 + 4 * (group + groups * (item / 4));
        (row / self.size, row % self.size)
    }
}

/// One term of one result element in every lane: where its factors are.
struct Term {
    item: usize,
    a_lanes: [u8; LANES],
    b_lanes: [u8; LANES],
}

pub(super) fn bind(name: &str, fields: &VectorFields) -> Option<Operation> {
    let (_, dimensions) = name.strip_prefix("mfma_")?.split_once('_')?;
    let (size, rest) = dimensions.split_once('x')?;
    let (_, rest) = rest.split_once('x')?;
    let (depth, format) = rest.split_at(rest.find(char::is_alphabetic)?);
    let (size, depth): (usize, usize) = (size.parse().ok()?, depth.parse().ok()?);
    let shape = |items: usize| {
        let blocks = LANES * items / (size * depth);
        Shape { size, depth, blocks, items, wide: format == "f64" }
    };
    // gfx90a has no denormals in products of 16-bit floats.
    let f16 = |bits: u64| Half::from_bits(flush_f16(bits as u32 & 0xffff) as u16).0 as f32;
    let bf16 = |bits: u64| flush_f32(f32::from_bits((bits as u32) << 16));
    let flushed = |a: f32, b: f32, c: f32| flush_f32(a.mul_add(b, flush_f32(c)));
    match format {
        "f32" => product(shape(1), fields, 32, f32::from_raw, f32::mul_add),
        "f64" => product(shape(1), fields, 64, f64::from_raw, f64::mul_add),
        "f16" => product(shape(4), fields, 16, f16, flushed),
        "bf16" => product(shape(2), fields, 16, bf16, flushed),
        "bf16_1k" => product(shape(4), fields, 16, bf16, flushed),
        "i8" => product(
            shape(4),
            fields,
            8,
            |bits| (bits as i8).into(),
            |a: i32, b, c| c.wrapping_add(a * b),
        ),
        _ => None,
    }
}

/// For each element of the result, its terms in order.
fn terms(shape: Shape, form: Form) -> Option<Vec<Vec<Term>>> {
    let Form::Matrix { cbsz, abid, blgp } = form else { return None };
    let sharing = (1 << cbsz) - 1;
    let a_block = |block: usize| (block & !sharing | usize::from(abid) & sharing) % shape.blocks;
    let b_lane = |lane: usize| match usize::from(blgp) {
        0 => lane,
        half @ 1..=2 => lane % 32 + 32 * (half - 1),
        3 => (lane + 16) % LANES,
        quarter => lane % 16 + 16 * (quarter - 4),
    };
    let term = |item: usize, k: usize| Term {
        item: k % shape.items,
        a_lanes: std::array::from_fn(|lane| {
            let (block, row) = shape.output(item, lane);
            shape.input_lane(a_block(block), row, k) as u8
        }),
        b_lanes: std::array::from_fn(|lane| {
            b_lane(shape.input_lane(shape.output(item, lane).0, lane % shape.size, k)) as u8
        }),
    };
    let results = shape.blocks * shape.size * shape.size / LANES;
    Some((0..results).map(|item| (0..shape.depth).map(|k| term(item, k)).collect()).collect())
}

/// An operand of registers, or a constant for all its elements.
#[derive(Clone, Copy)]
enum Matrix {
    Registers(u16),
    Constant(Uniform),
}

impl Matrix {
    fn new(operand: Operand, kind: Type) -> Option<Self> {
        match operand {
            Operand::Vector(register) => Some(Self::Registers(register)),
            _ => Uniform::new(operand, kind).map(Self::Constant),
        }
    }

    /// Each lane's two words from `word` on.
    #[inline(always)]
    fn read<T>(self, wave: &Wave, word: usize, convert: impl Fn(u64) -> T) -> [T; LANES] {
        match self {
            Self::Registers(first) => {
                let [low, high] = [0, 1].map(|next| wave.vector(first + word as u16 + next));
                std::array::from_fn(|lane| convert(join(low[lane], high[lane])))
            }
            Self::Constant(value) => std::array::from_fn(|_| convert(value.pair(wave))),
        }
    }
}

fn product<T: Value>(
    shape: Shape,
    fields: &VectorFields,
    item_bits: usize,
    element: impl Fn(u64) -> T + Send + 'static,
    multiply_add: impl Fn(T, T, T) -> T + Send + 'static,
) -> Option<Operation> {
    let [a, b, c] = fields.sources.map(|operand| Matrix::new(operand, T::TYPE));
    let (a, b, c, destination) = (a?, b?, c?, fields.destination);
    let terms = terms(shape, fields.form)?;
    let words = if shape.wide { 2 } else { 1 };
    operation(move |context| {
        context.simd.run(
            context.wave,
            #[inline(always)]
            |wave| {
                let [a, b] = [a, b].map(|matrix| -> [_; MOST_ITEMS] {
                    std::array::from_fn(|item| {
                        matrix.read(wave, 0, |bits| element(bits >> (item * item_bits % 64)))
                    })
                });
                // Staged, since the destination may overlap any operand.
                let mut result: [Lanes; MOST_REGISTERS] = [ZERO; MOST_REGISTERS];
                for (item, terms) in terms.iter().enumerate() {
                    let mut sums = c.read(wave, item * words, T::from_raw);
                    for Term { item, a_lanes, b_lanes } in terms {
                        for lane in 0..LANES {
                            let a = a[*item][usize::from(a_lanes[lane]) % LANES];
                            let b = b[*item][usize::from(b_lanes[lane]) % LANES];
                            sums[lane] = multiply_add(a, b, sums[lane]);
                        }
                    }
                    for word in 0..words {
                        result[item * words + word]
                            .set_each(|lane| (sums[lane].to_raw() >> (32 * word)) as u32);
                    }
                }
                // MFMA ignores EXEC.
                for (register, lanes) in (destination..).zip(&result[..terms.len() * words]) {
                    *wave.vector_mut(register) = *lanes;
                }
            },
        );
        Ok(())
    })
}
