//! Measurements taken in turns, and their summary.

use std::fmt;

use anyhow::Result;

/// One value for each round. Displays as `median (lowest-highest)`.
#[derive(Clone, Default)]
pub struct Samples(Vec<f64>);

/// Measures each subject once a round, starting each round with the next subject. A measurement
/// has `N` figures; the result has, for each subject, the samples of each figure.
pub fn in_turns<Subject, const N: usize>(
    rounds: u32,
    subjects: &[Subject],
    measure: impl Fn(&Subject) -> Result<[f64; N]>,
) -> Result<Vec<[Samples; N]>> {
    let mut samples = vec![std::array::from_fn(|_| Samples::default()); subjects.len()];
    for round in 0..rounds as usize {
        for turn in 0..subjects.len() {
            let index = (round + turn) % subjects.len();
            let figures = measure(&subjects[index])?;
            samples[index].iter_mut().zip(figures).for_each(|(all, figure)| all.0.push(figure));
        }
    }
    Ok(samples)
}

impl Samples {
    /// The ratio within each round.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a / b).collect())
    }

    pub fn median(&self) -> f64 {
        let sorted = self.sorted();
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }

    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sorted = self.sorted();
        f.pad(&format!("{:.2} ({:.2}-{:.2})", self.median(), sorted[0], sorted[sorted.len() - 1]))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn subjects_alternate_and_ratios_are_taken_within_a_round() {
        let clock = Cell::new(0.0);
        let tick = |_: &char| Ok([clock.replace(clock.get() + 1.0) + 1.0]);
        let samples = in_turns(2, &['a', 'b'], tick).unwrap();
        let ([a], [b]) = (&samples[0], &samples[1]);
        assert_eq!((&a.0[..], &b.0[..]), (&[1.0, 4.0][..], &[2.0, 3.0][..]));
        assert_eq!(b.over(a).to_string(), "1.38 (0.75-2.00)");
    }
}
