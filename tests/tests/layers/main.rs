//! Imports point one way: no modules of a crate use each other in a circle.
//!
//! What is judged is the names that a file writes, each followed to the file that defines it. A
//! call of a method, or code that an attribute generates, names nothing and is not seen.

mod cycles;
mod modules;
mod resolve;

use std::fs;
use std::path::Path;

use rocdev_tests::workspace;

use crate::modules::Crate;

const LAYERED: &[&str] = &["crates/core", "crates/rocdev", "crates/hip", "crates/opencl"];

fn cycles_in(source: &Path) -> Vec<String> {
    cycles::among(&Crate::read(source).dependencies())
}

#[test]
fn no_modules_use_each_other_in_a_circle() {
    let of = |name: &&str| {
        let cycles = cycles_in(&workspace().join(name).join("src"));
        cycles.iter().map(|cycle| format!("{name}:\n{cycle}\n")).collect::<String>()
    };
    let report: String = LAYERED.iter().map(of).collect();
    assert!(report.is_empty(), "modules use each other in a circle\n{report}");
}

/// The cycles of a crate with these files, each given as `PATH: TEXT`.
fn cycles_of(files: &[&str]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files.iter().map(|file| file.split_once(": ").unwrap()) {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    cycles_in(folder.path())
}

#[test]
fn every_way_to_name_another_module_closes_a_cycle() {
    let root = "lib.rs: mod a; mod b; pub use a::{A, A as Alias}; pub use crate::a::*;";
    let with = |b: &str| {
        let a = "a.rs: use crate::b::B; pub struct A(B); pub fn make() {}";
        cycles_of(&[root, a, &format!("b.rs: pub struct B; {b}")])
    };
    for b in [
        "use crate::a::A;",
        "use super::{a::{self, A}};",
        "use crate::A;",
        "use crate::Alias as Other;",
        "use crate::a::*;",
        "use crate::a; fn f() { a::make() }",
        "fn f() { crate::make() }",
        "fn f() { use crate::a::{make}; }",
        "fn f() { use crate::a as x; x::make() }",
        "fn f() { assert!(size_of::<super::a::A>() > 0) }",
        "fn f(_: u8, a: crate::A) {}",
        "macro_rules! m { () => { $crate::a::make() } }",
        "mod inner { use super::super::a::A; }",
        "pub use crate::a::A; fn f(_: A) {}",
    ] {
        assert_eq!(with(b).len(), 1, "{b}");
    }
    for b in [
        "",
        "/// See [`crate::a::A`].\nfn f(a: u8) -> &'static str { \"crate::a::A\" }",
        "use std::a::A; fn f() { other::a::make() }",
        "#[cfg(test)] mod tests { use crate::a::A; }",
    ] {
        assert_eq!(with(b), [""; 0], "{b}");
    }
}

#[test]
fn a_parent_may_use_its_child_or_be_used_by_it() {
    let with = |parent: &str, child: &str| {
        let parent =
            format!("p/mod.rs: mod child; mod low; pub use low::Low; pub struct P; {parent}");
        let child = format!("p/child.rs: pub struct Child; {child}");
        cycles_of(&["lib.rs: mod p;", &parent, &child, "p/low.rs: pub struct Low;"]).len()
    };
    assert_eq!(with("pub use child::Child;", "use super::P;"), 0);
    assert_eq!(with("fn f(_: child::Child) {}", "use super::Low;"), 0);
    assert_eq!(with("fn f(_: child::Child) {}", "use super::P;"), 1);
}

#[test]
fn folders_form_a_cycle_even_if_their_files_do_not() {
    let cycles = cycles_of(&[
        "lib.rs: mod top;",
        "top.rs: mod a; mod b;",
        "top/a/mod.rs: pub mod high; pub mod low;",
        "top/a/high.rs: use crate::top::b::B;",
        "top/a/low.rs: pub struct Low;",
        "top/b.rs: pub struct B(super::a::low::Low);",
    ]);
    let expected = "  top::a::high uses top::b (B)\n  top::b uses top::a::low (Low)";
    assert_eq!(cycles, [expected]);
}
