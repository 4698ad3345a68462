//! Rounds filters to 7 bits so as to least disturb their outputs, by error feedback weighted with
//! the inputs' covariance (the method of GPTQ).

use anyhow::{Result, anyhow};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use tunewhen::internal::{ChannelScale, Conv, Epilogue, Quantiser, WEIGHT_LIMIT};

use super::statistics::Moments;
use crate::export::float::Filters;

/// Regularises the covariance: this fraction of the mean diagonal is added to the diagonal.
const DAMPING: f64 = 0.003;
const COLUMN_LIMIT: f64 = Conv::COLUMN_LIMIT as f64;
const CLIPPING_HALVINGS: u32 = 8;
/// Clipping can overfit the calibration set, so it must reduce the error by this factor.
const MIN_CLIPPING_GAIN: f64 = 3.0;

/// The weights for integer inputs, and the epilogue that gives the filters' real outputs.
///
/// With `row_len`, filters have three such rows, and are kept to what a narrow input needs.
pub(crate) fn round_filters(
    filters: &Filters,
    inputs: &[Quantiser],
    patches: &Moments,
    row_len: Option<usize>,
) -> Result<(Vec<i8>, Epilogue)> {
    let taps = filters.weights.ncols();
    let input = |tap: usize| inputs[tap / (taps / inputs.len())];
    let get_input_scale = |tap: usize| f64::from(input(tap).scale);
    let covariance = || {
        Mat::from_fn(taps, taps, |i, j| {
            patches.covariance(i, j) / (get_input_scale(i) * get_input_scale(j))
        })
    };
    let feedback =
        patches.has_covariance().then(|| compute_feedback_matrix(covariance())).transpose()?;

    let variances: Vec<f64> =
        (0..taps).map(|tap| patches.variance(tap) / get_input_scale(tap).powi(2)).collect();

    let (mut integers, mut channels) = (Vec::new(), Vec::new());
    for output in 0..filters.output_count() {
        let get_float_weight = |tap: usize| f64::from(filters.weights[(output, tap)]);
        let weights: Vec<f64> =
            (0..taps).map(|tap| get_float_weight(tap) * get_input_scale(tap)).collect();
        let min_scale =
            row_len.map_or(0.0, |len| compute_max_column_magnitude(&weights, len) / COLUMN_LIMIT);
        let scale = choose_scale(&weights, &variances).max(min_scale);
        let scale = f64::from(filters.direction(output)) * scale;
        let rounded = round_with_feedback(
            weights.iter().map(|w| w / scale).collect(),
            feedback.as_ref(),
            row_len,
        );
        let mean_error = rounded.iter().enumerate().map(|(tap, &integer)| {
            let mean_input =
                patches.mean(tap) / get_input_scale(tap) + f64::from(input(tap).zero_point);
            scale * f64::from(integer) * mean_input - get_float_weight(tap) * patches.mean(tap)
        });
        channels.push(ChannelScale {
            scale: scale as f32,
            bias: filters.bias[output] - mean_error.sum::<f64>() as f32,
            post_scale: filters.post_scale[output],
            post_bias: filters.post_bias[output],
        });
        integers.extend(rounded);
    }
    Ok((integers, Epilogue { relu: filters.relu, channels }))
}

/// The weight scale. A batch norm gives very large weights to inputs of near-zero variance, and
/// clipping those costs less than widening the range.
fn choose_scale(weights: &[f64], variances: &[f64]) -> f64 {
    let limit = f64::from(WEIGHT_LIMIT);
    let error = |scale: f64| {
        let squared_error =
            |weight: f64| (weight.abs() - limit * scale).max(0.0).powi(2) + scale * scale / 12.0;
        weights
            .iter()
            .zip(variances)
            .map(|(&weight, variance)| variance * squared_error(weight))
            .sum::<f64>()
    };
    let unclipped = weights
        .iter()
        .fold(f64::MIN_POSITIVE, |max_magnitude, weight| weight.abs().max(max_magnitude))
        / limit;
    let clipped = (1..=CLIPPING_HALVINGS)
        .map(|halvings| unclipped / f64::from(1 << halvings))
        .map(|scale| (error(scale), scale));
    let best = clipped.min_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|best| MIN_CLIPPING_GAIN * best.0 < error(unclipped))
        .map_or(unclipped, |best| best.1)
}

fn compute_max_column_magnitude(weights: &[f64], row_len: usize) -> f64 {
    let widths = weights.chunks(3 * row_len).flat_map(|rows| {
        (0..row_len).map(|index| {
            (rows[index] + rows[index + 2 * row_len]).abs() + rows[index + row_len].abs()
        })
    });
    widths.fold(0.0, f64::max)
}

/// The Cholesky factor of the inverse. Column `i` propagates the rounding error of weight `i`.
fn compute_feedback_matrix(mut covariance: Mat<f64>) -> Result<Mat<f64>> {
    let taps = covariance.nrows();
    // Rounding the inputs adds a variance of 1/12 of its own.
    let damping = 1.0 / 12.0 + DAMPING * covariance.diagonal().column_vector().sum() / taps as f64;
    (0..taps).for_each(|tap| covariance[(tap, tap)] += damping);
    let compute_cholesky = |matrix: Mat<f64>| {
        matrix
            .llt(Side::Lower)
            .map_err(|e| anyhow!("the input covariance must be positive definite: {e}"))
    };
    Ok(compute_cholesky(compute_cholesky(covariance)?.inverse())?.L().to_owned())
}

fn round_with_feedback(
    mut weights: Vec<f64>,
    feedback: Option<&Mat<f64>>,
    row_len: Option<usize>,
) -> Vec<i8> {
    let limit = f64::from(WEIGHT_LIMIT);
    for tap in 0..weights.len() {
        let mut integer = weights[tap].round().clamp(-limit, limit);
        if let Some(len) = row_len.filter(|len| tap / len % 3 == 2) {
            let (top, headroom) = (weights[tap - 2 * len], COLUMN_LIMIT - weights[tap - len].abs());
            integer = integer.clamp(-headroom - top, headroom - top);
        }
        if let Some(feedback) = feedback {
            let coefficients = &feedback.col_as_slice(tap)[tap..];
            let error = (weights[tap] - integer) / coefficients[0];
            weights[tap..]
                .iter_mut()
                .zip(coefficients)
                .for_each(|(weight, coefficient)| *weight -= error * coefficient);
        }
        weights[tap] = integer;
    }
    weights.into_iter().map(|integer| integer as i8).collect()
}
