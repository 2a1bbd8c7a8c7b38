//! Which findings the user wants.

use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatch;

use super::SettingsError;
use crate::SourceLine;

/// A filter for kernels, and suppressions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// If there are any, a finding that names kernels must name one that matches.
    pub kernels: Vec<String>,
    /// What is left out.
    pub suppressions: Suppressions,
}

/// Patterns for the kernels and files whose findings are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suppressions {
    kernels: Vec<String>,
    files: Vec<String>,
}

impl Suppressions {
    /// They travel in the environment.
    pub const MAX_BYTES: u64 = 64 << 10;

    /// Leaves out the findings of the kernels that match `pattern`.
    pub fn add_kernel(&mut self, pattern: &str) {
        self.kernels.push(pattern.into());
    }
}

impl FromStr for Suppressions {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        let mut all = Self::default();
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        for (number, line) in (1..).zip(lines.map(str::trim)) {
            let rule = line
                .split_once(':')
                .map(|(key, pattern)| (key.trim().to_lowercase(), pattern.trim()));
            match rule
                .as_ref()
                .filter(|(_, it)| !it.is_empty() && !it.contains('\0'))
                .map(|(key, it)| (&**key, *it))
            {
                _ if line.is_empty() || line.starts_with('#') => {}
                Some(("kernel", pattern)) => all.kernels.push(pattern.into()),
                Some(("file", pattern)) => all.files.push(pattern.into()),
                _ => return Err(SettingsError::Suppression(number)),
            }
        }
        Ok(all)
    }
}

impl fmt::Display for Suppressions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kernels.iter().try_for_each(|pattern| writeln!(f, "kernel:{pattern}"))?;
        self.files.iter().try_for_each(|pattern| writeln!(f, "file:{pattern}"))
    }
}

/// A pattern may be for the whole name, or leave out the types, or the namespaces as well.
fn matches_kernel(pattern: &str, name: &str) -> bool {
    let plain = name.replace("(anonymous namespace)::", "");
    let qualified =
        plain.split(['<', '(']).next().and_then(|it| it.rsplit(' ').next()).unwrap_or_default();
    let (pattern, bare) =
        (WildMatch::new(pattern), qualified.rsplit("::").next().unwrap_or_default());
    [name, qualified, bare].iter().any(|name| pattern.matches(name))
}

impl Selection {
    /// Whether a finding about these `kernels` passes the filter.
    pub fn wants(&self, kernels: &[String]) -> bool {
        let matches = |pattern: &String| kernels.iter().any(|name| matches_kernel(pattern, name));
        self.kernels.is_empty() || kernels.is_empty() || self.kernels.iter().any(matches)
    }

    /// Whether a finding about these `kernels` and `lines` is left out.
    pub fn suppresses(&self, kernels: &[String], lines: &[SourceLine]) -> bool {
        let Suppressions { kernels: of_kernels, files } = &self.suppressions;
        let matches_file = |pattern: &String| {
            let patterns = [pattern.clone(), format!("*/{pattern}")].map(|it| WildMatch::new(&it));
            lines
                .iter()
                .any(|line| line.is_culprit && patterns.iter().any(|it| it.matches(&line.file)))
        };
        of_kernels.iter().any(|pattern| kernels.iter().any(|name| matches_kernel(pattern, name)))
            || files.iter().any(matches_file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_is_a_clean_one() {
        let saved =
            "\u{feff}# known\r\n\r\n  Kernel :  ns::a* \rFILE: C:b.hip\r\n".parse::<Suppressions>();
        assert_eq!(saved.unwrap().to_string(), "kernel:ns::a*\nfile:C:b.hip\n");
        assert_eq!("\nkernel:".parse::<Suppressions>(), Err(SettingsError::Suppression(2)));
        assert_eq!("ns::scale".parse::<Suppressions>(), Err(SettingsError::Suppression(1)));
    }

    #[test]
    fn a_pattern_need_not_have_types_or_namespaces() {
        let name = "void ns::(anonymous namespace)::scale<true>(int*, int)";
        let matches = ["scale", "ns::scale", "sc?l*", "*<true>*", "cale", "int"]
            .map(|it| matches_kernel(it, name));
        assert_eq!(matches, [true, true, true, true, false, false]);
    }
}
