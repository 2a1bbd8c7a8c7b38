//! `cargo xtask demo`: a new user's first three commands.

use anyhow::{Context, Result};
use rocdev_tests::{rocdev, target_folder, workspace};

use crate::{dist, succeed};

pub fn run() -> Result<()> {
    dist::prepare()?;
    let target = target_folder();
    let program = target.strip_prefix(workspace()).unwrap_or(&target).join("demo");
    let program = program.to_str().context("the target folder's name is not UTF-8")?;
    let steps: [&[&str]; 3] =
        [&["info"], &["cc", "xtask/demo.hip", "-o", program], &["run", "--", program]];
    for step in steps {
        println!("\n$ rocdev {}", step.join(" "));
        succeed(rocdev().args(step).current_dir(workspace()))?;
    }
    println!("\nThe command is {}.", rocdev().get_program().display());
    Ok(())
}
