//! The trace's file, however programs start and end.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use rocdev_tests::{Outcome, machine, program, rocdev};

use crate::timeline::{NEVER, Timeline, names, rows};
use crate::{printed, scene};

fn traced(arguments: &[&str]) -> (Timeline, Outcome) {
    Timeline::of(machine("mi210"), |run| scene(run, arguments))
}

#[test]
fn children_add_to_one_file_wherever_they_are() {
    rocdev_tests::needs_simulator("a particular simulated machine");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a trace"), "left from before").unwrap();
    let mut run = rocdev();
    run.current_dir(&folder).args(["run", "--machine", "mi210", "--trace", "a trace", "sh", "-c"]);
    run.arg(r#"cd / && { "$0" one & "$0" forked; wait; }"#).arg(program("diagnostics/scenes.hip"));
    Outcome::of(&mut run).succeeded();
    let timeline = Timeline::read(&folder.path().join("a trace"));
    let kernels = timeline.all("kernel", "nothing");
    assert_eq!([kernels.len(), rows(kernels.iter().copied())], [3; 2]);
    assert_eq!(rows(kernels.iter().map(|kernel| timeline.cause_of(kernel))), 3);
    timeline.one("api", "hipRuntimeGetVersion");
}

#[test]
fn a_program_that_uses_no_gpu_leaves_an_empty_trace() {
    let (timeline, _) = Timeline::of(machine("mi210"), |run| run.program("true", &[]).succeeded());
    assert!(timeline.0.is_empty());
}

#[test]
fn what_was_waited_for_survives_an_exit_without_handlers() {
    let (timeline, outcome) = traced(&["quit"]);
    assert_eq!(outcome.status.code(), Some(7));
    timeline.one("kernel", "nothing");
    timeline.one("api", "hipDeviceSynchronize");
}

#[test]
fn work_of_static_destructors_is_kept() {
    let (timeline, outcome) = traced(&["late"]);
    outcome.succeeded();
    assert_eq!(names(&timeline.work_on("null stream")), ["nothing", "fill GPU 0"]);
}

#[test]
fn a_fault_is_shown_with_the_kernel_that_it_stopped() {
    let (timeline, outcome) = traced(&["fault"]);
    assert!(!outcome.status.success());
    timeline.one("kernel", "nothing");
    assert_eq!(timeline.one("unfinished", "unfinished: store").row, "null stream");
    let report = timeline.one("fault", "fault").args["report"].as_str().unwrap();
    assert!(report.contains("illegal memory access") && outcome.stderr.contains(report));
    let wait = *timeline.all("api", "hipDeviceSynchronize").last().unwrap();
    assert_eq!(wait.args["result"], "hipErrorIllegalAddress");
}

#[test]
fn a_program_that_is_killed_while_it_hangs_shows_where() {
    let (timeline, outcome) = traced(&["hang"]);
    assert!(outcome.status.signal() == Some(9) || outcome.status.code() == Some(137), "{outcome}");
    timeline.one("kernel", "nothing");
    timeline.one("unfinished", "unfinished: forever");
    assert_eq!(timeline.one("api", "hipStreamSynchronize").end, NEVER);
}

#[test]
fn memory_does_not_grow_with_the_trace() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let run = machine("mi210").options(["--trace".as_ref(), path.as_os_str()]);
    let peak = |count| printed(&scene(&run, &["churn", count]).succeeded(), "KiB at most");
    // Long enough for the queue's rings to have been used all round.
    let (short, long) = (peak("100"), peak("400"));
    let written = fs::metadata(&path).unwrap().len() >> 10;
    assert!(written > 40_000 && long < short + 4096, "{short}, {long} and {written} KiB");
}

#[test]
fn a_trace_that_cannot_be_had_is_refused_before_the_program_starts() {
    let folder = tempfile::tempdir().unwrap();
    for (options, message) in [
        (&["--trace", "missing/t.json"][..], "cannot write missing/t.json: No such file"),
        (&["--trace", "."], "cannot write .: Is a directory"),
        (&["--trace", "/dev/null"], "not a regular file"),
        (&["--trace", "t.json", "--runtime", "amd"], "which --runtime amd replaces"),
    ] {
        let mut run = rocdev();
        run.current_dir(&folder).args(["run", "--machine", "mi210"]).args(options);
        let outcome = Outcome::of(run.args(["touch", "started"]));
        assert!(!outcome.status.success() && outcome.stderr.contains(message), "{outcome}");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[test]
fn the_variable_begins_a_trace_or_adds_to_one_and_spares_any_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let run = || scene(&machine("mi210").env("ROCDEV_TRACE", &path), &["one"]).succeeded();
    for count in [1, 2] {
        assert_eq!(run().stderr, "");
        assert_eq!(Timeline::read(&path).all("kernel", "nothing").len(), count);
    }
    fs::write(&path, "notes").unwrap();
    let complaint = format!("cannot write the trace {}: it is not a trace", path.display());
    assert_eq!(run().stderr.matches(&complaint).count(), 1);
    assert_eq!(fs::read_to_string(&path).unwrap(), "notes");
}

#[test]
fn a_file_that_can_grow_no_more_stays_whole_and_the_program_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let run = machine("mi210").options(["--trace".as_ref(), path.as_os_str()]);
    let outcome = run.run(|| {
        let stream = rocdev::Runtime::get().unwrap().device(0).unwrap().new_stream().unwrap();
        let mut buffer = stream.zeros::<u8>(1).unwrap();
        stream.synchronize().unwrap();
        let limit = libc::rlimit { rlim_cur: 1 << 16, rlim_max: 1 << 16 };
        // SAFETY: this process gets errors for larger files from now on, and nothing else changes.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
        }
        (0..1000).for_each(|_| stream.fill(&mut buffer, 1).unwrap());
        stream.synchronize().unwrap();
    });
    assert_eq!(outcome.stderr.matches("cannot write the trace").count(), 1, "{outcome}");
    assert!((1..1000).contains(&Timeline::read(&path).all("fill", "fill GPU 0").len()));
}
