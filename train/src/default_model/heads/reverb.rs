//! Makes the tags that contexts are computed from robust to room acoustics.

use anyhow::Result;
use tunewhen::internal::Head;

use crate::default_model::augmentation::{ClipFeatures, compute_mean_embedding};
use crate::stats::Ridge;

const PENALTY: f64 = 1e-3;
/// The sample weight of reverberant music. Clean music, whose correction should be 0, has weight 1.
const REVERBERANT_WEIGHT: f32 = 0.3;

/// `tags`, plus a linear correction towards what it gives for the clean music.
pub(crate) fn fit_reverb_correction<'a>(
    tags: &Head,
    music: impl Iterator<Item = &'a ClipFeatures<'a>>,
) -> Result<Head> {
    let (mut inputs, mut corrections, mut weights) = (vec![], vec![], vec![]);
    for (clean, reverberant) in
        music.flat_map(|clip| clip.clean.chunks(2).zip(clip.reverberant.chunks(2)))
    {
        let expected = tags.logits(&compute_mean_embedding(clean));
        for (embedding, weight) in [
            (compute_mean_embedding(clean), 1.0),
            (compute_mean_embedding(reverberant), REVERBERANT_WEIGHT),
        ] {
            corrections
                .push(expected.iter().zip(tags.logits(&embedding)).map(|(a, b)| a - b).collect());
            inputs.push(embedding);
            weights.push(weight);
        }
    }
    let correction = Ridge::fit(&inputs, &corrections, &weights, PENALTY)?.head();
    let add_vectors = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a + b).collect();
    Ok(Head {
        weights: add_vectors(&tags.weights, &correction.weights),
        biases: add_vectors(&tags.biases, &correction.biases),
    })
}
