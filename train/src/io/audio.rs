//! Runs audio files through core, on all cores.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use tunewhen::bundle::Manifest;
use tunewhen::frontend::FrontEndSettings;
use tunewhen::internal::read_windows;
use tunewhen::{Bundle, Kernel, Options, Tagger};

use super::files::map_paths;
use crate::stats::mean_row;

pub(crate) const EXTENSIONS: [&str; 5] = ["flac", "m4a", "mp3", "ogg", "opus"];

/// The mels of a file's audible windows.
pub(crate) fn read_mels(
    path: &Path,
    settings: &FrontEndSettings,
    excerpts: usize,
) -> Result<Vec<Vec<f32>>> {
    let mut windows = Vec::new();
    read_windows(File::open(path)?, settings, Some(excerpts), &mut |window| {
        windows.extend(window.mels);
        Ok(())
    })?;
    Ok(windows)
}

/// A tagger without the not-music classifier, which scores any audio.
pub(crate) fn create_ungated_tagger(mut bundle: Bundle) -> Result<Tagger> {
    bundle.weights.not_music = None;
    Ok(Tagger::with_bundle(bundle, Kernel::best())?)
}

/// The embedding of the file at `path`, as a device computes it.
pub(crate) fn embed_file(tagger: &Tagger, path: &Path, options: Options) -> Result<Vec<f32>> {
    let outcome = tagger.tag_path(path, options)?.outcome;
    Ok(outcome
        .tagging()
        .with_context(|| format!("expected taggable music; got status `{}`", outcome.status()))?
        .embedding
        .clone())
}

/// The mean of `embed` over a track's `windows` of mels.
pub(crate) fn embed_mels(
    windows: impl IntoIterator<Item: AsRef<[f32]>>,
    embed: impl Fn(&[f32]) -> Result<Vec<f32>>,
) -> Result<Vec<f32>> {
    let embeddings =
        windows.into_iter().map(|mels| embed(mels.as_ref())).collect::<Result<Vec<_>>>()?;
    ensure!(
        !embeddings.is_empty(),
        "expected at least 1 audible window; got 0 (the track is silent or too short)"
    );
    Ok(mean_row(&embeddings))
}

/// [`embed_mels`] for each of `paths`, in parallel, with the front end and excerpts of `manifest`.
pub(crate) fn embed_files(
    paths: &[PathBuf],
    manifest: &Manifest,
    embed: impl Fn(&[f32]) -> Result<Vec<f32>> + Sync,
) -> Result<Vec<Vec<f32>>> {
    map_paths(paths, |path| {
        embed_mels(read_mels(path, &manifest.front_end, manifest.excerpts)?, &embed)
    })
}
