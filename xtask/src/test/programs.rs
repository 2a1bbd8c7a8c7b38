//! Runs the self-checking HIP programs of `tests/programs/`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use rocdev_tests::{
    Gpus, Outcome, Tree, compile_for, hardware, machine, on_hardware, simulator_option, workspace,
};

use super::Selection;
use super::header::{Exit, Header};
use super::tally::{Tally, Verdict};

/// One way to run all the programs.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    /// The names by which a program's `skip:` line can leave it out.
    pub tags: &'static [&'static str],
    /// The machine for every program, in place of its own.
    pub machine: Option<&'static str>,
    /// The release of Debian's ROCm that builds and runs them, in place of the toolchain.
    pub release: Option<&'static str>,
    /// Further flags for the compiler.
    pub flags: &'static [&'static str],
    /// Options of `rocdev run`.
    pub options: &'static [&'static str],
    /// Environment variables. A program's own `env:` lines win.
    pub env: &'static [(&'static str, &'static str)],
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let env = self.env.iter().map(|(name, value)| format!("{name}={value}"));
        let machine = self.machine.map(|name| format!("--machine {name}"));
        let options = self.options.iter().map(|&option| option.into());
        let tree = self.release.map(|release| format!("debian-rocm {release} run"));
        let words = env.chain(tree).chain(["rocdev run".into()]).chain(machine).chain(options);
        let flags =
            (!self.flags.is_empty()).then(|| format!("(built with {})", self.flags.join(" ")));
        f.write_str(&Vec::from_iter(words.chain(flags)).join(" "))
    }
}

/// Runs the selected programs in one mode.
pub fn run(mode: Mode, selection: &Selection) -> Result<Tally> {
    let mut programs = read_programs()?;
    programs.retain(|program| selection.wants(&program.name));
    let cases: Vec<_> = programs.iter().flat_map(|program| program.cases(mode)).collect();
    let mut gpus = BTreeMap::new();
    for (_, case) in &cases {
        if let Entry::Vacant(entry) = gpus.entry(case.machine) {
            entry.insert(Gpus::of(case.machine.map(OsStr::new))?);
        }
    }
    let tree = mode.release.map(|release| Tree::install(release, &Tree::COMPILER)).transpose();
    Ok(Tally::of(&cases, selection.jobs, |case| {
        let gpus = &gpus[&case.machine];
        if let Some(reason) = case.reason_to_skip(gpus) {
            return Ok(Verdict::Skipped(reason));
        }
        match &tree {
            Ok(tree) => judge(&case.program.header, &case.execute(gpus, *tree)?),
            Err(need) => return Ok(Verdict::Skipped(need.clone())),
        }
        .map(|()| Verdict::Passed)
    }))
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
            let mut header = Header::parse(&fs::read_to_string(&source)?)
                .with_context(|| format!("{} has a bad header", source.display()))?;
            for file in header.machines.iter_mut().filter(|machine| machine.ends_with(".toml")) {
                *file = source.with_file_name(&file).display().to_string();
            }
            programs.push(Program { name, source, header });
        }
    }
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(programs)
}

impl Program {
    /// One for each variant on each machine, with its name.
    fn cases(&self, mode: Mode) -> Vec<(String, Case<'_>)> {
        let Header { machines, variants, .. } = &self.header;
        let machines = match mode.machine {
            _ if on_hardware() => vec![None],
            None if !machines.is_empty() => machines.iter().map(|it| Some(it.as_str())).collect(),
            chosen => vec![chosen.or(Some("mi210"))],
        };
        let mut variants: Vec<_> =
            variants.iter().map(|(name, flags)| (Some(name.as_str()), &flags[..])).collect();
        if variants.is_empty() {
            variants.push((None, &[]));
        }
        let mut cases = Vec::new();
        for (variant, flags) in variants {
            for &machine in &machines {
                let parts = [Some(&*self.name), variant, machine.filter(|_| machines.len() > 1)];
                let name = parts.into_iter().flatten().collect::<Vec<_>>().join("/");
                cases.push((name, Case { program: self, mode, machine, flags }));
            }
        }
        cases
    }
}

struct Case<'a> {
    program: &'a Program,
    mode: Mode,
    /// `None` for this machine's own GPU.
    machine: Option<&'a str>,
    flags: &'a [String],
}

impl Case<'_> {
    fn reason_to_skip(&self, gpus: &Gpus) -> Option<String> {
        let header = &self.program.header;
        let has_tag = |tag: &str| match tag {
            "hardware" => self.machine.is_none(),
            _ => self.mode.tags.contains(&tag),
        };
        let only = header.only_rocdev.as_ref().filter(|_| has_tag("amd"));
        let skip = header.skips.iter().find(|(tag, _)| has_tag(tag)).map(|(_, reason)| reason);
        let since = header.since.as_deref().filter(|&since| self.mode.release < Some(since));
        let too_old = since.map(|since| format!("it needs the headers of ROCm {since}"));
        only.or(skip)
            .cloned()
            .or(too_old)
            .or_else(|| Some(format!("it needs {}", self.lack(gpus)?)))
    }

    /// What the machine would need to run it.
    fn lack(&self, gpus: &Gpus) -> Option<String> {
        let Header { machines, needs, options, .. } = &self.program.header;
        if self.machine.is_none() {
            if let Some(option) = simulator_option(self.mode.options).or(simulator_option(options))
            {
                return Some(format!("the simulator's {option}"));
            } else if let Some(name) = self.mode.machine {
                return Some(format!("the simulated {name}"));
            }
        }
        if machines.iter().any(|own| self.machine == Some(own)) {
            None
        } else if needs.is_empty() && !machines.is_empty() {
            Some(format!("the simulated {}", machines.join(" or ")))
        } else {
            needs.iter().find(|need| !need.is_met_by(gpus.devices())).map(ToString::to_string)
        }
    }

    fn execute(&self, gpus: &Gpus, tree: Option<Tree>) -> Result<Outcome> {
        let (Program { source, header, .. }, targets) = (self.program, gpus.targets());
        let compile = |source: &Path, flags: &[String]| match tree {
            Some(tree) => tree.compile_for(&targets[0], source, flags),
            None => compile_for(&targets, source, flags),
        };
        let of_mode = Vec::from_iter(self.mode.flags.iter().map(|&flag| flag.into()));
        let executable = compile(source, &[&header.flags, self.flags, &of_mode].concat())?;
        let mut modules = Vec::new();
        for (file, flags) in &header.modules {
            modules.push(compile(&source.with_file_name(file), flags)?);
        }
        let arguments: Option<Vec<_>> = modules.iter().map(|path| path.to_str()).collect();

        let run = self.machine.map_or_else(hardware, |name| {
            tree.map_or_else(|| machine(name), |tree| tree.machine(name))
        });
        let mut run = run.options(self.mode.options).options(&header.options);
        let own_env = header.env.iter().map(|(name, value)| (&**name, &**value));
        for (name, value) in self.mode.env.iter().copied().chain(own_env) {
            run = run.env(name, value);
        }
        if let Some(seconds) = header.timeout {
            run = run.timeout(seconds);
        }
        Ok(run.program(executable, &arguments.context("the target folder's name is not UTF-8")?))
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
