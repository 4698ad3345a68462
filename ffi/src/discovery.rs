//! Mixes, and similar artists and albums.

use tunewhen::playlist::{self, MixOptions};

use crate::convert::{check_non_negative, convert_all, saturate_to_i32, to_system_time};
use crate::error::{Result, run_guarded};
use crate::library::NativeLibrary;
use crate::playlist::{Pick, PlaylistQuery, to_length};

/// A named playlist for a home screen.
#[derive(uniffi::Record)]
pub struct Mix {
    /// Distinct among the mixes of one call, and in English.
    pub name: String,
    /// Starts a radio of such music.
    pub query: PlaylistQuery,
    /// The selected tracks, in playback order.
    pub picks: Vec<Pick>,
}

/// An artist that sounds like a given one.
#[derive(uniffi::Record)]
pub struct SimilarArtist {
    /// The artist's name.
    pub artist: String,
    /// From 0.5, for the library's average, to 1.
    pub score: f32,
    /// The number of the artist's tracks.
    pub track_count: i32,
}

/// An album that sounds like a given one.
#[derive(uniffi::Record)]
pub struct SimilarAlbum {
    /// The album's title.
    pub album: String,
    /// The artist, if its tracks name one.
    pub artist: Option<String>,
    /// From 0.5, for the library's average, to 1.
    pub score: f32,
    /// The number of the album's tracks.
    pub track_count: i32,
}

#[uniffi::export]
impl NativeLibrary {
    /// Builds the mixes for a time in the time zone `zone`. `minutes` overrides `tracks`.
    pub fn mixes(
        &self,
        tracks: i32,
        minutes: Option<f64>,
        seed: Option<i64>,
        at_ms: i64,
        zone: String,
    ) -> Result<Vec<Mix>> {
        run_guarded(|| {
            let mixes = self.0.mixes(&MixOptions {
                length: to_length("tracks", tracks, minutes)?,
                seed: seed.map(i64::cast_unsigned),
                at: Some(to_system_time("atMs", at_ms)?),
                zone,
            })?;
            let convert = |playlist::Mix { name, query, picks, .. }| {
                let (words, like) = (query.words, convert_all(query.like));
                let query = PlaylistQuery { words, like, tracks, minutes, ..Default::default() };
                Mix { name, query, picks: convert_all(picks) }
            };
            Ok(mixes.into_iter().map(convert).collect())
        })
    }

    /// Lists the artists that sound like `artist`, the most similar first.
    pub fn similar_artists(&self, artist: String, count: i32) -> Result<Vec<SimilarArtist>> {
        let convert = |playlist::SimilarArtist { artist, score, track_count, .. }| SimilarArtist {
            artist,
            score,
            track_count: saturate_to_i32(track_count),
        };
        run_guarded(|| {
            let artists = self.0.similar_artists(&artist, check_non_negative("count", count)?)?;
            Ok(artists.into_iter().map(convert).collect())
        })
    }

    /// Lists the albums that sound like `album`, the most similar first.
    pub fn similar_albums(
        &self,
        album: String,
        artist: Option<String>,
        count: i32,
    ) -> Result<Vec<SimilarAlbum>> {
        let convert = |playlist::SimilarAlbum { album, artist, score, track_count, .. }| {
            SimilarAlbum { album, artist, score, track_count: saturate_to_i32(track_count) }
        };
        run_guarded(|| {
            let count = check_non_negative("count", count)?;
            Ok(self
                .0
                .similar_albums(&album, artist.as_deref(), count)?
                .into_iter()
                .map(convert)
                .collect())
        })
    }
}
