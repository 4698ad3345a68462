//! Hyperparameters of the factorisation.

use serde::{Deserialize, Serialize};
use tunewhen::internal::FoldIn;

use crate::stats::{Rows, compute_gram_matrix};

/// The `[als]` section of a configuration file. `presets/papers.toml` describes each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AlsSettings {
    pub rank: usize,
    pub sweeps: usize,
    pub regularisation: f32,
    pub confidence: f32,
    pub half_life_days: f32,
    pub rating_regularisation: f32,
}

impl AlsSettings {
    /// The confidence that `play_count` adds to the baseline of 1.
    pub(crate) fn compute_confidence(&self, play_count: f32) -> f32 {
        self.confidence * play_count.ln_1p()
    }

    /// The fold-in parameters of an item map that outputs `predicted_factors` for the catalogue.
    ///
    /// A device has only predicted factors, so the Gram matrix is theirs, not that of ALS.
    pub(crate) fn build_fold_in(
        &self,
        predicted_factors: &Rows,
        max_total_confidence: f32,
    ) -> FoldIn {
        FoldIn {
            gram: compute_gram_matrix(predicted_factors, self.regularisation),
            confidence: self.confidence,
            max_total_confidence,
            half_life_days: self.half_life_days,
        }
    }
}
