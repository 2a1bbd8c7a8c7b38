//! The test programs of AMD's libraries, and which of their cases are small enough to simulate.

use std::fs;
use std::path::{Path, PathBuf};

use rocdev_tests::Tree;

use crate::places::products;

pub struct Library {
    pub package: &'static str,
    /// How the names of its programs begin.
    pub programs: &'static str,
    pub settings: fn(Tree) -> Settings,
    /// Asked with a program's name and a case's.
    pub is_small: fn(&str, &str) -> bool,
}

#[derive(Default)]
pub struct Settings {
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, PathBuf)>,
}

pub const ROCBLAS: Library = Library {
    package: "librocblas5-tests",
    programs: "rocblas-test",
    settings: |tree| with_table(&thinned(tree, "librocblas5-tests/data/rocblas_gtest.data", 23)),
    is_small: |_, case| largest_number(case) <= 140 && !is_for_stress(case),
};

pub const HIPBLASLT: Library = Library {
    package: "libhipblaslt1-tests",
    programs: "hipblaslt-test",
    settings: |tree| with_table(&thinned(tree, "hipblaslt/1.1.0/test/hipblaslt_gtest.data", 2)),
    // The names of the others give no size.
    is_small: |_, case| case.starts_with("_/") && largest_number(case) <= 140,
};

pub const ROCSPARSE: Library = Library {
    package: "librocsparse1-tests",
    programs: "rocsparse-test",
    settings: |tree| {
        thinned(tree, "librocsparse1-tests/data/rocsparse_test.data", 7);
        let folder = ("ROCSPARSE_CLIENTS_TEST_DATA_DIR", products().join(""));
        let listener = ("GTEST_LISTENER", "PASS_LINE_IN_LOG".into());
        Settings { variables: vec![folder, listener], ..Settings::default() }
    },
    // Debian leaves out the matrices that other cases read from files.
    is_small: |_, case| {
        let is_generated = case.contains("_rand") || case.contains("bad_arg");
        is_generated && largest_number(case) <= 300 && !is_for_stress(case)
    },
};

pub const ROCFFT: Library = Library {
    package: "librocfft0-tests",
    programs: "rocfft-test",
    settings: |_| Settings {
        arguments: ["--seed", "1", "--skip_runtime_fails", "0"].map(String::from).into(),
        variables: vec![
            ("ROCFFT_RTC_CACHE_PATH", products().join("rocfft-kernels.db")),
            // It compiles in its own process, since it spins while it waits for helpers.
            ("ROCFFT_RTC_PROCESS", "2".into()),
        ],
    },
    is_small: |_, case| {
        // Each shape costs a dozen compilations. 67 takes Bluestein's way, and 8192 several kernels.
        const SHAPES: &str = "2 4 16 29 64 67 8192 4_4 8_8 4_4_4 4_4_8 4_8_4 8_4_4 4_8_8 8_4_8 8_8_4 \
            4_4_16 4_16_4 16_4_4 4_4_20";
        let after = |word| case.split_once(word).map_or("", |(_, rest)| rest);
        let numbers = |text: &str| Vec::from_iter(text.split('_').map_while(|it| it.parse().ok()));
        let (shape, batch): (Vec<u64>, _) = (numbers(after("_len_")), numbers(after("_batch_")));
        let is_chosen = SHAPES.split(' ').any(|chosen| numbers(chosen) == shape);
        case.contains("accuracy_test") && is_chosen && batch.iter().all(|&count| count <= 16)
    },
};

pub const ROCPRIM: Library = Library {
    package: "librocprim-tests",
    programs: "test_",
    settings: |_| Settings {
        variables: vec![("LD_LIBRARY_PATH", "/usr/libexec/rocm/librocprim-tests".into())],
        ..Settings::default()
    },
    is_small: |program, case| {
        // Every case of a whole-device algorithm goes up to a million items, so these have one type.
        const TRIED: [&str; 6] =
            ["merge_sort", "partition", "reduce", "reduce_by_key", "scan", "select"];
        let is_tried = |name| TRIED.contains(&name) && case.contains("Tests/0.");
        // A block's cases take a second each, so they have every twelfth type.
        let is_thinned =
            program.starts_with("test_block_") && !last_number(case).is_some_and(|it| it % 12 == 0);
        !["Large", "InputSizeNotMultiple", "128Bits", "Reproducibility"]
            .iter()
            .any(|word| case.contains(word))
            && !is_thinned
            && program.strip_prefix("test_device_").is_none_or(is_tried)
    },
};

pub const ROCRAND: Library = Library {
    package: "librocrand1-tests",
    programs: "test_",
    settings: |_| Settings::default(),
    is_small: |program, case| {
        // These take many millions of samples, or skip ahead in each of a million states.
        const LARGE: &str = "DiscreteDistribution _double_range _float_range uniform_range doc_sample \
            init_test .poisson_distribution_ external_rocrand_poisson uint4_output mrg/generator_prng \
            lfsr113_generator/ mtgp32_generator/ xorwow_generator/generator_prng_";
        // So do some generators, above all the Mersenne Twisters, which cases name by a number.
        let is_slow = |number| match program.trim_start_matches("test_rocrand_") {
            "cpp_basic" => [3, 14].contains(&number),
            "cpp_wrapper" => [3, 14].contains(&(number / 14)),
            "host" => [1, 10].contains(&number),
            "normal" => number >= 42 && case.contains("device_state"),
            "basic" | "hipgraphs" => number == 3,
            other => other.starts_with("generate") && [3, 5].contains(&number),
        };
        !LARGE.split(' ').any(|word| case.contains(word))
            && !program.contains("mt19937")
            && !last_number(case).is_some_and(is_slow)
    },
};

fn with_table(cases: &Path) -> Settings {
    Settings {
        arguments: vec!["--data".into(), cases.display().to_string()],
        variables: vec![("GTEST_LISTENER", "PASS_LINE_IN_LOG".into())],
    }
}

fn largest_number(case: &str) -> u64 {
    let numbers = case.split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse);
    numbers.max().unwrap_or(0)
}

/// The number of a case's type or parameter.
fn last_number(case: &str) -> Option<usize> {
    case.rsplit(['/', '.']).find_map(|part| part.parse().ok())
}

fn is_for_stress(case: &str) -> bool {
    ["stress", "known_bug"].iter().any(|word| case.contains(word))
}

/// A copy of a table of cases with one in `step` of its records. Reading a whole table takes a
/// program up to a minute each time that it starts.
fn thinned(tree: Tree, table: &str, step: usize) -> PathBuf {
    let whole = tree.read(&format!("/usr/share/{table}"));
    // It begins with a word, a record, and the word again with its case inverted.
    let word = whole.split_inclusive(|&byte| byte == 0).next().unwrap();
    let invert = |byte: &u8| if byte.is_ascii_alphabetic() { byte ^ 0x20 } else { *byte };
    let closing: Vec<_> = word.iter().map(invert).collect();
    let end = whole.windows(word.len()).position(|window| window == closing).unwrap();
    let (header, records) = whole.split_at(end + word.len());
    let kept = records.chunks(end - word.len()).step_by(step);

    let file = tempfile::NamedTempFile::new_in(products()).unwrap();
    fs::write(&file, [header].into_iter().chain(kept).collect::<Vec<_>>().concat()).unwrap();
    let place = products().join(table.rsplit('/').next().unwrap());
    file.persist(&place).unwrap();
    place
}
