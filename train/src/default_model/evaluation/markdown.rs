//! Prints results as rows of a Markdown table.

use crate::stats::mean;

const RESAMPLES: usize = 500;

pub(crate) fn print_row(measure: &str, value: f64) {
    println!("| {measure} | {value:.4} |");
}

pub(crate) fn print_mean_with_interval(measure: &str, values: &[f64]) {
    print_with_interval(measure, values, |sample| mean(sample.iter().copied().copied()));
}

/// Prints `statistic` of `units`, with a 95% interval from resampling them.
pub(crate) fn print_with_interval<T>(measure: &str, units: &[T], statistic: impl Fn(&[&T]) -> f64) {
    let mut rng = fastrand::Rng::with_seed(0);
    let resample =
        |_| statistic(&Vec::from_iter(units.iter().map(|_| &units[rng.usize(..units.len())])));
    let mut values: Vec<f64> = (0..RESAMPLES).map(resample).collect();
    values.sort_by(f64::total_cmp);
    let (low, high) = (values[RESAMPLES / 40], values[RESAMPLES - 1 - RESAMPLES / 40]);
    println!("| {measure} | {:.4} ({low:.3} to {high:.3}) |", statistic(&Vec::from_iter(units)));
}
