//! Texel formats, and turning a colour into a texel.

use hsa::image::{ChannelOrder, ChannelType};

use crate::error::Result;
use crate::op::Pattern;

/// How a texel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// Its channels.
    pub order: ChannelOrder,
    /// The type of each.
    pub channel: ChannelType,
}

impl Format {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let of = |&order| ChannelType::ALL.iter().map(move |&channel| Self { order, channel });
        ChannelOrder::ALL.iter().flat_map(of)
    }

    /// The size of a texel.
    pub fn texel_bytes(self) -> usize {
        self.fields().map(|(_, bits)| bits as usize).sum::<usize>().div_ceil(8)
    }

    /// The texel that a kernel would store for `colour`: red, green, blue and alpha, each the bits
    /// of an `i32` or `u32` if the channels are integers, and of an `f32` if not.
    pub fn texel(self, colour: [u32; 4]) -> Result<Pattern> {
        let (mut texel, mut at) = (0u128, 0);
        for (component, bits) in self.fields() {
            let value = match colour[component] {
                linear if self.order == ChannelOrder::Srgba && component < 3 => to_srgb(linear),
                value => value,
            };
            texel |=
                u128::from(encode(self.channel, value, bits) & (u32::MAX >> (32 - bits))) << at;
            at += bits;
        }
        Pattern::new(&texel.to_le_bytes()[..self.texel_bytes()])
    }

    /// The component of a colour that each field holds, and its bits, from the lowest up.
    fn fields(self) -> impl Iterator<Item = (usize, u32)> {
        use ChannelOrder::*;
        use ChannelType::*;
        let components: &[usize] = match self.order {
            A => &[3],
            R | Intensity | Luminance | Depth => &[0],
            Rg => &[0, 1],
            Ra => &[0, 3],
            Rgb => &[2, 1, 0],
            Rgba | Srgba => &[0, 1, 2, 3],
            Bgra => &[2, 1, 0, 3],
            Argb => &[3, 0, 1, 2],
        };
        let bits = move |component| match self.channel {
            Unorm565 if component == 1 => 6,
            Unorm555 | Unorm565 => 5,
            Unorm101010 => 10,
            Snorm8 | Unorm8 | I8 | U8 => 8,
            Snorm16 | Unorm16 | I16 | U16 | F16 => 16,
            I32 | U32 | F32 => 32,
        };
        components.iter().map(move |&component| (component, bits(component)))
    }
}

/// Rounds to the nearest value of the channel, and saturates.
fn encode(channel: ChannelType, value: u32, bits: u32) -> u32 {
    use ChannelType::*;
    let (float, most) = (f64::from(f32::from_bits(value)), u32::MAX >> (32 - bits));
    let most_signed = (most >> 1) as i32;
    match channel {
        Snorm8 | Snorm16 => {
            (float.clamp(-1.0, 1.0) * f64::from(most_signed)).round_ties_even() as i32 as u32
        }
        Unorm8 | Unorm16 | Unorm555 | Unorm565 | Unorm101010 => {
            (float.clamp(0.0, 1.0) * f64::from(most)).round_ties_even() as u32
        }
        I8 | I16 | I32 => (value as i32).clamp(!most_signed, most_signed) as u32,
        U8 | U16 | U32 => value.min(most),
        F16 => half::f16::from_f32(f32::from_bits(value)).to_bits().into(),
        F32 => value,
    }
}

fn to_srgb(linear: u32) -> u32 {
    let x = f32::from_bits(linear);
    (if x <= 0.003_130_8 { 12.92 * x } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 }).to_bits()
}

#[cfg(test)]
mod tests {
    use super::ChannelOrder::*;
    use super::ChannelType::*;
    use super::*;

    #[test]
    fn colours_are_ordered_rounded_and_saturated() {
        let texel = |order, channel, colour| Format { order, channel }.texel(colour).unwrap();
        let floats = [1.0f32, 0.5, -2.0, 0.25].map(f32::to_bits);
        assert_eq!(texel(Bgra, Unorm8, floats).bytes(), [0, 128, 255, 64]);
        assert_eq!(texel(Argb, Snorm8, floats).bytes(), [32, 127, 64, 0x81]);
        assert_eq!(texel(Srgba, Unorm8, floats).bytes(), [255, 188, 0, 64]);
        assert_eq!(texel(Rgb, Unorm565, floats).bytes(), 0xfc00u16.to_le_bytes());
        assert_eq!(texel(Rgb, Unorm101010, floats).bytes(), 0x3ff8_0000u32.to_le_bytes());
        assert_eq!(texel(A, F16, floats).bytes(), 0x3400u16.to_le_bytes());
        assert_eq!(texel(Ra, I8, [-200i32 as u32, 0, 0, 200]).bytes(), [0x80, 0x7f]);
    }
}
