//! What a compilation reads.

use std::ffi::{CStr, CString};

use crate::comgr::Data;
use crate::{Result, isolation, library};

const HIP_RUNTIME_HEADER: &str = "hiprtc_runtime.h";

/// The options that include [`File::hip_runtime_header`] in a HIP source, as hiprtc does.
pub const HIP_RUNTIME_OPTIONS: &[&str] =
    &["-D__HIPCC_RTC__", "-nogpuinc", "-include", HIP_RUNTIME_HEADER];

/// What a file holds, with comgr's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Kind {
    /// Source code to compile.
    Source = comgr_sys::AMD_COMGR_DATA_KIND_SOURCE,
    /// A header that sources may include by its name.
    Header = comgr_sys::AMD_COMGR_DATA_KIND_INCLUDE,
    /// LLVM bitcode.
    Bitcode = comgr_sys::AMD_COMGR_DATA_KIND_BC,
    /// A linked code object.
    CodeObject = comgr_sys::AMD_COMGR_DATA_KIND_EXECUTABLE,
    /// An offload bundle of bitcode.
    BitcodeBundle = comgr_sys::AMD_COMGR_DATA_KIND_BC_BUNDLE,
    /// An archive of offload bundles of bitcode.
    BundleArchive = comgr_sys::AMD_COMGR_DATA_KIND_AR_BUNDLE,
    /// SPIR-V, as clang makes it for the target `amdgcnspirv`. It needs comgr 3.
    Spirv = comgr_sys::v3::AMD_COMGR_DATA_KIND_SPIRV,
}

/// An input, held in memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct File {
    /// What it holds.
    pub kind: Kind,
    /// The name under which it is included and reported.
    pub name: String,
    /// Its bytes.
    pub content: Vec<u8>,
}

impl File {
    /// A file of any kind.
    pub fn new(kind: Kind, name: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self { kind, name: name.into(), content: content.into() }
    }

    /// A source file.
    pub fn source(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self::new(Kind::Source, name, text)
    }

    /// A header.
    pub fn header(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self::new(Kind::Header, name, text)
    }

    /// ROCm's header of HIP's device functions and types, for a source with no `#include`.
    pub fn hip_runtime_header() -> Result<Self> {
        Ok(Self::header(HIP_RUNTIME_HEADER, library::hip_runtime_header()?))
    }

    /// Bitcode, as [`Job::compile`](crate::Job::compile) makes it.
    pub fn bitcode(name: impl Into<String>, bitcode: impl Into<Vec<u8>>) -> Self {
        Self::new(Kind::Bitcode, name, bitcode)
    }

    /// The symbol that a HIP name expression, such as `kernel<int>`, has in this bitcode or code
    /// object. The source must have listed the expression with [`name_expression_marker`].
    pub fn symbols_of(&self, expressions: &[&CStr]) -> Result<Vec<CString>> {
        // In a child too, or LLVM's locks might be held here while another thread forks to build.
        let joined = isolation::run(&mut String::new(), &|_| {
            let symbols = Data::new(self)?.symbols_of(expressions)?;
            Ok(symbols.into_iter().flat_map(CString::into_bytes_with_nul).collect())
        })?;
        let symbols = joined.split_inclusive(|&byte| byte == 0);
        Ok(symbols.map(|it| CStr::from_bytes_with_nul(it).unwrap_or_default().into()).collect())
    }
}

/// The text to append to a HIP source so that [`File::symbols_of`] can resolve `expression`.
/// Each marker in a source needs its own `index`.
pub fn name_expression_marker(index: usize, expression: &str) -> String {
    // comgr looks for arrays of this name. The host variable keeps the array from being dropped.
    let array = format!("__amdgcn_name_expr_{index}");
    format!(
        "\nstatic __device__ const void* {array}[] = {{{expression:?}, (void*)&{expression}}};\
         \nstatic auto __amdgcn_name_expr_stub_{index} = {array};\n"
    )
}
