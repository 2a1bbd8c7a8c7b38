//! The library crates, as packages and as another project's dependency.

use std::{env, fs};

use rocdev_tests::{Outcome, dist, toolchain, workspace};
use serde_json::Value;
use tempfile::TempDir;

use crate::repository::Repository;

const MANIFEST: &str = r#"
[package]
name = "mine"
edition = "2024"

[dependencies]
rocdev = { git = "URL" }
"#;

const TEST: &str = "
#[test]
fn saxpy() {
    main().unwrap();
}
";

#[test]
fn a_project_that_depends_on_rocdev_runs_and_tests_on_the_simulator() {
    let (repository, project) = (Repository::new("dependency"), TempDir::new().unwrap());
    let read = |path| fs::read_to_string(workspace().join(path)).unwrap();
    let manual = read("docs/running.md");
    let runner = manual.lines().find(|line| line.contains(".runner = ")).unwrap();
    for (name, text) in [
        ("Cargo.toml", MANIFEST.replace("URL", &repository.url())),
        ("src/main.rs", read("crates/rocdev/examples/saxpy.rs") + TEST),
        (".cargo/config.toml", runner.into()),
    ] {
        let path = project.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    let path = format!("{}:{}", dist().join("bin").display(), env::var("PATH").unwrap());
    let cargo = |task| {
        let mut cargo = repository.cargo(&[task]);
        cargo.current_dir(&project).env("PATH", &path).env("ROCM_PATH", toolchain().root());
        Outcome::of(&mut cargo).succeeded().stdout
    };
    assert!(cargo("run").starts_with("saxpy of 100000 elements took"));
    assert!(cargo("test").contains("test saxpy ... ok"));
}

#[test]
fn each_published_crate_builds_from_its_package_which_has_just_what_it_needs() {
    // All new, since cargo would keep using an earlier run's packages of the same version.
    let (repository, target) = (Repository::new("packages"), TempDir::new().unwrap());
    let cargo = |arguments: &[&str]| {
        let mut cargo = repository.cargo(arguments);
        cargo.current_dir(workspace()).env("CARGO_TARGET_DIR", target.path());
        Outcome::of(&mut cargo).succeeded().stdout
    };
    let metadata = cargo(&["metadata", "--no-deps", "--format-version=1"]);
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let packages = metadata["packages"].as_array().unwrap().iter();
    let mut package_all = vec!["package", "--locked", "--allow-dirty"];
    for package in packages.filter(|package| package["publish"].is_null()) {
        let name = package["name"].as_str().unwrap();
        assert!(package["description"].is_string() && package["license"].is_string(), "{name}");
        let listed = cargo(&["package", "--list", "--allow-dirty", "--package", name]);
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            assert!(listed.lines().any(|file| file == licence), "{name} has no link to {licence}");
        }
        let needless = listed.lines().find(|it| it.starts_with("tests/") || it.ends_with(".sh"));
        assert_eq!(needless, None, "{name} needs `exclude.workspace = true`");
        package_all.extend(["--package", name]);
    }
    assert!(package_all.contains(&"rocdev"));
    cargo(&package_all);
}
