//! The public items of `rocdev` and of our crates beneath it, which define what it re-exports.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use rocdev_tests::{Outcome, target_folder, workspace};

/// Automatic traits that stable Rust cannot name.
const UNSTABLE_TRAITS: [&str; 3] = ["Freeze", "UnsafeUnpin", "StructuralPartialEq"];

/// Each crate's name, and its items.
pub fn interfaces() -> Result<Vec<(String, Vec<String>)>> {
    let tree = run(cargo("tree").args(["--package=rocdev", "--edges=normal", "--prefix=none"]))?;
    let is_ours = |line: &&str| line.contains(&format!("({}", workspace().display()));
    let packages: BTreeSet<_> =
        tree.lines().filter(is_ours).filter_map(|line| line.split(' ').next()).collect();

    // rustdoc's JSON is unstable, but `rust-toolchain.toml` pins the version that writes it. The
    // folder is separate because build scripts run again when RUSTC_BOOTSTRAP changes.
    let target = target_folder().join("api");
    let mut doc = cargo("doc");
    doc.args(["--no-deps", "--lib", "--target-dir"]).arg(&target);
    doc.args(packages.iter().map(|name| format!("--package={name}")));
    doc.env("RUSTC_BOOTSTRAP", "1").env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json");
    run(&mut doc)?;

    let interface = |package: &str| {
        let json = target.join(format!("doc/{}.json", package.replace('-', "_")));
        let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
        let mut lines: Vec<_> = api.items().map(ToString::to_string).collect();
        lines.retain(|line| {
            !UNSTABLE_TRAITS.iter().any(|it| line.contains(&format!("::{it} for ")))
        });
        Ok((package.into(), lines))
    };
    packages.into_iter().map(interface).collect()
}

fn cargo(task: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([task, "--locked", "--quiet"]).current_dir(workspace()).stderr(Stdio::inherit());
    cargo
}

fn run(cargo: &mut Command) -> Result<String> {
    let outcome = Outcome::try_of(cargo)?;
    ensure!(outcome.status.success(), "cargo failed");
    Ok(outcome.stdout)
}
