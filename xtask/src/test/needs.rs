//! A program's `needs:` line: what a machine other than its own must have to run it.

use std::fmt;

use anyhow::{Context, Result};
use serde_json::Value;

/// Displays so as to complete "it needs ...".
#[derive(Debug, PartialEq)]
pub enum Need {
    /// Every GPU has one of these targets.
    Target(Vec<String>),
    /// At least this many GPUs.
    Gpus(usize),
    /// Each GPU can reach every other's memory.
    Peers,
    /// A GPU whose waves have 32 lanes by default.
    Radeon,
    Images,
    LargeBar(bool),
}

impl Need {
    pub fn parse_all(line: &str) -> Result<Vec<Self>> {
        let line = line.to_ascii_lowercase();
        let (targets, others): (Vec<_>, Vec<_>) =
            line.split_whitespace().partition(|word| word.starts_with("gfx"));
        let targets: Vec<_> = targets.into_iter().map(String::from).collect();
        let target = (!targets.is_empty()).then_some(Ok(Self::Target(targets)));
        others.into_iter().map(Self::parse).chain(target).collect()
    }

    fn parse(word: &str) -> Result<Self> {
        match word {
            "peers" => Some(Self::Peers),
            "radeon" => Some(Self::Radeon),
            "images" => Some(Self::Images),
            "large-bar" => Some(Self::LargeBar(true)),
            "small-bar" => Some(Self::LargeBar(false)),
            "1-gpu" => Some(Self::Gpus(1)),
            _ => word.strip_suffix("-gpus").and_then(|count| count.parse().ok()).map(Self::Gpus),
        }
        .context("expected targets, 1-gpu, N-gpus, peers, radeon, images, large-bar or small-bar")
    }

    /// `devices` are those of `rocdev info --json`.
    pub fn is_met_by(&self, devices: &[Value]) -> bool {
        devices.iter().all(|device| match self {
            Self::Target(targets) => targets.iter().any(|target| device["gfx"] == *target),
            Self::Gpus(count) => devices.len() >= *count,
            Self::Peers => device["links"].as_array().is_some_and(|l| l.len() + 1 == devices.len()),
            Self::Radeon => device["wave_size"] == 32,
            Self::Images => device["gfx"].as_str().is_some_and(rocdev_tests::has_images),
            Self::LargeBar(large) => device["large_bar"] == *large,
        })
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(targets) => f.write_str(&targets.join(" or ")),
            Self::Gpus(count) => write!(f, "{count} GPUs"),
            Self::Peers => f.write_str("GPUs that reach each other"),
            Self::Radeon => f.write_str("a Radeon"),
            Self::Images => f.write_str("a GPU with images"),
            Self::LargeBar(true) => f.write_str("a large BAR"),
            Self::LargeBar(false) => f.write_str("a small BAR"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_target_will_do_but_all_else_must_hold() {
        let card = [json!({"gfx": "gfx1100", "wave_size": 32, "large_bar": true, "links": []})];
        let unmet = |line| {
            let needs = Need::parse_all(line).unwrap().into_iter();
            Vec::from_iter(needs.filter(|need| !need.is_met_by(&card)).map(|need| need.to_string()))
        };
        assert_eq!(unmet("GFX90A gfx1100 1-gpu large-bar peers images radeon"), [""; 0]);
        assert_eq!(
            unmet("gfx90a gfx942 2-gpus small-bar"),
            ["2 GPUs", "a small BAR", "gfx90a or gfx942"]
        );
        assert!(Need::parse_all("many-gpus").is_err());
    }
}
