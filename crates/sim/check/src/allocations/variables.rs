//! The variables of a code object, and the bytes beside them that are surely no variable's.
//!
//! The linker has fixed their distances, so they cannot be given red zones. Whatever the symbol
//! table does not account for may be an object without a symbol, and counts as used.

use std::ops::Range;

use object::elf::{self, SHF_ALLOC, SHF_WRITE};
use object::{File, Object, ObjectSection, ObjectSymbol, Section, SectionFlags, SymbolKind};
use sim_gpu::PAGE_BYTES;

use super::{Block, Origin};
use crate::report::demangle;

/// Clang ends each HIP translation unit with a byte of this name, which no code uses.
const MARKER_PREFIX: &str = "__hip_cuid_";

struct Variable<'a> {
    range: Range<u64>,
    name: &'a str,
}

/// The variables of `image`, whose addresses have `offset` added when it is loaded.
pub(super) fn blocks(image: &[u8], offset: u64) -> Vec<Block> {
    let Ok(file) = File::parse(image) else { return Vec::new() };
    let (mut variables, mut used) = (Vec::new(), Vec::new());
    for section in file.sections().filter(|section| has_flag(section, SHF_ALLOC)) {
        let mut own = variables_in(&file, &section);
        used.extend(unaccounted(&section, &own));
        own.retain(|it| !it.name.starts_with(MARKER_PREFIX));
        used.extend(own.iter().map(|it| it.range.clone()));
        variables.extend(own);
    }
    used.retain(|range| !range.is_empty());
    used.sort_by_key(|range| range.start);
    used.dedup_by(|next, last| join(last, next, next.start <= last.end));
    let loaded =
        |range: Range<u64>| range.start.wrapping_add(offset)..range.end.wrapping_add(offset);
    let block = |Variable { range, name }| {
        let padded = with_unused_neighbours(&range, &used);
        let block = Block::new(loaded(range), loaded(padded), Origin::Variable);
        Block { label: Some(demangle(name)), ..block }
    };
    variables.into_iter().map(block).collect()
}

fn has_flag(section: &Section<'_, '_>, flag: elf::SectionFlags) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(flag))
}

/// Extends `last` over `next` if they `meet`, and returns whether they do.
fn join(last: &mut Range<u64>, next: &Range<u64>, meet: bool) -> bool {
    if meet {
        last.end = last.end.max(next.end);
    }
    meet
}

/// In the order of their addresses, with aliases merged. A stripped file has none.
fn variables_in<'a>(file: &File<'a>, section: &Section<'a, '_>) -> Vec<Variable<'a>> {
    let is_own = |symbol: &object::Symbol<'a, '_>| {
        symbol.kind() == SymbolKind::Data && symbol.section_index() == Some(section.index())
    };
    let mut variables = Vec::from_iter(file.symbols().filter(is_own).filter_map(|symbol| {
        let range = symbol.address()..symbol.address().checked_add(symbol.size())?;
        // A kernel's descriptor is data too.
        let name = symbol.name().ok().filter(|name| !name.ends_with(".kd"))?;
        (!range.is_empty()).then_some(Variable { range, name })
    }));
    variables.sort_by_key(|it| it.range.start);
    variables.dedup_by(|next, last| {
        let overlap = next.range.start < last.range.end;
        join(&mut last.range, &next.range, overlap)
    });
    variables
}

/// The parts of `section` that are neither its `variables` nor needed to align one. Literals have
/// no symbols and are constant, so a read-only section is not searched for padding.
fn unaccounted(section: &Section<'_, '_>, variables: &[Variable<'_>]) -> Vec<Range<u64>> {
    let (mut start, mut parts) = (section.address(), Vec::new());
    if has_flag(section, SHF_WRITE) {
        for Variable { range, .. } in variables {
            let alignment = section.align().min(range.start & range.start.wrapping_neg());
            if range.start.saturating_sub(start) >= alignment {
                parts.push(start..range.start);
            }
            start = range.end;
        }
    }
    parts.push(start..section.address().saturating_add(section.size()));
    parts
}

/// `range` and the unused bytes on either side. `used` is in order, disjoint, and covers `range`.
fn with_unused_neighbours(range: &Range<u64>, used: &[Range<u64>]) -> Range<u64> {
    let place = used.partition_point(|it| it.end <= range.start);
    let (earlier, later) = (used[..place].last(), used.get(place + 1));
    let start = earlier.filter(|_| used[place].start == range.start).map(|earlier| earlier.end);
    let end = (used[place].end == range.end).then(|| {
        later.map_or(range.end.saturating_add(PAGE_BYTES - 1) & !(PAGE_BYTES - 1), |it| it.start)
    });
    start.unwrap_or(range.start)..end.unwrap_or(range.end)
}
