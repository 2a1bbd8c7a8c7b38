//! llama.cpp continues a text on the GPU as it does on the CPU.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use rocdev_tests::{Outcome, Run, Tree, python_packages};

use crate::places::{PATIENCE, RELEASE, products, source};

const PACKAGES: [&str; 2] = ["llama.cpp-tools", "libggml0-backend-hip"];
const CONVERTER_NEEDS: [&str; 4] =
    ["gguf==0.19.0", "huggingface_hub==2.8.0", "numpy==2.2.6", "safetensors==0.8.0"];

/// A text whose next tokens are far from ties, and the words that they start with. A few tokens,
/// a dozen and several dozen are each multiplied by other kernels.
type Prompt = (&'static str, &'static str);

const SHORT: Prompt = ("The capital of France is", " Paris.");
const MEDIUM: Prompt = ("Monday, Tuesday, Wednesday, Thursday, Friday,", " Saturday, Sunday");
const LONG: Prompt = (
    "The letters of the alphabet, in order, are: A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P,",
    " Q, R",
);

/// A file that `write` has written, in this run or an earlier one.
fn kept(name: &str, write: impl FnOnce(&Path)) -> PathBuf {
    let path = products().join(name);
    let lock = File::create(path.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !path.exists() {
        let partial = path.with_extension("partial");
        write(&partial);
        fs::rename(partial, &path).unwrap();
    }
    path
}

/// SmolLM2-135M in one of llama.cpp's formats.
fn model(tree: &Tree, format: &str) -> PathBuf {
    kept(&format!("smollm-{format}.gguf"), |output| {
        let mut command;
        if format == "F16" {
            // It downloads the weights, and so inherits any `HF_HUB_*` settings.
            command = Command::new("python3");
            command.env("PYTHONPATH", python_packages(&CONVERTER_NEEDS));
            command.arg(source("write_smollm.py")).arg(output);
        } else {
            command = tree.command("llama-quantize");
            command.arg(model(tree, "F16")).arg(output).arg(format);
        }
        Outcome::of(&mut command).succeeded();
    })
}

/// Each case has a prompt, and whether to use flash attention.
fn continues_as_on_the_cpu(machine: impl Fn(Tree) -> Run, format: &str, cases: &[(Prompt, &str)]) {
    let Some(tree) = Tree::with(RELEASE, &PACKAGES) else { return };
    let model = model(&tree, format);
    for &((prompt, start), flash) in cases {
        let mut common = vec!["-m", model.to_str().unwrap(), "-p", prompt, "-fa", flash];
        common.extend("-n 4 -c 256 -t 1 --temp 0 -no-cnv --no-warmup".split(' '));
        let mut on_cpu = tree.command("llama-completion");
        let cpu = Outcome::of(on_cpu.args(&common).args(["-dev", "none"])).succeeded();
        assert!(cpu.stdout.starts_with(&format!("{prompt}{start}")), "{cpu}");

        let arguments = [&common[..], &["-ngl", "99", "-v"]].concat();
        let gpu =
            machine(tree).timeout(PATIENCE).program("llama-completion", &arguments).succeeded();
        assert_eq!(gpu.stdout, cpu.stdout, "with flash attention {flash}");
        assert!(gpu.stderr.contains("offloaded 31/31 layers to GPU"), "{gpu}");
        assert!(gpu.stat("dispatch_packets") > 1000, "the GPU did not do the work");
    }
}

fn mi210(tree: Tree) -> Run {
    tree.machine("mi210")
}

#[test]
fn in_f16() {
    continues_as_on_the_cpu(mi210, "F16", &[(SHORT, "on"), (MEDIUM, "off"), (LONG, "on")]);
}

#[test]
fn in_q8_0() {
    continues_as_on_the_cpu(mi210, "Q8_0", &[(SHORT, "off"), (MEDIUM, "on")]);
}

#[test]
fn in_q4_k_m() {
    continues_as_on_the_cpu(mi210, "Q4_K_M", &[(SHORT, "on"), (LONG, "off")]);
}

#[test]
fn on_rx7900xtx() {
    for (format, case) in
        [("F16", (MEDIUM, "on")), ("Q8_0", (SHORT, "off")), ("Q4_K_M", (LONG, "on"))]
    {
        continues_as_on_the_cpu(|tree| tree.machine("rx7900xtx"), format, &[case]);
    }
}

/// Debian has no code for gfx1151 or gfx1201, and this is what owners of the first then do.
#[test]
fn on_strix_halo_as_gfx1100() {
    let overridden =
        |tree: Tree| tree.machine("strix-halo").env("HSA_OVERRIDE_GFX_VERSION", "11.0.0");
    continues_as_on_the_cpu(overridden, "Q4_K_M", &[(SHORT, "on")]);
}

#[test]
fn under_the_checker() {
    continues_as_on_the_cpu(
        |tree| tree.machine("mi210").options(["--check"]),
        "Q4_K_M",
        &[(MEDIUM, "on"), (SHORT, "off")],
    );
}
