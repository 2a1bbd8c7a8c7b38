//! Opcode numbers to mnemonics.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::Target;

/// Mnemonics by encoding and opcode.
type Table = HashMap<(&'static str, u32), &'static str>;

static GFX90A: LazyLock<Table> = LazyLock::new(|| amend(Table::new(), include_str!("gfx90a.txt")));
static GFX942: LazyLock<Table> =
    LazyLock::new(|| amend(GFX90A.clone(), include_str!("gfx942.txt")));

fn amend(mut table: Table, text: &'static str) -> Table {
    for section in text.split('[').skip(1) {
        let Some((encoding, words)) = section.split_once(']') else { continue };
        let mut opcode = 0;
        for word in words.split_ascii_whitespace() {
            if let Some(number) = word.strip_suffix(':').and_then(|number| number.parse().ok()) {
                opcode = number;
                continue;
            }
            match word {
                "-" => table.remove(&(encoding, opcode)),
                name => table.insert((encoding, opcode), name),
            };
            opcode += 1;
        }
    }
    table
}

pub(crate) fn table(target: Target) -> &'static Table {
    match target {
        Target::Gfx90a => &GFX90A,
        Target::Gfx942 => &GFX942,
    }
}
