//! A git repository of the checkout as it stands, and a cargo that has never seen it.

use std::env;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use rocdev_tests::{Outcome, target_folder, workspace};

/// Dropping it deletes the repository, and cargo's copies of it.
pub struct Repository {
    folder: PathBuf,
}

/// Where this suite builds. It is kept for the next run, and closed to other users.
fn build_folder() -> PathBuf {
    let folder = target_folder().join("install");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).unwrap();
    folder
}

impl Repository {
    /// The same `name` and source give the same URL and commit, which cargo need not build again.
    pub fn new(name: &str) -> Self {
        let folder = build_folder().join(name);
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder.join("cargo/registry")).unwrap();
        // Other people's crates are not downloaded again.
        let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let cargo_home = cargo_home.unwrap_or_else(|| env::home_dir().unwrap().join(".cargo"));
        for shared in ["registry/index", "registry/cache", "config.toml", ".package-cache"] {
            symlink(cargo_home.join(shared), folder.join("cargo").join(shared)).unwrap();
        }

        let script = r#"git init --quiet --bare
            git --work-tree=. add --all
            git --work-tree=. commit --quiet --message=Snapshot"#;
        let mut git = Command::new("sh");
        git.args(["-ec", script])
            .current_dir(workspace())
            .env("GIT_DIR", folder.join("rocdev.git"));
        git.env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            for (key, value) in [("NAME", "rocdev"), ("EMAIL", ""), ("DATE", "@0 +0000")] {
                git.env(format!("GIT_{role}_{key}"), value);
            }
        }
        Outcome::of(&mut git).succeeded();
        Self { folder }
    }

    pub fn url(&self) -> String {
        format!("file://{}/rocdev.git", self.folder.display())
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut cargo = rocdev_tests::cargo(arguments);
        cargo.current_dir(env::temp_dir());
        cargo.env("CARGO_HOME", self.folder.join("cargo"));
        cargo.env("CARGO_TARGET_DIR", build_folder().join("target"));
        cargo
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.folder);
    }
}
