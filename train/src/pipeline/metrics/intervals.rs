use std::fmt;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const RESAMPLE_COUNT: usize = 400;

/// A point estimate with its 95% confidence interval.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Estimate {
    pub value: f64,
    pub interval: [f64; 2],
}

impl fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.3} ({:.3} to {:.3})", self.value, self.interval[0], self.interval[1])
    }
}

/// Percentile bootstrap intervals, centred on the point estimate, from resampling whole groups.
/// `compute_statistics` receives the resampled group indices. All its results share one resample, so their
/// differences are paired.
pub(crate) fn bootstrap(
    group_count: usize,
    compute_statistics: impl Fn(&[usize]) -> Vec<f64> + Sync,
) -> Vec<Estimate> {
    let evaluate_resample = |seed: usize| {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        compute_statistics(&(0..group_count).map(|_| rng.usize(..group_count)).collect::<Vec<_>>())
    };
    let resamples: Vec<Vec<f64>> =
        (0..RESAMPLE_COUNT).into_par_iter().map(evaluate_resample).collect();
    let estimate = |(index, value): (usize, f64)| {
        let mut values: Vec<f64> = resamples
            .iter()
            .map(|compute_statistics| compute_statistics[index])
            .filter(|value| value.is_finite())
            .collect();
        values.sort_by(f64::total_cmp);
        let tail_count = values.len() / 40;
        let bounds = [values.get(tail_count), values.iter().nth_back(tail_count)];
        // Resamples have ties and lack rare labels, which inflates their average precision.
        let shift = values.get(values.len() / 2).map_or(0.0, |median| value - median);
        Estimate {
            value,
            interval: bounds.map(|bound| bound.map_or(f64::NAN, |bound| bound + shift)),
        }
    };
    compute_statistics(&(0..group_count).collect::<Vec<_>>())
        .into_iter()
        .enumerate()
        .map(estimate)
        .collect()
}

#[test]
fn interval_of_a_mean_is_about_two_standard_errors() {
    let estimate = bootstrap(400, |resampled| {
        vec![crate::stats::mean(resampled.iter().map(|&n| (n % 2) as f64))]
    })[0];
    let [low, high] = estimate.interval;
    assert!(
        estimate.value == 0.5 && (low - 0.451).abs() < 0.01 && (high - 0.549).abs() < 0.01,
        "{estimate}"
    );
}
