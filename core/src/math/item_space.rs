//! Item factors that need no listening data: a track's embedding, standardised over the library and
//! scaled to unit length.

use nalgebra::{DMatrix, DVectorView};

use super::fold_in::solve_row;
use super::functions::{dot, normalise_length};
use super::statistics::{EmbeddingStatistics, compute_mean_and_deviation};
use crate::Result;

/// The Gram matrix is `E[yyᵀ]`, scaled to this Frobenius norm, plus `REGULARISATION × I`. The first
/// term discounts what many tracks share. The scaling bounds that in a library of two distant styles.
const LIBRARY_NORM: f32 = 1.0;
const REGULARISATION: f32 = 0.2;
/// The Gram matrix is estimated from at most this many tracks.
const MAX_SAMPLE_SIZE: usize = 1_024;
/// Keeps affinities finite in a library of identical tracks.
const MIN_DEVIATION: f32 = 1e-3;

#[derive(Clone)]
pub(crate) struct ItemSpace {
    pub(crate) means: Vec<f32>,
    /// The inverse of each dimension's standard deviation.
    pub(crate) scales: Vec<f32>,
    /// The factors of tracks from all over the library.
    pub(crate) sample: Vec<Vec<f32>>,
    gram: Vec<f32>,
}

/// A linear function of a track's factors.
#[derive(Clone)]
pub(crate) struct Direction {
    pub(crate) weights: Vec<f32>,
    pub(crate) bias: f32,
}

impl Direction {
    pub(crate) fn compute_affinity(&self, factors: &[f32]) -> f32 {
        dot(&self.weights, factors) + self.bias
    }
}

impl ItemSpace {
    pub(crate) fn new(statistics: &EmbeddingStatistics, embeddings: &[Vec<f32>]) -> Self {
        let mut space = Self {
            means: statistics.means.clone(),
            scales: statistics.variances.iter().map(|variance| variance.sqrt().recip()).collect(),
            sample: Vec::new(),
            gram: Vec::new(),
        };
        let step = embeddings.len().div_ceil(MAX_SAMPLE_SIZE).max(1);
        space.sample = embeddings.iter().step_by(step).map(|e| space.compute_factors(e)).collect();
        let rank = space.means.len();
        let mut gram = DMatrix::zeros(rank, rank);
        for factors in &space.sample {
            let factors = DVectorView::from_slice(factors, rank);
            gram.syger(1.0, &factors, &factors, 1.0);
        }
        gram.fill_upper_triangle_with_lower_triangle();
        gram *= LIBRARY_NORM / gram.norm().max(f32::EPSILON);
        (0..rank).for_each(|index| gram[(index, index)] += REGULARISATION);
        space.gram = gram.data.into();
        space
    }

    pub(crate) fn compute_factors(&self, embedding: &[f32]) -> Vec<f32> {
        let terms = embedding.iter().zip(&self.means).zip(&self.scales);
        normalise_length(terms.map(|((value, mean), scale)| (value - mean) * scale).collect())
    }

    /// Folds in factors with positive weights, which are scaled to a total of 1.
    /// Over the library, the result's affinities have a
    /// mean of 0 and a standard deviation of 1.
    pub(crate) fn fold_in(&self, examples: &[(&[f32], f32)]) -> Result<Direction> {
        let total_weight: f32 = examples.iter().map(|&(_, weight)| weight).sum();
        let liked = examples.iter().map(|&(factors, weight)| (factors, weight / total_weight));
        let weights = normalise_length(solve_row(&self.gram, liked)?);
        let products: Vec<f32> = self.sample.iter().map(|factors| dot(&weights, factors)).collect();
        let (mean, deviation) = compute_mean_and_deviation(&products);
        let deviation = deviation.max(MIN_DEVIATION);
        Ok(Direction {
            weights: weights.into_iter().map(|weight| weight / deviation).collect(),
            bias: -mean / deviation,
        })
    }
}
