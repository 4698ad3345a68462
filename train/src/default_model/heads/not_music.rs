//! Classifies speech and noise against music: for each, one logistic regression on the embedding
//! and texture.

use anyhow::Result;
use tunewhen::internal::{Graph, Head, Shape};

use crate::default_model::augmentation::{ClipFeatures, Kind};
use crate::export::float::{Filters, FloatGraph};
use crate::export::quantise::quantise_with_head;
use crate::stats::{Standardiser, cross_predict, fit_logistic, mean_row};

const PENALTY: f64 = 5e-4;
/// The false rejection rate of each threshold, on music by held-out artists.
const MUSIC_REJECTION_RATE: f64 = 0.003;

pub(crate) struct NotMusicClassifier {
    pub graph: Graph,
    /// Whether a fit without the clip's group rejects it: `[clean, reverberant]`.
    pub held_out: Vec<[bool; 2]>,
}

impl NotMusicClassifier {
    pub(crate) fn fit(clips: &[ClipFeatures]) -> Result<Self> {
        let (groups, clips): (Vec<_>, Vec<_>) =
            clips.iter().map(|clip| (clip.source.group.clone(), clip)).unzip();
        let logits = cross_predict(&groups, 0, |fold| {
            let head = fit_head(&fold.train(&clips))?;
            let logits = |clip: &&ClipFeatures| {
                [&clip.clean, &clip.reverberant].map(|windows| head.logits(&mean_row(windows)))
            };
            Ok(fold.test(&clips).iter().map(logits).collect())
        })?;
        let thresholds = [0, 1].map(|class| {
            let music =
                logits.iter().zip(&clips).filter(|(_, clip)| clip.source.kind == Kind::Music);
            let mut music: Vec<f32> = music.map(|([clean, _], _)| clean[class]).collect();
            music.sort_by(|a, b| b.total_cmp(a));
            music[(MUSIC_REJECTION_RATE * music.len() as f64) as usize]
        });
        let is_rejected = |logits: Vec<f32>| {
            logits.iter().zip(thresholds).any(|(&logit, threshold)| logit > threshold)
        };

        let mut head = fit_head(&clips)?;
        head.biases.iter_mut().zip(thresholds).for_each(|(bias, threshold)| *bias -= threshold);
        let examples: Vec<Vec<f32>> = clips.iter().flat_map(|clip| create_examples(clip)).collect();
        let input = FloatGraph::new(vec![Shape::vector(examples[0].len())]);
        Ok(Self {
            graph: quantise_with_head(input, Filters::from_head(&head), &examples)?,
            held_out: logits.into_iter().map(|both| both.map(is_rejected)).collect(),
        })
    }
}

/// Means over all windows, over two and over one, since a live stream is classified from its first
/// window.
fn create_examples(clip: &ClipFeatures) -> impl Iterator<Item = Vec<f32>> {
    [&clip.clean, &clip.reverberant].into_iter().flat_map(|windows| {
        let middle = windows.len() / 2;
        [windows, &windows[windows.len().saturating_sub(2)..], &windows[middle..=middle]]
            .map(mean_row)
    })
}

fn fit_head(clips: &[&ClipFeatures]) -> Result<Head> {
    let mut head = Head::default();
    for class in [Kind::Speech, Kind::Noise] {
        let both = clips.iter().filter(|clip| [Kind::Music, class].contains(&clip.source.kind));
        let (inputs, is_positive): (Vec<_>, Vec<_>) = both
            .flat_map(|clip| {
                create_examples(clip).map(|example| (example, clip.source.kind == class))
            })
            .unzip();
        let scaling = Standardiser::fit(&inputs);
        let mut row = Filters::from_head(
            &fit_logistic(&scaling.apply(&inputs), &is_positive, PENALTY)?.head(),
        );
        row.absorb_input_affine(|input| scaling.get_affine(input));
        head.weights.extend(row.weights.row(0).iter());
        head.biases.extend(row.bias);
    }
    Ok(head)
}
