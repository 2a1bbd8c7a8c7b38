//! Which lane and register hold each element of an MFMA's matrices.

use crate::lanes::LANES;

/// `blocks` products, each with a result of `size` x `size`.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub size: usize,
    pub blocks: usize,
    /// Elements of A in each lane: consecutive values of `k`.
    pub items: usize,
    pub item_bits: usize,
    /// A has only two of every four elements, so B has twice its `items`.
    pub sparse: bool,
}

/// Where a row of the result finds its factors for `k` = 0.
pub(super) struct Row {
    pub a_lane: usize,
    /// The first of `size` lanes.
    pub b_lane: usize,
}

impl Shape {
    /// The shape and the input format of a mnemonic: `mfma_f32_16x16x4bf16_1k` in gfx90a's
    /// spelling, or `mfma_f32_16x16x4_4b_bf16` in gfx942's, which counts the blocks.
    pub fn parse(name: &str) -> Option<(Self, &str)> {
        let (family, rest) = name.split_once('_')?;
        let mut dimensions = rest.split_once('_')?.1.splitn(3, 'x');
        let (size, rest): (usize, _) = (dimensions.next()?.parse().ok()?, dimensions.nth(1)?);
        let (depth, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let sparse = family == "smfmac";
        let per_block = size * depth.parse::<usize>().ok()? / if sparse { 2 } else { 1 };
        let (blocks, format) = match rest.strip_prefix('_') {
            Some(rest) => match rest.split_once("b_") {
                Some((blocks, format)) => (blocks.parse().ok()?, format),
                None => (1, rest),
            },
            None => {
                let items = match rest {
                    "f32" | "f64" => 1,
                    "bf16" => 2,
                    _ => 4,
                };
                (LANES * items / per_block, rest.trim_end_matches("_1k"))
            }
        };
        let item_bits = format.rsplit(char::is_alphabetic).next()?.parse().ok()?;
        let items = blocks * per_block / LANES;
        Some((Self { size, blocks, items, item_bits, sparse }, format))
    }

    pub fn b_items(self) -> usize {
        self.items << usize::from(self.sparse)
    }

    /// Elements of the result in each lane.
    pub fn results(self) -> usize {
        self.blocks * self.size * self.size / LANES
    }

    /// The result's rows as they lie in its registers, each in `size` neighbouring lanes. Blocks
    /// whose numbers differ only in the low `cbsz` bits all take the A of their number `abid`.
    pub fn rows(self, cbsz: u8, abid: u8) -> Vec<Row> {
        let Self { size, blocks, .. } = self;
        let (groups, sharing) = (LANES / size, (1 << cbsz) - 1);
        let row = |index: usize| {
            let (item, group) = (index / groups, index % groups);
            let (block, row) = if self.item_bits == 64 {
                (group % blocks, group / blocks + item * groups)
            } else {
                // Four consecutive rows share their lanes, in consecutive registers.
                let row = item % 4 + 4 * (group + groups * (item / 4));
                (row / size, row % size)
            };
            let a_block = (block & !sharing | usize::from(abid) & sharing) % blocks;
            Row { a_lane: a_block * size + row, b_lane: block * size }
        };
        (0..blocks * size).map(row).collect()
    }

    /// The first bit of a sparse A's positions. Their register has room for several sets.
    pub fn first_position_bit(self, cbsz: u8, abid: u8) -> usize {
        if cbsz & 3 == 0 { 2 * self.items * usize::from(abid) % 32 } else { 0 }
    }
}

/// Gives each lane of B the value of the lane that the pattern `blgp` names.
#[inline(always)]
pub(super) fn regroup<T: Copy>(lanes: &mut [T; LANES], blgp: u8) {
    let source = |lane: usize| match usize::from(blgp) {
        half @ 1..=2 => lane % 32 + 32 * (half - 1),
        3 => (lane + 16) % LANES,
        quarter => lane % 16 + 16 * (quarter % 4),
    };
    if blgp != 0 {
        *lanes = std::array::from_fn(|lane| lanes[source(lane)]);
    }
}
