//! Features of music, speech and noise, both clean and in a simulated room.

mod clip;
mod room;
mod sources;

use std::path::PathBuf;

use anyhow::{Context, Result};
use fastrand::Rng;
use rayon::prelude::*;
use tunewhen::Tagger;
use tunewhen::internal::TEXTURE_LEN;
use xshell::{Shell, cmd};
use xxhash_rust::xxh3::xxh3_64;

use crate::stats::{Rows, mean_row};
use clip::Clip;
pub(crate) use sources::{list_held_out_sources, list_training_sources};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Music,
    Speech,
    Noise,
}

pub(crate) struct Source {
    /// The set that it is from.
    pub set: &'static str,
    /// An artist, a speaker or a location. A group is never divided between folds.
    pub group: String,
    pub kind: Kind,
    pub origin: Origin,
}

pub(crate) enum Origin {
    /// Up to this many clips, from these files one after another.
    Files(Vec<PathBuf>, usize),
    /// Spoken by eSpeak NG.
    Voice {
        voice: String,
        text: String,
    },
    AmbientNoise,
}

/// One clip's windows, each as its embedding followed by its texture.
pub(crate) struct ClipFeatures<'a> {
    pub source: &'a Source,
    pub clean: Vec<Vec<f32>>,
    pub reverberant: Vec<Vec<f32>>,
}

/// The mean embedding of `windows` from a [`ClipFeatures`], without the texture.
pub(crate) fn compute_mean_embedding(windows: &Rows) -> Vec<f32> {
    mean_row(windows)[..windows[0].len() - TEXTURE_LEN].to_vec()
}

pub(crate) fn extract_clip_features<'a>(
    sources: &'a [Source],
    tagger: &Tagger,
) -> Result<Vec<ClipFeatures<'a>>> {
    let process_source = |(index, source): (usize, &'a Source)| {
        let mut rng = Rng::with_seed(xxh3_64(format!("{} {index}", source.group).as_bytes()));
        let clips = source
            .load_clips(&mut rng)
            .with_context(|| format!("{}: {}", source.set, source.group))?;
        let features = clips.iter().map(|clip| {
            let reverberant =
                room::simulate_room(clip, &mut rng)?.extract_window_features(tagger)?;
            Ok(ClipFeatures { source, clean: clip.extract_window_features(tagger)?, reverberant })
        });
        features.collect::<Result<Vec<_>>>()
    };
    let features =
        sources.par_iter().enumerate().map(process_source).collect::<Result<Vec<_>>>()?;
    Ok(features
        .into_iter()
        .flatten()
        .filter(|clip| !clip.clean.is_empty() && !clip.reverberant.is_empty())
        .collect())
}

impl Source {
    fn load_clips(&self, rng: &mut Rng) -> Result<Vec<Clip>> {
        match &self.origin {
            Origin::Files(paths, max_clip_count) => Clip::read(paths, *max_clip_count),
            Origin::AmbientNoise => Ok(vec![room::generate_ambient_noise(rng)?]),
            Origin::Voice { voice, text } => {
                let (shell, directory) = (Shell::new()?, tempfile::tempdir()?);
                let (wav, speed) =
                    (directory.path().join("voice.wav"), rng.u32(120..200).to_string());
                let pitch = rng.u32(25..75).to_string();
                cmd!(shell, "espeak-ng -v {voice} -s {speed} -p {pitch} -w {wav} --stdin")
                    .stdin(text)
                    .quiet()
                    .run()?;
                Clip::read(&[wav], 1)
            }
        }
    }
}
