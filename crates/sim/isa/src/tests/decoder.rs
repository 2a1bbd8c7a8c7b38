//! The decoder against LLVM's disassembler.

use std::collections::BTreeSet;

use super::llvm::{self, Line};
use crate::encoding::{decode, opcodes};
use crate::instruction::{
    ACCUMULATORS, Axes, CacheBits, Fields, Form, Instruction, Operand, Part, Pattern, Scope,
    VectorFields,
};
use crate::{FaultKind, Target, execute};

/// What follows the code of RDNA, and is illegal to run.
pub const PADDING: &str = "s_code_end";

pub fn mnemonic(line: &Line) -> &str {
    let name = line.text.split(' ').next().unwrap();
    ["_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp"]
        .iter()
        .find_map(|s| name.strip_suffix(s))
        .unwrap_or(name)
}

/// The first register of each numbered operand in LLVM's text.
fn named_registers(text: &str) -> Vec<Operand> {
    let register = |word: &str| {
        let (file, number) = word.split_at_checked(1)?;
        let number: u16 =
            number.trim_start_matches('[').split([':', ']', '.']).next()?.parse().ok()?;
        match file {
            "s" => Some(Operand::Scalar(number as u8)),
            "v" => Some(Operand::Vector(number)),
            "a" => Some(Operand::Vector(number + ACCUMULATORS)),
            _ => None,
        }
    };
    // After an image instruction's last descriptor, `a16` is a modifier.
    let end = text.rfind(']').filter(|_| text.starts_with("image_")).unwrap_or(text.len());
    text[..end]
        .split([' ', ',', '-', '|', '(', ')'])
        .map(|word| word.trim_start_matches('['))
        .filter_map(register)
        .collect()
}

/// Every register field, in the order of assembly. An instruction uses some of them.
fn decoded_registers(instruction: &Instruction) -> Vec<Operand> {
    use Operand::{Absent, Scalar, Vector};
    let vector = |register: Option<u16>| register.map_or(Absent, Vector);
    let scalar = |register: Option<u8>| register.map_or(Absent, Scalar);
    match instruction.fields {
        Fields::Scalar(f) => [Scalar(f.destination)].into_iter().chain(f.sources).collect(),
        Fields::ScalarMemory(f) => vec![Scalar(f.data), Scalar(f.base), scalar(f.offset_register)],
        Fields::Vector(f) => {
            let reads_lane =
                ["v_read", "v_s_"].iter().any(|it| instruction.mnemonic.starts_with(it));
            let first =
                if reads_lane { Scalar(f.destination as u8) } else { Vector(f.destination) };
            let all = [first, Scalar(f.mask_destination)].into_iter().chain(f.sources);
            // Only semantics know whether the top bit is that of a half.
            let or_half = |operand| match operand {
                Vector(number @ 128..) if f.numbers_halves => vec![operand, Vector(number - 128)],
                _ => vec![operand],
            };
            all.flat_map(or_half).collect()
        }
        Fields::Dual(both) => both
            .into_iter()
            .flat_map(|(_, f)| [Vector(f.destination)].into_iter().chain(f.sources))
            .collect(),
        Fields::Lds(f) => [f.destination, f.address, f.data[0], f.data[1]].map(Vector).to_vec(),
        Fields::Flat(f) => {
            let address = vector(f.uses_address.then_some(f.address));
            vec![Vector(f.destination), address, Vector(f.data), scalar(f.scalar_address)]
        }
        Fields::Buffer(f) => {
            vec![
                Vector(f.data),
                vector(f.index.or(f.lane_offset)),
                Scalar(f.resource),
                f.scalar_offset,
            ]
        }
        Fields::Image(f) => {
            let vectors = [f.data].into_iter().chain(f.addresses).map(Vector);
            vectors.chain([f.resource, f.sampler].map(Scalar)).collect()
        }
    }
}

/// LLVM rounds a misaligned scalar tuple down.
fn same_register(named: Operand, decoded: Operand, text: &str) -> bool {
    match (named, decoded) {
        (Operand::Scalar(named), Operand::Scalar(decoded))
            if text.contains(&format!("s[{named}:")) =>
        {
            (named..named + 4).contains(&decoded)
        }
        _ => named == decoded,
    }
}

/// Words that LLVM's text must have exactly if the flag is set.
fn modifiers(instruction: &Instruction) -> Vec<(String, bool)> {
    let flag = |word: &str, set: bool| (word.to_owned(), set);
    let offset = |value: i64| (format!("offset:{value}"), value != 0);
    let name = instruction.mnemonic;
    let with_cache = |cache, mut words: Vec<_>| {
        words.extend(cache_modifiers(instruction, cache).into_iter().map(|(w, set)| flag(w, set)));
        words
    };
    match instruction.fields {
        Fields::Scalar(_) => vec![],
        Fields::Dual([_, (second, _)]) => vec![flag(second, true)],
        Fields::ScalarMemory(f) if instruction.target.is_rdna() && name.contains("load") => {
            with_cache(f.cache, vec![])
        }
        Fields::ScalarMemory(_) if !name.contains("dword") => vec![],
        Fields::ScalarMemory(f) => vec![flag("glc", f.cache.returns)],
        Fields::Vector(fields) => vector_modifiers(&fields),
        Fields::Lds(_)
            if name.contains("2addr")
                || name.contains("2_")
                || name.contains("2st64")
                || name.contains("swizzle") =>
        {
            vec![]
        }
        Fields::Lds(f) => vec![offset(f.offset.into())],
        Fields::Flat(f) if name.contains("wb") || name.contains("inv") => {
            with_cache(f.cache, vec![])
        }
        Fields::Image(_) if name.contains("bvh") => vec![],
        Fields::Flat(f) => with_cache(f.cache, vec![offset(f.offset.into())]),
        Fields::Buffer(f) if name.contains("wb") || name.contains("inv") => {
            let has_scope = instruction.target == Target::Gfx942 && !name.contains("l1");
            if has_scope { with_cache(f.cache, vec![]) } else { vec![] }
        }
        Fields::Buffer(f) => with_cache(
            f.cache,
            vec![
                offset(f.offset.into()),
                flag("idxen", f.index.is_some()),
                flag("offen", f.lane_offset.is_some()),
                flag("lds", f.to_lds),
            ],
        ),
        Fields::Image(f) => with_cache(
            f.cache,
            vec![
                (format!("dmask:{:#x}", f.channels), f.channels != 0),
                flag("unorm", f.unnormalized),
                axes(f.axes),
                flag("a16", f.short_addresses),
                flag("d16", f.short_data),
            ],
        ),
    }
}

fn axes(axes: Axes) -> (String, bool) {
    match axes {
        Axes::OfImage { layered } => ("da".into(), layered),
        Axes::Given { count, layered } => {
            (format!("dim:SQ_RSRC_IMG_{count}D{}", if layered { "_ARRAY" } else { "" }), true)
        }
        Axes::CubeOrSamples => ("dim:SQ_RSRC_IMG_1D".into(), false),
    }
}

/// The bits that give this scope, as in LLVM's tables of the memory model.
fn cache_modifiers(instruction: &Instruction, cache: CacheBits) -> Vec<(&'static str, bool)> {
    let CacheBits { scope, returns } = cache;
    match (instruction.target, instruction.mnemonic.contains("atomic")) {
        (Target::Gfx90a | Target::Gfx1100 | Target::Gfx1151, true) => vec![("glc", returns)],
        (Target::Gfx90a | Target::Gfx1100 | Target::Gfx1151, false) => {
            vec![("glc", scope == Scope::Agent)]
        }
        (Target::Gfx1201, true) => {
            vec![("th:TH_ATOMIC_RETURN", returns), ("scope:SCOPE_SYS", scope == Scope::System)]
        }
        (Target::Gfx1201, false) => vec![
            ("scope:SCOPE_SE", scope == Scope::Workgroup),
            ("scope:SCOPE_DEV", scope == Scope::Agent),
            ("scope:SCOPE_SYS", scope == Scope::System),
        ],
        (Target::Gfx942, true) => vec![("sc0", returns), ("sc1", scope == Scope::System)],
        (Target::Gfx942, false) => vec![
            ("sc0", matches!(scope, Scope::Workgroup | Scope::System)),
            ("sc1", matches!(scope, Scope::Agent | Scope::System)),
        ],
    }
}

fn vector_modifiers(fields: &VectorFields) -> Vec<(String, bool)> {
    let part = |part: Part| match part.bits {
        8 => format!("BYTE_{}", part.shift / 8),
        16 => format!("WORD_{}", part.shift / 16),
        _ => "DWORD".to_owned(),
    };
    let mut words = vec![("clamp".to_owned(), fields.clamp)];
    words.extend((1..).zip(["mul:2", "mul:4", "div:2"]).map(|(n, w)| (w.into(), fields.omod == n)));
    if let Some(dpp) = fields.dpp {
        words.push(("fi:1".into(), dpp.reads_inactive));
        match dpp.pattern {
            Pattern::Control(_) => words.extend([
                (format!("row_mask:{:#x}", dpp.row_mask), true),
                (format!("bank_mask:{:#x}", dpp.bank_mask), true),
                ("bound_ctrl:1".into(), dpp.zero_fill),
            ]),
            Pattern::Eights(bits) => {
                let lanes = Vec::from_iter((0..8).map(|lane| (bits >> (3 * lane) & 7).to_string()));
                words.push((format!("dpp8:[{}]", lanes.join(",")), true));
            }
        }
    }
    match fields.form {
        Form::Sdwa { sources, preserve, .. } => words.extend([
            (format!("src0_sel:{}", part(sources[0])), true),
            ("dst_unused:UNUSED_PRESERVE".into(), preserve),
        ]),
        Form::Matrix { cbsz, abid, blgp } => {
            let numbers = [("cbsz", cbsz), ("abid", abid), ("blgp", blgp)];
            words.extend(numbers.map(|(w, n)| (format!("{w}:{n}"), n != 0)));
            let [a, b, c] = [0, 1, 2].map(|index| fields.neg >> index & 1);
            words.push((format!("neg:[{a},{b},{c}]"), fields.neg != 0));
        }
        Form::Plain | Form::Packed { .. } => {}
    }
    words
}

fn agrees(target: Target, line: &Line) -> bool {
    let Some(instruction) = decode(target, line.bits) else { return false };
    let mut decoded = decoded_registers(&instruction).into_iter();
    let text = &line.text;
    let meaning_of = |word: &str| {
        if word.starts_with("v_dual_") { opcodes::meaning_of(word) } else { word.into() }
    };
    (instruction.mnemonic, instruction.size) == (mnemonic(line), line.size)
        && named_registers(text).iter().all(|&n| decoded.any(|d| same_register(n, d, text)))
        && modifiers(&instruction)
            .iter()
            .all(|(word, set)| text.split(' ').any(|w| meaning_of(w) == *word) == *set)
}

pub fn assert_all_agree(target: Target, lines: &[Line], at_least: usize) {
    assert!(lines.len() >= at_least, "only {} instructions", lines.len());
    let describe =
        |line: &Line| format!("{:024x} {}: {:?}", line.bits, line.text, decode(target, line.bits));
    let wrong: Vec<_> = lines.iter().filter(|line| !agrees(target, line)).map(describe).collect();
    let sample: Vec<_> = wrong.iter().step_by(wrong.len() / 20 + 1).collect();
    assert!(wrong.is_empty(), "{} differ, such as {sample:#?}", wrong.len());
}

pub fn executes(target: Target, line: &Line) -> bool {
    let illegal = FaultKind::IllegalInstruction { encoding: [0; 2], mnemonic: None };
    decode(target, line.bits)
        .is_some_and(|instruction| execute::bind(&instruction, 0, illegal).is_ok())
}

pub fn every_opcode_decodes_as_in_llvm(target: Target, lines: &[Line]) {
    assert_all_agree(target, lines, 20_000);
}

pub fn the_table_has_no_name_that_llvm_lacks(target: Target, lines: &[Line]) {
    /// These came after LLVM 19, on some targets.
    const NEWER: [&str; 4] =
        ["v_swap_b16", "v_dual_dot2acc_f32_f16", "v_dual_dot2acc_f32_bf16", "ds_bpermute_fi_b32"];
    let seconds = lines.iter().filter_map(|line| line.text.split_once(":: ")?.1.split(' ').next());
    let known: BTreeSet<_> = lines.iter().map(mnemonic).chain(seconds).collect();
    let names = opcodes::table(target).values().map(|opcode| opcode.mnemonic);
    let extra: Vec<_> =
        names.filter(|name| !known.contains(name) && !NEWER.contains(name)).collect();
    assert_eq!(extra, [""; 0], "{target}");
}

#[test]
fn the_compiled_math_library_decodes_and_executes() {
    for target in Target::ALL {
        let lines = llvm::disassemble(&llvm::math_library(target));
        assert_all_agree(target, &lines, 20_000);
        let refused = lines.iter().filter(|line| line.text != PADDING && !executes(target, line));
        assert_eq!(refused.map(|line| &line.text).collect::<Vec<_>>(), [""; 0], "{target}");
    }
}

/// `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == name,
        Some((start, rest)) => name
            .strip_prefix(start)
            .is_some_and(|name| (0..=name.len()).any(|at| matches(rest, &name[at..]))),
    }
}

/// The tables in `docs/instruction-set.md`.
pub fn the_manual_lists_exactly_the_opcodes_that_are_not_executed(target: Target, lines: &[Line]) {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/instruction-set.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let section = manual.split("## ").find(|part| part.starts_with("Not executed")).unwrap();
    let rows = section.lines().filter_map(|row| row.strip_prefix("| `")?.split('|').next());
    let names = rows.flat_map(|cell| cell.split('`').step_by(2));
    let listed: BTreeSet<_> = names.filter(|name| name.contains('_')).collect();

    let all: BTreeSet<_> = lines.iter().map(mnemonic).collect();
    let executed = lines.iter().filter(|line| executes(target, line)).map(mnemonic).collect();
    let is_listed = |name: &&str| listed.iter().any(|pattern| matches(pattern, name));
    let expected = all.iter().copied().filter(is_listed).collect();
    assert_eq!(
        &(&all - &executed) ^ &expected,
        BTreeSet::new(),
        "{target} and the manual disagree"
    );
    let claim = format!("{} of {} |", executed.len(), all.len());
    let row = manual.lines().find(|row| row.starts_with(&format!("| {target} ")));
    assert!(row.is_some_and(|row| row.contains(&claim)), "{target} should have {claim}");
}
