//! The simulator's speed on real applications, beside that of the first release.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rocdev_tests::{Outcome, Tree, cargo, dist, target_folder, workspace};

use super::samples::in_turns;
use super::{Bench, duration, figure, verdict};
use crate::succeed;

const RELEASED: &str = "d858675";
/// The release of ROCm that it can run on, and the packages needed there.
const ROCM: &str = "6.4";
const PACKAGES: [&str; 3] = ["llama.cpp-tools", "libggml0-backend-hip", "librocblas-dev"];
const TARGET: f64 = 4.0;

pub fn speed(bench: &Bench) -> Result<()> {
    let model = target_folder().join("applications/smollm-F16.gguf");
    let Some(tree) = Tree::existing(ROCM, &PACKAGES).filter(|_| model.exists()) else {
        bench.say("\nskip released (it needs what `cargo xtask test applications` installs)");
        return Ok(());
    };
    let builds = [build_released()?, dist().into()];
    let sgemm = tree.compile_for(
        "gfx90a",
        &workspace().join("tests/benchmarks/sgemm.cpp"),
        &["-O2", "-lrocblas"],
    )?;
    let run = |build: &Path, program: &OsStr, arguments: &[&OsStr]| {
        let mut command = tree.command(build.join("bin/rocdev"));
        Outcome::of(command.args(["run", "--machine", "mi210", "--"]).arg(program).args(arguments))
    };
    let options = "-p The -n 5 -c 256 -t 1 --temp 0 -no-cnv --no-warmup -ngl 99 -m";
    let options = Vec::from_iter(options.split(' ').map(OsStr::new).chain([model.as_os_str()]));
    let figures = in_turns(bench.options.rounds, &builds, |build| {
        let (llama, product) =
            (run(build, "llama-completion".as_ref(), &options), run(build, sgemm.as_ref(), &[]));
        Ok([token_time(&llama)?, figure(&product, "sgemm")?, figure(&product, "checksum")?])
    })?;
    let (old, new) = (&figures[0], &figures[1]);
    ensure!(old[2].median() == new[2].median(), "the two simulators' products differ");
    bench.say(format!(
        "\n{:22} {RELEASED:>10} {:>10}  {:24} target",
        "simulated mi210", "now", "speed-up"
    ));
    for (index, name) in ["llama.cpp token, F16", "sgemm at 512"].into_iter().enumerate() {
        let speed_up = old[index].over(&new[index]);
        let [old, new] = [old, new].map(|it| duration(it[index].median()));
        bench.say(format!(
            "{name:22} {old:>10} {new:>10}  {speed_up:24} {}",
            verdict(speed_up.median(), TARGET)
        ));
    }
    Ok(())
}

/// In nanoseconds, from the last line of its kind: `... (  850.12 ms per token, ...)`.
fn token_time(outcome: &Outcome) -> Result<f64> {
    let line = outcome.stderr.lines().rfind(|line| line.contains(" eval time"));
    let number = line.and_then(|line| line.split_once('(')?.1.split_whitespace().next());
    Ok(number.with_context(|| format!("no token was timed: {outcome}"))?.parse::<f64>()? * 1e6)
}

/// Builds that commit from the repository's history, once, and gives its `dist` folder.
fn build_released() -> Result<PathBuf> {
    let (folder, archive) = (target_folder().join(RELEASED), tempfile::NamedTempFile::new()?);
    let dist = folder.join("target/dist");
    if !dist.join("bin/rocdev").exists() {
        fs::create_dir_all(&folder)?;
        succeed(
            Command::new("git")
                .current_dir(workspace())
                .args(["archive", RELEASED, "--output"])
                .arg(archive.path()),
        )?;
        succeed(Command::new("tar").current_dir(&folder).arg("-xf").arg(archive.path()))?;
        succeed(cargo(&["xtask", "dist"]).current_dir(&folder).env_remove("CARGO_TARGET_DIR"))?;
    }
    Ok(dist)
}
