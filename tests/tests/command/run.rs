//! `rocdev run`: what it passes on, what it reports and what it refuses.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rocdev_tests::{Outcome, machine, program};
use tempfile::TempDir;

use crate::support::{assert_refused, rocdev, signal, wait_until, write};

/// The command becomes the program, unless it has a report to make afterwards. So: both ways.
fn shell_runs(script: &str) -> [Command; 2] {
    [&[][..], &["--stats", "/dev/null"]].map(|options| {
        let mut run = rocdev(&["run", "--machine", "mi210"]);
        run.args(options).args(["--", "sh", "-c", script, "sh"]);
        run
    })
}

/// Starts a run, and waits for the first line that it prints.
fn start(run: &mut Command) -> (Child, String) {
    let mut child = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (child, line.trim().into())
}

#[test]
fn arguments_streams_and_status_are_passed_on() {
    let folder = TempDir::new().unwrap();
    write(&folder.path().join("input"), "from stdin\n");
    for mut run in shell_runs(r#"cat; printf '[%s]' "$@" >&2; exit 37"#) {
        run.args(["--help", "a b", "", "--"])
            .stdin(File::open(folder.path().join("input")).unwrap());
        let outcome = Outcome::of(&mut run);
        assert_eq!(outcome.stdout, "from stdin\n");
        assert_eq!(outcome.stderr, "[--help][a b][][--]");
        assert_eq!(outcome.status.code(), Some(37));
    }
}

#[test]
fn death_by_a_signal_is_passed_on() {
    for (name, number) in [("SEGV", 11), ("TERM", 15), ("KILL", 9), ("PIPE", 13)] {
        for mut run in shell_runs(&format!("ulimit -c 0; kill -{name} $$")) {
            assert_eq!(Outcome::of(&mut run).status.signal(), Some(number));
        }
    }
}

#[test]
fn signals_reach_the_program() {
    for name in ["TERM", "USR1", "ALRM"] {
        for mut run in
            shell_runs(&format!("trap 'exit 5' {name}; echo; while :; do sleep 0.02; done"))
        {
            let (mut child, _) = start(&mut run);
            signal(name, child.id());
            wait_until(|| child.try_wait().unwrap().is_some());
            assert_eq!(child.wait().unwrap().code(), Some(5));
        }
    }
}

#[test]
fn the_program_does_not_outlive_a_killed_command() {
    for mut run in shell_runs("echo $$; exec sleep 100") {
        let scratch = TempDir::new().unwrap();
        let (mut child, program) = start(run.env("TMPDIR", scratch.path()));
        child.kill().unwrap();
        child.wait().unwrap();
        let state = || fs::read_to_string(format!("/proc/{program}/stat"));
        wait_until(|| state().ok().is_none_or(|state| state.contains(") Z ")));
    }
}

#[test]
fn a_program_that_cannot_start_gives_the_shells_status() {
    for options in [&[][..], &["--check"]] {
        for (program, status) in [("no-such-program", 127), ("/", 126)] {
            let mut run = rocdev(&["run", "--machine", "mi210"]);
            let outcome =
                assert_refused(run.args(options).arg(program), &format!("cannot run {program}"));
            assert_eq!(outcome.status.code(), Some(status));
        }
    }
}

#[test]
fn with_no_gpu_there_is_a_one_line_notice() {
    if rocdev_tests::has_gpu() {
        return rocdev_tests::skip("this machine has a GPU");
    }
    let outcome =
        Outcome::of(rocdev(&["run", "--"]).arg(program("programs/symbols.hip"))).succeeded();
    assert_eq!(outcome.stderr, "rocdev: there is no AMD GPU here, so simulating mi210\n");
}

#[test]
fn mistakes_are_refused_before_the_program_starts() {
    let folder = TempDir::new().unwrap();
    write(&folder.path().join("bad.toml"), "version = 1\nnonsense = 2\n");
    let cases: [(&[&str], &str); 6] = [
        (&["--machine", "mi999"], "mi250x-node"),
        (&["--machine", "bad.toml"], "bad.toml"),
        (&["--machine=mi210", "--stats", "absent/stats.json"], "cannot write absent/stats.json"),
        (&["--runtime", "cuda"], "rocdev, amd"),
        (&["--inject", "disk=1"], "allocation=N"),
        (&["--seed", "1"], "--check"),
    ];
    for (options, message) in cases {
        let mut run = rocdev(&["run"]);
        run.args(options).args(["--", "echo", "started"]).current_dir(&folder);
        assert_eq!(assert_refused(&mut run, message).stdout, "");
    }
}

#[test]
fn counters_and_the_packet_log_cover_children() {
    let symbols = program("programs/symbols.hip");
    let run = machine("mi210").log_packets();
    let once = run.program(&symbols, &[]).succeeded();
    let script = r#"cd /; "$0" & "$0" && wait $!"#;
    let twice = run.program("sh", &["-c", script, symbols.to_str().unwrap()]).succeeded();
    assert!(once.stat("dispatch_packets") >= 2 && once.stat("wave_instructions") > 0);
    assert_eq!(twice.stat("dispatch_packets"), 2 * once.stat("dispatch_packets"));
    assert_eq!(twice.stat("compute_queues"), 2 * once.stat("compute_queues"));
    let launches = |outcome: &Outcome| {
        outcome.packets.iter().filter(|packet| packet.to_string().contains("accumulate")).count()
    };
    assert_eq!((launches(&once), launches(&twice)), (2, 4));
}

#[test]
fn counters_are_written_when_the_program_crashes_or_uses_no_gpu() {
    let outcome = machine("mi210").program("sh", &["-c", "kill -KILL $$"]);
    let promised =
        "dispatch_packets barrier_packets sdma_packets ioctls compute_queues wave_instructions";
    promised.split(' ').for_each(|name| assert_eq!(outcome.stat(name), 0));
}

#[test]
fn the_users_own_preloads_stay_first() {
    let [mut run, _] = shell_runs("echo $LD_PRELOAD");
    let outcome = Outcome::of(run.env("LD_PRELOAD", "libm.so.6")).succeeded();
    assert_eq!(outcome.stdout, "libm.so.6:librocdev_sim.so\n");
}
