//! Takes out of a report whatever would tell whose machine it is.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use regex_lite::{Regex, escape};
use rocdev_tests::{Outcome, target_folder, workspace};

/// ROCr's name for a GPU, which has its serial number.
const GPU_UUID: &str = "GPU-[0-9a-f]{16}";

/// Texts to hide, each with what stands for it, in the order in which they are replaced.
pub struct Identity(Vec<(String, &'static str)>);

impl Identity {
    pub fn of_this_machine() -> Self {
        let folders = [
            (Some(target_folder()), "<target>"),
            (Some(workspace().into()), "<checkout>"),
            (env::home_dir(), "~"),
        ];
        let folders = folders.map(|(path, name): (Option<PathBuf>, _)| {
            (path.filter(|it| it.parent().is_some()).map(|it| it.display().to_string()), name)
        });
        let host = fs::read_to_string("/proc/sys/kernel/hostname").ok();
        let short_host = host.as_ref().and_then(|host| host.split('.').next()).map(String::from);
        let user = Outcome::try_of(Command::new("id").arg("-un")).ok().map(|it| it.stdout);
        let names = [
            (host, "<host>"),
            (short_host, "<host>"),
            (user, "<user>"),
            (env::var("SUDO_USER").ok(), "<user>"),
        ];
        let known = folders.into_iter().chain(names);
        Self(known.filter_map(|(text, name)| Some((text?.trim().to_owned(), name))).collect())
    }

    pub fn remove_from(&self, text: &str) -> String {
        let whole_word = |secret: &str| {
            let edge = |letter: Option<char>| match letter {
                Some(letter) if letter.is_ascii_alphanumeric() => r"\b",
                _ => "",
            };
            [edge(secret.chars().next()), &escape(secret), edge(secret.chars().last())].concat()
        };
        let secrets = self.0.iter().filter(|(secret, _)| !secret.is_empty());
        let patterns = secrets.map(|(secret, name)| (whole_word(secret), *name));
        patterns.chain([(GPU_UUID.into(), "GPU-<id>")]).fold(
            text.into(),
            |text, (pattern, name)| {
                let pattern = Regex::new(&format!("(?i){pattern}")).expect("the text is escaped");
                pattern.replace_all(&text, name).into_owned()
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_names_and_serial_numbers_go() {
        let secrets = [("/home/al", "~"), ("lab.example", "<host>"), ("al", "<user>"), ("", "?")];
        let identity = Identity(secrets.map(|(text, name)| (text.into(), name)).into());
        assert_eq!(
            identity.remove_from("al@LAB.example:/home/al/x allocates on GPU-00c0ffee00c0ffee"),
            "<user>@<host>:~/x allocates on GPU-<id>"
        );
    }
}
