//! Turns an OpenCL program's calls of `printf` into code that appends records to the buffer.
//!
//! LLVM has a pass for this, which loses values: it does not know `%F` and `%A`, misplaces whatever
//! follows some strings, rounds constant doubles to floats, prints `???` for a string chosen at run
//! time, and gives the same ids to the formats of separately compiled parts. So programs are compiled
//! with [`KEEP_CALLS`], and the calls are replaced here, in the text of the linked module.
//!
//! A record is the call's id and then a piece for each argument, padded to four bytes: a value's own
//! bytes, or a pointer and, for `%s`, its text. The module's table has an entry for each call:
//! `rocdev:ID:PIECES:FORMAT`, where each piece is a size or `p`. A format that is not a plain literal
//! is left out, with its colon, and is the record's first piece.

use std::collections::HashMap;

use crate::Error;

/// The option with which clang leaves the calls alone.
pub const KEEP_CALLS: &str = "-fno-builtin-printf";

/// OpenCL C 2.0, to link with what [`lower`] returns.
pub const DEVICE_SOURCE: &str = include_str!("record.cl");

/// Above the ids of LLVM's pass, which objects in older binaries have, and its numbers for metadata.
const FIRST_ID: usize = 1 << 30;

const TABLE: &str = "!llvm.printf.fmts";
const DECLARATIONS: &str = "
declare i32 @__rocdev_printf_length(ptr, i32, ptr)
declare ptr addrspace(1) @__rocdev_printf_put(ptr addrspace(1), ptr, i32)
declare ptr addrspace(1) @__rocdev_printf_begin(i32, i32)
";

/// Whether this bitcode may call `printf`. Its symbols' names are in it as plain text.
pub fn may_print(bitcode: &[u8]) -> bool {
    bitcode.windows(6).any(|word| word == b"printf")
}

/// The text of an LLVM module with its calls of `printf` replaced, or `None` if it has none.
pub fn lower(module: &str) -> Result<Option<String>, Error> {
    let literals: HashMap<_, _> = module.lines().filter_map(literal).collect();
    let (mut text, mut entries) = (String::new(), Vec::new());
    let mut additions = String::from(DECLARATIONS);
    for line in module.lines() {
        let Some((head, tail)) = split_call(line) else {
            text.extend([line, "\n"]);
            continue;
        };
        let (id, operands) = (FIRST_ID + entries.len(), operands(tail));
        let format = operands[0].rsplit(' ').next().and_then(|name| literals.get(name)).copied();
        let arguments = operands.into_iter().map(Argument::parse).collect::<Result<_, _>>()?;
        let call = Call { id, format, arguments };
        text += &format!("{head} @rocdev.printf.{id}({tail}\n");
        additions += &call.function();
        additions += &format!("!{id} = !{{!\"{}\"}}\n", call.entry());
        entries.push(format!("!{id}"));
    }
    // A second definition of named metadata adds to the first.
    let table = format!("{TABLE} = !{{{}}}\n", entries.join(", "));
    Ok((!entries.is_empty()).then(|| text + &additions + &table))
}

/// The name and the text, still escaped, of a line that defines a constant C string.
fn literal(line: &str) -> Option<(&str, &str)> {
    let (name, definition) = line.split_once(" = ").filter(|_| line.starts_with('@'))?;
    let (_, value) = definition.split_once(" constant [")?.1.split_once(']')?;
    let text = value.strip_prefix(" c\"")?.split_once('"')?.0.strip_suffix("\\00")?;
    // With a NUL inside it would end early.
    (!text.contains("\\00")).then_some((name, text))
}

/// A call's line up to its result's type, and from its first operand on.
fn split_call(line: &str) -> Option<(&str, &str)> {
    let (head, tail) = line.split_once(", ...) @printf(").filter(|_| line.starts_with(' '))?;
    Some((head.rsplit_once(" (ptr")?.0, tail))
}

/// Splits at the commas outside brackets and quotes, as far as the closing parenthesis.
fn operands(text: &str) -> Vec<&str> {
    let (mut operands, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b',' | b')' if depth == 0 => {
                operands.push(text[start..index].trim_start());
                start = index + 1;
                if byte == b')' {
                    break;
                }
            }
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ => {}
        }
    }
    operands
}

struct Argument<'a> {
    /// Its type, as LLVM writes it.
    kind: &'a str,
    /// `None` for a pointer.
    size: Option<usize>,
}

impl<'a> Argument<'a> {
    fn parse(operand: &'a str) -> Result<Self, Error> {
        let through = |end| operand.split_inclusive(end).next().unwrap_or(operand).trim_end();
        let kind = match operand {
            _ if operand.starts_with("ptr addrspace(") => through(')'),
            _ if operand.starts_with('<') => through('>'),
            _ => through(' '),
        };
        if kind.starts_with("ptr") {
            return Ok(Self { kind, size: None });
        }
        let (count, element) =
            kind.trim_matches(['<', '>']).split_once(" x ").unwrap_or(("1", kind));
        let size = match (count.parse::<usize>(), element) {
            (Ok(count), "i8") => count.next_power_of_two(),
            (Ok(count), "i16" | "half") => 2 * count.next_power_of_two(),
            (Ok(count), "i32" | "float") => 4 * count.next_power_of_two(),
            (Ok(count), "i64" | "double") => 8 * count.next_power_of_two(),
            _ => return Err(Error::Unprintable(kind.into())),
        };
        Ok(Self { kind, size: Some(size) })
    }
}

struct Call<'a> {
    id: usize,
    format: Option<&'a str>,
    /// The first is the format.
    arguments: Vec<Argument<'a>>,
}

impl Call<'_> {
    /// The arguments that go into the record, each with its number.
    fn pieces(&self) -> impl Iterator<Item = (usize, &Argument<'_>)> {
        self.arguments.iter().enumerate().skip(self.format.is_some().into())
    }

    fn entry(&self) -> String {
        let piece = |(_, it): (_, &Argument)| it.size.map_or("p".into(), |size| size.to_string());
        let pieces = Vec::from_iter(self.pieces().map(piece)).join(",");
        let format = self.format.map(|format| format!(":{format}")).unwrap_or_default();
        format!("rocdev:{}:{pieces}{format}", self.id)
    }

    /// A function with the call's own parameters, which measures the record and then writes it.
    fn function(&self) -> String {
        let (mut parameters, mut measure, mut write) = (Vec::new(), String::new(), String::new());
        for (n, Argument { kind, size }) in self.arguments.iter().enumerate() {
            parameters.push(format!("{kind} %value{n}"));
            if size.is_none() {
                let cast = if *kind == "ptr" { "bitcast" } else { "addrspacecast" };
                measure += &format!("  %pointer{n} = {cast} {kind} %value{n} to ptr\n");
            }
        }
        let (mut bytes, mut place) = (String::from("4"), String::from("%start"));
        for (n, Argument { kind, size }) in self.pieces() {
            if let Some(size) = size.map(|size| size.next_multiple_of(4)) {
                measure += &format!("  %bytes{n} = add i32 {bytes}, {size}\n");
                write += &format!(
                    "  store {kind} %value{n}, ptr addrspace(1) {place}, align 4
  %after{n} = getelementptr i8, ptr addrspace(1) {place}, i32 {size}\n"
                );
            } else {
                // Eight bytes of address, the text, and one to four of padding.
                measure += &format!(
                    "  %length{n} = call i32 @__rocdev_printf_length(ptr %pointer0, i32 {n}, ptr %pointer{n})
  %unrounded{n} = add i32 %length{n}, 12
  %size{n} = and i32 %unrounded{n}, -4
  %bytes{n} = add i32 {bytes}, %size{n}\n"
                );
                write += &format!(
                    "  %after{n} = call ptr addrspace(1) @__rocdev_printf_put(\
                     ptr addrspace(1) {place}, ptr %pointer{n}, i32 %length{n})\n"
                );
            }
            (bytes, place) = (format!("%bytes{n}"), format!("%after{n}"));
        }
        let (id, parameters) = (self.id, parameters.join(", "));
        format!(
            "define internal i32 @rocdev.printf.{id}({parameters}) alwaysinline {{
{measure}  %start = call ptr addrspace(1) @__rocdev_printf_begin(i32 {id}, i32 {bytes})
  %is_full = icmp eq ptr addrspace(1) %start, null
  br i1 %is_full, label %fail, label %write
write:
{write}  ret i32 0
fail:
  ret i32 -1
}}\n"
        )
    }
}
