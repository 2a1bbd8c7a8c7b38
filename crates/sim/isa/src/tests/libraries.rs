//! Every distinct instruction of Debian's libraries, against the disassembler of their own LLVM.

use std::collections::BTreeMap;
use std::fs;

use code_object::{Image, TargetId, image_len};
use object::{Object, ObjectSection};
use rocdev_tests::{Outcome, Tree};
use rustc_hash::FxHashSet;

use super::decoder::{PADDING, assert_all_agree, executes, mnemonic};
use super::llvm;
use crate::Target;
use crate::encoding::{MOST_WORDS, decode};

const PACKAGES: [&str; 6] =
    ["llvm-22", "librocblas5", "libhipblaslt1", "librocfft0", "librocrand1", "librocsparse1"];
const SHARED_LIBRARIES: [&str; 5] =
    ["rocblas.so.5", "hipblaslt.so.1", "rocfft.so.0", "rocrand.so.1", "rocsparse.so.1"];
const FOLDER: &str = "/usr/lib/x86_64-linux-gnu";
/// Bounds the memory that a listing takes.
const ENCODINGS_PER_RUN: usize = 500_000;

fn section<'a>(file: &'a [u8], name: &str) -> &'a [u8] {
    let file = object::File::parse(file).unwrap();
    file.section_by_name(name).map_or(&[], |section| section.data().unwrap())
}

/// Adds the instructions of the images that follow each other in `bytes`.
fn collect(target: Target, mut bytes: &[u8], encodings: &mut FxHashSet<u128>) {
    let device: TargetId = target.to_string().parse().unwrap();
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        bytes = &bytes[start..];
        let (image, rest) = bytes.split_at(image_len(|range| bytes.get(range)).unwrap());
        bytes = rest;
        let image = Image::parse(image).unwrap();
        let Ok(code) = image.select(&device) else { continue };
        let mut words = section(&code, ".text").as_chunks().0;
        while !words.is_empty() {
            let bits = |count: usize| {
                words
                    .iter()
                    .take(count)
                    .rev()
                    .fold(0, |bits, &word| bits << 32 | u128::from(u32::from_le_bytes(word)))
            };
            // What cannot be decoded goes to LLVM whole, which must then refuse it too.
            let count = decode(target, bits(MOST_WORDS)).map(|it| usize::from(it.size / 4));
            encodings.insert(bits(count.unwrap_or(MOST_WORDS)));
            words = words.get(count.unwrap_or(1)..).unwrap_or_default();
        }
    }
}

fn check(target: Target) {
    let Some(tree) = Tree::with("7.2", &PACKAGES) else { return };
    let mut encodings = FxHashSet::default();
    for name in SHARED_LIBRARIES {
        let library = tree.read(&format!("{FOLDER}/lib{name}"));
        collect(target, section(&library, ".hip_fatbin"), &mut encodings);
    }
    if let Some(older) = Tree::with("6.4", &["libggml0-backend-hip"]) {
        let library = older.read(&format!("{FOLDER}/ggml/backends0/libggml-hip.so"));
        collect(target, section(&library, ".hip_fatbin"), &mut encodings);
    }
    let pattern = format!(r".*{target}.*\.\(co\|hsaco\)");
    for file in Outcome::of(tree.command("find").args([FOLDER, "-regex", &pattern]))
        .succeeded()
        .stdout
        .lines()
    {
        collect(target, &tree.read(file), &mut encodings);
    }
    assert!(encodings.len() > ENCODINGS_PER_RUN, "only {} instructions", encodings.len());

    let (source, mut refused) = (tempfile::NamedTempFile::new().unwrap(), BTreeMap::new());
    let disassemble = format!(
        "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={target} -filetype=obj \"$0\" | llvm-objdump-22 -d -z -"
    );
    for part in Vec::from_iter(encodings.iter().copied()).chunks(ENCODINGS_PER_RUN) {
        fs::write(&source, llvm::in_slots(part.iter().copied())).unwrap();
        let listing = Outcome::of(tree.command("sh").args(["-c", &disassemble]).arg(source.path()));
        let mut lines = llvm::lines_of(&listing.succeeded().stdout);
        lines.retain(|line| {
            line.address % llvm::SLOT == 0 && !["v_illegal", PADDING].contains(&&*line.text)
        });
        assert_all_agree(target, &lines, part.len() * 99 / 100);
        // After `s_trap`, from which no wave returns here, gfx11's code halts itself.
        lines.retain(|line| !line.text.starts_with("s_sethalt") && !line.text.contains("ttmp2"));
        refused.extend(
            lines
                .iter()
                .filter(|line| !executes(target, line))
                .map(|line| (mnemonic(line).to_owned(), line.text.clone())),
        );
    }
    println!("{target}: {} distinct instructions", encodings.len());
    assert_eq!(refused, BTreeMap::new(), "{target} does not execute these");
}

#[test]
fn gfx1100() {
    check(Target::Gfx1100);
}

#[test]
fn gfx1151() {
    check(Target::Gfx1151);
}

#[test]
fn gfx1201() {
    check(Target::Gfx1201);
}
