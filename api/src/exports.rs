//! The C symbols of the libraries that programs link with.

use std::fs;

use anyhow::{Context, Result};
use object::read::elf::{ElfFile64, Sym};
use object::{Endianness, elf};

const LIBRARIES: [&str; 2] = ["libamdhip64.so.6", "librocdev_opencl.so"];

/// Each library's name, and its symbols as `name@@version`.
pub fn interfaces() -> Result<Vec<(String, Vec<String>)>> {
    let interface = |name: &str| {
        let path = rocdev_tests::dist().join("lib").join(name);
        let symbols = fs::read(&path).map_err(Into::into).and_then(|bytes| symbols(&bytes));
        Ok((name.into(), symbols.with_context(|| format!("cannot read {}", path.display()))?))
    };
    LIBRARIES.into_iter().map(interface).collect()
}

fn symbols(bytes: &[u8]) -> Result<Vec<String>> {
    let file = ElfFile64::<Endianness>::parse(bytes)?;
    let (endian, table) = (file.endian(), file.elf_dynamic_symbol_table());
    let versions = file.elf_section_table().versions(endian, bytes)?.unwrap_or_default();
    let mut lines = Vec::new();
    for (index, symbol) in table.enumerate() {
        if symbol.is_undefined(endian) || symbol.st_bind() == elf::STB_LOCAL {
            continue;
        }
        let mut line = table.symbol_name(endian, symbol)?.to_vec();
        let version_index = versions.version_index(endian, index);
        if let Some(version) = versions.version(version_index)? {
            line.extend(if version_index.is_hidden() { "@" } else { "@@" }.bytes());
            line.extend(version.name());
        }
        lines.push(String::from_utf8(line)?);
    }
    lines.sort();
    Ok(lines)
}
