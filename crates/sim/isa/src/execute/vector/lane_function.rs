//! Functions of one lane's operands. Their argument and result types say how operands are read and
//! results written.

use crate::execute::source::{Outputs, Type, Value};
use crate::lanes::{HALF, HalfRegister, join};

pub(super) const MOST_INPUTS: usize = 4;

pub(super) trait LaneFunction<Arguments>: Copy + Send + 'static {
    const INPUTS: &'static [Type];
    type Result: Outputs;
    /// `read` gives an input's low (0) or high (1) word.
    fn call(&self, read: impl Fn(usize, usize) -> u32) -> Self::Result;

    /// Fills those of the low words, the high words and the flags that the result has. `read`
    /// takes the lane last. It computes
    /// every lane, active or not, so the function must accept any bits.
    #[inline(always)]
    fn fill(
        &self,
        read: impl Fn(usize, usize, usize) -> u32,
        [low, high, flags]: [&mut HalfRegister; 3],
    ) {
        for lane in 0..HALF {
            let (value, flag) = self
                .call(
                    #[inline(always)]
                    |input, word| read(input, word, lane),
                )
                .split();
            if const { Self::Result::VALUE.is_some() } {
                low[lane] = value as u32;
            }
            if const { matches!(Self::Result::VALUE, Some(kind) if kind.is_wide()) } {
                high[lane] = (value >> 32) as u32;
            }
            if Self::Result::HAS_FLAG {
                flags[lane] = u32::from(flag).wrapping_neg();
            }
        }
    }
}

#[inline(always)]
fn value<T: Value>(read: &impl Fn(usize, usize) -> u32, input: usize) -> T {
    T::from_raw(join(read(input, 0), if T::TYPE.is_wide() { read(input, 1) } else { 0 }))
}

macro_rules! lane_functions {
    ($(($($argument:ident $index:tt),*))*) => {$(
        impl<F, R: Outputs, $($argument: Value),*> LaneFunction<($($argument,)*)> for F
        where
            F: Fn($($argument),*) -> R + Copy + Send + 'static,
        {
            const INPUTS: &'static [Type] = &[$($argument::TYPE),*];
            type Result = R;

            #[inline(always)]
            fn call(&self, read: impl Fn(usize, usize) -> u32) -> R {
                self($(value(&read, $index)),*)
            }
        }
    )*};
}

lane_functions!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
