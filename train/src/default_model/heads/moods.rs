use anyhow::Result;
use tunewhen::internal::Head;

use super::calibration::Calibration;
use crate::stats::{Rows, Standardiser, extract_column, fit_cross_validated_ridge};

const PENALTIES: [f64; 5] = [0.1, 0.3, 1.0, 3.0, 10.0];

/// `labels` has a 0 or 1 for each clip and mood. A score is the probability that a clip has the
/// mood.
pub(crate) fn fit_moods(embeddings: &Rows, labels: &Rows, artists: &[String]) -> Result<Head> {
    let scaling = Standardiser::fit(embeddings);
    let (inputs, weights) = (scaling.apply(embeddings), vec![1.0; embeddings.len()]);
    let (ridge, held_out) =
        fit_cross_validated_ridge(&inputs, labels, &weights, artists, &PENALTIES)?;
    let calibration = Calibration::fit(&held_out, |mood| {
        let positive = extract_column(labels, mood);
        let negative = positive.iter().map(|label| 1.0 - label).collect();
        [positive, negative]
    });
    let mut head = calibration.head(&ridge, &Standardiser::fit(&held_out));
    for (row, bias) in head.weights.chunks_mut(inputs[0].len()).zip(&mut head.biases) {
        for ((weight, mean), deviation) in
            row.iter_mut().zip(&scaling.means).zip(&scaling.deviations)
        {
            *weight /= deviation;
            *bias -= *weight * mean;
        }
    }
    Ok(head)
}
