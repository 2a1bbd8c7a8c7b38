//! The files of a dump, read into memory within limits. Nothing is unpacked to disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;

use crate::Error;
use crate::node::Properties;

/// For an archive both packed and unpacked.
const MAX_BYTES: u64 = 128 << 20;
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
    pub fn from_folder(folder: &Path) -> Result<Self, Error> {
        let mut found = Found::new();
        let mut entries = 0;
        let mut pending = vec![(PathBuf::new(), 0)];
        while let Some((relative, depth)) = pending.pop() {
            let here = folder.join(&relative);
            for entry in fs::read_dir(&here).map_err(Error::read(&here))? {
                let entry = entry.map_err(Error::read(&here))?;
                entries += 1;
                if entries > MAX_ENTRIES {
                    return Err(Error::file(folder, format!("has over {MAX_ENTRIES} files")));
                }
                let (path, member) = (entry.path(), relative.join(entry.file_name()));
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) && depth < MAX_DEPTH {
                    pending.push((member, depth + 1));
                } else if matters(&member) && path.is_file() {
                    let file = File::open(&path).map_err(Error::read(&path))?;
                    found.insert(member.to_string_lossy().into(), read_text(&path, file)?);
                }
            }
        }
        Self::rooted(folder, found)
    }

    pub fn from_archive(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(Error::read(path))?;
        if file.metadata().map_err(Error::read(path))?.len() > MAX_BYTES {
            return Err(too_large(path));
        }
        let mut archive = tar::Archive::new(GzDecoder::new(file).take(MAX_BYTES));
        let found = members(path, &mut archive);
        match archive.into_inner().limit() {
            0 => Err(too_large(path)),
            _ => Self::rooted(path, found?),
        }
    }

    /// Finds the one `nodes` folder, however deep it lies.
    fn rooted(source: &Path, found: Found) -> Result<Self, Error> {
        let prefix_of =
            |path: &'_ str| Some(path[..format!("/{path}").rfind("/nodes/")?].to_owned());
        let mut prefixes: BTreeSet<_> = found.keys().filter_map(|path| prefix_of(path)).collect();
        let Some(prefix) = prefixes.pop_first() else {
            return Err(Error::file(
                source,
                "is not a topology dump: it has no nodes/0/properties",
            ));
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

    /// One more than the highest numbered entry of `folder`.
    pub fn count(&self, folder: &str) -> usize {
        let prefix = format!("{folder}/");
        let inside = self.texts.range(prefix.clone()..);
        inside
            .map_while(|(path, _)| path.strip_prefix(&prefix))
            .filter_map(|rest| rest.split('/').next()?.parse::<u32>().ok())
            .map(|number| number as usize + 1)
            .max()
            .unwrap_or(0)
    }

    /// A file that holds one number, if it is there and not empty.
    pub fn number(&self, relative: &str) -> Result<Option<u32>, Error> {
        let text = self.texts.get(relative).map(|text| text.trim()).filter(|text| !text.is_empty());
        let refusal = |_| Error::file(&self.path(relative), "must hold one whole number");
        text.map(|text| text.parse().map_err(refusal)).transpose()
    }

    /// A file of `name number` lines.
    pub fn properties(&self, relative: &str) -> Result<Properties, Error> {
        let file = self.path(relative);
        let text = self.texts.get(relative).ok_or_else(|| Error::file(&file, "is missing"))?;
        let mut properties = Properties::default();
        for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()) {
            let (key, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            let (key, value) = (key.to_ascii_lowercase(), value.trim());
            if key == "sibling_map" {
                continue; // A list, which nothing above the thunk reads.
            }
            // The thunk reads each name into a fixed buffer.
            if key.len() > 64 {
                return Err(Error::key(&file, key, "is longer than 64 characters"));
            }
            match value.parse() {
                Ok(number) if properties.has(&key) && properties.get(&key) != number => {
                    return Err(Error::key(&file, key, "is given twice, with different values"));
                }
                Ok(number) => properties.set(&key, number),
                Err(_) => {
                    let problem = format!("must be a whole number, not `{value}`");
                    return Err(Error::key(&file, key, problem));
                }
            }
        }
        Ok(properties)
    }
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
            found.insert(member.to_string_lossy().into(), read_text(&path.join(&member), entry)?);
        }
    }
    Ok(found)
}

fn too_large(archive: &Path) -> Error {
    Error::file(archive, "is over the limit of 128 MiB, packed or unpacked")
}

fn matters(member: &Path) -> bool {
    member.file_name().is_some_and(|name| name == "properties" || name == "gpu_id")
}

fn read_text(file: &Path, reader: impl Read) -> Result<String, Error> {
    let mut text = String::new();
    reader.take(MAX_FILE_BYTES + 1).read_to_string(&mut text).map_err(Error::read(file))?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::file(file, "is over the limit of 64 KiB for one file"));
    }
    // Editors add byte-order marks, and `tar` pads sysfs files to a page with zeros.
    Ok(text.trim_matches(['\u{feff}', '\0']).into())
}
