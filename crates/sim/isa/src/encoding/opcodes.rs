//! Opcode numbers to names.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use crate::Target;

#[derive(Clone, Debug)]
pub(crate) struct Opcode {
    /// Its name in assembly, without a suffix for the encoding.
    pub mnemonic: &'static str,
    /// The name by which semantics know it.
    pub meaning: String,
}

/// By encoding and number.
type Table = HashMap<(&'static str, u32), Opcode>;

/// A target's table, and the one that it amends.
fn source(target: Target) -> (&'static str, Option<Target>) {
    match target {
        Target::Gfx90a => (include_str!("tables/gfx90a.txt"), None),
        Target::Gfx942 => (include_str!("tables/gfx942.txt"), Some(Target::Gfx90a)),
        Target::Gfx1100 => (include_str!("tables/gfx1100.txt"), None),
        Target::Gfx1151 => (include_str!("tables/gfx1151.txt"), Some(Target::Gfx1100)),
        Target::Gfx1201 => (include_str!("tables/gfx1201.txt"), Some(Target::Gfx1151)),
    }
}

pub(crate) fn table(target: Target) -> &'static Table {
    static TABLES: [OnceLock<Table>; Target::ALL.len()] = [const { OnceLock::new() }; _];
    TABLES[target as usize].get_or_init(|| {
        let (text, base) = source(target);
        amend(base.map(table).cloned().unwrap_or_default(), text)
    })
}

pub(crate) fn meaning_of(mnemonic: &str) -> String {
    static SYNONYMS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
        let lines = include_str!("tables/synonyms.txt").lines();
        lines
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.split_once(' '))
            .collect()
    });
    let rename = |name: String, &(new, old): &(&str, &str)| {
        if name.contains(new) { name.replace(new, old) } else { name }
    };
    SYNONYMS.iter().fold(mnemonic.into(), rename)
}

fn amend(mut table: Table, text: &'static str) -> Table {
    for section in text.split('[').skip(1) {
        let Some((encoding, words)) = section.split_once(']') else { continue };
        let mut next = 0;
        for word in words.split_ascii_whitespace() {
            if let Some(number) = word.strip_suffix(':').and_then(|number| number.parse().ok()) {
                next = number;
                continue;
            }
            match word {
                "-" => table.remove(&(encoding, next)),
                mnemonic => table
                    .insert((encoding, next), Opcode { mnemonic, meaning: meaning_of(mnemonic) }),
            };
            next += 1;
        }
    }
    table
}
