//! The public items of `rocdev` and of our crates beneath it, which define what it re-exports.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use public_api::PublicItem;
use regex_lite::{Captures, Regex};
use rocdev_tests::{Outcome, cargo, target_folder, workspace};
use serde_json::Value;

/// Automatic traits that stable Rust cannot name.
const UNSTABLE: [&str; 3] = ["Freeze", "UnsafeUnpin", "StructuralPartialEq"];

/// Each crate's name, and its items.
pub fn interfaces() -> Result<Vec<(String, Vec<String>)>> {
    let tree = run(&mut cargo(&["tree", "--package=rocdev", "--edges=normal", "--prefix=none"]))?;
    let is_ours = |line: &&str| line.contains(&format!("({}", workspace().display()));
    let packages: BTreeSet<_> =
        tree.lines().filter(is_ours).filter_map(|line| line.split(' ').next()).collect();

    // rustdoc's JSON is unstable, but `rust-toolchain.toml` pins the version that writes it. The
    // folder is separate because build scripts run again when RUSTC_BOOTSTRAP changes.
    let target = target_folder().join("api");
    let mut doc = cargo(&["doc", "--no-deps", "--lib"]);
    doc.arg("--target-dir").arg(&target);
    doc.args(packages.iter().map(|name| format!("--package={name}")));
    doc.env("RUSTC_BOOTSTRAP", "1").env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json");
    run(&mut doc)?;

    let json = |package: &str| target.join(format!("doc/{}.json", package.replace('-', "_")));
    packages.into_iter().map(|package| Ok((package.into(), items(&json(package))?))).collect()
}

fn items(json: &Path) -> Result<Vec<String>> {
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let rustdoc: Value = serde_json::from_slice(&fs::read(json)?)?;
    let own_name = json.file_stem().unwrap_or_default();
    let inner_path = Regex::new(r"\b(rocdev\w*|hsa_sys)::(?:[a-z]\w*::)+")?;
    // Another crate's type comes with the private module that defines it, which is no promise.
    let shorten = |path: &Captures| match &path[1] {
        name if name == own_name => path[0].to_owned(),
        name => format!("{name}::"),
    };
    let line = |item: &PublicItem| {
        let mut line = inner_path.replace_all(&item.to_string(), shorten).into_owned();
        if line.starts_with("pub use ") {
            // Say which item of another crate this is, so that its snapshot covers it.
            let source = &rustdoc["index"][item.id().0.to_string()]["inner"]["use"]["source"];
            line.extend(source.as_str().map(|source| format!(" = {source}")));
        }
        line
    };
    let is_stable =
        |line: &String| !UNSTABLE.iter().any(|it| line.contains(&format!("::{it} for ")));
    Ok(api.items().map(line).filter(is_stable).collect())
}

fn run(cargo: &mut Command) -> Result<String> {
    let outcome = Outcome::try_of(cargo.args(["--locked", "--quiet"]).stderr(Stdio::inherit()))?;
    ensure!(outcome.status.success(), "cargo failed");
    Ok(outcome.stdout)
}
