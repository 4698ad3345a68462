//! The results of an analysis.

use super::Scores;
use crate::frontend::Fingerprint;

/// The result of analysing one track.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Analysis {
    /// The duration of the track.
    pub duration_s: f64,
    /// The end of the file is missing, and the rest was tagged.
    pub truncated: bool,
    /// The RMS level of the audible windows, in decibels of full scale.
    pub loudness_db: Option<f32>,
    /// An estimate, which may be half or double what a user would tap.
    pub tempo_bpm: Option<f32>,
    /// The scores, or the reason that there are none.
    pub outcome: Outcome,
    /// Each window's own result, if [`Options::timeline`](super::Options) asked for them.
    pub timeline: Vec<Moment>,
    pub(crate) fingerprint: Option<Fingerprint>,
    /// A library keeps it, so that a lesson can override [`Outcome::NotMusic`].
    pub(crate) not_music_embedding: Option<Vec<f32>>,
}

/// The result for one window of a track or stream.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Moment {
    /// The start of the window.
    pub start_s: f64,
    /// The end of the window.
    pub end_s: f64,
    /// The scores, or the reason that there are none.
    pub outcome: Outcome,
}

/// The scores of some audio, or the reason that there are none.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// It is music.
    Tagged(Tagging),
    /// No window is above the silence threshold.
    Silent,
    /// Shorter than one window: 3 s with the default model.
    TooShort,
    /// Speech, noise or the sound of a place.
    NotMusic,
}

/// The scores of some music.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tagging {
    /// When it would be played.
    pub contexts: Scores,
    /// Its moods.
    pub moods: Scores,
    /// Its genres, decades and other tags.
    pub tags: Scores,
    /// Keep it to get the scores again, with no audio, from [`Tagger::score`](super::Tagger).
    pub embedding: Vec<f32>,
}

impl Outcome {
    /// `None` unless it is [`Self::Tagged`].
    pub fn tagging(&self) -> Option<&Tagging> {
        match self {
            Self::Tagged(tagging) => Some(tagging),
            _ => None,
        }
    }

    /// A stable name for programs to match on.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Tagged(_) => "ok",
            Self::Silent => "silent",
            Self::TooShort => "too-short",
            Self::NotMusic => "not-music",
        }
    }
}
