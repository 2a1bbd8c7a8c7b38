//! Owned handles over comgr's C interface.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use comgr_sys::{self as sys, v3};

use crate::{Error, File, Kind, Language, Result, library};

/// Calls comgr. Private to this file, where each handle is owned by the value that passes it and
/// each pointer comes from a reference or a buffer of the size passed with it.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        library::comgr().and_then(|api| {
            // SAFETY: see above; comgr copies whatever it keeps.
            match unsafe { api.$name($($argument),*) } {
                sys::AMD_COMGR_STATUS_SUCCESS => Ok(()),
                status => Err(Error::Comgr { call: stringify!($name), status }),
            }
        })
    };
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Nul(text.into()))
}

/// Asks for a size, then for that many bytes.
fn sized(get: impl Fn(&mut usize, *mut c_char) -> Result<()>) -> Result<Vec<u8>> {
    let mut size = 0;
    get(&mut size, ptr::null_mut())?;
    let mut bytes = vec![0u8; size];
    get(&mut size, bytes.as_mut_ptr().cast())?;
    Ok(bytes)
}

pub(crate) struct Data(sys::amd_comgr_data_t);

impl Data {
    pub fn new(file: &File) -> Result<Self> {
        let (mut handle, name) = (Default::default(), c_string(&file.name)?);
        call!(amd_comgr_create_data(file.kind as u32, &mut handle))?;
        let data = Self(handle);
        // comgr refuses empty data, but an empty header is a legitimate thing to include.
        let content = if file.content.is_empty() { b"\n" } else { &file.content[..] };
        call!(amd_comgr_set_data(handle, content.len(), content.as_ptr().cast()))?;
        call!(amd_comgr_set_data_name(handle, name.as_ptr()))?;
        Ok(data)
    }

    pub fn symbols_of(&self, expressions: &[&CStr]) -> Result<Vec<CString>> {
        call!(amd_comgr_populate_name_expression_map(self.0, &mut 0))?;
        let symbol_of = |expression: &&CStr| {
            let name = sized(|size, name| {
                call!(amd_comgr_map_name_expression_to_symbol_name(
                    self.0,
                    size,
                    // It is only read.
                    expression.as_ptr().cast_mut(),
                    name
                ))
            })?;
            Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().into())
        };
        expressions.iter().map(symbol_of).collect()
    }
}

impl Drop for Data {
    fn drop(&mut self) {
        let _ = call!(amd_comgr_release_data(self.0));
    }
}

pub(crate) struct DataSet(sys::amd_comgr_data_set_t);

impl DataSet {
    pub fn of(files: &[File]) -> Result<Self> {
        let mut handle = Default::default();
        call!(amd_comgr_create_data_set(&mut handle))?;
        let set = Self(handle);
        for file in files {
            let data = Data::new(file)?;
            call!(amd_comgr_data_set_add(handle, data.0))?;
        }
        Ok(set)
    }

    /// The bytes of each member of one kind.
    fn contents(&self, kind: u32) -> Result<Vec<Vec<u8>>> {
        let mut count = 0;
        call!(amd_comgr_action_data_count(self.0, kind, &mut count))?;
        let content = |index| {
            let mut handle = Default::default();
            call!(amd_comgr_action_data_get_data(self.0, kind, index, &mut handle))?;
            let data = Data(handle);
            sized(|size, bytes| call!(amd_comgr_get_data(data.0, size, bytes)))
        };
        (0..count).map(content).collect()
    }

    /// The bytes of the one product of a step.
    pub fn product(self, kind: Kind) -> Result<Vec<u8>> {
        self.contents(kind as u32)?.pop().ok_or(Error::Build)
    }

    /// Removes the diagnostics, which a later step would otherwise pass on as its own.
    pub fn take_log(&self) -> Result<String> {
        let log = self.contents(sys::AMD_COMGR_DATA_KIND_LOG)?.concat();
        call!(amd_comgr_data_set_remove(self.0, sys::AMD_COMGR_DATA_KIND_LOG))
            .map(|()| String::from_utf8_lossy(&log).into_owned())
    }
}

impl Drop for DataSet {
    fn drop(&mut self) {
        let _ = call!(amd_comgr_destroy_data_set(self.0));
    }
}

/// comgr's actions.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    AddPrecompiledHeaders,
    LinkBitcode,
    GenerateCode,
    GenerateAssembly,
    LinkObjects,
    CompileToBitcode,
    CompileToObject,
    CompileSpirv,
    Assemble,
}

/// A constant, as the loaded version of comgr numbers it.
macro_rules! numbered {
    ($name:ident) => {
        if library::version()?[0] == 2 { sys::$name } else { v3::$name }
    };
}

impl Step {
    fn number(self) -> Result<u32> {
        Ok(match self {
            Self::AddPrecompiledHeaders => numbered!(AMD_COMGR_ACTION_ADD_PRECOMPILED_HEADERS),
            Self::LinkBitcode => numbered!(AMD_COMGR_ACTION_LINK_BC_TO_BC),
            Self::GenerateCode => numbered!(AMD_COMGR_ACTION_CODEGEN_BC_TO_RELOCATABLE),
            Self::GenerateAssembly => numbered!(AMD_COMGR_ACTION_CODEGEN_BC_TO_ASSEMBLY),
            Self::LinkObjects => numbered!(AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE),
            Self::CompileToBitcode => {
                numbered!(AMD_COMGR_ACTION_COMPILE_SOURCE_WITH_DEVICE_LIBS_TO_BC)
            }
            Self::Assemble => numbered!(AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE),
            Self::CompileSpirv => v3::AMD_COMGR_ACTION_COMPILE_SPIRV_TO_RELOCATABLE,
            Self::CompileToObject => numbered!(AMD_COMGR_ACTION_COMPILE_SOURCE_TO_RELOCATABLE),
        })
    }
}

fn language_number(language: Option<Language>) -> Result<u32> {
    Ok(match language {
        None => numbered!(AMD_COMGR_LANGUAGE_NONE),
        Some(Language::OpenCl12) => numbered!(AMD_COMGR_LANGUAGE_OPENCL_1_2),
        Some(Language::OpenCl20) => numbered!(AMD_COMGR_LANGUAGE_OPENCL_2_0),
        Some(Language::Hip) => numbered!(AMD_COMGR_LANGUAGE_HIP),
    })
}

pub(crate) struct Action(sys::amd_comgr_action_info_t);

impl Action {
    pub fn new(target: &str, language: Option<Language>, options: &[String]) -> Result<Self> {
        let mut handle = Default::default();
        call!(amd_comgr_create_action_info(&mut handle))?;
        let action = Self(handle);
        let isa = c_string(&format!("amdgcn-amd-amdhsa--{target}"))?;
        call!(amd_comgr_action_info_set_isa_name(handle, isa.as_ptr()))
            .map_err(|_| Error::UnknownTarget(target.into()))?;
        let language = language_number(language)?;
        call!(amd_comgr_action_info_set_language(handle, language))?;
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let mut pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        call!(amd_comgr_action_info_set_option_list(
            handle,
            pointers.as_mut_ptr(),
            pointers.len()
        ))?;
        call!(amd_comgr_action_info_set_logging(handle, true))?;
        Ok(action)
    }

    /// Has the action link the device libraries in.
    pub fn with_device_libraries(self) -> Result<Self> {
        let set = library::device_library_switch()?;
        // SAFETY: the handle is this value's own.
        match unsafe { set(self.0, true) } {
            sys::AMD_COMGR_STATUS_SUCCESS => Ok(self),
            status => {
                Err(Error::Comgr { call: "amd_comgr_action_info_set_device_lib_linking", status })
            }
        }
    }

    pub fn run(&self, step: Step, inputs: &DataSet, outputs: &DataSet) -> Result<()> {
        let step = step.number()?;
        call!(amd_comgr_do_action(step, self.0, inputs.0, outputs.0)).map_err(|_| Error::Build)
    }
}

impl Drop for Action {
    fn drop(&mut self) {
        let _ = call!(amd_comgr_destroy_action_info(self.0));
    }
}
