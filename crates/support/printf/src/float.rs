//! The digits of a finite, non-negative double in C's four styles, in lower case.

/// No double has more decimal digits after the point than this, or more significant ones.
const EXACT_DIGITS: usize = 1074;
const FRACTION_BITS: u32 = 52;

/// `keep_point` is the `#` flag.
pub(crate) fn digits(value: f64, style: u8, precision: Option<usize>, keep_point: bool) -> String {
    let decimals = precision.unwrap_or(6);
    let (mut mantissa, exponent) = match style {
        b'f' => (fixed(value, decimals), String::new()),
        b'e' => with_exponent(scientific(value, decimals)),
        b'g' => general(value, decimals.max(1), keep_point),
        _ => hexadecimal(value, precision),
    };
    if keep_point && !mantissa.contains('.') {
        mantissa.push('.');
    }
    mantissa + &exponent
}

fn fixed(value: f64, decimals: usize) -> String {
    let exact = decimals.min(EXACT_DIGITS);
    format!("{value:.exact$}") + &"0".repeat(decimals - exact)
}

fn scientific(value: f64, decimals: usize) -> (String, i64) {
    let exact = decimals.min(EXACT_DIGITS);
    let text = format!("{value:.exact$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned() + &"0".repeat(decimals - exact), exponent.parse().unwrap_or(0))
}

fn with_exponent((mantissa, exponent): (String, i64)) -> (String, String) {
    (mantissa, format!("e{exponent:+03}"))
}

fn general(value: f64, significant: usize, keep_zeros: bool) -> (String, String) {
    let rounded = scientific(value, significant - 1);
    let (mut mantissa, exponent) = match rounded.1 {
        exponent if (-4..significant as i64).contains(&exponent) => {
            (fixed(value, (significant as i64 - 1 - exponent) as usize), String::new())
        }
        _ => with_exponent(rounded),
    };
    if !keep_zeros && mantissa.contains('.') {
        mantissa.truncate(without_trailing_zeros(&mantissa).len());
    }
    (mantissa, exponent)
}

fn without_trailing_zeros(mantissa: &str) -> &str {
    mantissa.trim_end_matches('0').trim_end_matches('.')
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    let (field, fraction) =
        (value.to_bits() >> FRACTION_BITS, value.to_bits() % (1 << FRACTION_BITS));
    let exponent = if value == 0.0 { 0 } else { field.max(1) as i64 - 1023 };
    let significand = u64::from(field != 0) << FRACTION_BITS | fraction;

    let all = FRACTION_BITS as usize / 4;
    let kept = precision.unwrap_or(all).min(all);
    let unit = 1u64 << (4 * (all - kept));
    let (quotient, rest) = (significand / unit, significand % unit);
    // To nearest, ties to even. As in glibc, a carry may make the leading digit 2.
    let rounded = quotient + u64::from(2 * rest + quotient % 2 > unit);

    let mut mantissa = format!("{rounded:0width$x}", width = kept + 1);
    if kept > 0 {
        mantissa.insert(1, '.');
    }
    match precision {
        Some(precision) => mantissa += &"0".repeat(precision - kept),
        None => mantissa.truncate(without_trailing_zeros(&mantissa).len()),
    }
    (mantissa, format!("p{exponent:+}"))
}
