//! The table of library names and files that `rocdev run` hands to its audit library.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// The environment variable that holds the table, as lines of a rule's sign and `NAME=PATH`.
pub const VARIABLE: &str = "ROCDEV_REDIRECTS";

/// Has the value of `ROCM_PATH` if it was `rocdev run` that set that.
pub const LENT_VARIABLE: &str = "ROCDEV_LENT_ROCM";

/// When a request for a library gets the table's file.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Rule {
    Always = b'+',
    /// Unless the program would find the library by itself.
    UnlessOwn = b'?',
    /// As [`Self::UnlessOwn`], but all requests of a process get the same file.
    OneRocr = b'1',
    /// In place of the program's HIP of this major version.
    OurHip = b'!',
    /// If the program has no HIP of this major version, or has ours.
    AmdsHip = b'a',
}

impl Rule {
    const ALL: [Self; 5] =
        [Self::Always, Self::UnlessOwn, Self::OneRocr, Self::OurHip, Self::AmdsHip];
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub rule: Rule,
    pub name: PathBuf,
    /// `None` if there is no such file to offer.
    pub file: Option<PathBuf>,
}

/// Library names, each with the file to load for it.
#[derive(Debug, Default, PartialEq)]
pub struct Redirects(Vec<Entry>);

impl Redirects {
    /// Adds an entry. Returns `None` if the path has a line break, which the table cannot hold.
    pub fn add(&mut self, rule: Rule, name: &str, file: Option<&Path>) -> Option<()> {
        let fits = file.is_none_or(|file| !file.as_os_str().as_bytes().contains(&b'\n'));
        fits.then(|| self.0.push(Entry { rule, name: name.into(), file: file.map(Into::into) }))
    }

    /// The value for [`VARIABLE`].
    pub fn to_text(&self) -> OsString {
        let line = |Entry { rule, name, file }: &Entry| {
            let file = file.as_ref().map_or(&b""[..], |file| file.as_os_str().as_bytes());
            [&[*rule as u8], name.as_os_str().as_bytes(), b"=", file].concat()
        };
        OsString::from_vec(self.0.iter().map(line).collect::<Vec<_>>().join(&b'\n'))
    }

    /// Reads what [`Self::to_text`] wrote.
    pub fn parse(text: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let (sign, line) = line.split_first()?;
            let mut halves = line.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            Some(Entry {
                rule: Rule::ALL.into_iter().find(|rule| *rule as u8 == *sign)?,
                name: halves.next()?.into(),
                file: halves.next().filter(|file| !file.is_empty()).map(Into::into),
            })
        };
        Self(text.split(|&byte| byte == b'\n').filter_map(entry).collect())
    }

    /// The entries for any version of the library with this name or path.
    pub fn versions_of(&self, request: &Path) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| parts(&entry.name).take(2).eq(parts(request).take(2)))
    }

    /// The entry for a library name or path. The names must agree as far as the shorter one goes:
    /// `libx.so.2` stands for `libx.so` and `libx.so.2.8`.
    pub fn lookup(&self, request: &Path) -> Option<&Entry> {
        let agrees = |entry: &&Entry| parts(&entry.name).zip(parts(request)).all(|(a, b)| a == b);
        self.versions_of(request).find(agrees)
    }
}

/// The 2 and the 8 of `libx.so.2.8`.
pub fn version(library: &Path) -> Vec<u32> {
    parts(library).skip(2).map_while(|part| str::from_utf8(part).ok()?.parse().ok()).collect()
}

/// The `libx.so` of `/lib/libx.so.2.8`.
pub fn bare_name(library: &Path) -> PathBuf {
    OsString::from_vec(Vec::from_iter(parts(library).take(2)).join(&b'.')).into()
}

fn parts(library: &Path) -> impl Iterator<Item = &[u8]> {
    library.file_name().unwrap_or_default().as_bytes().split(|&byte| byte == b'.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_in_any_folder_and_at_any_precision_of_version() {
        let mut written = Redirects::default();
        written.add(Rule::UnlessOwn, "libx.so.2", Some(Path::new("/a b:c=d/x"))).unwrap();
        written.add(Rule::OurHip, "liby.so.6", None).unwrap();
        let table = Redirects::parse(written.to_text().as_bytes());
        assert_eq!(table, written);
        let file = |name: &str| table.lookup(name.as_ref()).and_then(|entry| entry.file.as_deref());
        for name in ["libx.so", "libx.so.2", "/opt/lib/libx.so.2.8"] {
            assert_eq!(file(name), Some(Path::new("/a b:c=d/x")), "{name}");
        }
        assert_eq!(table.versions_of("liby.so.7".as_ref()).count(), 1);
        for name in ["libx.so.3", "libx.so.20", "libx", "libxy.so", "/libx.so/z.so", ""] {
            assert_eq!(file(name), None, "{name}");
        }
    }

    #[test]
    fn a_path_with_a_line_break_is_refused() {
        let path = Some(Path::new("/a\nb"));
        assert_eq!(Redirects::default().add(Rule::Always, "libx.so", path), None);
    }
}
