//! Playlist queries and suggestions.

use tunewhen::playlist::{self, Length, Query, to_m3u8};

use crate::convert::to_system_time;
use crate::convert::{check_non_negative, convert_all, saturate_to_i32};
use crate::error::{Result, run_guarded};
use crate::library::NativeLibrary;
use crate::results::{Score, rank_scores};
use crate::track::{Track, TrackId};

/// The criteria for a playlist or a radio. With no words and no seed tracks, the picks follow the
/// user's history.
#[derive(Default, uniffi::Record)]
pub struct PlaylistQuery {
    /// Contexts, moods and tags, as in `sad 80s rock`. A leading `-` negates a term.
    #[uniffi(default = "")]
    pub words: String,
    /// Tracks that the picks should resemble. A path that is not in the library is analysed, and is
    /// not added.
    #[uniffi(default)]
    pub like: Vec<TrackId>,
    /// The target number of tracks.
    #[uniffi(default = 25)]
    pub tracks: i32,
    /// The target duration. Overrides `tracks`.
    #[uniffi(default)]
    pub minutes: Option<f64>,
    /// The minimum tempo.
    #[uniffi(default)]
    pub min_bpm: Option<f32>,
    /// The maximum tempo.
    #[uniffi(default)]
    pub max_bpm: Option<f32>,
    /// Restricts the candidates to these tracks.
    #[uniffi(default)]
    pub among: Option<Vec<TrackId>>,
    /// Sorts by score only, with no score threshold and no diversity rules.
    #[uniffi(default = false)]
    pub ranked: bool,
    /// A random seed, for reproducible results.
    #[uniffi(default)]
    pub seed: Option<i64>,
    /// Tracks that the picks should not resemble.
    #[uniffi(default)]
    pub unlike: Vec<TrackId>,
    /// The ends of a playlist that leads from one track to another.
    #[uniffi(default)]
    pub path: Option<PlaylistPath>,
}

/// The first and the last track of a playlist. Both must be in the library.
#[derive(uniffi::Record)]
pub struct PlaylistPath {
    /// The first track.
    pub from: TrackId,
    /// The last track.
    pub to: TrackId,
}

/// The result of a playlist query.
#[derive(uniffi::Record)]
pub struct Playlist {
    /// The selected tracks, in playback order.
    pub picks: Vec<Pick>,
    /// True if too few tracks match to reach the target length.
    pub is_short: bool,
    /// The playlist in M3U8 format.
    pub m3u: String,
    /// The number of tracks that were left out because only bundles of another embedding space have
    /// analysed them. A scan analyses them.
    #[uniffi(default = 0)]
    pub tracks_in_other_space: i32,
}

/// A selected track.
#[derive(uniffi::Record)]
pub struct Pick {
    /// The track.
    pub track: Track,
    /// How well the track matches the query. Higher is better.
    pub score: f32,
    /// Human-readable reasons for the selection.
    pub why: Vec<String>,
    /// True if a context of the query does not clearly apply, but the track is among the library's
    /// best fits.
    #[uniffi(default = false)]
    pub is_relative: bool,
}

/// The analysis of an existing playlist.
#[derive(uniffi::Record)]
pub struct Suggestion {
    /// The playlist's context scores, in descending order.
    pub contexts: Vec<Score>,
    /// A suggested title.
    pub title: String,
    /// Tracks to remove.
    pub misfits: Vec<Track>,
    /// Tracks to add.
    pub additions: Vec<Pick>,
}

#[uniffi::export]
impl NativeLibrary {
    /// Builds a playlist.
    pub fn playlist(&self, query: PlaylistQuery) -> Result<Playlist> {
        run_guarded(|| {
            let query = Query::try_from(query)?;
            let playlist::Playlist { picks, is_short, tracks_in_other_space, .. } =
                self.0.playlist(&query)?;
            Ok(Playlist {
                m3u: to_m3u8(&query.words, &picks),
                picks: convert_all(picks),
                is_short,
                tracks_in_other_space: saturate_to_i32(tracks_in_other_space),
            })
        })
    }

    /// Analyses the playlist that consists of `tracks`.
    pub fn suggest_for(&self, tracks: Vec<TrackId>) -> Result<Suggestion> {
        run_guarded(|| {
            let playlist::Suggestion { contexts, title, misfits, additions, .. } =
                self.0.suggest_for(&convert_all(tracks))?;
            let (misfits, additions) = (convert_all(misfits), convert_all(additions));
            Ok(Suggestion { contexts: rank_scores(&contexts), title, misfits, additions })
        })
    }

    /// Ranks the contexts for a time in the time zone `zone`.
    pub fn suggest_at(&self, time_ms: i64, zone: String) -> Result<Vec<Score>> {
        run_guarded(|| {
            Ok(self
                .0
                .suggest_in_zone(to_system_time("timeMs", time_ms)?, &zone)?
                .iter()
                .flat_map(rank_scores)
                .collect())
        })
    }
}

impl TryFrom<PlaylistQuery> for Query {
    type Error = tunewhen::Error;

    fn try_from(query: PlaylistQuery) -> tunewhen::Result<Self> {
        let PlaylistQuery { words, min_bpm, max_bpm, ranked, .. } = query;
        let tempo_range = min_bpm.unwrap_or(0.0)..=max_bpm.unwrap_or(f32::INFINITY);
        Ok(Self {
            words,
            like: convert_all(query.like),
            length: to_length("PlaylistQuery.tracks", query.tracks, query.minutes)?,
            unlike: convert_all(query.unlike),
            path: query.path.map(|PlaylistPath { from, to }| (from.into(), to.into())),
            tempo_bpm: min_bpm.or(max_bpm).map(|_| tempo_range),
            among: query.among.map(convert_all),
            ranked,
            seed: query.seed.map(i64::cast_unsigned),
        })
    }
}

/// `minutes` overrides `tracks`, whose name in Kotlin and Swift is `parameter`.
pub(crate) fn to_length(
    parameter: &str,
    tracks: i32,
    minutes: Option<f64>,
) -> tunewhen::Result<Length> {
    let tracks = Length::Tracks(check_non_negative(parameter, tracks)?);
    Ok(minutes.map_or(tracks, Length::Minutes))
}

impl From<playlist::Pick> for Pick {
    fn from(pick: playlist::Pick) -> Self {
        Self {
            track: pick.track.into(),
            score: pick.score,
            why: pick.why,
            is_relative: pick.is_relative,
        }
    }
}
