//! A format and its arguments, turned into text.

use std::iter::repeat_n;

use crate::arguments::{self, Arguments};
use crate::spec::{Count, Flags, Spec};
use crate::{Error, float, limits};

/// The text of one call. It ends early where the arguments run out.
pub(crate) fn format(mut format: &[u8], mut arguments: Arguments) -> Result<Vec<u8>, Error> {
    let mut text = Vec::new();
    while let Some(percent) = format.iter().position(|byte| *byte == b'%') {
        text.extend(&format[..percent]);
        format = &format[percent + 1..];
        let unparsed = format;
        match Spec::parse(&mut format) {
            Some(Spec { conversion: b'%', .. }) => text.push(b'%'),
            Some(spec) => {
                let Some(field) = Field::resolve(spec, &mut arguments) else { return Ok(text) };
                if field.least_size() > limits::TEXT_SIZE - text.len().min(limits::TEXT_SIZE) {
                    return Err(Error::TooLong);
                }
                if field.print(&mut arguments, &mut text).is_none() {
                    return Ok(text);
                }
            }
            None => {
                text.push(b'%');
                text.extend(&unparsed[..unparsed.len() - format.len()]);
            }
        }
    }
    text.extend(format);
    if text.len() > limits::TEXT_SIZE { Err(Error::TooLong) } else { Ok(text) }
}

/// A specification whose width and precision are known.
struct Field {
    spec: Spec,
    flags: Flags,
    width: usize,
    precision: Option<usize>,
}

impl Field {
    fn resolve(spec: Spec, arguments: &mut Arguments) -> Option<Self> {
        let mut read = |count| match count {
            Count::Fixed(count) => Some(i64::try_from(count).unwrap_or(i64::MAX)),
            Count::FromArgument => Some((arguments::integer(arguments.value()?) as i32).into()),
        };
        let width = spec.width.map_or(Some(0), &mut read)?;
        let precision = spec.precision.map_or(Some(-1), &mut read)?;
        Some(Self {
            flags: Flags { left: spec.flags.left || width < 0, ..spec.flags },
            width: width.unsigned_abs() as usize,
            precision: precision.try_into().ok(),
            spec,
        })
    }

    /// The bytes that width and precision alone make this field need.
    fn least_size(&self) -> usize {
        let digits = self.precision.filter(|_| self.spec.conversion != b's').unwrap_or(0);
        self.width.max(digits).saturating_mul(self.spec.elements)
    }

    fn print(&self, arguments: &mut Arguments, text: &mut Vec<u8>) -> Option<()> {
        if self.spec.conversion == b's' {
            let string = arguments.string()?;
            let length = string.len().min(self.precision.unwrap_or(usize::MAX));
            self.pad(text, "", &string[..length], false);
            return Some(());
        }
        let value = arguments.value()?;
        // A vector of three is stored as one of four.
        let size = (value.len() / self.spec.elements.next_power_of_two()).max(1);
        for (index, element) in value.chunks(size).take(self.spec.elements).enumerate() {
            if index > 0 {
                text.push(b',');
            }
            self.print_element(element, text);
        }
        Some(())
    }

    fn print_element(&self, bytes: &[u8], text: &mut Vec<u8>) {
        let word = arguments::integer(bytes);
        match self.spec.conversion {
            // The host must not write through a pointer from the device.
            b'n' => {}
            b'c' => self.pad(text, "", &[word as u8], false),
            b'p' if word == 0 => self.pad(text, "", b"(nil)", false),
            b'p' => self.integer(text, &format!("{}0x", self.sign(false)), format!("{word:x}")),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let natural = if self.spec.elements > 1 { 64 } else { 32 };
                let stored = 8 * bytes.len().min(8) as u32;
                self.print_integer(word, self.spec.bits.unwrap_or(natural).min(stored), text);
            }
            _ => self.print_float(arguments::float(bytes), text),
        }
    }

    fn print_integer(&self, word: u64, bits: u32, text: &mut Vec<u8>) {
        let raised = word << (64 - bits);
        let (signed, unsigned) = (raised as i64 >> (64 - bits), raised >> (64 - bits));
        let marked = |prefix| if self.flags.alternate && unsigned != 0 { prefix } else { "" };
        let (prefix, digits) = match self.spec.conversion {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{}{unsigned:o}", marked("0"))),
            b'x' => (marked("0x"), format!("{unsigned:x}")),
            b'X' => (marked("0X"), format!("{unsigned:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let needs_a_zero = self.flags.alternate && self.spec.conversion == b'o';
        let vanishes = unsigned == 0 && self.precision == Some(0) && !needs_a_zero;
        self.integer(text, prefix, if vanishes { String::new() } else { digits });
    }

    fn integer(&self, text: &mut Vec<u8>, prefix: &str, digits: String) {
        let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        self.pad(text, prefix, (zeros + &digits).as_bytes(), self.precision.is_none());
    }

    fn print_float(&self, value: f64, text: &mut Vec<u8>) {
        let style = self.spec.conversion.to_ascii_lowercase();
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        let mut digits = if value.is_finite() {
            prefix += if style == b'a' { "0x" } else { "" };
            float::digits(value.abs(), style, self.precision, self.flags.alternate)
        } else {
            String::from(if value.is_nan() { "nan" } else { "inf" })
        };
        if self.spec.conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(text, &prefix, digits.as_bytes(), value.is_finite());
    }

    fn sign(&self, negative: bool) -> &'static str {
        match self.flags {
            _ if negative => "-",
            Flags { plus: true, .. } => "+",
            Flags { space: true, .. } => " ",
            _ => "",
        }
    }

    fn pad(&self, text: &mut Vec<u8>, prefix: &str, body: &[u8], zeros_allowed: bool) {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match self.flags {
            Flags { left: true, .. } => (0, 0, missing),
            Flags { zero: true, .. } if zeros_allowed => (0, missing, 0),
            _ => (missing, 0, 0),
        };
        text.extend(repeat_n(b' ', before).chain(prefix.bytes()).chain(repeat_n(b'0', zeros)));
        text.extend(body.iter().copied().chain(repeat_n(b' ', after)));
    }
}
