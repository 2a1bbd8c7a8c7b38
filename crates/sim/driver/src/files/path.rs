//! Following a path through the host's files and the machine's.

use std::ffi::{CString, c_int};

use rustix::fs::{Access, access};
use sim_machine::sysfs::{Entry, MIXED_PLACES, OWN_PLACES};

use super::handle::Name;
use super::{Node, View};
use crate::sys::{EINVAL, ENOENT, Errno, Result};

/// The longest of the places has fewer bytes.
const PLACE_BYTES: usize = 64;

/// A path as a call gives it.
pub struct Path<'a> {
    /// What a relative path starts from.
    base: Option<Name>,
    text: &'a [u8],
}

/// Where a path leads.
pub enum Found {
    Ours(Node),
    /// To the host's file at this absolute path, if there is one.
    Host(CString),
}

fn parts(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|part| !part.is_empty())
}

fn is_own_place(path: &[u8]) -> bool {
    OWN_PLACES.iter().any(|place| path == place.as_bytes())
}

fn is_mixed_place(path: &[u8]) -> bool {
    MIXED_PLACES.iter().any(|start| path.starts_with(start.as_bytes()))
}

/// Whether the machine may have names in this folder of the host's.
pub fn may_list_ours(folder: &[u8]) -> bool {
    let is_parent =
        |place: &&str| place.rsplit_once('/').unwrap_or_default().0.as_bytes() == folder;
    is_mixed_place(folder) || OWN_PLACES.iter().chain(&MIXED_PLACES).any(is_parent)
}

impl<'a> Path<'a> {
    /// `text` from the descriptor `folder`, unless it comes near none of the machine's files. Every
    /// path of every process is asked this, an allocator's too, so it allocates nothing.
    pub fn if_near_ours(folder: c_int, text: &'a [u8]) -> Option<Self> {
        let base = if text.starts_with(b"/") { None } else { Some(Name::of(folder)?) };
        let path = Self { base, text };
        (path.base.as_ref().is_some_and(|base| base.is_ours) || path.passes_a_place())
            .then_some(path)
    }

    fn base(&self) -> &[u8] {
        self.base.as_ref().map_or(&[], Name::as_bytes)
    }

    fn passes_a_place(&self) -> bool {
        // The start of the path so far, and the number of further parts that did not fit.
        let (mut start, mut len, mut beyond) = ([0; PLACE_BYTES], 0, 0);
        parts(self.base()).chain(parts(self.text)).any(|part| {
            match part {
                b"." => {}
                b".." if beyond > 0 => beyond -= 1,
                b".." => len = start[..len].iter().rposition(|&byte| byte == b'/').unwrap_or(0),
                _ if beyond > 0 || len + 1 + part.len() > PLACE_BYTES => beyond += 1,
                _ => {
                    start[len] = b'/';
                    start[len + 1..][..part.len()].copy_from_slice(part);
                    len += 1 + part.len();
                }
            }
            is_own_place(&start[..len]) || is_mixed_place(&start[..len])
        })
    }

    /// A link at the end is followed only if `follows`. The machine's links form no loop.
    pub fn resolve(&self, view: &View, follows: bool) -> Result<Found> {
        let mut here =
            parts(self.base()).flat_map(|part| [b"/", part].concat()).collect::<Vec<_>>();
        let mut ahead: Vec<_> = parts(self.text).rev().map(<[u8]>::to_vec).collect();
        if self.text.ends_with(b"/") {
            ahead.insert(0, b".".into());
        }
        let entry_at = |path: &[u8]| view.entry(str::from_utf8(path).ok()?);
        let go_up = |path: &mut Vec<u8>| {
            path.truncate(path.iter().rposition(|&byte| byte == b'/').unwrap_or(0));
        };
        let mut entry = entry_at(&here);
        while let Some(part) = ahead.pop() {
            if !matches!(entry, None | Some(Entry::Folder | Entry::SharedFolder)) {
                return Err(Errno(libc::ENOTDIR));
            }
            let is_in_ours = entry == Some(Entry::Folder);
            match &part[..] {
                b"." => continue,
                b".." => go_up(&mut here),
                name => here.extend([b"/", name].concat()),
            }
            entry = entry_at(&here);
            match &entry {
                None if part == b".." => {}
                None if is_in_ours || is_own_place(&here) => return Err(ENOENT),
                // The kernel follows the rest, which may have links of the host's.
                None => ahead.drain(..).rev().for_each(|part| here.extend([b"/", &*part].concat())),
                Some(Entry::Link(target)) if follows || !ahead.is_empty() => {
                    ahead.extend(parts(target.as_bytes()).rev().map(<[u8]>::to_vec));
                    go_up(&mut here);
                    entry = entry_at(&here);
                }
                Some(_) => {}
            }
        }
        let is_hosts =
            |entry: &_| *entry == Entry::SharedFolder && access(&*here, Access::EXISTS).is_ok();
        Ok(match entry.filter(|entry| !is_hosts(entry)) {
            Some(entry) => Found::Ours(Node { path: String::from_utf8_lossy(&here).into(), entry }),
            None if here.is_empty() => Found::Host(c"/".into()),
            None => Found::Host(CString::new(here).map_err(|_| EINVAL)?),
        })
    }
}
