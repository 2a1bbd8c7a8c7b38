//! `rocdev completions`.

use std::process::Command;

use rocdev_tests::Outcome;

use crate::support::{assert_refused, rocdev};

/// What bash offers for the last word of `line`.
fn offered(line: &str) -> String {
    let script = Outcome::of(&mut rocdev(&["completions", "bash"])).succeeded().stdout;
    let ask = r#"COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _rocdev rocdev "${@: -1}" "${@: -2:1}"; echo -n "${COMPREPLY[*]}""#;
    let mut bash = Command::new("bash");
    bash.args(["-c", &format!("{script}\n{ask}"), "bash"]).args(line.split(' '));
    Outcome::of(&mut bash).succeeded().stdout
}

#[test]
fn bash_completes_commands_options_and_machines() {
    assert_eq!(offered("rocdev doc"), "doctor");
    assert_eq!(offered("rocdev info --d"), "--dot");
    for command in ["run", "info", "doctor", "capture"] {
        assert_eq!(offered(&format!("rocdev {command} --machine mi25")), "mi250x-node");
    }
}

#[test]
fn other_shells_get_the_machines_too() {
    for shell in ["zsh", "Fish"] {
        let outcome = Outcome::of(&mut rocdev(&["completions", shell])).succeeded();
        let mut without_commas = outcome.stdout.split(['\n', ' ', '\\']);
        assert!(without_commas.any(|word| word == "mi250x-node"), "{outcome}");
    }
    assert_refused(&mut rocdev(&["completions", "csh"]), "bash");
}
