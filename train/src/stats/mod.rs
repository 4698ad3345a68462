//! Small statistical tools. Data is a list of rows, one for each example.

mod folds;
mod logistic;
mod metrics;
mod ridge;

pub(crate) use folds::cross_predict;
pub(crate) use logistic::{Softmax, fit_logistic, fit_platt_scaling};
pub(crate) use metrics::{auc, average_precision, centred_cosine, macro_f1};
pub(crate) use ridge::{Ridge, fit_cross_validated_ridge};
pub(crate) use tunewhen::internal::normalise_length;

use faer::Mat;

pub(crate) type Rows = [Vec<f32>];

pub(crate) fn to_matrix(rows: &Rows) -> Mat<f64> {
    Mat::from_fn(rows.len(), rows[0].len(), |row, column| rows[row][column].into())
}

pub(crate) fn extract_column(rows: &Rows, index: usize) -> Vec<f32> {
    rows.iter().map(|row| row[index]).collect()
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(s, n), value| (s + value, n + 1.0));
    sum / count
}

pub(crate) fn mean_row(rows: &Rows) -> Vec<f32> {
    (0..rows[0].len()).map(|index| mean(rows.iter().map(|row| row[index].into())) as f32).collect()
}

/// `YᵀY + λI`.
pub(crate) fn compute_gram_matrix(factors: &Rows, regularisation: f32) -> Vec<f32> {
    let (factors, rank) = (to_matrix(factors), factors[0].len());
    let products = factors.transpose() * &factors;
    let compute_entry = |i: usize| {
        products[(i / rank, i % rank)] as f32 + regularisation * f32::from(i / rank == i % rank)
    };
    (0..rank * rank).map(compute_entry).collect()
}

/// Element `n` counts the values that are `n`.
pub(crate) fn compute_histogram(values: impl Iterator<Item = usize>) -> Vec<usize> {
    values.fold(Vec::new(), |mut counts, value| {
        counts.resize(counts.len().max(value + 1), 0);
        counts[value] += 1;
        counts
    })
}

/// Scales values to a sum of 1.
pub(crate) fn normalise_sum(values: &[f32]) -> Vec<f32> {
    let total: f32 = values.iter().sum();
    values.iter().map(|value| value / total).collect()
}

pub(crate) fn argmax(values: &[f32]) -> usize {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
}

/// Shifts and scales each column to a mean of 0 and a variance of 1.
pub(crate) struct Standardiser {
    pub means: Vec<f32>,
    pub deviations: Vec<f32>,
}

impl Standardiser {
    pub(crate) fn fit(rows: &Rows) -> Self {
        let means = mean_row(rows);
        let compute_deviation = |(index, centre): (usize, &f32)| {
            let variance = mean(rows.iter().map(|row| f64::from(row[index] - centre).powi(2)));
            variance.sqrt().max(1e-6) as f32
        };
        Self { deviations: means.iter().enumerate().map(compute_deviation).collect(), means }
    }

    /// The scale and the shift that it gives a column.
    pub(crate) fn get_affine(&self, column: usize) -> (f32, f32) {
        (self.deviations[column].recip(), -self.means[column] / self.deviations[column])
    }

    pub(crate) fn apply(&self, rows: &Rows) -> Vec<Vec<f32>> {
        let standardise = |(i, value): (usize, &f32)| (value - self.means[i]) / self.deviations[i];
        rows.iter().map(|row| row.iter().enumerate().map(standardise).collect()).collect()
    }
}
