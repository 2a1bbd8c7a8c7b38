//! OpenCL's build options, turned into clang's.

use compiler::Language;

use crate::device::Device;

/// Options that clang takes as they are.
const FLAGS: [&str; 13] = [
    "-cl-single-precision-constant",
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-kernel-arg-info",
    "-w",
    "-g",
];

/// Permissions that a link may be given. They are not used: only a compilation can.
const LINK_HINTS: [&str; 7] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

/// Options for AMD's earlier compilers, which programs still pass and which change no result.
const AMD_HINTS: [&str; 8] = [
    "-falias",
    "-fno-alias",
    "-legacy",
    "-m64",
    "-save-temps",
    "-kernel-cache",
    "-mimage-support",
    "-unroll-allow-partial",
];

/// The beginnings of more of them: what a binary holds, and how to schedule and unroll.
const AMD_HINT_FAMILIES: [&str; 9] = [
    "-fbin-",
    "-fno-bin-",
    "-fsc-",
    "-fno-sc-",
    "-save-temps=",
    "-unroll-count=",
    "-unroll-threshold=",
    "-Wb,",
    "-Wh,",
];

fn is_amd_hint(word: &str) -> bool {
    AMD_HINTS.contains(&word) || AMD_HINT_FAMILIES.iter().any(|it| word.starts_with(it))
}

/// The options of a compilation.
#[derive(Debug, PartialEq)]
pub struct Options {
    /// 100 times the version of OpenCL C.
    standard: u32,
    pub optimisation: String,
    for_clang: Vec<String>,
}

fn words(text: &str) -> Result<Vec<String>, String> {
    // To a shell, a carriage return is part of a word.
    shlex::split(&text.replace('\r', " "))
        .ok_or_else(|| "a quotation in the options is not closed".into())
}

impl Options {
    /// The error is a line for the build log.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut options = Self { standard: 120, optimisation: "-O3".into(), for_clang: Vec::new() };
        let mut words = words(text)?.into_iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-D" | "-U" | "-I" => {
                    let operand = words.next().ok_or(format!("{word} lacks its operand"))?;
                    options.for_clang.push(word + &operand);
                }
                "-O0" | "-O1" | "-O2" | "-O3" | "-Os" | "-Og" => options.optimisation = word,
                "-O" | "-O4" | "-O5" => options.optimisation = "-O3".into(),
                hint if is_amd_hint(hint) => {}
                "-cl-opt-disable" => options.optimisation = "-O0".into(),
                "-cl-no-subgroup-ifp" => {}
                flag if FLAGS.contains(&flag)
                    || ["-D", "-U", "-I"].iter().any(|it| flag.starts_with(it)) =>
                {
                    options.for_clang.push(word);
                }
                // With a comma, it would pass options on to some other tool.
                flag if flag.starts_with("-W") && !flag.contains(',') => {
                    options.for_clang.push(word)
                }
                flag => {
                    options.standard = match flag.to_ascii_uppercase().strip_prefix("-CL-STD=CL") {
                        Some("1.0") => 100,
                        Some("1.1") => 110,
                        Some("1.2") => 120,
                        Some("2.0") => 200,
                        Some("3.0") => 300,
                        _ => return Err(format!("unknown option {flag}")),
                    };
                }
            }
        }
        Ok(options)
    }

    pub fn language(&self) -> Language {
        if self.standard < 200 { Language::OpenCl12 } else { Language::OpenCl20 }
    }

    /// Where its `.include` looks.
    pub fn for_assembler(&self) -> Vec<String> {
        let folders = self.for_clang.iter().filter(|it| it.starts_with("-I")).cloned();
        folders.chain(["-I.".into()]).collect()
    }

    pub fn for_clang(&self, device: &Device) -> Vec<String> {
        let supported: String =
            device.extensions().chain(device.features()).map(|it| format!(",+{it}")).collect();
        let mut options = vec![
            format!("-cl-std=CL{}.{}", self.standard / 100, self.standard / 10 % 10),
            self.optimisation.clone(),
            "-Xclang".into(),
            format!("-cl-ext=-all{supported}"),
            "-D__OPENCL_VERSION__=300".into(),
            printf::KEEP_CALLS.into(),
        ];
        options.extend(device.images().map(|_| "-D__IMAGE_SUPPORT__=1".into()));
        options.extend((!device.gpu.runtime().settings().wgp_mode).then(|| "-mcumode".into()));
        // clang leaves some of these macros to the driver.
        let features = device.features().filter(|_| self.standard == 300);
        options.extend(features.map(|feature| format!("-D{feature}=1")));
        options.extend(
            device.has_planes_of_buffers().then(|| "-Dcl_khr_image2d_from_buffer=1".into()),
        );
        options.extend(self.for_clang.iter().cloned());
        options.push("-I.".into());
        options
    }
}

/// Whether the options of a link ask for a library.
pub fn wants_library(text: &str) -> Result<bool, String> {
    let words = words(text)?;
    let is_library = words.iter().any(|word| word == "-create-library");
    let is_known = |word: &str| match word {
        "-create-library" | "-enable-link-options" => is_library,
        _ => LINK_HINTS.contains(&word) || is_amd_hint(word),
    };
    words
        .iter()
        .find(|word| !is_known(word))
        .map_or(Ok(is_library), |word| Err(format!("unknown option {word}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_quotes_and_letter_case_do_not_matter() {
        let clean = Options::parse("-DA=1 '-Imy folder' -cl-std=CL3.0").unwrap();
        assert_eq!(
            (clean.standard, &clean.for_clang[..]),
            (300, &["-DA=1".to_owned(), "-Imy folder".into()][..])
        );
        assert_eq!(Options::parse("\r\n -D A=1\t-I \"my folder\"\r\n-cl-std=cl3.0\r\n"), Ok(clean));
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (text, cause) in [
            ("-fplugin=x", "-fplugin=x"),
            ("-cl-std=CL9.9", "CL9.9"),
            ("-D", "operand"),
            ("-I 'x", "not closed"),
        ] {
            assert!(Options::parse(text).unwrap_err().contains(cause), "{text}");
        }
        assert!(wants_library("-enable-link-options").is_err());
        assert_eq!(wants_library("-create-library -enable-link-options"), Ok(true));
    }
}
