//! Measures the default model's quality, through the same code that tags files on a device.

mod fidelity;
mod labels;
mod lessons;
mod listeners;
mod markdown;
mod not_music;
mod personal;

use std::path::Path;

use anyhow::Result;
use tunewhen::{Bundle, Options};

use crate::default_model::augmentation;
use crate::io::audio;
use crate::io::files::map_paths;
use crate::public_data::{DataDirectory, FourQ};
use markdown::print_row;

/// Prints the rows of a Markdown table. With `personal_only`, it needs only 4Q and HetRec.
pub fn evaluate_bundle(
    data: &DataDirectory,
    bundle: Bundle,
    whole_tracks: Option<&Path>,
    personal_only: bool,
) -> Result<()> {
    let tagger = audio::create_ungated_tagger(bundle.clone())?;
    let four_q = FourQ::read(data)?;
    let embeddings =
        map_paths(&four_q.paths, |path| audio::embed_file(&tagger, path, Options::default()))?;
    println!("| measure | value |\n| --- | --- |");
    personal::evaluate_personalisation(data, &tagger, &four_q, &embeddings)?;
    if personal_only {
        return Ok(());
    }
    print_row("Quadrant F1", labels::compute_quadrant_f1(&four_q, &embeddings)?);
    if bundle.weights.fusion.is_some() {
        labels::evaluate_moods(&four_q, &embeddings)?;
        let sources = augmentation::list_training_sources(data, &four_q)?;
        let clip_features = augmentation::extract_clip_features(&sources, &tagger)?;
        labels::evaluate_contexts(data, &bundle, &four_q, &embeddings, &clip_features)?;
        not_music::evaluate_not_music(data, &bundle, &tagger, &clip_features)?;
        listeners::evaluate_user_embeddings(data, &bundle, &four_q, &embeddings)?;
        lessons::evaluate_on_playlists(data, &bundle.manifest.tags.names, &four_q)?;
    }
    fidelity::compare_with_float(data, &tagger, &four_q, &embeddings)?;
    fidelity::compare_transcodes(&tagger, &four_q, &embeddings)?;
    whole_tracks
        .map_or(Ok(()), |directory| fidelity::compare_excerpts_with_whole(&tagger, directory))
}
