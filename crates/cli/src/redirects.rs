//! The table of library names and files that `rocdev run` hands to its audit library.

use std::ffi::{CStr, CString, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// The environment variable that holds the table, as lines of `NAME=PATH`.
pub const VARIABLE: &str = "ROCDEV_REDIRECTS";

/// Library names, each with the file to load for it.
#[derive(Debug, Default, PartialEq)]
pub struct Redirects(Vec<(Vec<u8>, CString)>);

impl Redirects {
    /// Adds an entry. Returns `None` if the path has a line break, which the table cannot hold.
    pub fn add(&mut self, name: &str, file: &Path) -> Option<()> {
        let file = Some(file.as_os_str().as_bytes()).filter(|file| !file.contains(&b'\n'))?;
        self.0.push((name.into(), CString::new(file).ok()?));
        Some(())
    }

    /// The value for [`VARIABLE`].
    pub fn to_text(&self) -> OsString {
        let lines = self.0.iter().map(|(name, file)| [name, file.to_bytes()].join(&b'='));
        OsString::from_vec(lines.collect::<Vec<_>>().join(&b'\n'))
    }

    /// Reads what [`Self::to_text`] wrote.
    pub fn parse(text: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let mut halves = line.splitn(2, |&byte| byte == b'=');
            Some((halves.next()?.to_vec(), CString::new(halves.next()?).ok()?))
        };
        Self(text.split(|&byte| byte == b'\n').filter_map(entry).collect())
    }

    /// The file for a library name or path. The names must agree as far as the shorter one goes:
    /// `libx.so.2` stands for `libx.so` and `libx.so.2.8`, but not for `libx.so.3`.
    pub fn lookup(&self, request: &[u8]) -> Option<&CStr> {
        fn parts(name: &[u8]) -> impl Iterator<Item = &[u8]> {
            name.split(|&byte| byte == b'.')
        }
        let requested = request.rsplit(|&byte| byte == b'/').next()?;
        let agrees = |name: &[u8]| parts(name).zip(parts(requested)).all(|(a, b)| a == b);
        let entry = self.0.iter().find(|(name, _)| requested.contains(&b'.') && agrees(name));
        entry.map(|(_, file)| file.as_c_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_in_any_folder_and_at_any_precision_of_version() {
        let mut written = Redirects::default();
        written.add("libx.so.2", Path::new("/a b:c=d/x")).unwrap();
        written.add("liby.so", Path::new("/y")).unwrap();
        let table = Redirects::parse(written.to_text().as_bytes());
        for name in ["libx.so", "libx.so.2", "/opt/lib/libx.so.2.8"] {
            assert_eq!(table.lookup(name.as_bytes()), Some(c"/a b:c=d/x"), "{name}");
        }
        assert_eq!(table.lookup(b"liby.so.7"), Some(c"/y"));
        for name in ["libx.so.3", "libx.so.20", "libx", "libxy.so", "/libx.so/z.so", ""] {
            assert_eq!(table.lookup(name.as_bytes()), None, "{name}");
        }
    }

    #[test]
    fn a_path_with_a_line_break_is_refused() {
        assert_eq!(Redirects::default().add("libx.so", Path::new("/a\nb")), None);
    }
}
