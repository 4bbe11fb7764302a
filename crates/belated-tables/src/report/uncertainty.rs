//! How far the ensemble's lead over a rival could be luck.
//!
//! Errors are alike among series issued together, and among forecasts whose horizons overlap. So
//! the losses are added up in a few long stretches of time, which are nearly independent, and the
//! interval is Student's over those: the method of batch means.

use belated::ensemble::Tally;

/// The 97.5th percentiles of Student's t, from 2 degrees of freedom.
const STUDENT: [f64; 18] = [
    4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145,
    2.131, 2.120, 2.110, 2.101, 2.093,
];
const MIN_BATCHES: usize = 3;
const MAX_BATCHES: usize = MIN_BATCHES + STUDENT.len() - 1;

/// Half the width of a 95% interval for the ensemble's loss as a part of the rival's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Margin {
    pub size: f64,
    pub batches: usize,
}

/// The margin from tallies in order, of which any `overlap` neighbours may share their errors.
/// `None` if they make too few batches.
pub(super) fn margin(tallies: impl Iterator<Item = Tally>, overlap: usize) -> Option<Margin> {
    let tallies: Vec<_> = tallies.filter(|tally| tally.rows > 0.0).collect();
    // At this length, batches miss at most about a ninth of the variance.
    let batches = (tallies.len() / (3 * overlap.max(1) - 2)).min(MAX_BATCHES);
    let student = STUDENT[batches.checked_sub(MIN_BATCHES)?];
    let (mut sums, mut total) = (vec![Tally::default(); batches], Tally::default());
    for (at, &tally) in tallies.iter().enumerate() {
        sums[at * batches / tallies.len()] += tally;
        total += tally;
    }
    let ratio = total.ours / total.theirs;
    let residuals = sums.iter().map(|sum| (sum.ours - ratio * sum.theirs) / total.theirs);
    let squares: f64 = residuals.map(|residual| residual * residual).sum();
    let size = student * (squares * batches as f64 / (batches - 1) as f64).sqrt();
    size.is_finite().then_some(Margin { size, batches })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often the interval holds the truth, for equal rivals whose errors span 12 issues.
    fn coverage(assumed_overlap: usize) -> f64 {
        let mut random = fastrand::Rng::with_seed(7);
        let trials = (0..1000).filter(|_| {
            let shocks: Vec<f64> = (0..211).map(|_| random.f64() - 0.5).collect();
            let tally =
                |it: &[f64]| Tally { rows: 1.0, theirs: 9.0, ours: 9.0 + it.iter().sum::<f64>() };
            let tallies = || shocks.windows(12).map(tally);
            let ratio = tallies().map(|it| it.ours).sum::<f64>() / (9.0 * 200.0);
            (ratio - 1.0).abs() <= margin(tallies(), assumed_overlap).unwrap().size
        });
        trials.count() as f64 / 1000.0
    }

    #[test]
    fn the_interval_respects_overlap() {
        assert!((0.92..0.98).contains(&coverage(12)), "{}", coverage(12));
        assert!(coverage(1) < 0.9, "{}", coverage(1));
    }

    #[test]
    fn a_short_history_has_no_interval() {
        let tallies =
            |count| std::iter::repeat_n(Tally { rows: 1.0, theirs: 2.0, ours: 1.0 }, count);
        assert!(margin(tallies(29), 4).is_none());
        assert_eq!(margin(tallies(30), 4).unwrap().batches, 3);
    }
}
