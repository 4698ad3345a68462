//! The results of tagging.

use tunewhen::{Outcome, Scores};

use crate::convert::convert_all;

/// The score of one context, mood or tag.
#[derive(uniffi::Record)]
pub struct Score {
    /// The label's name.
    pub label: String,
    /// From 0 to 1.
    pub value: f32,
    /// True if `value` reaches the decision threshold.
    pub is_clear: bool,
}

/// The scores of a track or a window. Each list has every label, in descending score order.
#[derive(uniffi::Record)]
pub struct Tagging {
    /// Context scores.
    pub contexts: Vec<Score>,
    /// Mood scores.
    pub moods: Vec<Score>,
    /// Tag scores.
    pub tags: Vec<Score>,
    /// The audio embedding, from which the scores can be recomputed without the audio.
    pub embedding: Vec<f32>,
}

/// Whether the audio was tagged, and if not, why.
#[derive(uniffi::Enum)]
pub enum Status {
    /// The audio was tagged.
    Ok,
    /// The audio is silent.
    Silent,
    /// Under 3 s, with the built-in model.
    TooShort,
    /// Speech, noise or ambient sound.
    NotMusic,
}

/// The result for one track.
#[derive(uniffi::Record)]
pub struct Analysis {
    /// Whether the track was tagged.
    pub status: Status,
    /// Present if the status is OK.
    pub tagging: Option<Tagging>,
    /// The track's duration.
    pub duration_s: f64,
    /// The end of the file is missing, and the rest was tagged.
    pub truncated: bool,
    /// The track's loudness.
    pub loudness_db: Option<f32>,
    /// The estimated tempo.
    pub tempo_bpm: Option<f32>,
    /// The result of each window, if requested.
    pub timeline: Vec<Moment>,
}

/// The result for one interval of a track or stream.
#[derive(uniffi::Record)]
pub struct Moment {
    /// The start of the interval.
    pub start_s: f64,
    /// The end of the interval.
    pub end_s: f64,
    /// Whether the interval was tagged.
    pub status: Status,
    /// Present if the status is OK.
    pub tagging: Option<Tagging>,
}

pub(crate) fn rank_scores(scores: &Scores) -> Vec<Score> {
    let score = |(label, value): (&str, f32)| Score {
        label: label.into(),
        value,
        is_clear: value >= scores.threshold(),
    };
    scores.ranked().into_iter().map(score).collect()
}

impl From<tunewhen::Tagging> for Tagging {
    fn from(tagging: tunewhen::Tagging) -> Self {
        let [contexts, moods, tags] =
            [&tagging.contexts, &tagging.moods, &tagging.tags].map(rank_scores);
        Self { contexts, moods, tags, embedding: tagging.embedding }
    }
}

fn split_outcome(outcome: Outcome) -> (Status, Option<Tagging>) {
    match outcome {
        Outcome::Tagged(tagging) => (Status::Ok, Some(tagging.into())),
        Outcome::TooShort => (Status::TooShort, None),
        Outcome::NotMusic => (Status::NotMusic, None),
        _ => (Status::Silent, None),
    }
}

impl From<tunewhen::Analysis> for Analysis {
    fn from(analysis: tunewhen::Analysis) -> Self {
        let tunewhen::Analysis { duration_s, truncated, loudness_db, tempo_bpm, .. } = analysis;
        let ((status, tagging), timeline) =
            (split_outcome(analysis.outcome), convert_all(analysis.timeline));
        Self { status, tagging, duration_s, truncated, loudness_db, tempo_bpm, timeline }
    }
}

impl From<tunewhen::Moment> for Moment {
    fn from(moment: tunewhen::Moment) -> Self {
        let (status, tagging) = split_outcome(moment.outcome);
        Self { start_s: moment.start_s, end_s: moment.end_s, status, tagging }
    }
}
