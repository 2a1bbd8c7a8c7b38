//! One conversion specification, such as `%-8.3lf`, with OpenCL's vector extension.

/// A width or a precision.
#[derive(Clone, Copy)]
pub(crate) enum Count {
    Fixed(usize),
    /// `*`: the next argument.
    FromArgument,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Flags {
    pub left: bool,
    pub plus: bool,
    pub space: bool,
    pub alternate: bool,
    pub zero: bool,
}

pub(crate) struct Spec {
    pub flags: Flags,
    pub width: Option<Count>,
    pub precision: Option<Count>,
    /// Elements in the argument: more than one for an OpenCL vector.
    pub elements: usize,
    /// Bits in an integer argument, if a length modifier says.
    pub bits: Option<u32>,
    pub conversion: u8,
}

impl Spec {
    /// Consumes what follows a `%`. `None` if that is no specification.
    pub fn parse(text: &mut &[u8]) -> Option<Self> {
        let mut flags = Flags::default();
        loop {
            match text.first()? {
                b'-' => flags.left = true,
                b'+' => flags.plus = true,
                b' ' => flags.space = true,
                b'#' => flags.alternate = true,
                b'0' => flags.zero = true,
                // Digit grouping, of which the C locale has none.
                b'\'' => {}
                _ => break,
            }
            text.split_off_first();
        }
        let width = count(text);
        let precision = skip(text, ".").then(|| count(text).unwrap_or(Count::Fixed(0)));
        let elements = match skip(text, "v") {
            true => number(text).filter(|n| matches!(n, 2 | 3 | 4 | 8 | 16))?,
            false => 1,
        };
        let modifiers = [("hh", 8), ("hl", 32), ("h", 16)]
            .into_iter()
            .chain(["ll", "l", "L", "q", "j", "z", "t"].map(|name| (name, 64)));
        let bits = modifiers.into_iter().find(|(name, _)| skip(text, name)).map(|(_, bits)| bits);
        let conversion = *text.split_off_first().filter(|c| b"diouxXfFeEgGaAcspn%".contains(c))?;
        Some(Self { flags, width, precision, elements, bits, conversion })
    }
}

fn skip(text: &mut &[u8], prefix: &str) -> bool {
    text.strip_prefix(prefix.as_bytes()).map(|rest| *text = rest).is_some()
}

fn count(text: &mut &[u8]) -> Option<Count> {
    if skip(text, "*") { Some(Count::FromArgument) } else { number(text).map(Count::Fixed) }
}

fn number(text: &mut &[u8]) -> Option<usize> {
    let digits = text.split_off(..text.iter().take_while(|c| c.is_ascii_digit()).count())?;
    let append = |value: usize, digit| value.saturating_mul(10).saturating_add(digit);
    digits.iter().map(|digit| usize::from(digit - b'0')).reduce(append)
}
