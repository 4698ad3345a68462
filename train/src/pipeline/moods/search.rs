//! Bayesian search for an MLP's settings: a Gaussian process, and expected improvement.

use anyhow::{Result, anyhow};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat, Side};

use crate::pipeline::config::{Mlp, Space};
use crate::stats::mean;

const DIMENSIONS: usize = 5;
const RANDOM_TRIAL_COUNT: usize = 5;
const CANDIDATE_COUNT: usize = 2_000;
const LENGTH_SCALES: [f64; 4] = [0.25, 0.5, 1.0, 2.0];
/// The fraction of the scores' variance that is attributed to observation noise.
const NOISE_VARIANCE_FRACTION: f64 = 0.02;
/// The grid steps of the mood paper's search.
const DROPOUT_STEP: f64 = 0.125;
const WEIGHT_DECAY_STEP: f64 = 1e-6;

type Point = [f64; DIMENSIONS];

/// Every trial, with the score that `evaluate_trial` gave it. The same scores lead to the same trials.
pub(crate) fn search_hyperparameters(
    space: &Space,
    trial_count: usize,
    seed: u64,
    mut evaluate_trial: impl FnMut(usize, &Mlp) -> Result<f64>,
) -> Result<Vec<(Mlp, f64)>> {
    let (mut rng, mut observations) = (fastrand::Rng::with_seed(seed), Vec::<(Point, f64)>::new());
    for trial in 0..trial_count {
        let mut sample_point = || [(); DIMENSIONS].map(|()| rng.f64());
        let mut point = sample_point();
        if trial >= RANDOM_TRIAL_COUNT {
            let process = GaussianProcess::fit(&observations)?;
            let candidates = (0..CANDIDATE_COUNT)
                .map(|_| sample_point())
                .map(|point| (process.compute_expected_improvement(&point), point));
            point = candidates.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(point, |(_, point)| point);
        }
        observations.push((point, evaluate_trial(trial, &decode_hyperparameters(&point, space))?));
    }
    Ok(observations
        .iter()
        .map(|(point, score)| (decode_hyperparameters(point, space), *score))
        .collect())
}

fn decode_hyperparameters(&[layers, units, rate, dropout, decay]: &Point, space: &Space) -> Mlp {
    let map_to_grid = |position: f64, [low, high]: [f64; 2], step: f64| {
        low + step * (position * (((high - low) / step + 1e-9).floor() + 1.0)).floor()
    };
    let to_integer = |position: f64, bounds: [usize; 2]| {
        map_to_grid(position, bounds.map(|bound| bound as f64), 1.0) as usize
    };
    let [min_rate, max_rate] = space.learning_rate;
    Mlp {
        layers: to_integer(layers, space.layers),
        units: to_integer(units, space.units),
        learning_rate: min_rate * (max_rate / min_rate).powf(rate),
        dropout: map_to_grid(dropout, space.dropout, DROPOUT_STEP),
        weight_decay: map_to_grid(decay, space.weight_decay, WEIGHT_DECAY_STEP),
    }
}

struct GaussianProcess<'a> {
    observations: &'a [(Point, f64)],
    length_scale: f64,
    precision: Mat<f64>,
    weights: Col<f64>,
    best: f64,
    log_likelihood: f64,
}

impl<'a> GaussianProcess<'a> {
    /// Uses the length scale with the highest marginal likelihood.
    fn fit(observations: &'a [(Point, f64)]) -> Result<Self> {
        let score_mean = mean(observations.iter().map(|trial| trial.1));
        let score_deviation =
            mean(observations.iter().map(|trial| (trial.1 - score_mean).powi(2))).sqrt().max(1e-12);
        let scores = Col::from_fn(observations.len(), |position| {
            (observations[position].1 - score_mean) / score_deviation
        });
        let fit_with_length_scale = |length_scale: f64| {
            let compute_covariance = |i: usize, j: usize| {
                compute_matern_kernel(&observations[i].0, &observations[j].0, length_scale)
                    + NOISE_VARIANCE_FRACTION * f64::from(i == j)
            };
            let factors = Mat::from_fn(observations.len(), observations.len(), compute_covariance)
                .llt(Side::Lower)
                .ok()?;
            let precision = factors.inverse();
            let weights = &precision * &scores;
            let half_log_determinant: f64 =
                factors.L().diagonal().column_vector().iter().map(|value| value.ln()).sum();
            let log_likelihood = -0.5 * (scores.transpose() * &weights) - half_log_determinant;
            Some(Self {
                observations,
                length_scale,
                precision,
                weights,
                best: scores.iter().copied().fold(f64::MIN, f64::max),
                log_likelihood,
            })
        };
        let fits = LENGTH_SCALES.into_iter().filter_map(fit_with_length_scale);
        fits.max_by(|a, b| a.log_likelihood.total_cmp(&b.log_likelihood))
            .ok_or_else(|| anyhow!("the search's trial scores must be finite; got {scores:?}"))
    }

    fn compute_expected_improvement(&self, point: &Point) -> f64 {
        let covariances = Col::from_fn(self.observations.len(), |position| {
            compute_matern_kernel(point, &self.observations[position].0, self.length_scale)
        });
        let mean_improvement = covariances.transpose() * &self.weights - self.best;
        let deviation =
            (1.0 - covariances.transpose() * (&self.precision * &covariances)).max(1e-12).sqrt();
        let z = mean_improvement / deviation;
        let normal_cdf = 0.5 * libm::erfc(-z / std::f64::consts::SQRT_2);
        mean_improvement * normal_cdf
            + deviation * (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt()
    }
}

/// The Matérn kernel of order 5/2.
fn compute_matern_kernel(one: &Point, other: &Point, length_scale: f64) -> f64 {
    let distance = (5.0 * one.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).sqrt()
        / length_scale;
    (1.0 + distance + distance * distance / 3.0) * (-distance).exp()
}

#[test]
fn search_stays_in_the_space_and_beats_as_many_random_trials() {
    let space = crate::pipeline::config::Config::parse("", "".as_ref()).unwrap().moods.space;
    let score = |mlp: &Mlp| {
        -(mlp.learning_rate / 1e-3).ln().powi(2)
            - (mlp.units as f64 / 1e3 - 3.5).powi(2)
            - 10.0 * (mlp.dropout - 0.25).powi(2)
    };
    let best = |trials: &[(Mlp, f64)]| trials.iter().map(|trial| trial.1).fold(f64::MIN, f64::max);
    let (mut bayesian_best, mut random_best) = (0.0, 0.0);
    for seed in 0..4 {
        let trials = search_hyperparameters(&space, 30, seed, |_, mlp| Ok(score(mlp))).unwrap();
        assert!(trials.iter().all(|(mlp, _)| (2..=4).contains(&mlp.layers)
            && (1500..=4000).contains(&mlp.units)
            && mlp.dropout % 0.125 == 0.0
            && mlp.dropout <= 0.5));
        bayesian_best += best(&trials);
        random_best += best(
            &(0..6)
                .flat_map(|n| {
                    search_hyperparameters(&space, 5, 10 * seed + n, |_, mlp| Ok(score(mlp)))
                        .unwrap()
                })
                .collect::<Vec<_>>(),
        );
    }
    assert!(bayesian_best > 0.5 * random_best, "{bayesian_best} {random_best}");
}
