//! The arguments that select music, which `playlist`, `radio` and `mixes` share.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tunewhen::Library;
use tunewhen::playlist::{Length, Query};

use crate::options::resolve_track;

#[derive(clap::Args)]
pub struct QueryOptions {
    /// Contexts, moods and tags, as in: sad 80s rock, or: party -metal. With no words and no seed
    /// track, the picks follow the history
    words: Vec<String>,
    /// A track that the picks should resemble; can be repeated
    #[arg(long, value_name = "TRACK")]
    like: Vec<PathBuf>,
    /// A track that the picks should not resemble; can be repeated
    #[arg(long, value_name = "TRACK")]
    unlike: Vec<PathBuf>,
    /// A range of tempos, as in 150-170
    #[arg(long, value_name = "A-B", value_parser = parse_bpm_range)]
    bpm: Option<RangeInclusive<f32>>,
    /// The random seed, for a reproducible result
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl QueryOptions {
    pub fn to_query(&self, library: &Library) -> Result<Query> {
        let resolve_tracks = |tracks: &[PathBuf]| {
            tracks.iter().map(|track| resolve_track(library, track)).collect::<Result<Vec<_>>>()
        };
        Ok(Query {
            words: self.words.iter().map(|word| word.trim()).collect::<Vec<_>>().join(" "),
            like: resolve_tracks(&self.like)?,
            unlike: resolve_tracks(&self.unlike)?,
            tempo_bpm: self.bpm.clone(),
            seed: self.seed,
            ..Query::default()
        })
    }
}

#[derive(clap::Args)]
pub struct LengthOptions {
    /// The number of tracks in a playlist [default: 25]
    #[arg(short = 'n', value_name = "N")]
    tracks: Option<usize>,
    /// A playlist's total duration in minutes, instead of -n
    #[arg(long, value_name = "M", conflicts_with = "tracks", value_parser = parse_non_negative)]
    minutes: Option<f32>,
}

impl LengthOptions {
    pub fn get_length(&self) -> Length {
        let minutes = self.minutes.map(|minutes| Length::Minutes(minutes.into()));
        minutes.or(self.tracks.map(Length::Tracks)).unwrap_or_default()
    }
}

/// Prefixes `-oldies` and `-nocturnal` with a space, so that clap does not parse `-o` and `-n`.
pub fn escape_negated_words(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = arguments.collect();
    if arguments.get(1).is_some_and(|command| command == "playlist" || command == "radio") {
        for argument in &mut arguments {
            let Some(word) = argument.to_str().and_then(|text| text.strip_prefix('-')) else {
                continue;
            };
            let is_count =
                word.strip_prefix('n').is_some_and(|count| count.parse::<usize>().is_ok());
            if word.len() > 1 && !word.starts_with('-') && !word.contains(['.', '=']) && !is_count {
                *argument = format!(" -{word}").into();
            }
        }
    }
    arguments
}

fn parse_non_negative(text: &str) -> Result<f32> {
    let value: f32 =
        text.trim().parse().with_context(|| format!("expected a number; got {text:?}"))?;
    ensure!(
        value >= 0.0 && value.is_finite(),
        "expected a finite, non-negative number; got {text:?}"
    );
    Ok(value)
}

fn parse_bpm_range(text: &str) -> Result<RangeInclusive<f32>> {
    let (low, high) = text
        .split_once('-')
        .with_context(|| format!("expected a range A-B, as in 150-170; got {text:?}"))?;
    let range = parse_non_negative(low)?..=parse_non_negative(high)?;
    ensure!(!range.is_empty(), "A must be at most B in the range A-B; got {text:?}");
    Ok(range)
}
