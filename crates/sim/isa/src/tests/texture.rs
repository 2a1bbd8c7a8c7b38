//! Texel formats, image addressing and sampling. Byte `n` at `s[0:1]` is `n % 256`.

use super::rig::{DATA, Recorder, Rig, UNTOUCHED, check_refusals, run_each};
use crate::Target;
use crate::{Fault, FaultKind, Outcome};

// Data formats and number formats, as a descriptor holds them.
const R8: u32 = 1;
const R32: u32 = 4;
const RG16: u32 = 5;
const R11G11B10: u32 = 6;
const RGB10A2: u32 = 9;
const RGBA8: u32 = 10;
const RG32: u32 = 11;
const R5G6B5: u32 = 16;
const UNORM: u32 = 0 << 6;
const SNORM: u32 = 1 << 6;
const SCALED: u32 = 2 << 6;
const UINT: u32 = 4 << 6;
const SINT: u32 = 5 << 6;
const FLOAT: u32 = 7 << 6;
const SRGB: u32 = 9 << 6;

const LINE: u32 = 8;
const PLANE: u32 = 9;
const VOLUME: u32 = 10;
const CUBE: u32 = 11;
const LINES: u32 = 12;
const PLANES: u32 = 13;

fn set(file: &str, first: u32, values: &[u32]) -> String {
    let line = |(register, value)| format!("{file}_mov_b32 {file}{register}, {value:#x};");
    (first..).zip(values).map(line).collect()
}

/// Puts in `s[8:15]` an image at `s[0:1]` of 4 by 3 by 2 texels, with rows 8 texels apart.
fn image(kind: u32, format: u32) -> String {
    let words = [(DATA >> 8) as u32, format << 20, 3 | 2 << 14, kind << 28 | 0o7654, 1 | 7 << 13];
    set("s", 8, &words) + &set("s", 13, &[0; 3])
}

fn bits<const N: usize>(values: [f32; N]) -> Vec<u32> {
    values.map(f32::to_bits).to_vec()
}

/// Each program must leave its values from `v8` on, and the next register untouched.
fn check(cases: &[(String, Vec<u32>)]) {
    run_each(
        Target::Gfx90a,
        cases,
        |case| &case.0,
        |_, wave| wave.set_scalar_pair(crate::instruction::EXEC, 1),
        |(_, want), wave| {
            let got: Vec<_> = (8..).take(want.len() + 1).map(|at| wave.vector(at)[0]).collect();
            let right = got == [want, &[UNTOUCHED][..]].concat() && wave.vector(8)[1] == UNTOUCHED;
            if right { Ok(()) } else { Err(format!("{got:x?}, not {want:x?}")) }
        },
    );
}

#[test]
#[rustfmt::skip]
fn texels_become_colours() {
    let case = |format, texel: u32, instruction: &str, want| {
        let texel = set("v", 1, &[texel]) + "global_store_dword v0, v1, s[0:1];";
        (texel + &image(LINE, format) + instruction, want)
    };
    let all = "image_load v[8:11], v0, s[8:15] dmask:15";
    check(&[
        case(RGBA8 | UNORM, 0xff00_3301, all, bits([1.0 / 255.0, 0.2, 0.0, 1.0])),
        case(RGBA8 | SNORM, 0x7f00_8180, all, bits([-1.0, -1.0, 0.0, 1.0])),
        case(RGBA8 | SRGB, 0x3300_0aff, all, bits([1.0, 0.003_035_27, 0.0, 0.2])),
        case(RG16 | SINT, 0x0007_fffe, all, vec![-2i32 as u32, 7, 0, 1]),
        case(RG16 | FLOAT, 0xc000_3800, all, bits([0.5, -2.0, 0.0, 1.0])),
        case(R5G6B5 | UNORM, 0xf81f, all, bits([1.0, 0.0, 1.0, 1.0])),
        case(RGB10A2 | SCALED, 2 << 30 | 5 << 20 | 1023, all, bits([1023.0, 0.0, 5.0, 2.0])),
        case(R11G11B10 | FLOAT, 0x1f0 << 22 | 0x400 << 11 | 0x380, all, bits([0.5, 2.0, 1.5, 1.0])),
        case(RGBA8 | UINT, 0x0403_0201, "image_load v[8:9], v0, s[8:15] dmask:10", vec![2, 4]),
        case(RGBA8 | UNORM, 0xff00, "image_load v[8:9], v0, s[8:15] dmask:7 d16", vec![0x3c00_0000, 0]),
        case(R8 | UNORM, 0x80, "image_load_pck v8, v0, s[8:15] dmask:1", vec![0x80]),
        case(R8 | UNORM, 0x80, "image_load_pck_sgn v8, v0, s[8:15] dmask:1", vec![0xffff_ff80]),
    ]);
}

#[test]
#[rustfmt::skip]
fn colours_become_texels() {
    let case = |format, colour: Vec<u32>, instruction: &str, want| {
        let program = image(LINE, format) + &set("v", 4, &colour) + instruction;
        (program + ";global_load_dword v8, v0, s[0:1]", vec![want])
    };
    let all = "image_store v[4:7], v0, s[8:15] dmask:15";
    check(&[
        case(RGBA8 | UNORM, bits([0.5, -1.0, 7.0, f32::NAN]), all, 0x00ff_0080),
        case(RGBA8 | SNORM, bits([0.5, -2.0, 7.0, f32::NAN]), all, 0x007f_8140),
        case(RGBA8 | SRGB, bits([0.5; 4]), all, 0x80bc_bcbc),
        case(RG16 | SINT, vec![1 << 20, 1 << 31], all, 0x8000_7fff),
        case(R8 | UINT, vec![256], all, 0x0302_01ff),
        case(R11G11B10 | FLOAT, bits([0.5, -2.0, 1.5]), all, 0x1f0 << 22 | 0x380),
        // A store undoes the descriptor's selection, which here is that of ARGB.
        case(RGBA8 | UINT, vec![1, 2, 3, 4], &(set("s", 11, &[LINE << 28 | 0o4765]) + all), 0x0302_0104),
        case(RG16 | SINT, vec![0xfffe_0005], "image_store v4, v0, s[8:15] dmask:3 d16", 0xfffe_0005),
        case(RG16 | SINT, vec![0xfffe_0005], "image_store v4, v0, s[8:15] dmask:10 d16", 0xfffe_0005),
        case(RG16 | UNORM, vec![77], "image_store_pck v4, v0, s[8:15] dmask:1", 77),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_descriptor_decides_what_coordinates_mean() {
    let case = |kind, at: &[u32], instruction: &str, want: &[u32]| {
        (image(kind, R8 | UINT) + &set("v", 4, at) + instruction, want.to_vec())
    };
    let load = "image_load v8, v[4:7], s[8:15] dmask:1 da";
    let level = "image_load_mip v8, v[4:7], s[8:15] dmask:1";
    check(&[
        case(LINE, &[3, 1, 1], load, &[3]),
        case(LINES, &[3, 1, 9], load, &[11]),
        case(PLANE, &[3, 2, 9], load, &[19]),
        case(PLANES, &[3, 2, 1], load, &[43]),
        case(VOLUME, &[3, 2, 1], "image_load v8, v[4:6], s[8:15] dmask:1", &[43]),
        case(PLANES, &[3, 2, 1], "image_load v8, v[4:5], s[8:15] dmask:1", &[19]),
        case(PLANES, &[3, 2, 0], &(set("s", 13, &[1]) + load), &[43]),
        case(VOLUME, &[2 << 16 | 3, 1], "image_load v8, v[4:5], s[8:15] dmask:1 a16", &[43]),
        case(PLANE, &[4, 1], load, &[0]),
        case(PLANE, &[4, 1], "image_load v8, v[4:5], s[8:15] dmask:8", &[0]),
        case(PLANE, &[1, u32::MAX], load, &[0]),
        case(PLANE, &[1, 1, 0], level, &[9]),
        case(PLANE, &[1, 1, 1], level, &[0]),
        case(PLANE, &[4, 0], "image_store v8, v[4:5], s[8:15] dmask:1; global_load_ubyte v8, v4, s[0:1]", &[4]),
        case(PLANES, &[0], "image_get_resinfo v[8:11], v4, s[8:15] dmask:15 da", &[4, 3, 2, 1]),
        case(0, &[1], &(set("s", 8, &[0; 2]) + load), &[0]),
    ]);
}

#[test]
#[rustfmt::skip]
fn atomics_on_texels() {
    let case = |format, x, data: &[u32], instruction: &str, want: &[u32]| {
        (image(LINE, format | UINT) + &set("v", 4, &[x]) + &set("v", 8, data) + instruction, want.to_vec())
    };
    check(&[
        case(R32, 1, &[1], "image_atomic_add v8, v4, s[8:15] dmask:1; image_atomic_swap v8, v4, s[8:15] dmask:1 glc", &[0x0706_0505]),
        case(R32, 1, &[9, 0x0706_0504], "image_atomic_cmpswap v[8:9], v4, s[8:15] dmask:3; image_load v9, v4, s[8:15] dmask:1", &[9, 9]),
        case(RG32, 1, &[0, 0], "image_atomic_umax v[8:9], v4, s[8:15] dmask:3 glc", &[0x0b0a_0908, 0x0f0e_0d0c]),
        case(R32, 4, &[1], "image_atomic_add v8, v4, s[8:15] dmask:1 glc", &[0]),
    ]);
}

#[test]
#[rustfmt::skip]
fn addressing_modes_and_filters() {
    const TEXELS: u32 = 1 << 15;
    const LINEAR: u32 = 5 << 20;
    // Every texel's value is its offset. The border is white.
    let case = |kind, modes, filter, at: Vec<u32>, want: f32| {
        let setup = image(kind, R8 | SCALED) + &set("s", 4, &[modes, 0, filter, 2 << 30]) + &set("v", 4, &at);
        (setup + "image_sample v8, v[4:6], s[8:15], s[4:7] dmask:1 da", bits([want]))
    };
    // For each mode: the texel nearest to -2.5 and to 6.5, and the blend at 4.25.
    let outside = [[1.0, 2.0, 0.75], [2.0, 1.0, 3.0], [0.0, 3.0, 3.0], [2.0, 3.0, 3.0], [0.0, 3.0, 2.0], [2.0, 3.0, 2.0], [1.0, 1.0, 1.5], [2.0, 1.0, 1.5]];
    let mut cases = vec![
        case(PLANE, TEXELS, 0, bits([2.9, 1.0]), 10.0),
        case(PLANE, TEXELS, 0, bits([2.9999, 1.0]), 11.0),
        case(PLANE, TEXELS | 1 << 27, 0, bits([2.9999, 1.0]), 10.0),
        case(PLANE, TEXELS | 2 << 3, 0, bits([5.0, f32::INFINITY]), 17.0),
        case(PLANE, TEXELS, LINEAR, bits([1.75, 1.0]), 5.25),
        case(LINE, TEXELS, LINEAR, bits([0.6]), 26.0 / 256.0),
        case(VOLUME, TEXELS, LINEAR, bits([1.0, 0.5, 0.75]), 6.5),
        case(VOLUME, TEXELS, LINEAR | 1 << 24, bits([1.0, 0.5, 0.75]), 0.5),
        case(PLANES, TEXELS, LINEAR, bits([1.0, 0.5, 0.75]), 24.5),
        case(LINES, 0, 0, bits([0.5, 7.0]), 10.0),
    ];
    for (mode, [below, above, blend]) in (0..).zip(outside) {
        cases.push(case(LINE, mode, 0, bits([-2.5 / 4.0]), below));
        cases.push(case(LINE, mode, 0, bits([6.5 / 4.0]), above));
        cases.push(case(LINE, mode, LINEAR, bits([4.25 / 4.0]), blend));
    }
    check(&cases);
}

#[test]
#[rustfmt::skip]
fn formatted_buffers() {
    // Six records of four bytes, seen as blue, green, red and a constant 1.
    let case = |index, instruction: &str, want: &[u32]| {
        let descriptor = [DATA as u32, (DATA >> 32) as u32 | 4 << 16, 6, RGBA8 << 15 | 4 << 12 | 0o1456];
        (set("s", 4, &descriptor) + &set("v", 1, &[index, 1, 300]) + instruction, want.to_vec())
    };
    check(&[
        case(2, "buffer_load_format_xyzw v[8:11], v1, s[4:7], 0 idxen", &[10, 9, 8, 1]),
        case(6, "buffer_load_format_xyzw v[8:11], v1, s[4:7], 0 idxen", &[0, 0, 0, 1]),
        case(2, "buffer_load_format_d16_xy v8, v1, s[4:7], 4 idxen", &[13 << 16 | 14]),
        case(2, "buffer_load_format_d16_hi_x v8, v1, s[4:7], 0 idxen", &[10 << 16]),
        case(0, "buffer_store_format_xy v[2:3], v1, s[4:7], 0 idxen; global_load_dword v8, v0, s[0:1]", &[0x01_ff00]),
        case(2, "tbuffer_load_format_xy v[8:9], v1, s[4:7], 0 format:[BUF_DATA_FORMAT_8_8,BUF_NUM_FORMAT_USCALED] idxen", &bits([8.0, 9.0])),
        case(0, "tbuffer_store_format_xy v[2:3], v1, s[4:7], 0 format:[BUF_DATA_FORMAT_16_16,BUF_NUM_FORMAT_UINT] idxen; global_load_dword v8, v0, s[0:1]", &[300 << 16 | 1]),
        case(2, "tbuffer_load_format_xyzw v[8:11], v1, s[4:7], 0 format:[BUF_DATA_FORMAT_8_8,BUF_NUM_FORMAT_UINT] idxen", &[8, 9, 0, 0]),
        // Without an index the buffer has six bytes, which is not all of the texel.
        case(0, "tbuffer_load_format_x v8, v1, s[4:7], 0 format:[BUF_DATA_FORMAT_32_32,BUF_NUM_FORMAT_UINT] offen", &[0]),
    ]);
}

#[test]
fn a_checker_sees_texels_and_unsimulated_kinds_fault() {
    let load = "image_load v8, v0, s[8:15] dmask:1";
    let mut rig = Rig::new(&(image(LINE, R32 | UINT) + load));
    rig.gpu.recorder = Some(Recorder { bytes: vec![7; 16], ..Default::default() });
    let mut rig = rig.finish();
    assert_eq!(rig.wave().vector(8)[3..5], [0x0707_0707, 0]);
    let accesses = rig.gpu.recorder.unwrap().accesses;
    assert!(matches!(accesses[..], [(access, 16)] if access.address == DATA));

    let (mipmap, compressed) = (set("s", 13, &[1 << 28]), set("s", 14, &[1 << 21]));
    for (kind, change) in [(CUBE, ""), (LINE, &mipmap), (LINE, &compressed)] {
        let outcome = Rig::new(&(image(kind, R32 | UINT) + change + load)).run();
        assert!(matches!(
            outcome,
            Outcome::Fault(Fault { kind: FaultKind::IllegalInstruction { .. }, .. })
        ));
    }
}

#[test]
fn settings_that_are_not_modelled_are_named() {
    let sample = |sampler: [u32; 4]| {
        let setup = image(LINE, R8 | UNORM) + &set("s", 4, &sampler);
        setup + "image_sample v8, v0, s[8:15], s[4:7] dmask:1"
    };
    let reserved = set("s", 2, &[64, 15 << 15]) + "buffer_load_format_x v8, off, s[0:3], 0";
    check_refusals(&[
        (&sample([0, 0, 15 << 20, 0]), "anisotropic"),
        (&sample([0, 0, 1 << 20, 0]), "different filters"),
        (&sample([1 << 29, 0, 0, 0]), "minimum or maximum"),
        (&sample([1 << 19, 0, 0, 0]), "mc_coord_trunc"),
        (&sample([1 << 20, 0, 0, 0]), "force_degamma"),
        (&sample([0, 0, 0, 3 << 30]), "border colour"),
        (&(image(LINE, R8 | UINT) + "image_atomic_add v8, v0, s[8:15] dmask:1"), "another size"),
        (&(image(LINE, R8 | UINT) + "image_load v8, v0, s[8:15] dmask:1 lwe"), "(image_load)"),
        (&reserved, "reserved format"),
    ]);
}
