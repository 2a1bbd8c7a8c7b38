//! WMMA, `D = A * B + C` on matrices of 16 x 16, and SWMMAC, `D += A * B` with a sparse A.
//!
//! A wave is two or four groups of 16 lanes. Lane `i` of a group holds some of row `i` of A and of
//! column `i` of B, for the same values of `k`, and some of column `i` of the result. On gfx12 the
//! groups share out `k`. On gfx11 each must have all of it, and here works from its own copy.
//!
//! Products are added one at a time, so sums of floats may round otherwise on hardware.

use half::bf16;

use super::operand::Matrix;
use crate::execute::source::{Type, Value};
use crate::execute::vector::modifiers::first_of;
use crate::execute::{Binding, Operation, Stop, operation};
use crate::float::{Float8, Half, widen_f16};
use crate::instruction::{Form, Operand, VectorFields};
use crate::lanes::LANES;
use crate::wave::{Wave, mode};
use crate::{Family, Target, Width};

const SIZE: usize = 16;
/// The most elements of B in one lane.
const MOST_ITEMS: usize = 32;

pub(in crate::execute::vector) fn bind(
    name: &str,
    fields: &VectorFields,
    target: Target,
) -> Binding {
    let (&[family, result, shape, ref formats @ ..], Form::Packed { neg_hi, .. }) =
        (&Vec::from_iter(name.split('_'))[..], fields.form)
    else {
        return Ok(None);
    };
    // Tensile sets the bit for C of an integer product too, so hardware must pass it over.
    let signed_sources = if formats.len() == 1 { 0b111 } else { 0b100 };
    first_of([
        (fields.dpp.is_some(), "DPP"),
        (fields.clamp && result != "i32", "clamp"),
        ((fields.neg | neg_hi) & !signed_sources != 0 || (neg_hi != 0 && result == "i32"), "neg"),
    ])?;
    let product = Product::new(family == "swmmac", result, shape, formats, fields, target);
    Ok(product
        .and_then(|product| with_arithmetic(product, result, formats, fields, neg_hi, target)))
}

fn with_arithmetic(
    product: Product,
    result: &str,
    formats: &[&str],
    fields: &VectorFields,
    neg_hi: u8,
    target: Target,
) -> Option<Operation> {
    let (neg, clamp, spare) = (fields.neg, fields.clamp, 32 - product.item_bits);
    if result == "i32" {
        // Here `neg` says which factors are signed.
        let kept =
            [0, 1].map(|side| if neg >> side & 1 != 0 { -1 } else { (u32::MAX >> spare) as i32 });
        return product.bind(
            move |side, _, bits| (bits << spare) as i32 >> spare & kept[side],
            |a, b, sum: i32| sum + a * b,
            |_| 0,
            move |sum, c| if clamp { sum.saturating_add(c as i32) } else { sum.wrapping_add(c as i32) } as u32,
        );
    }
    // `neg` is for the even elements of a factor and `neg_hi` for the odd. For C, `neg_hi` means abs.
    let sign = move |side: usize, item: usize| u32::from([neg, neg_hi][item % 2] >> side & 1) << 15;
    let (clear, flip) = (u32::from(neg_hi >> 2) << 31, u32::from(neg >> 2) << 31);
    let signed = move |c: f32| f32::from_bits(c.to_bits() & !clear ^ flip);
    let half = move |side, item, bits: u32| widen_f16(bits ^ sign(side, item));
    let brain = move |side, item, bits: u32| f32::from_bits((bits ^ sign(side, item)) << 16);
    let (single, to_single) = (move |c| signed(f32::from_bits(c)), |sum: f32, _| sum.to_bits());
    match (result, formats) {
        ("f32", ["f16"]) => product.bind(half, f32::mul_add, single, to_single),
        ("f32", ["bf16"]) => product.bind(brain, f32::mul_add, single, to_single),
        ("f16", _) => product.bind(
            half,
            f32::mul_add,
            move |c| signed(widen_f16(c)),
            |sum, _| Half(sum.into()).to_bits().into(),
        ),
        ("bf16", _) => product.bind(
            brain,
            f32::mul_add,
            move |c| signed(f32::from_bits(c << 16)),
            |sum, _| bf16::from_f32(sum).to_bits().into(),
        ),
        (_, [a, b]) => {
            let formats = [Float8::named(a, target)?, Float8::named(b, target)?];
            let element = move |side: usize, _, bits| formats[side].widen(bits as u8);
            product.bind(element, f32::mul_add, single, to_single)
        }
        _ => None,
    }
}

/// One instruction, apart from its arithmetic.
struct Product {
    /// The values of `k`.
    depth: usize,
    item_bits: usize,
    /// Each group of lanes has all of A and B.
    is_repeated: bool,
    /// A, B and C.
    matrices: [Matrix; 3],
    /// For a sparse A, the register that gives each element's place among its four, and which of the
    /// sets in it to use.
    positions: Option<(Matrix, usize)>,
    destination: u16,
    result_bits: usize,
    /// The bits from one of a lane's results to the next, and the first bit of the first.
    result_pitch: usize,
    result_start: usize,
}

impl Product {
    fn new(
        sparse: bool,
        result: &str,
        shape: &str,
        formats: &[&str],
        fields: &VectorFields,
        target: Target,
    ) -> Option<Self> {
        let bits = |format: &str| format.rsplit(char::is_alphabetic).next()?.parse().ok();
        let (is_repeated, result_bits) = (target.family() == Family::Gfx11, bits(result)?);
        let [a, b, third] = fields.sources.map(|operand| match (operand, result) {
            (Operand::Float(it), "bf16") => {
                Matrix::new(Operand::Literal(bf16::from_f64(it).to_bits().into()), Type::B16)
            }
            _ => Matrix::new(operand, if result == "f16" { Type::F16 } else { Type::F32 }),
        });
        let (c, positions) = match sparse {
            true => (
                Matrix::Registers(fields.destination),
                Some((third?, usize::from(fields.op_sel & 3))),
            ),
            false => (third?, None),
        };
        Some(Self {
            depth: shape.rsplit('x').next()?.parse().ok()?,
            item_bits: bits(formats.first()?)?,
            is_repeated,
            matrices: [a?, b?, c],
            positions,
            destination: fields.destination,
            result_bits,
            result_pitch: if is_repeated { 32 } else { result_bits },
            result_start: if is_repeated && result_bits == 16 && fields.op_sel & 0b100 != 0 {
                16
            } else {
                0
            },
        })
    }

    /// The groups that share out `k`. Each gets a whole register of A at least.
    fn sharing_groups(&self, width: Width) -> usize {
        let a_bits = (self.depth * self.item_bits) >> usize::from(self.positions.is_some());
        if self.is_repeated { 1 } else { (width.lanes() / SIZE).min(a_bits / 32) }
    }

    /// The row that a group has as its result number `slot`.
    fn row(&self, width: Width, group: usize, slot: usize) -> usize {
        match self.is_repeated {
            true => slot * (width.lanes() / SIZE) + group,
            false => 8 * (group % 2) + 4 * (group / 2) + slot,
        }
    }

    /// `element` reads an element from its side (0 for A), its place in the lane and its bits. A sum
    /// begins with `start` of the bits of C, and `end` makes the result of it and of those bits.
    fn bind<T: Value + Default>(
        self,
        element: impl Fn(usize, usize, u32) -> T + Send + 'static,
        multiply_add: impl Fn(T, T, T) -> T + Send + 'static,
        start: impl Fn(u32) -> T + Send + 'static,
        end: impl Fn(T, u32) -> u32 + Send + 'static,
    ) -> Option<Operation> {
        operation(move |context| {
            let width = context.wave.width;
            let groups = self.sharing_groups(width);
            first_of([
                (self.positions.is_some() && groups * SIZE < width.lanes(), "a wave of 64 lanes"),
                (
                    self.result_bits == 16 && context.wave.mode & mode::CLAMP_OVERFLOW != 0,
                    "the clamping of an overflow",
                ),
            ])
            .map_err(Stop::not_modelled)?;
            context.simd.run(
                context.wave,
                #[inline(always)]
                |wave| {
                    let mut factors = Factors::new(groups);
                    factors.read(&self, wave, &element);
                    let mut results = [[0; LANES]; 8];
                    let results = &mut results[..SIZE * SIZE / width.lanes()];
                    for (slot, bits) in results.iter_mut().enumerate() {
                        self.read_addend(wave, slot, bits);
                        for (group, bits) in
                            bits[..width.lanes()].as_chunks_mut::<SIZE>().0.iter_mut().enumerate()
                        {
                            let mut sums = [T::default(); SIZE];
                            for column in 0..SIZE {
                                sums[column] = start(bits[column]);
                            }
                            let first_group = if self.is_repeated { group } else { 0 };
                            factors.add_products(
                                self.row(width, group, slot),
                                first_group,
                                &mut sums,
                                &multiply_add,
                            );
                            for column in 0..SIZE {
                                bits[column] = end(sums[column], bits[column]);
                            }
                        }
                    }
                    self.write(wave, results);
                },
            );
            Ok(())
        })
    }

    #[inline(always)]
    fn read_addend(&self, wave: &Wave, slot: usize, bits: &mut [u32; LANES]) {
        let is_constant = matches!(self.matrices[2], Matrix::Constant(_));
        let first_bit = if is_constant { 0 } else { self.result_start + slot * self.result_pitch };
        self.matrices[2].read(wave, first_bit, bits, |bits| bits as u32);
    }

    /// Matrix instructions ignore EXEC.
    #[inline(always)]
    fn write(&self, wave: &mut Wave, results: &[[u32; LANES]]) {
        let width = wave.width;
        for (slot, bits) in results.iter().enumerate() {
            let first_bit = self.result_start + slot * self.result_pitch;
            let (register, shift) =
                (wave.vector_mut(self.destination + (first_bit / 32) as u16), first_bit % 32);
            let kept = !(u32::MAX >> (32 - self.result_bits) << shift);
            width.each(
                #[inline(always)]
                |lane| register[lane] = register[lane] & kept | bits[lane] << shift,
            );
        }
    }
}

/// The elements of A and B, by their place in a lane and then by lane.
struct Factors<T> {
    sides: [[[T; LANES]; MOST_ITEMS]; 2],
    groups: usize,
    /// Elements of A in each lane.
    items: usize,
    /// Two bits for each element of a sparse A.
    positions: Option<[u32; LANES]>,
}

impl<T: Value + Default> Factors<T> {
    #[inline(always)]
    fn new(groups: usize) -> Self {
        Self { sides: [[[T::default(); LANES]; MOST_ITEMS]; 2], groups, items: 0, positions: None }
    }

    #[inline(always)]
    fn read(&mut self, product: &Product, wave: &Wave, element: impl Fn(usize, usize, u32) -> T) {
        let b_items = product.depth / self.groups;
        self.items = b_items >> usize::from(product.positions.is_some());
        for (side, items) in [self.items, b_items].into_iter().enumerate() {
            for (item, lanes) in self.sides[side][..items].iter_mut().enumerate() {
                let convert = |bits: u64| element(side, item, bits as u32);
                product.matrices[side].read(wave, item * product.item_bits, lanes, convert);
            }
        }
        if let Some((register, set)) = product.positions {
            let positions = self.positions.insert([0; LANES]);
            register.read(wave, 2 * self.items * set % 32, positions, |bits| bits as u32);
        }
    }

    #[inline(always)]
    fn add_products(
        &self,
        row: usize,
        first_group: usize,
        sums: &mut [T; SIZE],
        multiply_add: impl Fn(T, T, T) -> T,
    ) {
        let [a, b] = &self.sides;
        for group in first_group..first_group + self.groups {
            let lane = group * SIZE + row;
            for (item, a) in a[..self.items].iter().enumerate() {
                let partner = match &self.positions {
                    Some(positions) => item / 2 * 4 + (positions[lane] >> (2 * item) & 3) as usize,
                    None => item,
                };
                let (a, b) = (a[lane], &b[partner].as_chunks::<SIZE>().0[group]);
                for column in 0..SIZE {
                    sums[column] = multiply_add(a, b[column], sums[column]);
                }
            }
        }
    }
}
