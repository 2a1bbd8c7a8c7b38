//! `cargo api`: compares what rocdev promises with the snapshot in `api/snapshot`.
//!
//! It is apart from `xtask` so that only those who ask for it build its libraries.

mod exports;
mod rust;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use similar::TextDiff;

/// Compares the public Rust API and the exported C symbols with their snapshot.
#[derive(Parser)]
#[command(name = "cargo api")]
struct Options {
    /// Make the snapshot match the source
    #[arg(long)]
    accept: bool,
}

/// The text of each file of a snapshot, by its name.
type Snapshot = BTreeMap<String, String>;

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let folder = rocdev_tests::workspace().join("api/snapshot");
    let interfaces = rust::interfaces()?.into_iter().chain(exports::interfaces()?);
    let current: Snapshot =
        interfaces.map(|(name, lines)| (format!("{name}.txt"), lines.join("\n") + "\n")).collect();
    let recorded = read(&folder)?;
    if current == recorded {
        println!("The public interface matches its snapshot.");
        return Ok(ExitCode::SUCCESS);
    }

    print_differences(&recorded, &current);
    if !options.accept {
        eprintln!(
            "\nThe public interface has changed: - is a promise broken, and + a new one.\n\
             If you mean it, run `cargo api --accept` and commit api/snapshot."
        );
        return Ok(ExitCode::FAILURE);
    }
    recorded.keys().try_for_each(|name| fs::remove_file(folder.join(name)))?;
    current.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    Ok(ExitCode::SUCCESS)
}

fn read(folder: &Path) -> Result<Snapshot> {
    fs::create_dir_all(folder)?;
    let read_one = |entry: fs::DirEntry| {
        let text = fs::read_to_string(entry.path())?.replace("\r\n", "\n");
        Ok((entry.file_name().display().to_string(), text))
    };
    fs::read_dir(folder)?.map(|entry| read_one(entry?)).collect()
}

fn print_differences(old: &Snapshot, new: &Snapshot) {
    for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let [old, new] = [old, new].map(|snapshot| snapshot.get(name).map_or("", String::as_str));
        let difference = TextDiff::from_lines(old, new);
        print!("{}", difference.unified_diff().context_radius(0).header(name, name));
    }
}
