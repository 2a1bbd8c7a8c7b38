//! No instruction, on any register contents, may panic or depend on the host's vector instructions.

use fastrand::Rng;

use super::llvm::Line;
use super::rig::Rig;
use crate::lanes::Lanes;
use crate::{Core, Outcome, Target, Width};

/// `s_endpgm`.
fn end(target: Target) -> [u8; 4] {
    (if target.is_rdna() { 0xbfb0_0000_u32 } else { 0xbf81_0000 }).to_le_bytes()
}

/// Runs the instruction `bits`, and gives the outcome and the registers.
fn run(rig: &mut Rig, bits: u128, size: usize, noise: &[Lanes], seed: u64) -> (Outcome, Vec<u32>) {
    rig.gpu.code[..16].copy_from_slice(&bits.to_le_bytes());
    rig.gpu.code[size..][..4].copy_from_slice(&end(rig.dispatch.target));
    rig.core.invalidate_code();
    rig.set_width(if rig.dispatch.target.is_rdna() && !seed.is_multiple_of(3) {
        Width::Wave32
    } else {
        Width::Wave64
    });
    let mut random = Rng::with_seed(seed);
    let wave = rig.wave();
    wave.mode = random.u32(..) & 0x3ff;
    for (register, lanes) in (0..).zip(noise) {
        *wave.vector_mut(register) = *lanes;
    }
    (0..128).for_each(|register| {
        wave.set_scalar(register, noise[seed as usize % 99][register as usize / 2])
    });
    let outcome = rig.core.run(&mut rig.workgroup, &mut rig.gpu, 4);
    let wave = rig.wave();
    let destinations =
        [bits as u8, (bits >> 17) as u8].map(|register| wave.vector(register.into()).0);
    (outcome, (0..128).map(|register| wave.scalar(register)).chain(destinations.concat()).collect())
}

fn noise(value: impl Fn(u32, u64) -> u32) -> Vec<Lanes> {
    let mut random = Rng::with_seed(2);
    let mut lane = |_| value(random.u32(..), random.u64(..));
    (0..512).map(|_| Lanes(std::array::from_fn(&mut lane))).collect()
}

fn rig(target: Target) -> Rig {
    Rig::with_code(target, end(target).repeat(5))
}

pub fn arbitrary_bits_run_or_fault(target: Target, lines: &[Line]) {
    let edges = [0, 1, u32::MAX, 1 << 31, u32::MAX >> 1, 0x7f80_0000, 0x7ff0_0000, 0x8000_8000];
    let noise = noise(|bits, choice| edges.get(choice as usize % 16).copied().unwrap_or(bits));
    let (mut rig, mut random) = (rig(target), Rng::with_seed(3));
    let valid = lines.iter().step_by(9).map(|line| (line.bits, line.size.into()));
    let cases = valid.chain((0..2000).map(|_| (random.u128(..), 12)));
    let outcomes =
        (0..).zip(cases).map(|(seed, (bits, size))| run(&mut rig, bits, size, &noise, seed).0);
    assert!(outcomes.filter(|outcome| *outcome == Outcome::Done).count() > 1700);
}

pub fn baseline_and_vector_loops_agree(target: Target, lines: &[Line]) {
    // No NaNs: which of two the host passes on depends on the instruction that it uses.
    let noise = noise(|bits, _| bits & !0x0400_0400);
    let (mut fast, mut baseline) = (rig(target), Rig { core: Core::baseline(), ..rig(target) });
    let lines = lines.iter().filter(|line| {
        line.text.starts_with("v_") && !line.text.contains("mfma") && !line.text.contains("wmma")
    });
    for (seed, line) in (0..).zip(lines.step_by(9)) {
        let [a, b] = [&mut fast, &mut baseline]
            .map(|rig| run(rig, line.bits, line.size.into(), &noise, seed));
        assert!(a == b, "{}", line.text);
    }
}
