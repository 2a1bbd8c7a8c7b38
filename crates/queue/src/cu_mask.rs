//! Sets of compute units.

/// A set of compute units: bit `i % 32` of word `i / 32` stands for unit `i`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CuMask(Vec<u32>);

impl CuMask {
    /// The set with these words.
    pub fn new(words: impl Into<Vec<u32>>) -> Self {
        Self(words.into())
    }

    /// Reads a hexadecimal number of any length, whose lowest bit is unit 0.
    pub fn from_hex(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let digits = text.strip_prefix("0x").unwrap_or(&text).as_bytes();
        let word = |digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        digits.rchunks(8).map(word).collect::<Option<_>>().filter(|_| !digits.is_empty()).map(Self)
    }

    /// Its words.
    pub fn words(&self) -> &[u32] {
        &self.0
    }

    /// Whether it has no unit.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    /// The units that a queue gets on a GPU with `units` of them, if it asks for `requested`
    /// while all queues are confined to `global`. A mask that would leave none is passed over.
    pub fn effective(units: u32, global: Option<&Self>, requested: Option<&Self>) -> Self {
        let word = |at| u32::MAX.unbounded_shr(32u32.saturating_sub(units - 32 * at));
        let all = Self((0..units.div_ceil(32)).map(word).collect());
        [global, requested].into_iter().flatten().fold(all, |so_far, mask| {
            let others = mask.0.iter().chain(std::iter::repeat(&0));
            let both = Self(so_far.0.iter().zip(others).map(|(a, b)| a & b).collect());
            if both.is_empty() { so_far } else { both }
        })
    }

    /// The mask for a chip whose units are pairs, each of which has two bits in hardware.
    pub(crate) fn doubled(&self) -> Self {
        let spread = |half: u32| (0..16).map(|bit| ((half >> bit & 1) * 3) << (2 * bit)).sum();
        Self(self.0.iter().flat_map(|word| [spread(word & 0xffff), spread(word >> 16)]).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hexadecimal_masks_may_span_words() {
        assert_eq!(CuMask::from_hex("0X1F000000Ff\r"), Some(CuMask::new([0xff, 0x1f])));
        for text in ["", "0x", "0xg", "0xé0000000"] {
            assert_eq!(CuMask::from_hex(text), None, "{text}");
        }
    }

    #[test]
    fn a_request_is_narrowed_by_the_global_mask_unless_nothing_would_be_left() {
        let global = CuMask::new([0xff00]);
        let within =
            |global, words: &[u32]| CuMask::effective(40, global, Some(&CuMask::new(words)));
        assert_eq!(CuMask::effective(40, None, None).words(), [u32::MAX, 0xff]);
        assert_eq!(within(None, &[1, u32::MAX, 7]).words(), [1, 0xff]);
        assert_eq!(within(Some(&global), &[0x0ff0]).words(), [0x0f00, 0]);
        assert_eq!(within(Some(&global), &[0x00ff]).words(), [0xff00, 0]);
    }

    #[test]
    fn each_paired_unit_becomes_two_bits() {
        assert_eq!(CuMask::new([0x8001_0005]).doubled().words(), [0b11_0011, 0xc000_0003]);
    }
}
