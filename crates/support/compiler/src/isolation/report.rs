//! What the child tells its parent: how it ended and, after that, what came of the work.

use crate::{Error, Result};

/// The start of a report, which is written last.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    /// The work's outcome follows.
    Finished,
    /// There was no thread to be had for it.
    NotStarted,
    OutOfTime,
    Stalled,
    Signal(u8),
    Exit(u8),
}

impl Ending {
    pub const SIZE: usize = 2;

    pub fn bytes(self) -> [u8; Self::SIZE] {
        match self {
            Self::Finished => [1, 0],
            Self::NotStarted => [2, 0],
            Self::OutOfTime => [3, 0],
            Self::Stalled => [4, 0],
            Self::Signal(number) => [5, number],
            Self::Exit(status) => [6, status],
        }
    }

    pub fn of(report: &[u8]) -> Option<Self> {
        Some(match *report.first_chunk()? {
            [1, _] => Self::Finished,
            [2, _] => Self::NotStarted,
            [3, _] => Self::OutOfTime,
            [4, _] => Self::Stalled,
            [5, number] => Self::Signal(number),
            [6, status] => Self::Exit(status),
            _ => return None,
        })
    }
}

/// Four fields, each after its length: the log, the sort of outcome, and its two parts.
pub(super) fn outcome_bytes(outcome: &Result<Vec<u8>>, log: &str) -> Vec<u8> {
    let [sort, first, second]: [&[u8]; 3] = match outcome {
        Ok(product) => [b"product", product, b""],
        Err(Error::Missing { library, reason }) => {
            [b"missing", library.as_bytes(), reason.as_bytes()]
        }
        Err(Error::Nul(text)) => [b"nul", text.as_bytes(), b""],
        Err(Error::UnknownTarget(target)) => [b"target", target.as_bytes(), b""],
        Err(Error::Build) => [b"build", b"", b""],
        Err(Error::Comgr { call, status }) => [b"comgr", call.as_bytes(), &status.to_ne_bytes()],
    };
    let mut bytes = Vec::new();
    for field in [log.as_bytes(), sort, first, second] {
        bytes.extend(field.len().to_ne_bytes());
        bytes.extend(field);
    }
    bytes
}

/// The outcome in a finished report. Its log is added to `log`.
pub(super) fn read_outcome(report: &[u8], log: &mut String) -> Result<Vec<u8>> {
    let mut rest = &report[Ending::SIZE..];
    let mut field = || {
        let (length, after) = rest.split_first_chunk()?;
        rest = after;
        rest.split_off(..usize::from_ne_bytes(*length))
    };
    let [Some(said), Some(sort), Some(first), Some(second)] = [(); 4].map(|()| field()) else {
        return Err(Error::Build);
    };
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    *log += &text(said);
    // The names that are leaked are short, and come only from a broken installation or call.
    Err(match (sort, second.try_into()) {
        (b"product", _) => return Ok(first.into()),
        (b"missing", _) => Error::Missing { library: text(first).leak(), reason: text(second) },
        (b"nul", _) => Error::Nul(text(first)),
        (b"target", _) => Error::UnknownTarget(text(first)),
        (b"comgr", Ok(status)) => {
            Error::Comgr { call: text(first).leak(), status: u32::from_ne_bytes(status) }
        }
        _ => Error::Build,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_outcome_reaches_the_parent_unchanged() {
        for outcome in [
            Ok(vec![0, 255]),
            Err(Error::Missing { library: "a.so", reason: "gone".into() }),
            Err(Error::Nul("a\0".into())),
            Err(Error::UnknownTarget("gfx1".into())),
            Err(Error::Build),
            Err(Error::Comgr { call: "call", status: 2 }),
        ] {
            let report = [&Ending::Finished.bytes()[..], &outcome_bytes(&outcome, "new")].concat();
            let mut log = String::from("old ");
            assert_eq!(read_outcome(&report, &mut log), outcome);
            assert_eq!(log, "old new");
        }
    }
}
