//! Owned handles over comgr's C interface.

use std::ffi::{CStr, CString, c_char};
use std::ptr;
use std::sync::LazyLock;

use crate::{Error, File, Kind, Language, Result, library};

/// Every comgr object is a struct of one 64-bit word.
type Handle = u64;

/// The kind of data that holds diagnostics.
const LOG: u32 = 0x5;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        struct Api {
            $($name: unsafe extern "C" fn($($parameter),*) -> u32,)*
        }

        static API: LazyLock<Result<Api>> = LazyLock::new(|| {
            library::load(library::COMGR, |library| Ok(Api {
                // SAFETY: the signatures are those of amd_comgr.h in both versions.
                $($name: *unsafe { library.get(concat!("amd_comgr_", stringify!($name)).as_bytes()) }?,)*
            }))
        });
    };
}

functions! {
    create_data(u32, *mut Handle);
    release_data(Handle);
    set_data(Handle, usize, *const u8);
    set_data_name(Handle, *const c_char);
    get_data(Handle, *mut usize, *mut u8);
    create_data_set(*mut Handle);
    destroy_data_set(Handle);
    data_set_add(Handle, Handle);
    data_set_remove(Handle, u32);
    action_data_count(Handle, u32, *mut usize);
    action_data_get_data(Handle, u32, usize, *mut Handle);
    create_action_info(*mut Handle);
    destroy_action_info(Handle);
    action_info_set_isa_name(Handle, *const c_char);
    action_info_set_language(Handle, u32);
    action_info_set_option_list(Handle, *const *const c_char, usize);
    action_info_set_logging(Handle, bool);
    do_action(u32, Handle, Handle, Handle);
    populate_name_expression_map(Handle, *mut usize);
    map_name_expression_to_symbol_name(Handle, *mut usize, *const c_char, *mut u8);
}

/// Calls comgr. Private to this file, where each handle is owned by the value that passes it and
/// each pointer comes from a reference or a buffer of the size passed with it.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        API.as_ref().map_err(Error::clone).and_then(|api| {
            // SAFETY: see above; comgr copies whatever it keeps.
            match unsafe { (api.$name)($($argument),*) } {
                0 => Ok(()),
                status => Err(Error::Comgr { call: concat!("amd_comgr_", stringify!($name)), status }),
            }
        })
    };
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Nul(text.into()))
}

/// Asks for a size, then for that many bytes.
fn sized(get: impl Fn(&mut usize, *mut u8) -> Result<()>) -> Result<Vec<u8>> {
    let mut size = 0;
    get(&mut size, ptr::null_mut())?;
    let mut bytes = vec![0; size];
    get(&mut size, bytes.as_mut_ptr())?;
    Ok(bytes)
}

pub(crate) struct Data(Handle);

impl Data {
    pub fn new(file: &File) -> Result<Self> {
        let (mut handle, name) = (0, c_string(&file.name)?);
        call!(create_data(file.kind as u32, &mut handle))?;
        let data = Self(handle);
        // comgr refuses empty data, but an empty header is a legitimate thing to include.
        let content = if file.content.is_empty() { b"\n" } else { &file.content[..] };
        call!(set_data(handle, content.len(), content.as_ptr()))?;
        call!(set_data_name(handle, name.as_ptr()))?;
        Ok(data)
    }

    pub fn symbols_of(&self, expressions: &[&CStr]) -> Result<Vec<CString>> {
        call!(populate_name_expression_map(self.0, &mut 0))?;
        let symbol_of = |expression: &&CStr| {
            let name = sized(|size, name| {
                call!(map_name_expression_to_symbol_name(self.0, size, expression.as_ptr(), name))
            })?;
            Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().into())
        };
        expressions.iter().map(symbol_of).collect()
    }
}

impl Drop for Data {
    fn drop(&mut self) {
        let _ = call!(release_data(self.0));
    }
}

pub(crate) struct DataSet(Handle);

impl DataSet {
    pub fn of(files: &[File]) -> Result<Self> {
        let mut handle = 0;
        call!(create_data_set(&mut handle))?;
        let set = Self(handle);
        for file in files {
            let data = Data::new(file)?;
            call!(data_set_add(handle, data.0))?;
        }
        Ok(set)
    }

    /// The bytes of each member of one kind.
    fn contents(&self, kind: u32) -> Result<Vec<Vec<u8>>> {
        let mut count = 0;
        call!(action_data_count(self.0, kind, &mut count))?;
        let content = |index| {
            let mut handle = 0;
            call!(action_data_get_data(self.0, kind, index, &mut handle))?;
            let data = Data(handle);
            sized(|size, bytes| call!(get_data(data.0, size, bytes)))
        };
        (0..count).map(content).collect()
    }

    /// The bytes of the one product of a step.
    pub fn product(self, kind: Kind) -> Result<Vec<u8>> {
        self.contents(kind as u32)?.pop().ok_or(Error::Build)
    }

    /// Removes the diagnostics, which a later step would otherwise pass on as its own.
    pub fn take_log(&self) -> Result<String> {
        let log = self.contents(LOG)?.concat();
        call!(data_set_remove(self.0, LOG)).map(|()| String::from_utf8_lossy(&log).into_owned())
    }
}

impl Drop for DataSet {
    fn drop(&mut self) {
        let _ = call!(destroy_data_set(self.0));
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
}

/// comgr 3 has renumbered its actions and languages.
fn by_version([in_2, in_3]: [u32; 2]) -> Result<u32> {
    Ok(if library::version()?[0] == 2 { in_2 } else { in_3 })
}

impl Step {
    fn number(self) -> Result<u32> {
        by_version(match self {
            Self::AddPrecompiledHeaders => [0x1, 0x1],
            Self::LinkBitcode => [0x4, 0x3],
            Self::GenerateCode => [0x6, 0x4],
            Self::GenerateAssembly => [0x7, 0x5],
            Self::LinkObjects => [0x9, 0x7],
            Self::CompileToBitcode => [0xf, 0xc],
            Self::CompileToObject => [0x10, 0xd],
        })
    }
}

fn language_number(language: Option<Language>) -> Result<u32> {
    by_version(match language {
        None => [0, 0],
        Some(Language::OpenCl12) => [1, 1],
        Some(Language::OpenCl20) => [2, 2],
        Some(Language::Hip) => [4, 3],
    })
}

pub(crate) struct Action(Handle);

impl Action {
    pub fn new(target: &str, language: Option<Language>, options: &[String]) -> Result<Self> {
        let mut handle = 0;
        call!(create_action_info(&mut handle))?;
        let action = Self(handle);
        let isa = c_string(&format!("amdgcn-amd-amdhsa--{target}"))?;
        call!(action_info_set_isa_name(handle, isa.as_ptr()))
            .map_err(|_| Error::UnknownTarget(target.into()))?;
        let language = language_number(language)?;
        call!(action_info_set_language(handle, language))?;
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        call!(action_info_set_option_list(handle, pointers.as_ptr(), pointers.len()))?;
        call!(action_info_set_logging(handle, true))?;
        Ok(action)
    }

    pub fn run(&self, step: Step, inputs: &DataSet, outputs: &DataSet) -> Result<()> {
        let step = step.number()?;
        call!(do_action(step, self.0, inputs.0, outputs.0)).map_err(|_| Error::Build)
    }
}

impl Drop for Action {
    fn drop(&mut self) {
        let _ = call!(destroy_action_info(self.0));
    }
}
