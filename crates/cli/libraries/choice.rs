//! Which file a request for one of ROCm's libraries gets, and why.

use std::path::{Path, PathBuf};

use crate::loader;
use crate::redirects::{Entry, Redirects, Rule, bare_name, version};

/// The version in the file name of ROCm 6.0's ROCr.
const OLDEST_ROCR: [u32; 2] = [1, 12];

const HIP: &str = "libamdhip64.so";
const OUR_HIPRTC: &str = "librocdev_hiprtc.so";

const NO_ROCM: &str = "Run `rocdev setup`, or put a ROCm in ROCM_PATH.";

pub struct Request<'a> {
    pub name: &'a Path,
    /// The file of the library or program that asks.
    pub asker: &'a Path,
    /// The real path of the file that it would get without us.
    pub own: Option<PathBuf>,
}

pub enum Choice {
    /// This file, for this reason.
    File(PathBuf, &'static str),
    /// Whatever the loader finds.
    Unchanged,
    /// Nothing, for this reason.
    Refused(String),
}

/// What a process has been given so far.
#[derive(Default)]
pub struct Chosen {
    hip_major: Option<u32>,
    /// The HIP library that the program would have had.
    own_hip: Option<PathBuf>,
    rocr: Option<PathBuf>,
    /// The major version of the hiprtc that ours has replaced, and its file if it was the program's.
    hiprtc: Option<(u32, Option<PathBuf>)>,
}

impl Chosen {
    pub fn has_hip(&self) -> bool {
        self.hip_major.is_some()
    }

    /// `entry` is for some version of the library.
    pub fn choose(&mut self, table: &Redirects, entry: &Entry, request: Request) -> Choice {
        let offered = table.lookup(request.name).and_then(|entry| entry.file.clone());
        let is_our_hip = |entry: &Entry| entry.file.as_deref() == Some(request.asker);
        let is_for_our_hip = table.versions_of(HIP.as_ref()).any(is_our_hip);
        match entry.rule {
            Rule::Always => {
                offered.map_or(Choice::Unchanged, |it| Choice::File(it, "rocdev's choice"))
            }
            Rule::OurHip | Rule::AmdsHip => self.hip(table, request),
            Rule::OneRocr => self.rocr(table, offered, request),
            Rule::UnlessOwn if bare_name(request.name) == Path::new("libhiprtc.so") => {
                self.hiprtc(table, offered, request.own)
            }
            Rule::UnlessOwn => {
                let of_hip = self.beside_own_hip(table, request.name).filter(|_| is_for_our_hip);
                best_of(of_hip, request.own, offered).unwrap_or(Choice::Unchanged)
            }
        }
    }

    fn hip(&mut self, table: &Redirects, Request { name, asker, own }: Request) -> Choice {
        let (wanted, own) = match self.hiprtc.clone() {
            // Any HIP of ours serves our hiprtc, and its ROCm is the one of the replaced hiprtc.
            Some((major, replaced)) if our_hiprtc(table) == Some(asker) => {
                (self.hip_major.or(Some(major)), replaced)
            }
            _ => (major_of(name).or_else(|| major_of_file(own.as_ref()?)).or(self.hip_major), own),
        };
        let entry =
            table.versions_of(name).find(|it| wanted.is_none() || major_of(&it.name) == wanted);
        let major = wanted.or(entry.and_then(|entry| major_of(&entry.name))).unwrap_or_default();
        let Some(entry) = entry else {
            return Choice::Refused(format!(
                "that is HIP {major}, and rocdev supports only HIP 6 and 7. Use a build for ROCm 6 \
                 or later, or start it without `rocdev run`."
            ));
        };
        if let Some(loaded) = self.hip_major.filter(|loaded| *loaded != major) {
            return Choice::Refused(format!(
                "that is HIP {major}, and the process has HIP {loaded} already. The two cannot \
                 share streams or memory. Use libraries that were built for the same ROCm."
            ));
        }
        let own = own.filter(|own| !own.with_file_name("librocdev_sim.so").exists());
        let choice = match (entry.rule, &entry.file) {
            (Rule::OurHip, Some(ours)) => Choice::File(ours.clone(), "rocdev's, in place of AMD's"),
            (_, offered) => match best_of(None, own.clone(), offered.clone()) {
                Some(choice) => choice,
                None => {
                    return Choice::Refused(format!("AMD's HIP {major} is not found. {NO_ROCM}"));
                }
            },
        };
        self.hip_major = Some(major);
        self.own_hip = self.own_hip.take().or(own);
        choice
    }

    /// Ours needs the header in `libhiprtc-builtins`, which a Python wheel may lack.
    fn hiprtc(
        &mut self,
        table: &Redirects,
        offered: Option<PathBuf>,
        own: Option<PathBuf>,
    ) -> Choice {
        let replacement = || {
            let amds = own.as_ref().or(offered.as_ref())?;
            let major = major_of_file(amds)?;
            table.lookup(format!("{HIP}.{major}").as_ref())?;
            let header = format!("libhiprtc-builtins.so.{major}");
            loader::folders_of(amds).iter().find(|folder| folder.join(&header).exists())?;
            Some((our_hiprtc(table)?, major))
        };
        let Some((ours, major)) = replacement() else {
            return best_of(None, own, offered).unwrap_or(Choice::Unchanged);
        };
        self.hiprtc.get_or_insert((major, own));
        Choice::File(ours.into(), "rocdev's, in place of AMD's")
    }

    fn rocr(&mut self, table: &Redirects, offered: Option<PathBuf>, request: Request) -> Choice {
        if let Some(first) = &self.rocr {
            return Choice::File(first.clone(), "the one that the process has already");
        }
        let is_too_old =
            |file: &PathBuf| version(file).get(..2).is_some_and(|it| it < &OLDEST_ROCR[..]);
        let of_hip = self.beside_own_hip(table, request.name).filter(|it| !is_too_old(it));
        let choice = best_of(of_hip, request.own.filter(|it| !is_too_old(it)), offered);
        if let Some(Choice::File(file, _)) = &choice {
            self.rocr = Some(file.clone());
        }
        choice.unwrap_or_else(|| {
            Choice::Refused(format!("no ROCr of ROCm 6 or later is found. {NO_ROCM}"))
        })
    }

    /// The version of `library` that the program's own HIP would have loaded.
    fn beside_own_hip(&self, table: &Redirects, library: &Path) -> Option<PathBuf> {
        let mut names = Vec::from_iter(table.versions_of(library).map(|entry| entry.name.clone()));
        // Newest first; a wheel leaves the version out.
        names.sort_by(|a, b| b.cmp(a));
        names.push(bare_name(library));
        let holding =
            |folder: PathBuf| names.iter().find_map(|it| folder.join(it).canonicalize().ok());
        loader::folders_of(self.own_hip.as_ref()?).into_iter().find_map(holding)
    }
}

fn our_hiprtc(table: &Redirects) -> Option<&Path> {
    table.lookup(OUR_HIPRTC.as_ref())?.file.as_deref()
}

fn major_of(name: &Path) -> Option<u32> {
    version(name).first().copied()
}

fn major_of_file(library: &Path) -> Option<u32> {
    major_of(&loader::soname(library)?)
}

fn best_of(
    of_hip: Option<PathBuf>,
    own: Option<PathBuf>,
    offered: Option<PathBuf>,
) -> Option<Choice> {
    let candidates = [
        (of_hip, "the one that the program's HIP would have loaded"),
        (own, "the program's own"),
        (offered, "the toolchain's, since the program has none"),
    ];
    candidates.into_iter().find_map(|(file, why)| Some(Choice::File(file?, why)))
}
