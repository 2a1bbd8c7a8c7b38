//! MFMA, `D = A * B + C`, and SMFMAC, `D += A * B` with a sparse A, on blocks of matrices that are
//! spread over the lanes.
//!
//! Each result is a chain of fused multiply-adds in order of `k`. For inputs of 16 bits or fewer,
//! hardware sums groups of products first, and so rounds otherwise.

use std::convert::identity;

use super::mfma_layout::{Row, Shape, regroup};
use super::operand::Matrix;
use crate::Target;
use crate::execute::source::{Type, Value};
use crate::execute::vector::modifiers::first_of;
use crate::execute::{Binding, Flow, Operation, Stop, operation};
use crate::float::{Float8, flush_f16, flush_f32, widen_f16};
use crate::instruction::{Form, VectorFields};
use crate::lanes::{LANES, Lanes, ZERO};
use crate::wave::{Wave, mode};

/// The bits of an f32 that xf32 uses: ten of the mantissa.
const XF32_BITS: u32 = !0 << 13;

/// The most that one instruction adds to a sum: 32 products of bytes.
const LARGEST_BYTE_SUM: u32 = 32 << 14;

pub(in crate::execute::vector) fn bind(
    name: &str,
    fields: &VectorFields,
    target: Target,
) -> Binding {
    let (Some((shape, format)), Form::Matrix { cbsz, abid, blgp }) =
        (Shape::parse(name), fields.form)
    else {
        return Ok(None);
    };
    let sharing_blocks = if format == "f64" { 1 } else { shape.blocks };
    let regroups = match target {
        Target::Gfx90a => format != "f64",
        _ => format == "f32" || shape.blocks > 1,
    };
    first_of([
        (!shape.sparse && (1 << cbsz > sharing_blocks || abid >> cbsz != 0), "cbsz or abid"),
        (blgp != 0 && !regroups, "blgp"),
    ])?;
    let kind = if format == "f64" { Type::F64 } else { Type::F32 };
    let product = Product::new(shape, fields, kind);
    Ok(product.and_then(|product| with_arithmetic(product, format, target)))
}

fn with_arithmetic(product: Product, format: &str, target: Target) -> Option<Operation> {
    let fused = f32::mul_add;
    let bf16 = |bits: u32| f32::from_bits(bits << 16);
    let flushes = target.has_flushing_adders();
    let settle = move |value: f32| if flushes { flush_f32(value) } else { value };
    match format {
        // Even a NaN loses its low bits, and may thus become an infinity.
        "xf32" => product.bind::<_, 2>(
            |_, bits, _| f32::from_bits(bits as u32 & XF32_BITS),
            fused,
            identity,
        ),
        "f32" => {
            let element = move |_, bits: u64, mode: u32| match f32::from_raw(bits) {
                value if mode & mode::F32_INPUT_DENORMALS == 0 => flush_f32(value),
                value => value,
            };
            product.bind::<_, 1>(element, fused, identity)
        }
        "f64" => product.bind::<_, 1>(|_, bits, _| f64::from_raw(bits), f64::mul_add, identity),
        "f16" => {
            let element = move |_, bits: u64, _| {
                widen_f16(if flushes { flush_f16(bits as u32) } else { bits as u32 })
            };
            product.bind::<_, 8>(element, fused, settle)
        }
        "bf16" => product.bind::<_, 8>(move |_, bits, _| settle(bf16(bits as u32)), fused, settle),
        "i8" => {
            let multiply_add = |a: i32, b: i32, c: i32| c.wrapping_add(a * b);
            product.bind::<_, 16>(|_, bits, _| i32::from(bits as i8), multiply_add, identity)
        }
        _ => {
            let (a, b) = format.split_once('_')?;
            let formats = [Float8::named(a, target)?, Float8::named(b, target)?];
            product.bind::<_, 16>(
                move |side, bits, _| formats[side].widen(bits as u8),
                fused,
                identity,
            )
        }
    }
}

/// One instruction, apart from its arithmetic.
struct Product {
    shape: Shape,
    rows: Vec<Row>,
    /// A, B and C.
    matrices: [Matrix; 3],
    /// The sign bit for each of them that is negated, which only doubles can be.
    signs: [u64; 3],
    blgp: u8,
    /// For a sparse A, the register and first bit that give each element's place among its four.
    positions: Option<(Matrix, usize)>,
    destination: u16,
    /// The result may overlap C, so its registers are made in the order that spares unread ones.
    backwards: bool,
}

impl Product {
    fn new(shape: Shape, fields: &VectorFields, kind: Type) -> Option<Self> {
        let Form::Matrix { cbsz, abid, blgp } = fields.form else { return None };
        let [a, b, third] = fields.sources.map(|operand| Matrix::new(operand, kind));
        let (c, positions) = match shape.sparse {
            true => {
                let first_bit = shape.first_position_bit(cbsz, abid);
                (Matrix::Registers(fields.destination), Some((third?, first_bit)))
            }
            false => (third?, None),
        };
        Some(Self {
            shape,
            rows: shape.rows(cbsz, abid),
            matrices: [a?, b?, c],
            signs: [0, 1, 2].map(|index| u64::from(fields.neg >> index & 1) << 63),
            blgp,
            positions,
            destination: fields.destination,
            backwards: matches!(c, Matrix::Registers(first) if first < fields.destination),
        })
    }

    /// The bits of an element of a matrix, negated if the instruction says so.
    #[inline(always)]
    fn signed<T: Value>(&self, matrix: usize, bits: u64) -> u64 {
        if T::TYPE.is_wide() { bits ^ self.signs[matrix] } else { bits }
    }

    /// `element` reads an element of A (0) or B (1) from its bits and MODE. A lane holds at most
    /// `ITEMS` of them. `settle` is applied to C and to the result.
    fn bind<T: Value + Default, const ITEMS: usize>(
        self,
        element: impl Fn(usize, u64, u32) -> T + Send + 'static,
        multiply_add: impl Fn(T, T, T) -> T + Send + 'static,
        settle: impl Fn(T) -> T + Send + 'static,
    ) -> Option<Operation> {
        let results = self.shape.results();
        operation(move |context| {
            context.simd.run(
                context.wave,
                #[inline(always)]
                |wave| {
                    let words = 1 + usize::from(T::TYPE.is_wide());
                    let mut factors = Factors::<T, ITEMS>::default();
                    factors.read(&self, wave, &element);
                    for index in 0..results {
                        let item = if self.backwards { results - 1 - index } else { index };
                        let mut sums = [T::default(); LANES];
                        let convert = |bits: u64| settle(T::from_raw(self.signed::<T>(2, bits)));
                        self.matrices[2].read(wave, 32 * words * item, &mut sums, convert);
                        factors.add_products(&self, item, &mut sums, &multiply_add);
                        // Matrix instructions ignore EXEC.
                        for word in 0..words {
                            let mut result = ZERO;
                            for lane in 0..LANES {
                                result[lane] = (settle(sums[lane]).to_raw() >> (32 * word)) as u32;
                            }
                            *wave.vector_mut(self.destination + (words * item + word) as u16) =
                                result;
                        }
                    }
                },
            );
            match context.wave.mode & (mode::REGISTER_INDEXING | mode::CLAMP_OVERFLOW) {
                0 => Ok(()),
                _ => self.check_mode(context.wave, T::TYPE),
            }
        })
    }

    /// Stops the wave if its mode may have changed the results, which are of type `kind`.
    #[cold]
    fn check_mode(&self, wave: &Wave, kind: Type) -> Flow {
        let registers = (self.destination..).take(self.shape.results());
        let mut words = registers.flat_map(|register| wave.vector(register).iter());
        let overflowed = match kind {
            Type::F32 => words.any(|&bits| f32::from_bits(bits).is_infinite()),
            Type::F64 => false,
            // A sum that has wrapped lies within one instruction's reach of the other limit.
            _ => words.any(|&bits| (bits as i32).unsigned_abs() >= (1 << 31) - LARGEST_BYTE_SUM),
        };
        first_of([
            (wave.mode & mode::REGISTER_INDEXING != 0, "register indexing"),
            (overflowed, "the clamping of an overflow"),
        ])
        .map_err(Stop::not_modelled)
    }
}

/// The elements of A and B, by their place in a lane and then by lane.
#[repr(C, align(64))]
struct Factors<T, const ITEMS: usize> {
    sides: [[[T; LANES]; ITEMS]; 2],
    /// Two bits for each element of a sparse A.
    positions: Lanes,
}

impl<T: Copy + Default, const ITEMS: usize> Default for Factors<T, ITEMS> {
    #[inline(always)]
    fn default() -> Self {
        Self { sides: [[[T::default(); LANES]; ITEMS]; 2], positions: ZERO }
    }
}

impl<T: Value, const ITEMS: usize> Factors<T, ITEMS> {
    #[inline(always)]
    fn read(&mut self, product: &Product, wave: &Wave, element: impl Fn(usize, u64, u32) -> T) {
        let shape = product.shape;
        let mode = wave.mode;
        for (side, items) in [shape.items, shape.b_items()].into_iter().enumerate() {
            for (item, lanes) in self.sides[side][..items].iter_mut().enumerate() {
                let convert = |bits: u64| element(side, product.signed::<T>(side, bits), mode);
                product.matrices[side].read(wave, item * shape.item_bits, lanes, convert);
                regroup(lanes, if side == 1 { product.blgp } else { 0 });
            }
        }
        if let Some((register, first_bit)) = product.positions {
            register.read(wave, first_bit, &mut self.positions, |bits| bits as u32);
        }
    }

    /// Adds to `sums`, which are element `item` of each lane's results.
    #[inline(always)]
    fn add_products(
        &self,
        product: &Product,
        item: usize,
        sums: &mut [T; LANES],
        multiply_add: impl Fn(T, T, T) -> T,
    ) {
        // Only narrow formats can be sparse, and saying so spares compiling loops for the others.
        match (product.shape.size, ITEMS > 2 && product.shape.sparse) {
            (16, false) if product.shape.blocks == 1 => {
                self.accumulate_one::<16>(product, item, sums, multiply_add)
            }
            (32, false) if product.shape.blocks == 1 => {
                self.accumulate_one::<32>(product, item, sums, multiply_add)
            }
            (4, _) => self.accumulate::<4, false>(product, item, sums, multiply_add),
            (16, false) => self.accumulate::<16, false>(product, item, sums, multiply_add),
            (16, true) => self.accumulate::<16, true>(product, item, sums, multiply_add),
            (_, false) => self.accumulate::<32, false>(product, item, sums, multiply_add),
            (_, true) => self.accumulate::<32, true>(product, item, sums, multiply_add),
        }
    }

    /// For a single dense block, whose rows all take the same elements of B, and so go side by side.
    #[inline(always)]
    fn accumulate_one<const SIZE: usize>(
        &self,
        product: &Product,
        item: usize,
        sums: &mut [T; LANES],
        multiply_add: impl Fn(T, T, T) -> T,
    ) {
        // A register's rows are neighbours for doubles, and otherwise four apart.
        let (groups, apart) = (LANES / SIZE, if T::TYPE.is_wide() { 1 } else { 4 });
        let first = product.rows[item * groups].a_lane.min(SIZE - 1 - apart * (groups - 1));
        let ([a, b], mut partial) = (&self.sides, *sums);
        for step in 0..groups {
            for index in 0..ITEMS {
                if index > 0 && index >= product.shape.items {
                    break;
                }
                for group in 0..groups {
                    let a = a[index][SIZE * step + first + apart * group];
                    for column in 0..SIZE {
                        let sum = &mut partial[SIZE * group + column];
                        *sum = multiply_add(a, b[index][SIZE * step + column], *sum);
                    }
                }
            }
        }
        *sums = partial;
    }

    #[inline(always)]
    fn accumulate<const SIZE: usize, const SPARSE: bool>(
        &self,
        product: &Product,
        item: usize,
        sums: &mut [T; LANES],
        multiply_add: impl Fn(T, T, T) -> T,
    ) {
        let (shape, [a, b]) = (product.shape, &self.sides);
        let rows = &product.rows[item * (LANES / SIZE)..];
        for (row, sums) in rows.iter().zip(sums.as_chunks_mut::<SIZE>().0) {
            let mut partial = *sums;
            // The next `items` values of k are in the lanes after all the blocks.
            let mut step = 0;
            while step < LANES {
                let (lane, columns) =
                    (row.a_lane + step, row.b_lane + step..row.b_lane + step + SIZE);
                for (item, a) in a[..shape.items].iter().enumerate() {
                    let partner = match SPARSE {
                        true => item / 2 * 4 + (self.positions[lane] >> (2 * item) & 3) as usize,
                        false => item,
                    };
                    let (a, b) = (a[lane], &b[partner][columns.clone()]);
                    for column in 0..SIZE {
                        partial[column] = multiply_add(a, b[column], partial[column]);
                    }
                }
                step += SIZE * shape.blocks;
            }
            *sums = partial;
        }
    }
}
