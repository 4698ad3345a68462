//! Learns a direction in embedding space from a few examples.

use crate::math::EmbeddingStatistics;
use crate::math::dot;

/// The logit that an adapter adds for a track at the examples' mean.
const GAIN: f32 = 4.0;
/// A new context's logit for an average track.
const UNRELATED_LOGIT: f32 = -1.2;
/// Examples with this total weight count as much as the bundle's own context does.
pub(super) const BASE_MODEL_PRIOR_WEIGHT: f32 = 3.0;

/// A context's logit, as a multiple of the bundle's logit plus a linear function of the embedding.
pub struct ContextAdapter {
    pub(crate) base_model_weight: f32,
    pub(crate) weights: Vec<f32>,
    /// The dot product of `weights` with the library's mean.
    pub(crate) mean_product: f32,
}

impl ContextAdapter {
    /// Fits the direction from the library's mean to the examples' weighted mean, in standardised
    /// space. Weights must be positive.
    ///
    /// With `has_base_model`, it starts as the bundle's context, which fades as examples accumulate.
    pub fn fit(
        statistics: &EmbeddingStatistics,
        examples: impl Iterator<Item = (Vec<f32>, f32)>,
        has_base_model: bool,
    ) -> Self {
        let EmbeddingStatistics { means, variances } = statistics;
        let mut offsets = vec![0.0; means.len()];
        let (mut total_weight, mut squared_weight) = (0.0, 0.0);
        for (embedding, weight) in examples {
            for ((offset, value), mean) in offsets.iter_mut().zip(embedding).zip(means) {
                *offset += weight * (value - mean);
            }
            total_weight += weight;
            squared_weight += weight * weight;
        }
        let direction = offsets.iter().zip(variances).map(|(offset, variance)| offset / variance);
        let length: f32 = direction.clone().zip(&offsets).map(|(d, offset)| d * offset).sum();
        // The expected length for unrelated examples, which should have little effect.
        let null_length = squared_weight * offsets.len() as f32;
        let base_model_weight = f32::from(has_base_model) * BASE_MODEL_PRIOR_WEIGHT
            / (total_weight + BASE_MODEL_PRIOR_WEIGHT);
        let gain = GAIN * (1.0 - base_model_weight) * total_weight
            / (length + 0.5 * null_length).max(f32::MIN_POSITIVE);
        let weights: Vec<f32> = direction.map(|d| gain * d).collect();
        Self { base_model_weight, mean_product: dot(&weights, means), weights }
    }

    /// The adapted logit of a track to which the bundle gives `base_logit`.
    pub fn compute_logit(&self, base_logit: f32, embedding: &[f32]) -> f32 {
        self.blend_logit(base_logit) + self.compute_affinity(embedding)
    }

    /// The adapted logit at an affinity of 0.
    pub(super) fn blend_logit(&self, base_logit: f32) -> f32 {
        self.base_model_weight * base_logit + (1.0 - self.base_model_weight) * UNRELATED_LOGIT
    }

    /// The part of the logit that depends on similarity to the examples. It is 0 at the library's mean.
    pub fn compute_affinity(&self, embedding: &[f32]) -> f32 {
        dot(&self.weights, embedding) - self.mean_product
    }
}
