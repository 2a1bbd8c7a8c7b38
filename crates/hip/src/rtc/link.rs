//! Linking bitcode or SPIR-V into a code object for the current device: hiprtc's calls, and HIP's.

use std::ffi::{c_char, c_uint, c_void};

use compiler::{File, Job, Kind};
use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::code_object::Image;

use super::{Failure, Result, current_target, enter, options};
use crate::c::{In, Out, Text};
use crate::error::{self, Error, require};
use crate::file;
use crate::handle::{Table, Tag};

static LINKS: Table<ihiprtcLinkState, Mutex<Link>> = Table::new(Tag::RtcLink);

#[derive(Default)]
struct Link {
    options: Vec<String>,
    /// The address and size of the caller's buffer for diagnostics.
    error_log: (usize, usize),
    inputs: Vec<File>,
    code: Vec<u8>,
}

impl Link {
    /// Each value is a number or a pointer, as its option says. Options for NVIDIA's linker that
    /// mean nothing to AMD's are ignored.
    fn new(names: &[hipJitOption], values: &[usize]) -> Result<Self> {
        let value = |name| Some(values[names.iter().rposition(|given| *given == name)?]);
        let pointer = |name| match value(name) {
            Some(0) => Err(Failure(HIPRTC_ERROR_INVALID_OPTION)),
            other => Ok(other.unwrap_or(0)),
        };
        pointer(hipJitOptionInfoLogBuffer)?;
        let level =
            value(hipJitOptionOptimizationLevel).map_or(3, |level| (level as c_uint).min(3));
        let mut options = vec![format!("-O{level}")];
        // SAFETY: the caller promises that this option's value is an array of strings.
        let extra = unsafe { In::new(pointer(hipJitOptionIRtoISAOptExt)? as *const Text) };
        for option in extra.slice(value(hipJitOptionIRtoISAOptCountExt).unwrap_or(0))? {
            options.push(option.text()?);
        }
        options.extend(options::from_environment("HIPRTC_LINK_OPTIONS_APPEND"));
        let log_size = value(hipJitOptionErrorLogBufferSizeBytes).unwrap_or(0) as c_uint;
        let error_log = (pointer(hipJitOptionErrorLogBuffer)?, log_size as usize);
        Ok(Self { options, error_log, ..Self::default() })
    }

    fn add(&mut self, kind: Kind, content: Vec<u8>) -> Result {
        require(!content.is_empty())?;
        // comgr unpacks bundles into files, whose names must differ and end as it expects.
        let (extension, content) = match kind {
            Kind::BundleArchive => ("a", content),
            Kind::Spirv => (
                "spv",
                Image::parse(&content)
                    .ok()
                    .and_then(|it| Some(it.spirv().ok()??.into_owned()))
                    .unwrap_or(content),
            ),
            _ => ("bc", content),
        };
        let name = format!("input{}.{extension}", self.inputs.len());
        self.inputs.push(File::new(kind, name, content));
        Ok(())
    }

    fn complete(&mut self) -> std::result::Result<(), String> {
        let mut job = Job::new(current_target()?, self.options.clone());
        let is_spirv = self.inputs.iter().all(|input| input.kind == Kind::Spirv);
        let code = if is_spirv && !self.inputs.is_empty() {
            job.build_spirv(&self.inputs)
        } else {
            job.link(&self.inputs)
        };
        self.code = code.map_err(|error| format!("{}{error}", job.log()))?;
        Ok(())
    }
}

fn kind(input: hipJitInputType) -> Result<Kind> {
    match input {
        hipJitInputLLVMBitcode => Ok(Kind::Bitcode),
        hipJitInputLLVMBundledBitcode => Ok(Kind::BitcodeBundle),
        hipJitInputLLVMArchivesOfBundledBitcode => Ok(Kind::BundleArchive),
        hipJitInputSpirv => Ok(Kind::Spirv),
        _ => Err(Failure(HIPRTC_ERROR_INVALID_INPUT)),
    }
}

fn with(link: hiprtcLinkState, body: impl FnOnce(&mut Link) -> Result) -> hiprtcResult {
    enter(|| body(&mut LINKS.get(link).ok_or(Error::InvalidHandle)?.lock()))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcLinkCreate(
    count: c_uint,
    names: In<hipJitOption>,
    values: In<usize>,
    link: Out<hiprtcLinkState>,
) -> hiprtcResult {
    enter(|| {
        let new = Link::new(names.slice(count as usize)?, values.slice(count as usize)?)?;
        Ok(link.required()?.set(LINKS.insert(new.into())?)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcLinkDestroy(link: hiprtcLinkState) -> hiprtcResult {
    enter(|| Ok(LINKS.remove(link).map(drop).ok_or(Error::InvalidHandle)?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcLinkAddFile(
    link: hiprtcLinkState,
    input: hipJitInputType,
    path: Text,
) -> hiprtcResult {
    with(link, |link| {
        let kind = kind(input)?;
        let content = file::read_code(file::path(&path)?);
        link.add(kind, content.map_err(|_| Failure(HIPRTC_ERROR_PROGRAM_CREATION_FAILURE))?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcLinkAddData(
    link: hiprtcLinkState,
    input: hipJitInputType,
    data: In<u8>,
    size: usize,
) -> hiprtcResult {
    with(link, |link| link.add(kind(input)?, data.slice(size)?.into()))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn hiprtcLinkComplete(
    link: hiprtcLinkState,
    code: Out<*const c_void>,
    size: Out<usize>,
) -> hiprtcResult {
    let run = |link: &mut Link| {
        let (code, size) = (code.required()?, size.required()?);
        link.complete().map_err(|cause| {
            tracing::error!(target: "rocdev::api", "{cause}");
            // SAFETY: the caller promises that the buffer lasts as long as the link does.
            let log = unsafe { Out::new(link.error_log.0 as *mut c_char) };
            let _ = log.set_text(&cause, link.error_log.1);
            Failure(HIPRTC_ERROR_LINKING)
        })?;
        Ok(code.set(link.code.as_ptr().cast()).and(size.set(link.code.len()))?)
    };
    super::watched("hiprtcLinkComplete", || with(link, run))
}

fn as_hip(result: hiprtcResult) -> error::Result {
    match result {
        HIPRTC_SUCCESS => Ok(()),
        HIPRTC_ERROR_LINKING => Err(Error::InvalidConfiguration),
        HIPRTC_ERROR_PROGRAM_CREATION_FAILURE => Err(Error::FileNotFound),
        _ => Err(Error::InvalidValue),
    }
}

fn live(link: hipLinkState_t) -> error::Result<hiprtcLinkState> {
    LINKS.get(link.cast()).map(|_| link.cast()).ok_or(Error::InvalidHandle)
}

#[api]
fn hipLinkCreate(
    count: c_uint,
    names: In<hipJitOption>,
    values: In<usize>,
    link: Out<hipLinkState_t>,
) -> error::Result {
    as_hip(hiprtcLinkCreate(count, names, values, link.cast()))
}

#[api]
fn hipLinkAddData(
    link: hipLinkState_t,
    input: hipJitInputType,
    data: In<u8>,
    size: usize,
) -> error::Result {
    error::require_or(!data.is_null() && size > 0, Error::InvalidImage)?;
    as_hip(hiprtcLinkAddData(live(link)?, input, data, size))
}

#[api]
fn hipLinkAddFile(link: hipLinkState_t, input: hipJitInputType, path: Text) -> error::Result {
    as_hip(hiprtcLinkAddFile(live(link)?, input, path))
}

#[api]
fn hipLinkComplete(
    link: hipLinkState_t,
    code: Out<*const c_void>,
    size: Out<usize>,
) -> error::Result {
    as_hip(hiprtcLinkComplete(link.cast(), code, size))
}

#[api]
fn hipLinkDestroy(link: hipLinkState_t) -> error::Result {
    as_hip(hiprtcLinkDestroy(link.cast()))
}
