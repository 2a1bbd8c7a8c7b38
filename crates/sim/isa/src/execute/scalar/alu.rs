//! Scalar arithmetic, logic and comparisons. A `bool` in a result goes to SCC.

use crate::execute::source::{Outputs, Uniform, Value};
use crate::execute::{Operation, on_wave};
use crate::instruction::{Operand, ScalarFields};
use crate::wave::Wave;

type Fields<'a> = &'a ScalarFields;

pub(super) fn bind(name: &str, f: Fields) -> Option<Operation> {
    with_immediate(name, f)
        .or_else(|| arithmetic(name, f))
        .or_else(|| logic(name, f))
        .or_else(|| bit_fields(name, f))
        .or_else(|| comparison(name, f))
}

#[inline(always)]
fn read<T: Value>(source: Uniform, wave: &Wave) -> T {
    T::from_raw(if T::TYPE.is_wide() { source.pair(wave) } else { source.word(wave).into() })
}

fn with_scc<A: Value, B: Value, R: Outputs>(
    fields: Fields,
    compute: impl Fn(A, B, bool) -> R + Send + 'static,
) -> Option<Operation> {
    let a = Uniform::new(fields.sources[0], A::TYPE)?;
    let b = Uniform::new(fields.sources[1], B::TYPE)?;
    let destination = fields.destination;
    on_wave(move |wave| {
        let (value, flag) = compute(read(a, wave), read(b, wave), wave.scc).split();
        match R::VALUE {
            Some(kind) if kind.is_wide() => wave.set_scalar_pair(destination, value),
            Some(_) => wave.set_scalar(destination, value as u32),
            None => {}
        }
        if R::HAS_FLAG {
            wave.scc = flag;
        }
    })
}

fn binary<A: Value, B: Value, R: Outputs>(
    fields: Fields,
    compute: impl Fn(A, B) -> R + Send + 'static,
) -> Option<Operation> {
    with_scc(fields, move |a, b, _| compute(a, b))
}

fn unary<A: Value, R: Outputs>(
    fields: Fields,
    compute: impl Fn(A) -> R + Send + 'static,
) -> Option<Operation> {
    with_scc(fields, move |a, _: u32, _| compute(a))
}

/// The result, with SCC set if it is not zero.
fn tested<T: Value>(value: T) -> (T, bool) {
    (value, value.to_raw() != 0)
}

/// The forms with a 16-bit constant are the ordinary instructions on it and the destination.
fn with_immediate(name: &str, f: Fields) -> Option<Operation> {
    let unsigned = name.ends_with("u32");
    let constant = if unsigned { f.immediate.into() } else { f.immediate as i16 as u32 };
    let (old, constant) = (f.sources[0], Operand::Literal(constant));
    let with = |[a, b]: [_; 2]| ScalarFields { sources: [a, b, Operand::Absent], ..*f };
    match name {
        "movk_i32" => logic("mov_b32", &with([constant, old])),
        "cmovk_i32" => logic("cmov_b32", &with([constant, old])),
        "addk_i32" => arithmetic("add_i32", &with([old, constant])),
        "mulk_i32" => arithmetic("mul_i32", &with([old, constant])),
        _ => relation(name.strip_prefix("cmpk_")?, &with([old, constant])),
    }
}

fn arithmetic(name: &str, f: Fields) -> Option<Operation> {
    let shift_and_add = |shift: u32| {
        binary(f, move |a: u32, b: u32| {
            let sum = (u64::from(a) << shift) + u64::from(b);
            (sum as u32, sum >> 32 != 0)
        })
    };
    match name {
        "add_u32" => binary(f, u32::overflowing_add),
        "sub_u32" => binary(f, u32::overflowing_sub),
        "add_i32" => binary(f, i32::overflowing_add),
        "sub_i32" => binary(f, i32::overflowing_sub),
        "add_u64" => binary(f, u64::wrapping_add),
        "sub_u64" => binary(f, u64::wrapping_sub),
        "mul_u64" => binary(f, u64::wrapping_mul),
        "addc_u32" => with_scc(f, u32::carrying_add),
        "subb_u32" => with_scc(f, u32::borrowing_sub),
        "min_i32" => binary(f, |a: i32, b: i32| (a.min(b), a < b)),
        "min_u32" => binary(f, |a: u32, b: u32| (a.min(b), a < b)),
        "max_i32" => binary(f, |a: i32, b: i32| (a.max(b), a >= b)),
        "max_u32" => binary(f, |a: u32, b: u32| (a.max(b), a >= b)),
        "mul_i32" => binary(f, u32::wrapping_mul),
        "mul_hi_u32" => binary(f, |a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul_hi_i32" => binary(f, |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "abs_i32" => unary(f, |a: i32| tested(a.wrapping_abs())),
        "absdiff_i32" => binary(f, |a: i32, b: i32| tested(a.wrapping_sub(b).wrapping_abs())),
        "lshl1_add_u32" => shift_and_add(1),
        "lshl2_add_u32" => shift_and_add(2),
        "lshl3_add_u32" => shift_and_add(3),
        "lshl4_add_u32" => shift_and_add(4),
        "ashr_i32" => binary(f, |a: i32, b: u32| tested(a.wrapping_shr(b))),
        "ashr_i64" => binary(f, |a: i64, b: u32| tested(a.wrapping_shr(b))),
        "sext_i32_i8" => unary(f, |a: u32| i32::from(a as i8)),
        "sext_i32_i16" => unary(f, |a: u32| i32::from(a as i16)),
        _ => None,
    }
}

/// The instructions that exist for both 32 and 64 bits.
fn logic(name: &str, f: Fields) -> Option<Operation> {
    macro_rules! of_width {
        ($name:expr, $t:ty) => {{
            let bit = |index: u32| <$t>::wrapping_shl(1, index);
            let position = |zeros: u32| if zeros == <$t>::BITS { u32::MAX } else { zeros };
            match $name {
                "mov" => unary(f, |a: $t| a),
                "cmov" | "cselect" => with_scc(f, |a: $t, b: $t, scc| if scc { a } else { b }),
                "not" => unary(f, |a: $t| tested(!a)),
                "and" => binary(f, |a: $t, b: $t| tested(a & b)),
                "or" => binary(f, |a: $t, b: $t| tested(a | b)),
                "xor" => binary(f, |a: $t, b: $t| tested(a ^ b)),
                "andn2" => binary(f, |a: $t, b: $t| tested(a & !b)),
                "orn2" => binary(f, |a: $t, b: $t| tested(a | !b)),
                "nand" => binary(f, |a: $t, b: $t| tested(!(a & b))),
                "nor" => binary(f, |a: $t, b: $t| tested(!(a | b))),
                "xnor" => binary(f, |a: $t, b: $t| tested(!(a ^ b))),
                "lshl" => binary(f, |a: $t, b: u32| tested(a.wrapping_shl(b))),
                "lshr" => binary(f, |a: $t, b: u32| tested(a.wrapping_shr(b))),
                "bfm" => binary(f, move |a: u32, b: u32| (bit(a) - 1).wrapping_shl(b)),
                "brev" => unary(f, <$t>::reverse_bits),
                "bcnt0_i32" => unary(f, |a: $t| tested(a.count_zeros())),
                "bcnt1_i32" => unary(f, |a: $t| tested(a.count_ones())),
                "ff0_i32" => unary(f, move |a: $t| position(a.trailing_ones())),
                "ff1_i32" => unary(f, move |a: $t| position(a.trailing_zeros())),
                "flbit_i32" => unary(f, move |a: $t| position(a.leading_zeros())),
                "bitset0" => binary(f, move |index: u32, old: $t| old & !bit(index)),
                "bitset1" => binary(f, move |index: u32, old: $t| old | bit(index)),
                "bitcmp0" => binary(f, move |a: $t, index: u32| a & bit(index) == 0),
                "bitcmp1" => binary(f, move |a: $t, index: u32| a & bit(index) != 0),
                "wqm" => unary(f, |a: $t| tested(repeat_bits(quads(a.to_raw()), 4) as $t)),
                "quadmask" => unary(f, |a: $t| tested(quads(a.to_raw()) as $t)),
                _ => None,
            }
        }};
    }
    match name.rsplit_once('_')? {
        (name, "b32") => of_width!(name, u32),
        (name, "b64") => of_width!(name, u64),
        _ => None,
    }
}

/// One bit for each four: whether any of them is set.
fn quads(bits: u64) -> u64 {
    (0..16).map(|quad| u64::from(bits >> (quad * 4) & 0xf != 0) << quad).sum()
}

fn repeat_bits(bits: u64, times: u32) -> u64 {
    (0..64).map(|index| (bits >> (index / times) & 1) << index).sum()
}

fn bit_fields(name: &str, f: Fields) -> Option<Operation> {
    macro_rules! extract {
        ($t:ty) => {
            binary(f, |a: $t, field: u32| {
                let spare = <$t>::BITS.saturating_sub(field >> 16 & 0x7f);
                let top = a.wrapping_shr(field).unbounded_shl(spare);
                tested(top.unbounded_shr(spare))
            })
        };
    }
    let sign_run = |a: i64, bits: u32| match (a ^ a >> 63).leading_zeros() {
        64 => u32::MAX,
        zeros => zeros - (64 - bits),
    };
    match name {
        "bfe_u32" => extract!(u32),
        "bfe_i32" => extract!(i32),
        "bfe_u64" => extract!(u64),
        "bfe_i64" => extract!(i64),
        "flbit_i32" => unary(f, move |a: i32| sign_run(a.into(), 32)),
        "flbit_i32_i64" => unary(f, move |a: i64| sign_run(a, 64)),
        "bitreplicate_b64_b32" => unary(f, |a: u32| repeat_bits(a.into(), 2)),
        "pack_ll_b32_b16" => binary(f, |a: u32, b: u32| a & 0xffff | b << 16),
        "pack_lh_b32_b16" => binary(f, |a: u32, b: u32| a & 0xffff | b & 0xffff_0000),
        "pack_hl_b32_b16" => binary(f, |a: u32, b: u32| a >> 16 | b << 16),
        "pack_hh_b32_b16" => binary(f, |a: u32, b: u32| a >> 16 | b & 0xffff_0000),
        _ => None,
    }
}

fn comparison(name: &str, f: Fields) -> Option<Operation> {
    relation(name.strip_prefix("cmp_")?, f)
}

fn relation(name: &str, f: Fields) -> Option<Operation> {
    fn of<T: Value + Ord>(relation: &str, f: Fields) -> Option<Operation> {
        // Bit 0 is less, bit 1 equal, bit 2 greater.
        let accepted =
            ["", "lt", "eq", "le", "gt", "lg", "ge"].iter().position(|r| *r == relation)?;
        binary(f, move |a: T, b: T| accepted >> (a.cmp(&b) as i32 + 1) & 1 != 0)
    }
    match name.split_once('_')? {
        (relation, "i32") => of::<i32>(relation, f),
        (relation, "u32") => of::<u32>(relation, f),
        (relation, "u64") => of::<u64>(relation, f),
        _ => None,
    }
}
