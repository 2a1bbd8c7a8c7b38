//! Runs the self-checking HIP programs of `tests/programs/` as a suite.

use std::ffi::OsStr;
use std::ops::AddAssign;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;
use std::{fmt, fs, thread};

use anyhow::{Context, Result, ensure};

use crate::header::{Exit, Header};
use crate::{Outcome, compile, machine, workspace};

/// One way to run all the programs.
#[derive(Clone, Copy, Debug)]
pub struct Mode<'a> {
    /// The names by which a program's `skip:` line can leave it out.
    pub tags: &'a [&'a str],
    /// Options of `rocdev run`.
    pub options: &'a [&'a str],
    /// Environment variables. A program's own `env:` lines win.
    pub env: &'a [(&'a str, &'a str)],
}

impl fmt::Display for Mode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.env.iter().try_for_each(|(name, value)| write!(f, "{name}={value} "))?;
        write!(f, "rocdev run {}", self.options.join(" "))
    }
}

/// How many tests ended in each way. Displays as `N passed, N failed, N skipped`.
#[derive(Debug, Default)]
pub struct Tally {
    /// How many passed.
    pub passed: usize,
    /// The names of those that failed.
    pub failed: Vec<String>,
    /// How many were left out, each with a reason.
    pub skipped: usize,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed.extend(other.failed);
        self.skipped += other.skipped;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed.len(), self.skipped)
    }
}

/// Runs the programs whose names contain one of `filters`, or all, printing a line for each.
pub fn run(mode: Mode<'_>, filters: &[String], jobs: usize) -> Result<Tally> {
    let mut programs = read_programs()?;
    programs.retain(|p| filters.is_empty() || filters.iter().any(|part| p.name.contains(part)));
    let cases = Mutex::new(programs.iter().flat_map(|program| program.cases(mode)));
    let next = || cases.lock().expect("no panic while listing cases").next();
    let tally = Mutex::new(Tally::default());
    thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                while let Some(case) = next() {
                    let result = case.report();
                    *tally.lock().expect("no panic while counting") += result;
                }
            });
        }
    });
    Ok(tally.into_inner()?)
}

struct Program {
    name: String,
    source: PathBuf,
    header: Header,
}

fn read_programs() -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for entry in fs::read_dir(workspace().join("tests/programs"))? {
        let source = entry?.path();
        if source.extension() == Some(OsStr::new("hip")) {
            let name = source.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let header = Header::parse(&fs::read_to_string(&source)?)
                .with_context(|| format!("{} has a bad header", source.display()))?;
            programs.push(Program { name, source, header });
        }
    }
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(programs)
}

impl Program {
    /// One for each variant on each machine.
    fn cases<'a>(&'a self, mode: Mode<'a>) -> Vec<Case<'a>> {
        let Header { machines, variants, .. } = &self.header;
        let several = machines.len() > 1;
        let mut machines: Vec<&str> = machines.iter().map(String::as_str).collect();
        let mut variants: Vec<_> =
            variants.iter().map(|(n, flags)| (Some(n), &flags[..])).collect();
        if machines.is_empty() {
            machines.push("mi210");
        }
        if variants.is_empty() {
            variants.push((None, &[]));
        }
        let mut cases = Vec::new();
        for (variant, flags) in variants {
            for &machine in &machines {
                let parts = [Some(&*self.name), variant.map(|v| &**v), several.then_some(machine)];
                let name = parts.into_iter().flatten().collect::<Vec<_>>().join("/");
                cases.push(Case { name, program: self, mode, machine, flags });
            }
        }
        cases
    }
}

struct Case<'a> {
    name: String,
    program: &'a Program,
    mode: Mode<'a>,
    machine: &'a str,
    flags: &'a [String],
}

impl Case<'_> {
    fn report(self) -> Tally {
        if let Some(reason) = self.reason_to_skip() {
            println!("skip {} ({reason})", self.name);
            return Tally { skipped: 1, ..Tally::default() };
        }
        let start = Instant::now();
        match self.execute().and_then(|outcome| judge(&self.program.header, &outcome)) {
            Ok(()) => {
                println!("ok   {} ({:.1} s)", self.name, start.elapsed().as_secs_f64());
                Tally { passed: 1, ..Tally::default() }
            }
            Err(error) => {
                println!("FAIL {}: {error:#}\n", self.name);
                Tally { failed: vec![self.name], ..Tally::default() }
            }
        }
    }

    fn reason_to_skip(&self) -> Option<&String> {
        let (header, tags) = (&self.program.header, self.mode.tags);
        let skip = header.skips.iter().find(|(tag, _)| tags.contains(&tag.as_str()));
        let only = header.only_rocdev.as_ref().filter(|_| tags.contains(&"amd"));
        only.or(skip.map(|(_, reason)| reason))
    }

    fn execute(&self) -> Result<Outcome> {
        let Program { source, header, .. } = self.program;
        let mut line = vec![compile(source, &[&header.flags, self.flags].concat())?];
        for (file, flags) in &header.modules {
            line.push(compile(&source.with_file_name(file), flags)?);
        }

        let mut run = machine(self.machine).options(self.mode.options).options(&header.options);
        let own_env = header.env.iter().map(|(name, value)| (&**name, &**value));
        for (name, value) in self.mode.env.iter().copied().chain(own_env) {
            run = run.env(name, value);
        }
        if let Some(seconds) = header.timeout {
            run = run.timeout(seconds);
        }
        let line: Vec<&OsStr> = line.iter().map(|path| path.as_os_str()).collect();
        run.execute(&line, tempfile::tempdir()?.path())
    }
}

fn judge(header: &Header, outcome: &Outcome) -> Result<()> {
    match header.exit {
        Exit::Pass => {
            ensure!(outcome.status.success(), "{outcome}");
            ensure!(outcome.stdout.lines().any(|line| line == "PASS"), "no PASS, and {outcome}");
        }
        Exit::Status(code) => {
            ensure!(outcome.status.code() == Some(code), "expected status {code}, got {outcome}");
        }
    }
    let streams = [(&header.stdout_has, &outcome.stdout), (&header.stderr_has, &outcome.stderr)];
    for (wanted, text) in streams {
        for part in wanted {
            ensure!(text.contains(part), "`{part}` was not printed; {outcome}");
        }
    }
    Ok(())
}
