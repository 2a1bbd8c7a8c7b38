//! Compiling and linking for one device.

use compiler::{File, Job, Language};
use opencl_sys::*;

use super::binary::Binary;
use super::cache;
use super::options::Options;
use crate::device::Device;

/// What every source sees, and what it sees too on a device with images.
const MEDIA_HEADER: (&str, &str) = ("rocdev-amd-media-ops.h", include_str!("amd-media-ops.h"));
const MIPMAP_HEADER: (&str, &str) = ("rocdev-mipmaps.h", include_str!("mipmaps.h"));

/// A binary, or the log of the failure to make one.
pub type Built = Result<Binary, String>;

/// Code, or the last line of the log.
type Made = Result<Vec<u8>, Box<dyn std::error::Error>>;

fn target(device: &Device) -> &str {
    &device.gpu.properties().target
}

/// clang skips a byte order mark only at the very start, and its assembler not even there.
fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Runs one step, whose messages follow those in `log`.
fn run(
    device: &Device,
    options: Vec<String>,
    log: &str,
    kind: cl_program_binary_type,
    step: impl FnOnce(&mut Job) -> Made,
) -> Built {
    let mut job = Job::new(target(device), options);
    let code = step(&mut job);
    let log = [log, job.log()].concat();
    match code {
        Ok(code) => Ok(Binary { kind, target: target(device).into(), log, code }),
        Err(cause) => Err(format!("{log}{cause}\n")),
    }
}

pub fn compile(device: &Device, source: &[u8], headers: &[File], options: &Options) -> Built {
    let own = [Some(MEDIA_HEADER), device.images().map(|_| MIPMAP_HEADER)].into_iter().flatten();
    // As parts of the source, they come after whichever header defines OpenCL C's types.
    let preamble: String = own.clone().map(|(name, _)| format!("#include \"{name}\"\n")).collect();
    let source = [preamble.as_bytes(), b"#line 1\n", without_mark(source)].concat();
    let mut files = vec![File::source("program.cl", source)];
    files.extend(own.map(|(name, text)| File::header(name, text)).chain(headers.iter().cloned()));
    let kind = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
    run(device, options.for_clang(device), "", kind, |job| {
        Ok(job.compile(options.language(), &files)?)
    })
}

/// Links objects and libraries into a binary of `kind`.
pub fn link(
    device: &Device,
    inputs: &[Binary],
    kind: cl_program_binary_type,
    optimisation: &str,
    log: &str,
) -> Built {
    let file =
        |(index, input): (usize, &Binary)| File::bitcode(format!("{index}.bc"), &input.code[..]);
    let files: Vec<_> = inputs.iter().enumerate().map(file).collect();
    run(device, vec![optimisation.into()], log, kind, |job| match kind {
        CL_PROGRAM_BINARY_TYPE_LIBRARY => Ok(job.merge(&files)?),
        _ => link_executable(job, &files),
    })
}

fn link_executable(job: &mut Job, files: &[File]) -> Made {
    let may_print = files.iter().any(|file| printf::may_print(&file.content));
    let text = may_print.then(|| job.disassemble(files)).transpose()?.unwrap_or_default();
    let Some(lowered) = printf::lower(str::from_utf8(&text)?)? else { return Ok(job.link(files)?) };
    let source = File::source("printf.cl", printf::DEVICE_SOURCE);
    let support = job.compile(Language::OpenCl20, &[source])?;
    Ok(job.link(&[File::bitcode("program.bc", lowered), File::bitcode("printf.bc", support)])?)
}

/// Makes an executable of a source.
pub fn build(device: &Device, source: &[u8], options: &Options) -> Built {
    let entry = cache::Entry::of(source, target(device), &options.for_clang(device));
    if let Some(binary) = entry.as_ref().and_then(|entry| entry.load(target(device))) {
        return Ok(binary);
    }
    let object = compile(device, source, &[], options)?;
    finish(device, object, options)
        .inspect(|binary| entry.iter().for_each(|entry| entry.store(binary)))
}

/// Makes an executable of assembly.
pub fn assemble(device: &Device, text: &[u8], options: &Options) -> Built {
    let files = [File::source("program.s", without_mark(text))];
    let kind = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    run(device, options.for_assembler(), "", kind, |job| Ok(job.assemble(&files)?))
}

/// Makes an executable of any binary.
pub fn finish(device: &Device, binary: Binary, options: &Options) -> Built {
    let (executable, log) = (CL_PROGRAM_BINARY_TYPE_EXECUTABLE, binary.log.clone());
    match binary.kind == executable {
        true => Ok(binary),
        false => link(device, &[binary], executable, &options.optimisation, &log),
    }
}
