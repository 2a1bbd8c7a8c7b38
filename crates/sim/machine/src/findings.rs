//! The checking mode's findings, as they travel from each process to the launcher.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process;

use serde::{Deserialize, Serialize};

const MADE: &str = "findings";
const SUSPECTED: &str = "suspicion";

/// One mistake.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// A few words that all of its kind share.
    pub kind: String,
    /// Its title, and further lines.
    pub text: String,
    /// The source lines that the text names.
    pub lines: Vec<SourceLine>,
}

/// A line of the program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceLine {
    /// As the debug information has it.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// What the report says of it.
    pub role: String,
    /// Whether it makes a faulty access, and does not only lead to one.
    pub is_culprit: bool,
}

/// A report as stderr shows it.
pub fn for_stderr(level: &str, text: &str) -> String {
    format!("rocdev check: {level}: {}\n", text.replace('\n', "\n    "))
}

/// One process's files in the folder of [`Settings::reports`](crate::Settings::reports).
pub struct Journal(PathBuf);

impl Journal {
    /// It has no file until it has a finding.
    pub fn new(reports: &Path) -> Self {
        // A process id alone repeats after `exec`.
        Self(reports.join(format!("{}-{}", process::id(), RandomState::new().hash_one(0))))
    }

    /// Adds a finding that has been printed.
    pub fn add(&self, finding: &Finding) -> io::Result<()> {
        let mut file =
            File::options().create(true).append(true).open(self.0.with_extension(MADE))?;
        file.write_all(format!("{}\n", serde_json::to_string(finding)?).as_bytes())
    }

    /// Sets the finding that holds if the process ends now.
    pub fn suspect(&self, finding: Option<&Finding>) -> io::Result<()> {
        let path = self.0.with_extension(SUSPECTED);
        match finding {
            Some(finding) => fs::write(path, serde_json::to_string(finding)?),
            None => fs::remove_file(path),
        }
    }

    /// The findings of all processes: those that they have printed, and those that they have not.
    pub fn collect(reports: &Path) -> io::Result<[Vec<Finding>; 2]> {
        let mut paths = fs::read_dir(reports)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        let mut all = [Vec::new(), Vec::new()];
        for (findings, extension) in all.iter_mut().zip([MADE, SUSPECTED]) {
            for path in
                paths.iter().filter(|path| path.extension().is_some_and(|it| it == extension))
            {
                // A process that was killed may have left half of one.
                let bytes = fs::read(path)?;
                findings.extend(
                    serde_json::Deserializer::from_slice(&bytes)
                        .into_iter::<Finding>()
                        .map_while(Result::ok),
                );
            }
        }
        Ok(all)
    }
}
