//! `cargo api`: holds rocdev to what `xtask/api` promises.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};
use object::read::elf::{ElfFile64, Sym};
use object::{Endianness, elf};
use rocdev_tests::{cargo, dist, workspace};

use crate::succeed;

const LIBRARIES: [&str; 3] = ["libamdhip64.so.6", "libamdhip64.so.7", "librocdev_opencl.so"];

#[derive(clap::Args)]
pub struct Options {
    /// Make the lists of C symbols match the libraries
    #[arg(long)]
    accept: bool,
}

pub fn run(options: &Options) -> Result<()> {
    succeed(&mut cargo(&["check", "--locked", "--quiet", "--package=xtask", "--example=rust-api"]))
        .context("a Rust name or signature that xtask/api/rust.rs promises has changed")?;

    let mut has_changed = false;
    for name in LIBRARIES {
        let library = dist().join("lib").join(name);
        let current = fs::read(&library).map_err(Into::into).and_then(|bytes| symbols(&bytes));
        let current = current.with_context(|| format!("cannot read {}", library.display()))?;
        let list = workspace().join(format!("xtask/api/{name}.txt"));
        let recorded = fs::read_to_string(&list);
        let recorded = recorded.with_context(|| format!("cannot read {}", list.display()))?;
        let recorded = BTreeSet::from_iter(recorded.split_whitespace().map(String::from));
        recorded.difference(&current).for_each(|symbol| println!("{name}: -{symbol}"));
        current.difference(&recorded).for_each(|symbol| println!("{name}: +{symbol}"));
        if options.accept {
            fs::write(list, String::from_iter(current.iter().flat_map(|symbol| [symbol, "\n"])))?;
        } else {
            has_changed |= current != recorded;
        }
    }
    ensure!(
        !has_changed,
        "the C symbols have changed: - is a promise broken, and + a new one. \
         If you mean it, run `cargo api --accept` and commit xtask/api"
    );
    println!("The public interface matches its snapshot.");
    Ok(())
}

/// What a library defines, as `name@@version`.
fn symbols(bytes: &[u8]) -> Result<BTreeSet<String>> {
    let file = ElfFile64::<Endianness>::parse(bytes)?;
    let (endian, table) = (file.endian(), file.elf_dynamic_symbol_table());
    let versions = file.elf_section_table().versions(endian, bytes)?.unwrap_or_default();
    let mut lines = BTreeSet::new();
    for (index, symbol) in table.enumerate() {
        if symbol.is_undefined(endian) || symbol.st_bind() == elf::STB_LOCAL {
            continue;
        }
        let mut line = table.symbol_name(endian, symbol)?.to_vec();
        let version_index = versions.version_index(endian, index);
        if let Some(version) = versions.version(version_index.index())? {
            line.extend(if version_index.is_hidden() { "@" } else { "@@" }.bytes());
            line.extend(version.name());
        }
        lines.insert(String::from_utf8(line)?);
    }
    Ok(lines)
}
