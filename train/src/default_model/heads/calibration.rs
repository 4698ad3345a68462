//! Platt scaling of a ridge regression's outputs.

use tunewhen::internal::Head;

use crate::stats::{Ridge, Rows, Standardiser, extract_column, fit_platt_scaling};

/// For each label, the slope and intercept from its standardised prediction to its log odds.
pub(crate) struct Calibration(Vec<(f32, f32)>);

impl Calibration {
    /// `class_weights` returns, for a label, each example's weight as a positive and as a negative.
    pub(crate) fn fit(held_out: &Rows, class_weights: impl Fn(usize) -> [Vec<f32>; 2]) -> Self {
        let standardised = Standardiser::fit(held_out).apply(held_out);
        let fit_label = |label: usize| {
            let [positive, negative] = class_weights(label);
            fit_platt_scaling(&extract_column(&standardised, label), &positive, &negative)
        };
        Self((0..held_out[0].len()).map(fit_label).collect())
    }

    /// The ridge, standardised by `predictions` and calibrated, as one linear map.
    pub(crate) fn head(&self, ridge: &Ridge, predictions: &Standardiser) -> Head {
        ridge.to_rescaled_head(predictions, |label| self.0[label])
    }
}
