//! LLVM's assembler and disassembler.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rocdev_toolchain::{Need, Toolchain};

use crate::Target;

static TOOLCHAIN: LazyLock<Toolchain> = LazyLock::new(|| {
    rocdev_toolchain::find(Need::Everything).unwrap_or_else(|error| panic!("{error}"))
});

fn pipe(tool: &str, arguments: &str, input: &[u8]) -> Vec<u8> {
    let mut command = Command::new(TOOLCHAIN.llvm_tool(tool));
    command.args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// An object file from assembly, in which `;` separates instructions.
pub fn object(target: Target, source: &str) -> Vec<u8> {
    let source = source.replace(';', "\n");
    pipe(
        "llvm-mc",
        &format!("-triple=amdgcn-amd-amdhsa -mcpu={target} -filetype=obj"),
        source.as_bytes(),
    )
}

/// The bytes of each slot in [`in_slots`].
pub const SLOT: usize = 20;

/// Assembly that has each encoding in a slot, which ends with what brings a disassembler back in step.
pub fn in_slots(encodings: impl IntoIterator<Item = u128>) -> String {
    const NOP: u32 = 0xbf80_0000;
    encodings
        .into_iter()
        .map(|bits| format!(".octa {}\n.long {NOP}\n", bits | u128::from(NOP) << 96))
        .collect()
}

pub fn assemble(target: Target, source: &str) -> Vec<u8> {
    pipe("llvm-objcopy", "-O binary -j .text - -", &object(target, source))
}

/// The device's whole math library as an object file.
pub fn math_library(target: Target) -> Vec<u8> {
    let bitcode = ["lib/amdgcn", "amdgcn"].iter().find_map(|folder| {
        std::fs::read(TOOLCHAIN.root().join(folder).join("bitcode/ocml.bc")).ok()
    });
    let arguments = format!(
        "-target amdgcn-amd-amdhsa -mcpu={target} -nogpulib -O1 \
                     -Xclang -disable-llvm-passes -c -x ir - -o -"
    );
    pipe("clang", &arguments, &bitcode.expect("the toolchain has no ocml.bc"))
}

/// One instruction as LLVM reads it.
pub struct Line {
    pub address: usize,
    pub text: String,
    pub bits: u128,
    pub size: u8,
}

/// Leaves out what LLVM does not take for an instruction.
pub fn disassemble(object: &[u8]) -> Vec<Line> {
    lines_of(&String::from_utf8(pipe("llvm-objdump", "-d -z -", object)).unwrap())
}

/// The instructions in what `llvm-objdump` has printed.
pub fn lines_of(listing: &str) -> Vec<Line> {
    let line = |line: &str| {
        let (text, comment) = line.strip_prefix('\t')?.rsplit_once("// ")?;
        let (address, words) = comment.split_once(": ")?;
        let words: Vec<_> =
            words.split(' ').map_while(|w| u32::from_str_radix(w, 16).ok()).collect();
        Some(Line {
            address: usize::from_str_radix(address, 16).ok()?,
            text: text.trim().to_owned(),
            bits: words.iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word)),
            size: 4 * words.len() as u8,
        })
    };
    listing.lines().filter_map(line).filter(|line| !line.text.starts_with('.')).collect()
}
