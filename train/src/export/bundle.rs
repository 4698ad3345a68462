//! Builds the audio-only bundle that both pipelines add their heads to.

use anyhow::Result;
use tunewhen::bundle::{Bundle, Manifest};
use tunewhen::internal::{Head, Weights};

use super::float::FloatGraph;
use super::quantise::quantise_single_input;

pub(crate) const MOOD_THRESHOLD: f32 = 0.15;

/// Quantises `audio`, calibrated on `windows` of mels. The bundle has no heads, so the label
/// names, user size and provenance of `manifest` are cleared.
pub(crate) fn build_audio_bundle(
    mut manifest: Manifest,
    audio: &FloatGraph,
    windows: &[Vec<f32>],
) -> Result<Bundle> {
    for labels in [&mut manifest.contexts, &mut manifest.moods, &mut manifest.tags] {
        labels.names.clear();
    }
    (manifest.user_size, manifest.provenance) = (0, Vec::new());
    let weights = Weights {
        audio: quantise_single_input(audio, windows)?,
        fusion: None,
        item_map: None,
        moods: Head::default(),
        tags: Head::default(),
        moods_from_factors: None,
        mood_network: None,
        not_music: None,
    };
    Ok(Bundle { manifest, weights })
}
