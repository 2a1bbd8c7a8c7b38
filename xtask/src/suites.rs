//! Which suites `cargo xtask test` has.

use crate::test::Mode;

pub struct Suite {
    pub name: &'static str,
    pub about: &'static str,
    /// Whether it runs only by name or with `--all`.
    pub slow: bool,
    pub work: Work,
}

pub enum Work {
    /// The Rust tests that these arguments of `cargo test` select.
    Rust(&'static [&'static str]),
    /// Documentation examples.
    Doc,
    /// The HIP programs, once in each mode.
    Programs(&'static [Mode]),
    /// The same, for the programs whose names contain one of these.
    SomePrograms(&'static [&'static str], &'static [Mode]),
}

const PLAIN: Mode =
    Mode { tags: &["programs"], machine: None, release: None, flags: &[], options: &[], env: &[] };
const AMD: Mode = Mode { tags: &["amd"], options: &["--runtime", "amd"], ..PLAIN };
const NO_BARRIER: Mode = Mode { tags: &["no-barrier"], env: &[("ROC_BARRIER_SYNC", "0")], ..PLAIN };
const CHECK: Mode = Mode { tags: &["check"], options: &["--check"], ..PLAIN };
const CHECK_NO_BARRIER: Mode =
    Mode { tags: &["check", "no-barrier"], options: CHECK.options, ..NO_BARRIER };
const CHECK_AMD: Mode = Mode {
    tags: &["amd", "check", "check-amd"],
    options: &["--runtime", "amd", "--check"],
    ..PLAIN
};
const MI300X: Mode = Mode { tags: &["mi300x"], machine: Some("mi300x-node"), ..PLAIN };

const RDNA3: Mode = Mode { tags: &["radeon"], machine: Some("rx7900xtx"), ..PLAIN };
const RDNA4: Mode = Mode { machine: Some("rx9070xt"), ..RDNA3 };
/// The headers of ROCm 6 refuse these flags.
const WAVE64: Mode = Mode {
    tags: &["radeon", "rocm-7.2"],
    release: Some("7.2"),
    flags: &["-mwavefrontsize64", "-mcumode", "-DWAVE64"],
    ..RDNA3
};

/// The programs that depend most on the processor. Compiling all for another takes three minutes.
const PROCESSOR_BOUND: &[&str] = &[
    "isa-",
    "launch-arguments",
    "printf",
    "recursion",
    "resident-grid",
    "graph-kernel-args",
    "graph-memory",
    "pitched-copies",
    "stream-values",
    "stress-order",
    "texture-axes",
    "wave-width",
];

/// With the toolchain, and with the compiler and ROCr of 7.2, which emits other instructions.
const fn on_radeon(name: &'static str) -> [Mode; 5] {
    let (machine, release) = (Some(name), Some("7.2"));
    [
        Mode { machine, ..RDNA3 },
        Mode { tags: &["radeon", "check"], machine, ..CHECK },
        Mode { tags: &["radeon", "amd"], machine, ..AMD },
        Mode { tags: &["radeon", "rocm-7.2"], machine, release, ..PLAIN },
        Mode {
            tags: &["radeon", "rocm-7.2", "amd", "amd-7.2", "amd-7.2-radeon"],
            machine,
            release,
            ..AMD
        },
    ]
}

pub const SUITES: &[Suite] = &[
    Suite {
        name: "rust",
        about: "every crate's own tests, and the Rust tests in tests/",
        slow: false,
        work: Work::Rust(&["--workspace", "--tests"]),
    },
    Suite { name: "doc", about: "the examples in rustdoc", slow: false, work: Work::Doc },
    Suite {
        name: "programs",
        about: "the HIP programs in tests/programs, on rocdev",
        slow: false,
        work: Work::Programs(&[PLAIN]),
    },
    Suite {
        name: "amd",
        about: "the programs on AMD's runtime, as the control",
        slow: false,
        work: Work::Programs(&[AMD]),
    },
    Suite {
        name: "no-barrier",
        about: "the programs with ROC_BARRIER_SYNC=0",
        slow: false,
        work: Work::Programs(&[NO_BARRIER]),
    },
    Suite {
        name: "check",
        about: "the programs under --check, with and without barrier sync",
        slow: false,
        work: Work::Programs(&[CHECK, CHECK_NO_BARRIER]),
    },
    Suite {
        name: "gfx942",
        about: "the programs that depend most on the processor, on mi300x-node",
        slow: false,
        work: Work::SomePrograms(PROCESSOR_BOUND, &[MI300X]),
    },
    Suite {
        name: "radeon",
        about: "the same on rx7900xtx and rx9070xt",
        slow: false,
        work: Work::SomePrograms(PROCESSOR_BOUND, &[RDNA3, RDNA4]),
    },
    Suite {
        name: "radeon-wave64",
        about: "the same, built for waves of 64 lanes and single compute units",
        slow: true,
        work: Work::SomePrograms(
            PROCESSOR_BOUND,
            &[WAVE64, Mode { machine: RDNA4.machine, ..WAVE64 }],
        ),
    },
    Suite {
        name: "mi300x",
        about: "all the programs on mi300x-node, built for gfx942",
        slow: true,
        work: Work::Programs(&[MI300X]),
    },
    Suite {
        name: "mi300x-check",
        about: "the same under --check, with and without barrier sync",
        slow: true,
        work: Work::Programs(&[
            Mode { tags: &["mi300x", "check"], machine: MI300X.machine, ..CHECK },
            Mode {
                tags: &["mi300x", "check", "no-barrier"],
                machine: MI300X.machine,
                ..CHECK_NO_BARRIER
            },
        ]),
    },
    Suite {
        name: "mi300x-amd",
        about: "the same on AMD's runtime, plain and under --check",
        slow: true,
        work: Work::Programs(&[
            Mode { tags: &["mi300x", "amd"], machine: MI300X.machine, ..AMD },
            Mode {
                tags: &["mi300x", "amd", "check", "check-amd"],
                machine: MI300X.machine,
                ..CHECK_AMD
            },
        ]),
    },
    Suite {
        name: "rx7900xtx",
        about: "all the programs on that machine: plain, under --check, on AMD's runtime, and with ROCm 7.2",
        slow: true,
        work: Work::Programs(&on_radeon("rx7900xtx")),
    },
    Suite {
        name: "rx9070xt",
        about: "the same on that machine",
        slow: true,
        work: Work::Programs(&on_radeon("rx9070xt")),
    },
    Suite {
        name: "strix-halo",
        about: "the same on that machine",
        slow: true,
        work: Work::Programs(&on_radeon("strix-halo")),
    },
    Suite {
        name: "check-seeds",
        about: "the programs under --check, with more seeds",
        slow: true,
        work: Work::Programs(&[
            Mode { options: &["--check", "--seed=2"], ..CHECK },
            Mode { options: &["--check", "--seed=3"], ..CHECK_NO_BARRIER },
            Mode { options: &["--check", "--seed=4"], ..CHECK },
            Mode { options: &["--check", "--seed=5"], ..CHECK_NO_BARRIER },
        ]),
    },
    Suite {
        name: "check-amd",
        about: "the programs on AMD's runtime under --check",
        slow: true,
        work: Work::Programs(&[CHECK_AMD]),
    },
    Suite {
        name: "stress",
        about: "the stress programs with more seeds, plain and under --check",
        slow: true,
        work: Work::SomePrograms(
            &["stress-"],
            &[
                Mode { env: &[("STRESS_SEEDS", "40"), ("STRESS_ROUNDS", "4")], ..PLAIN },
                Mode { env: &[("STRESS_SEEDS", "20"), ("ROC_BARRIER_SYNC", "0")], ..NO_BARRIER },
                Mode { env: &[("STRESS_SEEDS", "20")], ..CHECK },
            ],
        ),
    },
    Suite {
        name: "rocm-6.4",
        about: "the programs, built by Debian's ROCm 6.4, on rocdev and on that release's runtime",
        slow: true,
        work: Work::Programs(&[
            Mode { tags: &["rocm-6.4"], release: Some("6.4"), ..PLAIN },
            Mode { tags: &["rocm-6.4", "amd", "amd-6.4"], release: Some("6.4"), ..AMD },
        ]),
    },
    Suite {
        name: "rocm-7.2",
        about: "the same with Debian's ROCm 7.2",
        slow: true,
        work: Work::Programs(&[
            Mode { tags: &["rocm-7.2"], release: Some("7.2"), ..PLAIN },
            Mode { tags: &["rocm-7.2", "amd", "amd-7.2"], release: Some("7.2"), ..AMD },
        ]),
    },
    Suite {
        name: "clients",
        about: "tinygrad, hip-python, pyopencl and clinfo, unmodified",
        slow: true,
        work: Work::Rust(&["--workspace", "--test", "clients"]),
    },
    Suite {
        name: "applications",
        about: "Debian's llama.cpp and ROCm libraries, unmodified",
        slow: true,
        work: Work::Rust(&["--workspace", "--test", "applications"]),
    },
    Suite {
        name: "library-code",
        about: "the instruction set's own tests, with every instruction of Debian's libraries for Radeons",
        slow: true,
        work: Work::Rust(&[
            "--package=rocdev-sim-isa",
            "--lib",
            "--release",
            "--features=library-tests",
        ]),
    },
    Suite {
        name: "install",
        about: "installing, packaging and building on rocdev, as a new user",
        slow: true,
        work: Work::Rust(&["--workspace", "--test", "install"]),
    },
    Suite {
        name: "manual",
        about: "the shell commands in README.md and docs/",
        slow: true,
        work: Work::Rust(&["--workspace", "--test", "manual"]),
    },
];
