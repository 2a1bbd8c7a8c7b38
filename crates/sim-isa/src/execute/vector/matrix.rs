//! MFMA: `D = A * B + C` on blocks of matrices that are spread over the lanes.
//!
//! Each result is a chain of fused multiply-adds in order of `k`. The hardware's order and inner
//! precision for 16-bit inputs are not published.

use std::convert::identity;

use crate::LANES;
use crate::execute::source::{Type, Uniform, Value};
use crate::execute::{Operation, operation};
use crate::float::{Half, flush_f16, flush_f32};
use crate::instruction::{Form, Operand, VectorFields};
use crate::lanes::join;
use crate::wave::Wave;

/// The most elements of A or of B in one lane.
const MOST_ITEMS: usize = 4;
/// The most elements of the result in one lane.
const MOST_RESULTS: usize = 32;

/// `blocks` products, each with a result of `size` x `size`.
#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    blocks: usize,
    /// Elements of A, and of B, in each lane: consecutive values of `k`.
    items: usize,
    item_bits: usize,
    wide: bool,
}

/// Where a row of the result finds its factors for `k` = 0.
struct Row {
    a_lane: usize,
    /// The first of `size` lanes.
    b_lane: usize,
}

impl Shape {
    /// The result's rows as they lie in its registers, each in `size` neighbouring lanes. Blocks
    /// whose numbers differ only in the bits of `sharing` all take the A of block `chosen`.
    fn rows(self, sharing: usize, chosen: usize) -> Vec<Row> {
        let Self { size, blocks, .. } = self;
        let groups = LANES / size;
        let row = |index: usize| {
            let (item, group) = (index / groups, index % groups);
            let (block, row) = if self.wide {
                (group % blocks, group / blocks + item * groups)
            } else {
                // Four consecutive rows share their lanes, in consecutive registers.
                let row = item % 4 + 4 * (group + groups * (item / 4));
                (row / size, row % size)
            };
            let a_block = (block & !sharing | chosen & sharing) % blocks;
            Row { a_lane: a_block * size + row, b_lane: block * size }
        };
        (0..blocks * size).map(row).collect()
    }
}

pub(super) fn bind(name: &str, fields: &VectorFields) -> Option<Operation> {
    let (_, dimensions) = name.strip_prefix("mfma_")?.split_once('_')?;
    let (size, rest) = dimensions.split_once('x')?;
    let (_, rest) = rest.split_once('x')?;
    let (depth, format) = rest.split_at(rest.find(char::is_alphabetic)?);
    let (size, depth): (usize, usize) = (size.parse().ok()?, depth.parse().ok()?);
    let shape = |items: usize, item_bits: usize| {
        let blocks = LANES * items / (size * depth);
        Shape { size, blocks, items, item_bits, wide: item_bits == 64 }
    };
    // gfx90a has no denormals in products of 16-bit floats.
    let f16 = |bits: u64| Half::from_bits(flush_f16(bits as u32) as u16).0 as f32;
    let bf16 = |bits: u64| flush_f32(f32::from_bits((bits as u32) << 16));
    let byte = |bits: u64| i32::from(bits as i8);
    match format {
        "f32" => product(shape(1, 32), fields, f32::from_raw, f32::mul_add, identity),
        "f64" => product(shape(1, 64), fields, f64::from_raw, f64::mul_add, identity),
        "f16" => product(shape(4, 16), fields, f16, f32::mul_add, flush_f32),
        "bf16" => product(shape(2, 16), fields, bf16, f32::mul_add, flush_f32),
        "bf16_1k" => product(shape(4, 16), fields, bf16, f32::mul_add, flush_f32),
        "i8" => product(shape(4, 8), fields, byte, |a, b, c| c.wrapping_add(a * b), identity),
        _ => None,
    }
}

/// Gives each lane of B the value of the lane that the pattern names.
#[inline(always)]
fn regroup<T: Copy>(lanes: &mut [T; LANES], pattern: u8) {
    let source = |lane: usize| match usize::from(pattern) {
        half @ 1..=2 => lane % 32 + 32 * (half - 1),
        3 => (lane + 16) % LANES,
        quarter => lane % 16 + 16 * (quarter % 4),
    };
    if pattern != 0 {
        *lanes = std::array::from_fn(|lane| lanes[source(lane)]);
    }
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

    /// Converts each lane's two words from `word` on.
    #[inline(always)]
    fn read<T: Copy>(
        self,
        wave: &Wave,
        word: usize,
        to: &mut [T; LANES],
        convert: impl Fn(u64) -> T,
    ) {
        match self {
            Self::Registers(first) => {
                let first = first + word as u16;
                let (low, high) = (wave.vector(first), wave.vector(first + 1));
                for lane in 0..LANES {
                    to[lane] = convert(join(low[lane], high[lane]));
                }
            }
            Self::Constant(value) => to.fill(convert(value.pair(wave))),
        }
    }
}

/// `element` reads an input from its bits, and `settle` is applied to C and to the result.
fn product<T: Value + Default>(
    shape: Shape,
    fields: &VectorFields,
    element: impl Fn(u64) -> T + Send + 'static,
    multiply_add: impl Fn(T, T, T) -> T + Send + 'static,
    settle: impl Fn(T) -> T + Send + 'static,
) -> Option<Operation> {
    let Form::Matrix { cbsz, abid, blgp } = fields.form else { return None };
    let [a, b, c] = fields.sources.map(|operand| Matrix::new(operand, T::TYPE));
    let (a, b, c, destination) = (a?, b?, c?, fields.destination);
    let rows = shape.rows((1 << cbsz) - 1, abid.into());
    let (words, results) = (1 + usize::from(shape.wide), rows.len() * shape.size / LANES);
    operation(move |context| {
        context.simd.run(
            context.wave,
            #[inline(always)]
            |wave| {
                let mut inputs = [[[T::default(); LANES]; MOST_ITEMS]; 2];
                for item in 0..shape.items {
                    let shift = item * shape.item_bits;
                    for (matrix, items) in [a, b].into_iter().zip(&mut inputs) {
                        matrix.read(wave, 0, &mut items[item], |bits| element(bits >> shift));
                    }
                    regroup(&mut inputs[1][item], blgp);
                }
                // Staged, since the destination may overlap C.
                let mut sums = [[T::default(); LANES]; MOST_RESULTS];
                for (item, sums) in sums[..results].iter_mut().enumerate() {
                    c.read(wave, item * words, sums, |bits| settle(T::from_raw(bits)));
                }
                let flat = sums.as_flattened_mut();
                match shape.size {
                    4 => accumulate::<T, 4>(shape, &rows, &inputs, flat, &multiply_add),
                    16 => accumulate::<T, 16>(shape, &rows, &inputs, flat, &multiply_add),
                    _ => accumulate::<T, 32>(shape, &rows, &inputs, flat, &multiply_add),
                }
                // MFMA ignores EXEC.
                for word in 0..results * words {
                    let (sums, shift) = (&sums[word / words], 32 * (word % words));
                    let register = wave.vector_mut(destination + word as u16);
                    register.set_each(|lane| (settle(sums[lane]).to_raw() >> shift) as u32);
                }
            },
        );
        Ok(())
    })
}

#[inline(always)]
fn accumulate<T: Copy, const SIZE: usize>(
    shape: Shape,
    rows: &[Row],
    [a, b]: &[[[T; LANES]; MOST_ITEMS]; 2],
    sums: &mut [T],
    multiply_add: impl Fn(T, T, T) -> T,
) {
    for (row, sums) in rows.iter().zip(sums.as_chunks_mut::<SIZE>().0) {
        let mut partial = *sums;
        // The next `items` values of k are in the lanes after all the blocks.
        for step in (0..LANES).step_by(SIZE * shape.blocks) {
            for (a, b) in a.iter().zip(b).take(shape.items) {
                let (a, b) = (a[row.a_lane + step], &b[row.b_lane + step..][..SIZE]);
                for column in 0..SIZE {
                    partial[column] = multiply_add(a, b[column], partial[column]);
                }
            }
        }
        *sums = partial;
    }
}
