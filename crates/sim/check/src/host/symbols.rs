//! Finds the program's lines in a stack.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::slice;

use memmap2::Mmap;

use super::Stack;
use crate::report::{Frame, Text, frames, has_line_numbers};

/// How many of the program's frames are shown.
const SHOWN: usize = 3;
/// The runtimes, and what every program has beneath it.
const OTHERS_FILES: [&str; 7] =
    ["librocdev", "libamdhip64", "libhsa-runtime", "libOpenCL", "libc.so", "libgcc_s", "libstdc++"];
const OTHERS_FUNCTIONS: [&str; 5] =
    ["__device_stub__", "rocdev_core", "rocdev_queue", "rocdev_memory", "_start"];

/// The file that is loaded at `address`, and the address that it has there.
fn locate(address: usize) -> Option<(PathBuf, u64)> {
    type Search = (u64, Option<(PathBuf, u64)>);
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a whole record, and the search that it was given.
        let (info, (address, found), headers, name) = unsafe {
            let headers = slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            (&*info, &mut *search.cast::<Search>(), headers, CStr::from_ptr((*info).dlpi_name))
        };
        let own = address.wrapping_sub(info.dlpi_addr);
        if headers
            .iter()
            .any(|it| it.p_type == libc::PT_LOAD && own.wrapping_sub(it.p_vaddr) < it.p_memsz)
        {
            let named = (!name.is_empty()).then(|| OsStr::from_bytes(name.to_bytes()).into());
            *found = named.or_else(|| std::env::current_exe().ok()).map(|path| (path, own));
        }
        found.is_some().into()
    }
    let mut search: Search = (address as u64, None);
    // SAFETY: `visit` expects this search.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

fn frames_at(address: usize) -> Option<Vec<Frame>> {
    let (path, own) = locate(address)?;
    let name = path.file_name()?.to_string_lossy();
    if OTHERS_FILES.iter().any(|other| name.starts_with(other)) {
        return None;
    }
    // SAFETY: the file is mapped as code already, so nobody changes it.
    let image = File::open(&path).and_then(|file| unsafe { Mmap::map(&file) }).ok();
    let mut found = image.as_ref().and_then(|image| frames(image, own)).unwrap_or_default();
    // A launch's stub has no lines, where the rest of its file has.
    if found.is_empty() && !image.is_some_and(|image| has_line_numbers(&image)) {
        found.push(Frame::unknown(format!("{name}+{own:#x}")));
    }
    Some(found)
}

impl Stack {
    /// The program's innermost frames, after `lead`.
    pub fn describe(&self, lead: &str) -> Text {
        let all = self
            .0
            .iter()
            .take_while(|&&address| address != 0)
            .filter_map(|&it| frames_at(it))
            .flatten();
        let own = all.filter(|frame| {
            !frame.is_in_system_header()
                && !OTHERS_FUNCTIONS.iter().any(|it| frame.function.contains(it))
        });
        let mut shown = Vec::new();
        for frame in own.take(SHOWN) {
            let is_last = frame.function == "main";
            shown.push(frame);
            if is_last {
                break;
            }
        }
        Text::of_frames(lead, "called from", &shown)
    }
}
