//! Quantises a musicnn checkpoint into a bundle.

use std::path::PathBuf;

use anyhow::Result;
use tunewhen::bundle::{Bundle, Labels, Manifest, Provenance};
use tunewhen::frontend::{FrontEndSettings, LevelSettings, Logarithm, MelSettings};
use tunewhen::internal::Function;

use super::{BANDS, Checkpoint, WINDOW_FRAMES};
use crate::export::bundle::{MOOD_THRESHOLD, build_audio_bundle};
use crate::io::audio;
use crate::io::files::map_paths;

const EXCERPTS: usize = 7;
/// Odds of 1.5: such music is 1.5 times as frequent in the context's playlists as in all playlists.
const CONTEXT_THRESHOLD: f32 = 0.6;
const TAG_THRESHOLD: f32 = 0.1;

pub(crate) const MUSICNN: [&str; 3] =
    ["audio network, tags", "musicnn 0.1.0, MSD_musicnn (Pons and Serra 2019)", "ISC"];

fn create_front_end_settings() -> FrontEndSettings {
    FrontEndSettings {
        mel: MelSettings {
            sample_rate_hz: 16_000,
            fft_size: 512,
            hop: 256,
            bands: BANDS,
            scale: 10_000.0,
            logarithm: Logarithm::Decimal,
        },
        window_frames: WINDOW_FRAMES,
        // About the median of commercial recordings, which is what musicnn was trained on.
        level: LevelSettings { reference_db: Some(-16.0), silence_db: -70.0 },
        first_excerpt_s: None,
    }
}

/// musicnn's embedding and tags alone, quantised on `calibration_paths`.
pub(crate) fn build_musicnn_bundle(
    checkpoint: &Checkpoint,
    calibration_paths: &[PathBuf],
    name: &str,
    provenance: &[[&str; 3]],
) -> Result<Bundle> {
    let front_end = create_front_end_settings();
    let mut windows =
        map_paths(calibration_paths, |path| audio::read_mels(path, &front_end, EXCERPTS))?;
    // Shorter files are jingles and sound effects.
    windows.retain(|windows| windows.len() >= EXCERPTS / 2);
    eprintln!("quantising on {} tracks", windows.len());

    let create_labels =
        |threshold| Labels { names: Vec::new(), activation: Function::Sigmoid, threshold };
    let manifest = Manifest {
        name: name.into(),
        front_end,
        excerpts: EXCERPTS,
        embedding_size: checkpoint.tags.weights.len() / checkpoint.tags.biases.len(),
        user_size: 0,
        contexts: create_labels(CONTEXT_THRESHOLD),
        moods: create_labels(MOOD_THRESHOLD),
        tags: create_labels(TAG_THRESHOLD),
        provenance: Vec::new(),
    };
    let windows: Vec<Vec<f32>> = windows.into_iter().flatten().collect();
    let mut bundle = build_audio_bundle(manifest, &checkpoint.pruned_graph()?, &windows)?;
    bundle.weights.tags = checkpoint.tags.clone();
    bundle.manifest.tags.names = checkpoint.tag_names.clone();
    bundle.manifest.provenance = provenance
        .iter()
        .map(|row| row.map(String::from))
        .map(|[part, source, terms]| Provenance { part, source, terms })
        .collect();
    Ok(bundle)
}
