//! The files of a dump, read into memory within limits. Nothing is unpacked to disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;

use super::capture;
use crate::Error;
use crate::topology::board;

/// For an archive both packed and unpacked. With 128 GPUs, and each file padded to a page as `tar`
/// does in sysfs, a dump comes to 140 MiB.
const MAX_BYTES: u64 = 256 << 20;
const MAX_ENTRIES: usize = 200_000;
/// The driver's files hold one page at most.
const MAX_FILE_BYTES: u64 = 64 << 10;
/// Deep enough for `sys/devices/virtual/kfd/kfd/topology/nodes/N/caches/N` under a folder or two.
const MAX_DEPTH: usize = 12;

/// The files that matter, by their path from `nodes` onwards.
pub(super) struct Files {
    /// What precedes `nodes` in messages.
    root: PathBuf,
    texts: BTreeMap<String, String>,
}

/// Texts by their path inside the folder or archive.
type Found = BTreeMap<String, String>;

impl Files {
    /// Reads a folder or an archive, and finds the one `nodes` folder, however deep it lies.
    pub fn read(source: &Path) -> Result<Self, Error> {
        let found = match fs::read_dir(source) {
            Err(error) if error.kind() == ErrorKind::NotADirectory => in_archive(source)?,
            Err(error) => return Err(Error::read(source)(error)),
            Ok(_) => in_folder(source)?,
        };
        let prefix_of =
            |path: &String| Some(path[..format!("/{path}").rfind("/nodes/")?].to_owned());
        let mut prefixes: BTreeSet<_> = found.keys().filter_map(prefix_of).collect();
        let Some(prefix) = prefixes.pop_first() else {
            let problem = "is not a topology dump: it has no nodes/0/properties";
            return Err(Error::file(source, problem));
        };
        if let Some(other) = prefixes.first() {
            let problem = format!("holds more than one dump: {prefix}nodes and {other}nodes");
            return Err(Error::file(source, problem));
        }
        let relative = |(path, text): (String, _)| Some((path.strip_prefix(&prefix)?.into(), text));
        let texts = found.into_iter().filter_map(relative).collect();
        Ok(Self { root: source.join(prefix.trim_start_matches('/')), texts })
    }

    /// How messages name a file.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// The numbers that name entries of `folder`.
    pub fn entries(&self, folder: &str) -> BTreeSet<usize> {
        let prefix = format!("{folder}/");
        let inside = self.texts.range(prefix.clone()..);
        inside
            .map_while(|(path, _)| path.strip_prefix(&prefix))
            .filter_map(|rest| rest.split('/').next()?.parse::<u32>().ok())
            .map(|number| number as usize)
            .collect()
    }

    /// `None` for a file that is absent, unreadable or empty. A copy of an unreadable file is empty.
    pub fn text(&self, relative: &str) -> Option<&str> {
        self.texts.get(relative).map(String::as_str).filter(|text| !text.is_empty())
    }
}

fn in_folder(folder: &Path) -> Result<Found, Error> {
    let mut found = Found::new();
    let mut entries = 0;
    let mut pending = vec![(PathBuf::new(), 0)];
    while let Some((relative, depth)) = pending.pop() {
        let here = folder.join(&relative);
        let listing = unless_withheld(fs::read_dir(&here)).map_err(Error::read(&here))?;
        for entry in listing.into_iter().flatten() {
            let entry = entry.map_err(Error::read(&here))?;
            entries += 1;
            if entries > MAX_ENTRIES {
                return Err(Error::file(folder, format!("has over {MAX_ENTRIES} files")));
            }
            let (path, member) = (entry.path(), relative.join(entry.file_name()));
            let kind = entry.file_type().map_err(Error::read(&path))?;
            if kind.is_dir() && depth < MAX_DEPTH {
                pending.push((member, depth + 1));
            } else if matters(&member) && (kind.is_file() || path.is_file()) {
                keep(&mut found, &path, &member, File::open(&path))?;
            }
        }
    }
    Ok(found)
}

fn in_archive(path: &Path) -> Result<Found, Error> {
    let file = File::open(path).map_err(Error::read(path))?;
    if file.metadata().map_err(Error::read(path))?.len() > MAX_BYTES {
        return Err(too_large(path));
    }
    let mut archive = tar::Archive::new(GzDecoder::new(file).take(MAX_BYTES));
    let found = members(path, &mut archive);
    if archive.into_inner().limit() == 0 { Err(too_large(path)) } else { found }
}

fn members(path: &Path, archive: &mut tar::Archive<impl Read>) -> Result<Found, Error> {
    let damaged = |error: io::Error| Error::file(path, format!("is not a whole .tar.gz: {error}"));
    let mut found = Found::new();
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        if entry.raw_file_position().saturating_add(entry.size()) > MAX_BYTES {
            return Err(too_large(path));
        }
        let member = entry.path().map_err(damaged)?.into_owned();
        if entry.header().entry_type().is_file() && matters(&member) {
            keep(&mut found, &path.join(&member), &member, Ok(entry))?;
        }
    }
    Ok(found)
}

fn too_large(archive: &Path) -> Error {
    let problem = format!("is over the limit of {} MiB, packed or unpacked", MAX_BYTES >> 20);
    Error::file(archive, problem)
}

fn matters(member: &Path) -> bool {
    let is_named = |name| member.ends_with(name);
    let is_in_nodes = || member.iter().any(|part| part == "nodes");
    is_named(capture::MANIFEST)
        || ["properties", "gpu_id", "name"].into_iter().chain(board::KEPT).any(is_named)
            && is_in_nodes()
}

/// Reads `member`, which messages call `file`, to its end: sysfs gives every file the size 4096.
fn keep(
    found: &mut Found,
    file: &Path,
    member: &Path,
    opened: io::Result<impl Read>,
) -> Result<(), Error> {
    let mut bytes = Vec::with_capacity(1024);
    let read = opened.and_then(|reader| reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    unless_withheld(read).map_err(Error::read(file))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::file(file, "is over the limit of 64 KiB for one file"));
    }
    let text = str::from_utf8(&bytes).map_err(|_| Error::file(file, "is not UTF-8 text"))?;
    // Editors add byte-order marks, and `tar` pads sysfs files to a page with zeros.
    let text = text.trim_matches(['\u{feff}', '\0']).trim();
    if member.ends_with(capture::MANIFEST) {
        return capture::check_version(file, text);
    }
    found.insert(member.to_string_lossy().into(), text.into());
    Ok(())
}

/// In a container, the files of the GPUs that it was not given open, and then refuse to be read.
fn unless_withheld<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        other => other.map(Some),
    }
}
