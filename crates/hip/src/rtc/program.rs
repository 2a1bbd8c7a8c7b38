//! A source, its headers, and what compiling it gave.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int};

use compiler::{File, Job, Kind, Language};
use hip_sys::*;
use parking_lot::Mutex;

use super::options::{self, Options};
use super::{Failure, Result, count, current_target, enter};
use crate::c::{In, Out, Text};
use crate::error::require;
use crate::handle::{Table, Tag};

static PROGRAMS: Table<_hiprtcProgram, Mutex<Program>> = Table::new(Tag::RtcProgram);

#[derive(Default)]
struct Program {
    /// The source, then its headers.
    files: Vec<File>,
    /// Each name expression and, once compiled, its symbol.
    symbols: BTreeMap<CString, Option<CString>>,
    product: Option<File>,
    log: String,
}

impl Program {
    /// On failure, gives the cause unless the log has it.
    fn compile(&mut self, options: Options) -> std::result::Result<(), Option<String>> {
        let mut files = self.files.clone();
        for (index, expression) in self.symbols.keys().enumerate() {
            let marker = compiler::name_expression_marker(index, &expression.to_string_lossy());
            files[0].content.extend(marker.bytes());
        }
        files.push(File::hip_runtime_header().map_err(|error| error.to_string())?);

        let target = options.target.map_or_else(current_target, Ok)?;
        let mut job = Job::new(target, options.clang);
        let (kind, content) = match options.relocatable {
            true => (Kind::Bitcode, job.compile(Language::Hip, &files)),
            false => (Kind::CodeObject, job.build_hip(&files)),
        };
        self.log = job.log().into();
        let product = content.map(|content| File::new(kind, "product", content));
        product.and_then(|product| self.accept(product)).map_err(|error| match error {
            compiler::Error::Build if !self.log.is_empty() => None,
            _ => Some(error.to_string()),
        })
    }

    fn accept(&mut self, product: File) -> compiler::Result<()> {
        if !self.symbols.is_empty() {
            let expressions: Vec<_> = self.symbols.keys().map(CString::as_c_str).collect();
            let found = product.symbols_of(&expressions)?;
            for (symbol, found) in self.symbols.values_mut().zip(found) {
                // A name that the program has been given stays where it is.
                if symbol.as_ref() != Some(&found) {
                    *symbol = Some(found);
                }
            }
        }
        self.product = Some(product);
        Ok(())
    }

    fn product(&self, kind: Kind) -> Option<&[u8]> {
        self.product.as_ref().filter(|product| product.kind == kind).map(|file| &file.content[..])
    }

    fn bitcode(&self) -> Result<&[u8]> {
        self.product(Kind::Bitcode).ok_or(Failure(HIPRTC_ERROR_INVALID_PROGRAM))
    }

    fn code(&self) -> &[u8] {
        self.product(Kind::CodeObject).unwrap_or_default()
    }

    /// The log with its terminator. An empty log has size 0, by which programs tell.
    fn log(&self) -> Vec<u8> {
        self.log.bytes().chain((!self.log.is_empty()).then_some(0)).collect()
    }
}

fn with(program: hiprtcProgram, body: impl FnOnce(&mut Program) -> Result) -> hiprtcResult {
    enter(|| body(&mut PROGRAMS.get(program).ok_or(Failure(HIPRTC_ERROR_INVALID_PROGRAM))?.lock()))
}

/// Like [`with`], for a call that refuses a null `answer` whatever the program is.
fn answering<T>(
    program: hiprtcProgram,
    answer: Out<T>,
    body: impl FnOnce(&mut Program) -> Result,
) -> hiprtcResult {
    if answer.is_null() { HIPRTC_ERROR_INVALID_INPUT } else { with(program, body) }
}

/// `&kernel<int>` and `kernel<int>` name the same thing.
fn name_expression(text: Text) -> Result<CString> {
    let text = text.text()?;
    let name = text.trim().trim_start_matches('&');
    CString::new(name).ok().filter(|_| !name.is_empty()).ok_or(Failure(HIPRTC_ERROR_INVALID_INPUT))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcCreateProgram(
    program: Out<hiprtcProgram>,
    source: Text,
    name: Text,
    header_count: c_int,
    headers: In<Text>,
    header_names: In<Text>,
) -> hiprtcResult {
    enter(|| {
        program.required().map_err(|_| Failure(HIPRTC_ERROR_INVALID_PROGRAM))?;
        let name = name.text().ok().filter(|name| !name.is_empty());
        let source = source.c_str()?.to_bytes();
        require(!source.is_empty())?;
        let mut files = vec![File::source(name.unwrap_or("default_program".into()), source)];
        for index in 0..count(header_count)? {
            let text = headers.at(index)?;
            files.push(File::header(header_names.at(index)?.text()?, text.c_str()?.to_bytes()));
        }
        Ok(program.set(PROGRAMS.insert(Program { files, ..Program::default() }.into())?)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcDestroyProgram(program: Out<hiprtcProgram>) -> hiprtcResult {
    enter(|| PROGRAMS.remove(program.get()?).map(drop).ok_or(Failure(HIPRTC_ERROR_INVALID_PROGRAM)))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcCompileProgram(
    program: hiprtcProgram,
    option_count: c_int,
    given: In<Text>,
) -> hiprtcResult {
    let run = |program: &mut Program| {
        let mut options = options::from_environment("HIPRTC_COMPILE_OPTIONS_APPEND");
        for option in given.slice(count(option_count)?)? {
            options.push(option.text()?);
        }
        (program.product, program.log) = (None, String::new());
        program.compile(Options::translate(options)).map_err(|cause| {
            program.log.extend(cause.map(|cause| format!("error: {cause}\n")));
            Failure(HIPRTC_ERROR_COMPILATION)
        })
    };
    super::watched("hiprtcCompileProgram", || with(program, run))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcAddNameExpression(
    program: hiprtcProgram,
    expression: Text,
) -> hiprtcResult {
    with(program, |program| {
        program.symbols.entry(name_expression(expression)?).or_default();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcGetLoweredName(
    program: hiprtcProgram,
    expression: Text,
    symbol: Out<*const c_char>,
) -> hiprtcResult {
    answering(program, symbol, |program| {
        let found = program.symbols.get(&name_expression(expression)?).and_then(Option::as_ref);
        Ok(symbol.set(found.ok_or(Failure(HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID))?.as_ptr())?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcGetCodeSize(
    program: hiprtcProgram,
    size: Out<usize>,
) -> hiprtcResult {
    answering(program, size, |program| Ok(size.set(program.code().len())?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcGetCode(program: hiprtcProgram, code: Out<u8>) -> hiprtcResult {
    with(program, |program| Ok(code.set_all(program.code())?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcGetBitcodeSize(
    program: hiprtcProgram,
    size: Out<usize>,
) -> hiprtcResult {
    answering(program, size, |program| Ok(size.set(program.bitcode()?.len())?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcGetBitcode(
    program: hiprtcProgram,
    bitcode: Out<u8>,
) -> hiprtcResult {
    answering(program, bitcode, |program| Ok(bitcode.set_all(program.bitcode()?)?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcGetProgramLogSize(
    program: hiprtcProgram,
    size: Out<usize>,
) -> hiprtcResult {
    answering(program, size, |program| Ok(size.set(program.log().len())?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcGetProgramLog(program: hiprtcProgram, log: Out<u8>) -> hiprtcResult {
    with(program, |program| Ok(log.set_all(&program.log())?))
}
