//! What the dynamic loader would do if it were left alone.

use std::ffi::{CStr, OsStr, OsString, c_char, c_uint, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, slice};

use object::read::elf::{Dyn, FileHeader};
use object::{LittleEndian, ReadCache, elf};

/// AMD's packages put this folder in the loader's cache, which `dlinfo` leaves out.
const CACHED_FOLDER: &str = "/opt/rocm/lib";

/// `Dl_serinfo`, which its entries follow, and then their text.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct SearchList {
    bytes: usize,
    count: c_uint,
}

/// `Dl_serpath`.
#[repr(C)]
struct SearchEntry {
    folder: *const c_char,
    flags: c_uint,
}

/// The real path of the file that `asker` would get for `request`.
///
/// # Safety
/// `asker` is a link map.
pub unsafe fn would_load(request: &Path, asker: *mut c_void) -> Option<PathBuf> {
    if request.as_os_str().as_bytes().contains(&b'/') {
        return request.canonicalize().ok();
    }
    // SAFETY: promised by the caller.
    let folders = unsafe { search_list(asker) }.into_iter().chain([CACHED_FOLDER.into()]);
    folders.filter_map(|folder| folder.join(request).canonicalize().ok()).next()
}

/// The run paths, `LD_LIBRARY_PATH` and the system's folders, in the loader's order.
///
/// # Safety
/// `asker` is a link map.
unsafe fn search_list(asker: *mut c_void) -> Vec<PathBuf> {
    let mut head = SearchList::default();
    // SAFETY: the first call writes the head. The second fills as many bytes as that says, with
    // `count` entries after the head, which point to C strings within those bytes.
    unsafe {
        if libc::dlinfo(asker, libc::RTLD_DI_SERINFOSIZE, (&raw mut head).cast()) != 0 {
            return Vec::new();
        }
        let mut list = vec![head; head.bytes.div_ceil(size_of::<SearchList>()) + 1];
        if libc::dlinfo(asker, libc::RTLD_DI_SERINFO, list.as_mut_ptr().cast()) != 0 {
            return Vec::new();
        }
        let entries = list.as_ptr().add(1).cast::<SearchEntry>();
        let folder =
            |entry: &SearchEntry| OsStr::from_bytes(CStr::from_ptr(entry.folder).to_bytes());
        slice::from_raw_parts(entries, head.count as usize)
            .iter()
            .map(folder)
            .map(Into::into)
            .collect()
    }
}

/// The file of a loaded object.
///
/// # Safety
/// `object` is a link map, whose object stays loaded.
pub unsafe fn file_of<'a>(object: *mut c_void) -> &'a Path {
    // SAFETY: a link map starts with an address, and then points to the object's name.
    let name = unsafe { CStr::from_ptr(object.cast::<*const c_char>().add(1).read()) };
    OsStr::from_bytes(name.to_bytes()).as_ref()
}

/// The name that a library gives itself. Wheels keep it when they rename the file.
pub fn soname(library: &Path) -> Option<PathBuf> {
    dynamic_text(library, elf::DT_SONAME).map(Into::into)
}

/// Where `library`, which is not loaded, would look first for those that it needs.
pub fn folders_of(library: &Path) -> Vec<PathBuf> {
    let origin = library.parent().unwrap_or(library);
    let listed = |list: Option<OsString>| {
        let expanded = |folder: PathBuf| {
            let rest = folder.strip_prefix("$ORIGIN").or(folder.strip_prefix("${ORIGIN}"));
            rest.map_or(folder.clone(), |rest| origin.join(rest))
        };
        Vec::from_iter(list.iter().flat_map(env::split_paths).map(expanded))
    };
    let run_path = dynamic_text(library, elf::DT_RUNPATH);
    let old_run_path = dynamic_text(library, elf::DT_RPATH).filter(|_| run_path.is_none());
    // Whatever has led to its own folder will lead there again.
    let lists = [old_run_path, env::var_os("LD_LIBRARY_PATH"), run_path];
    lists.into_iter().flat_map(listed).chain([origin.into()]).collect()
}

fn dynamic_text(library: &Path, tag: elf::DynamicTag) -> Option<OsString> {
    let file = &ReadCache::new(File::open(library).ok()?);
    let sections = elf::FileHeader64::parse(file).ok()?.sections(LittleEndian, file).ok()?;
    let (entries, names) = sections.dynamic(LittleEndian, file).ok()??;
    let names = sections.strings(LittleEndian, file, names).ok()?;
    let entry = entries.iter().find(|entry| entry.tag(LittleEndian) == tag)?;
    Some(OsStr::from_bytes(entry.string(LittleEndian, names).ok()?).into())
}
