//! Integer and bit operations, as functions of one lane. A `bool` is the lane's bit of a mask.

use super::kernel::{Kernel, lanewise, rare};
use crate::Target;
use crate::execute::source::{LaneIndex, Value};
use crate::lanes::join;

pub(super) fn kernel(name: &str, clamp: bool, target: Target) -> Option<Kernel> {
    let mut kernel = bits(name)
        .or_else(|| sums(name, clamp))
        .or_else(|| products(name, clamp))
        .or_else(|| short(name, clamp))
        .or_else(|| bytes(name, clamp))?;
    let is_shift = name.contains("shl") || name.contains("shr");
    kernel.quirks.reversed =
        name.contains("rev_") && (name.starts_with("sub") || (is_shift && !target.is_rdna()));
    Some(kernel)
}

trait Integer: Value + Ord + Into<i64> {
    const RANGE: (i64, i64);
}

macro_rules! integers {
    ($($t:ty),*) => {$(
        impl Integer for $t {
            const RANGE: (i64, i64) = (<$t>::MIN as i64, <$t>::MAX as i64);
        }
    )*};
}

integers!(u16, i16, u32, i32);

/// An exact result in its register: saturated if `clamp`, otherwise wrapped.
#[inline(always)]
fn fit<T: Integer>(exact: i64, clamp: bool) -> T {
    T::from_raw(if clamp { exact.clamp(T::RANGE.0, T::RANGE.1) } else { exact } as u64)
}

/// `a * b + c`.
fn multiply_add<F: Integer, T: Integer>(clamp: bool) -> Kernel {
    lanewise(move |a: F, b: F, c: T| fit::<T>(a.into() * b.into() + c.into(), clamp))
}

fn bits(name: &str) -> Option<Kernel> {
    let position = |zeros: u32| if zeros == 32 { u32::MAX } else { zeros };
    let below = |count: u32| !u32::MAX.unbounded_shl(count);
    Some(match name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => {
            lanewise(|a: u32| a)
        }
        "mov_b64" => lanewise(|a: u64| a),
        "cndmask_b32" => lanewise(|a: u32, b: u32, second: bool| if second { b } else { a }),
        "not_b32" => lanewise(|a: u32| !a),
        "and_b32" => lanewise(|a: u32, b: u32| a & b),
        "or_b32" => lanewise(|a: u32, b: u32| a | b),
        "xor_b32" => lanewise(|a: u32, b: u32| a ^ b),
        "xnor_b32" => lanewise(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => lanewise(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => lanewise(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => lanewise(|a: u32, b: u32, c: u32| a & b | c),
        "bfi_b32" => lanewise(|mask: u32, a: u32, b: u32| a & mask | b & !mask),
        "lshl_or_b32" => lanewise(|a: u32, count: u32, c: u32| a.wrapping_shl(count) | c),
        "lshlrev_b32" => lanewise(|count: u32, a: u32| a.wrapping_shl(count)),
        "lshrrev_b32" => lanewise(|count: u32, a: u32| a.wrapping_shr(count)),
        "ashrrev_i32" => lanewise(|count: u32, a: i32| a.wrapping_shr(count)),
        "lshlrev_b64" => lanewise(|count: u32, a: u64| a.wrapping_shl(count)),
        "lshrrev_b64" => lanewise(|count: u32, a: u64| a.wrapping_shr(count)),
        "ashrrev_i64" => lanewise(|count: u32, a: i64| a.wrapping_shr(count)),
        "alignbit_b32" => {
            lanewise(|high: u32, low: u32, c: u16| (join(low, high) >> (c & 31)) as u32)
        }
        "alignbyte_b32" => {
            rare(|high: u32, low: u32, c: u16| (join(low, high) >> (8 * (c & 3))) as u32)
        }
        "bfm_b32" => rare(move |width: u32, shift: u32| below(width & 31).wrapping_shl(shift)),
        "bfe_u32" => lanewise(move |a: u32, shift: u32, width: u32| {
            a.wrapping_shr(shift) & below(width & 31)
        }),
        "bfe_i32" => lanewise(|a: i32, shift: u32, width: u32| {
            let spare = 32 - (width & 31);
            a.wrapping_shr(shift).unbounded_shl(spare).wrapping_shr(spare)
        }),
        "bfrev_b32" => lanewise(u32::reverse_bits),
        "ffbh_u32" => lanewise(move |a: u32| position(a.leading_zeros())),
        "ffbl_b32" => lanewise(move |a: u32| position(a.trailing_zeros())),
        "ffbh_i32" => rare(move |a: i32| position((a ^ a >> 31).leading_zeros())),
        "bcnt_u32_b32" => lanewise(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "mbcnt_lo_u32_b32" => lanewise(move |mask: u32, b: u32, LaneIndex(lane)| {
            (mask & below(lane)).count_ones().wrapping_add(b)
        }),
        "mbcnt_hi_u32_b32" => lanewise(move |mask: u32, b: u32, LaneIndex(lane)| {
            (mask & below(lane.saturating_sub(32))).count_ones().wrapping_add(b)
        }),
        _ => return None,
    })
}

fn sums(name: &str, clamp: bool) -> Option<Kernel> {
    // Written with comparisons, which vectorise where the overflow intrinsics do not.
    let add = move |a: u32, b: u32, carry: bool| {
        let sum = a.wrapping_add(b).wrapping_add(carry.into());
        let carry = (sum < a) | (carry & (sum == a));
        (if clamp & carry { u32::MAX } else { sum }, carry)
    };
    let subtract = move |a: u32, b: u32, borrow: bool| {
        let difference = a.wrapping_sub(b).wrapping_sub(borrow.into());
        let borrow = (a < b) | (borrow & (a == b));
        (if clamp & borrow { 0 } else { difference }, borrow)
    };
    Some(match name {
        "add_u32" => lanewise(move |a, b| add(a, b, false).0),
        "sub_u32" => lanewise(move |a, b| subtract(a, b, false).0),
        "subrev_u32" => lanewise(move |a, b| subtract(b, a, false).0),
        "add_co_u32" => lanewise(move |a, b| add(a, b, false)),
        "sub_co_u32" => lanewise(move |a, b| subtract(a, b, false)),
        "subrev_co_u32" => lanewise(move |a, b| subtract(b, a, false)),
        "addc_co_u32" => lanewise(add),
        "subb_co_u32" => lanewise(subtract),
        "subbrev_co_u32" => lanewise(move |a, b, borrow| subtract(b, a, borrow)),
        "add_i32" => rare(move |a: i32, b: i32| fit::<i32>(i64::from(a) + i64::from(b), clamp)),
        "sub_i32" => rare(move |a: i32, b: i32| fit::<i32>(i64::from(a) - i64::from(b), clamp)),
        "add3_u32" => lanewise(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => lanewise(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "lshl_add_u32" => lanewise(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        "lshl_add_u64" => lanewise(|a: u64, b: u32, c: u64| (a << (b & 7)).wrapping_add(c)),
        "add_lshl_u32" => lanewise(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        _ => return None,
    })
}

fn products(name: &str, clamp: bool) -> Option<Kernel> {
    let unsigned = |a: u32, b: u32| i64::from(a & 0xff_ffff) * i64::from(b & 0xff_ffff);
    let signed = |a: i32, b: i32| i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8);
    Some(match name {
        "mul_lo_u32" => lanewise(u32::wrapping_mul),
        "mul_hi_u32" => lanewise(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul_hi_i32" => lanewise(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "mul_u32_u24" => lanewise(move |a, b| fit::<u32>(unsigned(a, b), clamp)),
        "mul_i32_i24" => lanewise(move |a, b| fit::<i32>(signed(a, b), clamp)),
        "mul_hi_u32_u24" => rare(move |a, b| (unsigned(a, b) >> 32) as u32),
        "mul_hi_i32_i24" => rare(move |a, b| (signed(a, b) >> 32) as i32),
        "mad_u32_u24" => {
            lanewise(move |a, b, c: u32| fit::<u32>(unsigned(a, b) + i64::from(c), clamp))
        }
        "mad_i32_i24" => {
            lanewise(move |a, b, c: i32| fit::<i32>(signed(a, b) + i64::from(c), clamp))
        }
        "mad_u32_u16" => multiply_add::<u16, u32>(clamp),
        "mad_i32_i16" => multiply_add::<i16, i32>(clamp),
        "mad_u64_u32" => lanewise(move |a: u32, b: u32, c: u64| {
            let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
            (if clamp & (sum < c) { u64::MAX } else { sum }, sum < c)
        }),
        "mad_i64_i32" => lanewise(move |a: i32, b: i32, c: i64| {
            let product = i64::from(a) * i64::from(b);
            let saturated = product.saturating_add(c);
            // The flag is bit 64 of the exact sum: its sign.
            (if clamp { saturated } else { product.wrapping_add(c) }, saturated < 0)
        }),
        _ => return None,
    })
}

/// 16-bit arithmetic.
fn short(name: &str, clamp: bool) -> Option<Kernel> {
    fn combine<T: Integer>([p, q]: [i32; 2], clamp: bool) -> Kernel {
        lanewise(move |a: T, b: T| {
            fit::<T>((p * a.into() as i32 + q * b.into() as i32).into(), clamp)
        })
    }
    Some(match name {
        "mov_b16" => lanewise(|a: u16| a),
        "cndmask_b16" => lanewise(|a: u16, b: u16, second: bool| if second { b } else { a }),
        "not_b16" => lanewise(|a: u16| !a),
        "and_b16" => lanewise(|a: u16, b: u16| a & b),
        "or_b16" => lanewise(|a: u16, b: u16| a | b),
        "xor_b16" => lanewise(|a: u16, b: u16| a ^ b),
        "cvt_u32_u16" => lanewise(|a: u16| u32::from(a)),
        "cvt_i32_i16" => lanewise(|a: i16| i32::from(a)),
        "add_u16" => combine::<u16>([1, 1], clamp),
        "sub_u16" => combine::<u16>([1, -1], clamp),
        "subrev_u16" => combine::<u16>([-1, 1], clamp),
        "add_i16" => combine::<i16>([1, 1], clamp).merging(),
        "sub_i16" => combine::<i16>([1, -1], clamp).merging(),
        "mul_lo_u16" => lanewise(u16::wrapping_mul),
        "mad_u16" => multiply_add::<u16, u16>(clamp).merging(),
        "mad_i16" => multiply_add::<i16, i16>(clamp).merging(),
        "mad_legacy_u16" => multiply_add::<u16, u16>(clamp),
        "mad_legacy_i16" => multiply_add::<i16, i16>(clamp),
        "lshlrev_b16" => lanewise(|count: u16, a: u16| a << (count & 15)),
        "lshrrev_b16" => lanewise(|count: u16, a: u16| a >> (count & 15)),
        "ashrrev_i16" => lanewise(|count: u16, a: i16| a >> (count & 15)),
        "cvt_pk_u16_u32" => rare(|a: u32, b: u32| a.min(0xffff) | b.min(0xffff) << 16),
        "cvt_pk_i16_i32" => rare(|a: i32, b: i32| {
            let half = |value: i32| fit::<i16>(value.into(), true).to_raw() as u32;
            half(a) | half(b) << 16
        }),
        "sat_pk_u8_i16" => rare(|a: u32| {
            let byte = |half: u32| (half as i16).clamp(0, 255) as u16;
            byte(a) | byte(a >> 16) << 8
        }),
        _ => return None,
    })
}

/// Sums the differences of the bytes; if `masked`, not where the reference byte is 0.
fn byte_differences(a: u32, reference: u32, masked: bool) -> i64 {
    let pairs = a.to_le_bytes().into_iter().zip(reference.to_le_bytes());
    pairs.filter(|&(_, r)| r != 0 || !masked).map(|(a, r)| i64::from(a.abs_diff(r))).sum()
}

fn bytes(name: &str, clamp: bool) -> Option<Kernel> {
    let accumulate = move |sum: i64, c: u32| fit::<u32>(sum + i64::from(c), clamp);
    let sliding = |masked: bool| {
        rare(move |a: u64, reference: u32, sums: u64| {
            (0..4).fold(0, |packed, step| {
                let sum = byte_differences((a >> (8 * step)) as u32, reference, masked);
                let old = i64::from((sums >> (16 * step)) as u16);
                packed | fit::<u16>(sum + old, clamp).to_raw() << (16 * step)
            })
        })
    };
    Some(match name {
        "perm_b32" => lanewise(permute_bytes),
        "lerp_u8" => rare(|a: u32, b: u32, round: u32| {
            let mean =
                |at: u32| ((a >> at & 0xff) + (b >> at & 0xff) + (round >> at & 1)) >> 1 << at;
            mean(0) | mean(8) | mean(16) | mean(24)
        }),
        "sad_u8" => rare(move |a, b, c| accumulate(byte_differences(a, b, false), c)),
        "sad_hi_u8" => rare(move |a, b, c| accumulate(byte_differences(a, b, false) << 16, c)),
        "msad_u8" => rare(move |a, b, c| accumulate(byte_differences(a, b, true), c)),
        "sad_u16" => rare(move |a: u32, b: u32, c| {
            accumulate(((a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16)).into(), c)
        }),
        "sad_u32" => rare(move |a: u32, b: u32, c| accumulate(a.abs_diff(b).into(), c)),
        "qsad_pk_u16_u8" => sliding(false),
        "mqsad_pk_u16_u8" => sliding(true),
        _ => return None,
    })
}

#[inline(always)]
fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let mut result = 0;
    for at in [0, 8, 16, 24] {
        let selector = selectors >> at & 0xff;
        let byte = if selector & 4 == 0 { low } else { high } >> (8 * (selector & 3));
        let sign = if selector & 2 == 0 { low } else { high } >> (15 + 16 * (selector & 1));
        let special = if selector < 12 { sign & 1 } else { u32::from(selector > 12) };
        result |= (if selector < 8 { byte } else { special.wrapping_neg() } & 0xff) << at;
    }
    result
}
