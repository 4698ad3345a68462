//! A playlist request and its result.

use std::ops::RangeInclusive;

use crate::track::{Track, TrackId};

/// What a playlist or a radio should contain. With no words and no seed tracks, the picks follow the
/// user's history.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Contexts, moods and tags, as in `sad 80s rock`. A leading `-` asks for the absence of one.
    pub words: String,
    /// Seed tracks that the picks should resemble. No copy of their recordings is picked. A path
    /// that is not in the library is analysed, and is not added.
    pub like: Vec<TrackId>,
    /// Tracks that the picks should not resemble.
    pub unlike: Vec<TrackId>,
    /// The first and the last track, which must be in the library. The picks between them lead from
    /// the sound of one to that of the other.
    pub path: Option<(TrackId, TrackId)>,
    /// The number of tracks or minutes.
    pub length: Length,
    /// Picks only tracks with a known tempo in this range.
    pub tempo_bpm: Option<RangeInclusive<f32>>,
    /// Picks only among these. Ids that the library lacks are ignored.
    pub among: Option<Vec<TrackId>>,
    /// Plain score order, with no test of fit, no exposure, no jitter and no diversity rules, so
    /// every copy is listed.
    pub ranked: bool,
    /// Makes the result repeatable. Without it, each call is different.
    pub seed: Option<u64>,
}

/// The length of a playlist. The default is 25 tracks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    /// A number of tracks.
    Tracks(usize),
    /// Ends with the track that reaches this duration. Unless the query is `ranked`, that exceeds it
    /// by at most 5% or one median track.
    Minutes(f64),
}

impl Default for Length {
    fn default() -> Self {
        Self::Tracks(25)
    }
}

/// The result of a [`Query`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Playlist {
    /// In playing order.
    pub picks: Vec<Pick>,
    /// Too few tracks fit to reach the length.
    pub is_short: bool,
    /// The number of tracks that were left out because they have been analysed only by bundles of
    /// another [embedding space](crate::Bundle::embedding_space). A scan analyses them.
    pub tracks_in_other_space: usize,
}

/// One track of a playlist.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pick {
    /// The track.
    pub track: Track,
    /// The geometric mean of its scores for the query's terms, moved by the user's preference.
    pub score: f32,
    /// Each term with its score, and the user's history that counted.
    pub why: Vec<String>,
    /// A context of the query does not clearly apply to it, but it is among the library's best fits.
    pub is_relative: bool,
}
