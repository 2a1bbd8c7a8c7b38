//! The table of library names and files that `rocdev run` hands to its audit library.

use std::ffi::{CString, OsStr, OsString};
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
    /// If it is for the same major version. Any other version fails to load, with a message.
    OnlyThisVersion = b'!',
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub rule: Rule,
    pub name: PathBuf,
    pub file: CString,
}

impl Entry {
    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.file.to_bytes()))
    }
}

/// Library names, each with the file to load for it.
#[derive(Debug, Default, PartialEq)]
pub struct Redirects(Vec<Entry>);

impl Redirects {
    /// Adds an entry. Returns `None` if the path has a line break, which the table cannot hold.
    pub fn add(&mut self, rule: Rule, name: &str, file: &Path) -> Option<()> {
        let file = Some(file.as_os_str().as_bytes()).filter(|file| !file.contains(&b'\n'))?;
        self.0.push(Entry { rule, name: name.into(), file: CString::new(file).ok()? });
        Some(())
    }

    /// The value for [`VARIABLE`].
    pub fn to_text(&self) -> OsString {
        let line = |Entry { rule, name, file }: &Entry| {
            [&[*rule as u8], name.as_os_str().as_bytes(), b"=", file.to_bytes()].concat()
        };
        OsString::from_vec(self.0.iter().map(line).collect::<Vec<_>>().join(&b'\n'))
    }

    /// Reads what [`Self::to_text`] wrote.
    pub fn parse(text: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let (sign, line) = line.split_first()?;
            let rules = [Rule::Always, Rule::UnlessOwn, Rule::OnlyThisVersion];
            let mut halves = line.splitn(2, |&byte| byte == b'=');
            Some(Entry {
                rule: rules.into_iter().find(|rule| *rule as u8 == *sign)?,
                name: OsStr::from_bytes(halves.next()?).into(),
                file: CString::new(halves.next()?).ok()?,
            })
        };
        Self(text.split(|&byte| byte == b'\n').filter_map(entry).collect())
    }

    /// The entry for a library name or path. The names must agree as far as the shorter one goes:
    /// `libx.so.2` stands for `libx.so` and `libx.so.2.8`, and for `libx.so.3` only to refuse it.
    pub fn lookup(&self, request: &Path) -> Option<&Entry> {
        parts(request).nth(1)?;
        self.0.iter().find(|entry| {
            let compared = if entry.rule == Rule::OnlyThisVersion { 2 } else { usize::MAX };
            parts(&entry.name).zip(parts(request)).take(compared).all(|(a, b)| a == b)
        })
    }
}

/// The 2 of `libx.so.2.8`.
pub fn major_version(library: &Path) -> Option<u32> {
    str::from_utf8(parts(library).nth(2)?).ok()?.parse().ok()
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
        written.add(Rule::UnlessOwn, "libx.so.2", Path::new("/a b:c=d/x")).unwrap();
        written.add(Rule::OnlyThisVersion, "liby.so.6", Path::new("/y")).unwrap();
        let table = Redirects::parse(written.to_text().as_bytes());
        assert_eq!(table, written);
        let file = |name: &str| table.lookup(name.as_ref()).map(|entry| &*entry.file);
        for name in ["libx.so", "libx.so.2", "/opt/lib/libx.so.2.8"] {
            assert_eq!(file(name), Some(c"/a b:c=d/x"), "{name}");
        }
        assert_eq!(file("liby.so.7"), Some(c"/y"));
        for name in ["libx.so.3", "libx.so.20", "libx", "libxy.so", "/libx.so/z.so", ""] {
            assert_eq!(file(name), None, "{name}");
        }
    }

    #[test]
    fn a_path_with_a_line_break_is_refused() {
        assert_eq!(Redirects::default().add(Rule::Always, "libx.so", Path::new("/a\nb")), None);
    }
}
