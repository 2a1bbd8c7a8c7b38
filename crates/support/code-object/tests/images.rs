//! Real compiler output, whole and damaged.

use std::cell::Cell;
use std::io::Write;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rocdev_code_object::{
    ArgumentKind, CodeObject, Error, Hidden, Image, Kernel, Role, TargetId, image_len, limits,
};

const V4: &[u8] = include_bytes!("data/v4.hsaco");
const BUNDLE: &[u8] = include_bytes!("data/v5.hipfb");
const COMPRESSED: &[u8] = include_bytes!("data/compressed.hipfb");
const MI210: &str = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-";

fn target(text: &str) -> TargetId {
    text.parse().unwrap()
}

fn load(image: &[u8]) -> Result<CodeObject, Error> {
    CodeObject::parse(&Image::parse(image)?.select(&target(MI210))?)
}

fn kernel<'a>(object: &'a CodeObject, name: &str) -> &'a Kernel {
    object.kernels.iter().find(|kernel| kernel.name == name).unwrap()
}

/// A bundle whose entries hold their own target's name in place of code.
fn bundle_of(targets: &[&str]) -> Vec<u8> {
    let mut bundle = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
    bundle.extend((targets.len() as u64).to_le_bytes());
    for target in targets {
        let id = format!("hipv4-amdgcn-amd-amdhsa--{target}");
        let name_offset = bundle.len() + 24 + id.len() - target.len();
        bundle.extend([name_offset, target.len(), id.len()].map(usize::to_le_bytes).concat());
        bundle.extend(id.bytes());
    }
    bundle
}

fn compress(version: u16, zstd: bool, plain: &[u8]) -> Vec<u8> {
    let data = if zstd {
        zstd::encode_all(plain, 1).unwrap()
    } else {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    };
    let sizes = match version {
        1 => (plain.len() as u32).to_le_bytes().to_vec(),
        2 => [24 + data.len(), plain.len()].map(|size| (size as u32).to_le_bytes()).concat(),
        _ => [32 + data.len(), plain.len()].map(usize::to_le_bytes).concat(),
    };
    let header = [version, zstd.into()].map(u16::to_le_bytes).concat();
    [b"CCOB", &header[..], &sizes, &md5::compute(plain)[..8], &data].concat()
}

fn every_form() -> Vec<Vec<u8>> {
    let mut images = vec![V4.to_vec(), BUNDLE.to_vec(), COMPRESSED.to_vec()];
    images.extend((1..=3).flat_map(|v| [false, true].map(|zstd| compress(v, zstd, BUNDLE))));
    images
}

#[test]
fn metadata_describes_the_source() {
    let object = load(BUNDLE).unwrap();
    assert_eq!((object.version, &object.target), (5, &target("gfx90a")));
    let scale = kernel(&object, "scale");
    let layout: Vec<_> = scale.arguments.iter().map(|a| (a.offset, a.size, a.kind)).collect();
    use ArgumentKind::{ByValue, GlobalBuffer};
    assert_eq!(layout, [(0, 8, GlobalBuffer), (8, 2, ByValue), (16, 16, ByValue)]);
    assert_eq!((scale.explicit_size(), scale.kernarg_size), (32, 32 + 256));
    assert_eq!((scale.group_segment_size, scale.max_workgroup_size), (256, 128));
    assert_eq!((scale.symbol.as_str(), scale.uniform_workgroup_size), ("scale.kd", true));
    assert_eq!(scale.hidden_offset(Hidden::GroupSize(1)), Some(32 + 14));
    assert_eq!(scale.hidden_offset(Hidden::HostcallBuffer), None);
    assert_eq!(kernel(&object, "greet").hidden_offset(Hidden::PrintfBuffer), Some(8 + 72));
    assert_eq!(object.kernels.iter().filter(|kernel| kernel.role == Role::Init).count(), 1);
    assert!(object.variables.iter().any(|it| it.name == "table" && it.size == 16));
    assert!(object.printf_formats.iter().any(|format| format.ends_with(b",hello %d\n")));
}

#[test]
fn version_4_has_its_own_hidden_layout() {
    let object = load(V4).unwrap();
    assert_eq!((object.version, &object.target), (4, &target("gfx90a:xnack-")));
    assert_eq!(kernel(&object, "greet").hidden_offset(Hidden::PrintfBuffer), Some(8 + 24));
}

#[test]
fn every_form_loads_and_is_measured_without_reading_past_its_end() {
    for image in every_form() {
        assert_eq!(kernel(&load(&image).unwrap(), "scale").arguments.len(), 3);
        let furthest = Cell::new(0);
        let length = image_len(|range| {
            furthest.set(furthest.get().max(range.end));
            image.get(range)
        });
        assert_eq!(length, Ok(image.len()));
        assert!(furthest.get() <= image.len());
    }
}

#[test]
fn the_most_specific_code_is_selected() {
    let select = |targets: &[&str], device| {
        let bundle = bundle_of(targets);
        let image = Image::parse(&bundle).unwrap();
        image.select(&target(device)).map(|code| String::from_utf8(code.into()).unwrap())
    };
    let mixed = ["gfx90a", "gfx90a:xnack+", "gfx90a:xnack-"];
    assert_eq!(select(&mixed, MI210).unwrap(), "gfx90a:xnack-");
    assert_eq!(select(&["gfx11-generic", "gfx1101"], "gfx1101").unwrap(), "gfx1101");
    assert_eq!(select(&["gfx11-generic", "gfx1101"], "gfx1151").unwrap(), "gfx11-generic");
    assert_eq!(
        select(&["gfx9-generic", "gfx90a:xnack+"], MI210).unwrap_err().to_string(),
        "no code for gfx90a:sramecc+:xnack-: the image has code for gfx9-generic, gfx90a:xnack+; \
         build it with --offload-arch=gfx90a"
    );
}

#[test]
fn a_large_bundle_is_unpacked_only_as_far_as_the_code_that_is_wanted() {
    const EACH: usize = 1 << 20;
    let targets = ["gfx908", "gfx90a", "gfx942"];
    let mut bundle = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
    bundle.extend(targets.len().to_le_bytes());
    for (index, target) in targets.into_iter().enumerate() {
        let id = format!("hipv4-amdgcn-amd-amdhsa--{target}");
        bundle.extend([4096 + index * EACH, EACH, id.len()].map(usize::to_le_bytes).concat());
        bundle.extend(id.bytes());
    }
    bundle.resize(4096, 0);
    bundle.extend([1, 2, 3].map(|byte| vec![byte; EACH]).concat());
    let mut packed = compress(1, true, &bundle);
    packed.truncate(packed.len() - 20);
    let image = Image::parse(&packed).unwrap();
    assert!(image.select(&target(MI210)).unwrap() == vec![2; EACH]);
    assert!(matches!(image.select(&target("gfx942")), Err(Error::Corrupt(_))));
}

#[test]
fn malformed_target_ids_are_refused() {
    for text in ["", "gfx", "sm_80", "gfx90a:xnack", "gfx90a:xnack+:xnack-", "gfx90a:fast+"] {
        assert_eq!(text.parse::<TargetId>(), Err(Error::BadTargetId(text.into())));
    }
}

#[test]
fn limits_are_enforced() {
    let mut bomb = compress(3, false, BUNDLE);
    bomb[16..24].copy_from_slice(&(limits::IMAGE_SIZE + 1).to_le_bytes());
    assert!(matches!(load(&bomb), Err(Error::TooLarge { what: "the decompressed size", .. })));

    let mut crowded = BUNDLE.to_vec();
    crowded[24..32].fill(0xff);
    assert!(matches!(load(&crowded), Err(Error::TooLarge { limit: 4096, .. })));

    // A map whose one value, under an unknown key, is arrays within arrays.
    let mut nested = V4.to_vec();
    let note = nested.windows(8).position(|name| name == b"AMDGPU\0\0").unwrap() + 8;
    nested[note..note + 3].copy_from_slice(b"\x81\xa1x");
    nested[note + 3..note + 100].fill(0x91);
    assert!(load(&nested).unwrap_err().to_string().contains("nested more than 32 deep"));
}

#[test]
fn addresses_that_the_loader_would_follow_are_bounded() {
    let word = |at: usize| usize::from_le_bytes(*V4[at..].first_chunk().unwrap());
    let contents = |kind: u8| {
        let header = (word(40)..V4.len()).step_by(64).find(|at| V4[at + 4] == kind).unwrap();
        word(header + 24)
    };
    let (relocations, symbols) = (contents(4), contents(11));
    let variable = (symbols..).step_by(24).find(|at| V4[at + 4] == 0x11).unwrap();
    let segments = (0..usize::from(V4[56])).map(|index| word(32) + 56 * index);
    let last_loaded = segments.filter(|at| V4[*at..].starts_with(&[1, 0, 0, 0])).max().unwrap();
    for (field, cause) in [
        (last_loaded + 42, "far past the last section"),
        (relocations, "relocation lies outside"),
        (relocations + 12, "names no loaded symbol"),
        (variable + 6, "outside the loaded sections"),
        (variable + 8, "outside the loaded sections"),
    ] {
        let mut damaged = V4.to_vec();
        damaged[field..field + 2].fill(0xfe);
        let error = load(&damaged).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

fn assert_sound(image: &[u8]) -> Result<(), TestCaseError> {
    for kernel in load(image).iter().flat_map(|object| &object.kernels) {
        prop_assert!(kernel.explicit_size() <= kernel.kernarg_size);
        for hidden in &kernel.hidden {
            prop_assert!(hidden.offset + hidden.kind.size() <= kernel.kernarg_size);
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn truncation_is_always_noticed(form: Index, length: Index) {
        let image = form.get(&FORMS);
        // The last bytes of a stream may be a checksum that adds nothing to the bundle's own.
        let image = &image[..length.index(image.len() - 4)];
        prop_assert!(load(image).is_err());
        prop_assert!(image_len(|range| image.get(range)).map_or(true, |len| len > image.len()));
    }

    #[test]
    fn damage_gives_an_error_or_sound_kernels(form: Index, changes: [(Index, u8); 3]) {
        let mut image = form.get(&FORMS[..4]).clone();
        for (place, byte) in changes {
            *place.get_mut(&mut image) = byte;
        }
        let _ = image_len(|range| image.get(range));
        assert_sound(&image)?;
    }

    #[test]
    fn damaged_metadata_gives_an_error_or_sound_kernels(changes: [(Index, u8); 2]) {
        let find = |text: &[u8]| V4.windows(text.len()).position(|it| it == text).unwrap();
        let mut image = V4.to_vec();
        for (place, byte) in changes {
            // With the top bits set, it is one of MessagePack's markers of a type and a length.
            let marker = if byte % 2 == 0 { byte | 0xc0 } else { byte };
            *place.get_mut(&mut image[find(b"amdhsa.kernels") - 2..find(b"amdhsa.version")]) = marker;
        }
        assert_sound(&image)?;
    }
}

static FORMS: std::sync::LazyLock<Vec<Vec<u8>>> = std::sync::LazyLock::new(every_form);
