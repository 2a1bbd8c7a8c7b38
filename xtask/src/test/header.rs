//! The comment at the top of a test program: a description, then `key: value` lines.

use anyhow::{Context, Result, bail, ensure};

use super::needs::Need;

const KEYS: [&str; 14] = [
    "machine",
    "needs",
    "since",
    "env",
    "flags",
    "variant",
    "module",
    "options",
    "stdout-has",
    "stderr-has",
    "exit",
    "timeout",
    "only",
    "skip",
];

/// How a program should end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Exit {
    /// With status 0, having printed `PASS`.
    #[default]
    Pass,
    /// With this status.
    Status(i32),
}

/// What a program's header asks for. `docs/contributing.md` describes each key.
#[derive(Debug, Default, PartialEq)]
pub struct Header {
    pub machines: Vec<String>,
    pub needs: Vec<Need>,
    /// The oldest release of ROCm whose headers declare what it calls.
    pub since: Option<String>,
    pub env: Vec<(String, String)>,
    pub flags: Vec<String>,
    /// Each is a name and further flags.
    pub variants: Vec<(String, Vec<String>)>,
    /// Each is a source file and its flags.
    pub modules: Vec<(String, Vec<String>)>,
    pub options: Vec<String>,
    pub stdout_has: Vec<String>,
    pub stderr_has: Vec<String>,
    pub exit: Exit,
    pub timeout: Option<u64>,
    /// Why AMD's runtime cannot run it.
    pub only_rocdev: Option<String>,
    /// Each is a suite and the reason to leave the program out of it.
    pub skips: Vec<(String, String)>,
}

impl Header {
    pub fn parse(source: &str) -> Result<Self> {
        let lines = source.trim_start_matches('\u{feff}').lines().map(str::trim);
        let comments = lines.filter(|line| !line.is_empty()).map_while(|l| l.strip_prefix("//"));
        let mut header = Self::default();
        let mut in_description = true;
        for comment in comments.map(str::trim).filter(|comment| !comment.is_empty()) {
            let (key, value) = comment.split_once(':').unwrap_or_default();
            let key = key.trim().to_ascii_lowercase();
            in_description &= !KEYS.contains(&key.as_str());
            if !in_description {
                header.set(&key, value.trim()).with_context(|| format!("in `// {comment}`"))?;
            }
        }
        Ok(header)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        let (first, rest) = value.split_once(' ').unwrap_or((value, ""));
        let reason = || {
            let reason = rest.trim().trim_start_matches('(').trim_end_matches(')');
            ensure!(!reason.is_empty(), "give a reason in brackets");
            Ok(reason.to_owned())
        };
        match key {
            "machine" => self.machines.extend(words(value)),
            "needs" => self.needs.extend(Need::parse_all(value)?),
            "since" => self.since = Some(value.into()),
            "env" => {
                let (name, value) = value.split_once('=').context("expected NAME=VALUE")?;
                self.env.push((name.into(), value.into()));
            }
            "flags" => self.flags.extend(words(value)),
            "variant" => self.variants.push((first.into(), words(rest))),
            "module" => self.modules.push((first.into(), words(rest))),
            "options" => self.options.extend(words(value)),
            "stdout-has" => self.stdout_has.push(value.into()),
            "stderr-has" => self.stderr_has.push(value.into()),
            "exit" => self.exit = Exit::Status(value.parse()?),
            "timeout" => self.timeout = Some(value.parse()?),
            "only" => {
                ensure!(first == "rocdev", "expected `only: rocdev (REASON)`");
                self.only_rocdev = Some(reason()?);
            }
            "skip" => self.skips.push((first.into(), reason()?)),
            _ => bail!("the description comes first, then only these keys: {}", KEYS.join(", ")),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_follow_a_description_and_end_with_the_comment() {
        let source = "// You will\r\n// see: nothing.\r\n\r\n// Machine: a b\r\n// env: A=1=2\r\n\
                      // only: rocdev (it aborts)\r\nint x;\r\n// exit: 3\r\n";
        let expected = Header {
            machines: vec!["a".into(), "b".into()],
            env: vec![("A".into(), "1=2".into())],
            only_rocdev: Some("it aborts".into()),
            ..Header::default()
        };
        assert_eq!(Header::parse(source).unwrap(), expected);
    }

    #[test]
    fn mistakes_are_refused() {
        for source in
            ["// env: A", "// only: rocdev", "// env: A=1\n// stdout-hsa: x", "// exit: x"]
        {
            assert!(Header::parse(source).is_err(), "{source}");
        }
    }
}
