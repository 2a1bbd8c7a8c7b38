//! Opcode numbers to mnemonics.

use std::collections::HashMap;
use std::sync::LazyLock;

type Table = HashMap<&'static str, Vec<Option<&'static str>>>;

static GFX90A: LazyLock<Table> = LazyLock::new(|| parse(include_str!("gfx90a.txt")));

fn parse(text: &'static str) -> Table {
    let mut table = Table::new();
    for section in text.split('[').skip(1) {
        let Some((encoding, words)) = section.split_once(']') else { continue };
        let names = table.entry(encoding).or_default();
        for word in words.split_ascii_whitespace() {
            match word.strip_suffix(':').and_then(|opcode| opcode.parse().ok()) {
                Some(opcode) => names.resize(opcode, None),
                None => names.push(Some(word)),
            }
        }
    }
    table
}

/// The name of `opcode` in `encoding`.
pub(super) fn mnemonic(encoding: &str, opcode: u32) -> Option<&'static str> {
    *GFX90A.get(encoding)?.get(opcode as usize)?
}
