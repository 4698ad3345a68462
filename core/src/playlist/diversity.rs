//! Which tracks may join a playlist, given those already in it.

use std::collections::HashSet;

use super::request::Request;
use crate::Result;
use crate::audio::Metadata;
use crate::scan::is_probable_copy;
use crate::storage::{Artists, Reader, StoredTrack, TrackIndex};
use crate::text::{ArtistKey, fold_text, normalise_title};

/// An artist gets one pick in this many, and at least two.
const PICKS_PER_ARTIST_PICK: usize = 10;

/// What stays out of playlists unless it is asked for. It is detected from a track's tags.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Audiobook,
    Podcast,
    Christmas,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Audiobook, Self::Podcast, Self::Christmas];

    /// Beginnings of words.
    fn list_keywords(self) -> &'static [&'static str] {
        match self {
            Self::Audiobook => &[
                "audiobook",
                "audio book",
                "spoken",
                "speech",
                "horbuch",
                "horspiel",
                "livre audio",
                "audiolibro",
                "audiolivro",
            ],
            Self::Podcast => &["podcast"],
            Self::Christmas => &[
                "christmas",
                "xmas",
                "weihnacht",
                "de noel",
                "joyeux noel",
                "navidad",
                "villancico",
                "de natal",
                "feliz natal",
                "jingle bell",
                "santa claus",
            ],
        }
    }

    fn appears_in(self, text: &str) -> bool {
        let words = format!(" {}", fold_text(text).replace(|c: char| !c.is_alphanumeric(), " "));
        self.list_keywords()
            .iter()
            .any(|keyword| words.match_indices(keyword).any(|(at, _)| words[..at].ends_with(' ')))
    }

    pub(crate) fn from_keyword(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.appears_in(word))
    }

    fn from_track(track: &StoredTrack) -> Option<Self> {
        let tags = &track.metadata;
        let (genre, names) =
            (tags.genre.as_deref().unwrap_or_default(), [&tags.title, &tags.album]);
        if genre.eq_ignore_ascii_case("holiday")
            || names.into_iter().flatten().any(|name| Self::Christmas.appears_in(name))
        {
            return Some(Self::Christmas);
        }
        let is_m4b =
            track.id.as_ref().is_some_and(|id| id.to_string().to_lowercase().ends_with(".m4b"));
        Self::from_keyword(genre).or(is_m4b.then_some(Self::Audiobook))
    }
}

/// In the order in which the cap is relaxed when candidates run out.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum ArtistCap {
    Usual,
    /// An artist can have as large a share of the picks as of the library.
    LibraryShare,
    None,
}

pub(super) struct DiversityFilter<'a> {
    index: &'a TrackIndex,
    artists: &'a Artists,
    /// If empty, only ordinary music is admitted.
    requested_kinds: Vec<Kind>,
    track_count: usize,
    artist_cap: ArtistCap,
    loosest_artist_cap: ArtistCap,
    /// By artist number.
    pick_counts: Vec<u16>,
    deferred_artist: Option<usize>,
    /// The artists and titles of the seeds and picks.
    songs: HashSet<(ArtistKey, String)>,
    /// The seeds and picks.
    tracks: Vec<StoredTrack>,
}

impl<'a> DiversityFilter<'a> {
    pub(super) fn new(
        index: &'a TrackIndex,
        track_count: usize,
        requested_kinds: Vec<Kind>,
        loosest_artist_cap: ArtistCap,
    ) -> Self {
        let artists = index.get_artists();
        Self {
            index,
            artists,
            requested_kinds,
            track_count,
            artist_cap: ArtistCap::Usual,
            loosest_artist_cap,
            pick_counts: vec![0; artists.track_counts.len()],
            deferred_artist: None,
            songs: HashSet::new(),
            tracks: Vec::new(),
        }
    }

    /// Excludes the other editions of the tracks that the request should resemble.
    pub(super) fn add_seeds(&mut self, reader: &Reader, request: &Request) -> Result<()> {
        for row in request.like.iter().filter_map(|seed| seed.row) {
            reader.get_track(row)?.iter().for_each(|seed| self.add_pick(None, seed));
        }
        Ok(())
    }

    /// With a `position`, the track also counts towards its artist's cap.
    pub(super) fn add_pick(&mut self, position: Option<usize>, track: &StoredTrack) {
        if let Some(position) = position.filter(|&p| self.index.entries[p].artist.is_some()) {
            self.pick_counts[self.artists.numbers[position] as usize] += 1;
        }
        self.songs.extend(get_song_key(&track.metadata));
        self.tracks.push(track.clone());
    }

    /// Treats the artist of the track at `position` as capped, until the cap is relaxed.
    pub(super) fn defer_artist(&mut self, position: usize) {
        self.deferred_artist = Some(self.artists.numbers[position] as usize);
    }

    pub(super) fn is_artist_capped(&self, position: usize) -> bool {
        let artist = self.artists.numbers[position] as usize;
        let pick_count @ 1.. = usize::from(self.pick_counts[artist]) else { return false };
        let usual_cap = self.track_count.div_ceil(PICKS_PER_ARTIST_PICK).max(2);
        match self.artist_cap {
            ArtistCap::Usual => pick_count >= usual_cap || self.deferred_artist == Some(artist),
            ArtistCap::LibraryShare => {
                let library_size = self.index.get_track_count() as f32;
                let share = self.artists.track_counts[artist] as f32 / library_size;
                pick_count >= usual_cap.max((share * self.track_count as f32).ceil() as usize)
            }
            ArtistCap::None => false,
        }
    }

    /// Returns false if it is at its loosest already.
    pub(super) fn relax_artist_cap(&mut self) -> bool {
        let can_relax = self.artist_cap < self.loosest_artist_cap;
        if can_relax {
            self.artist_cap = match self.artist_cap {
                ArtistCap::Usual => ArtistCap::LibraryShare,
                _ => ArtistCap::None,
            };
        }
        can_relax
    }

    /// Applies every rule but the artist cap. A track that `is_taught` for the query is ordinary
    /// music, whatever its tags say.
    pub(super) fn admits_track(&self, track: &StoredTrack, is_taught: bool) -> bool {
        let kind = Kind::from_track(track);
        let has_requested_kind = match self.requested_kinds[..] {
            [] => kind.is_none() || is_taught,
            _ => kind.is_some_and(|kind| self.requested_kinds.contains(&kind)),
        };
        has_requested_kind
            && get_song_key(&track.metadata).is_none_or(|song| !self.songs.contains(&song))
            && !self.tracks.iter().any(|other| is_probable_copy(other, track))
    }
}

pub(super) fn get_artist_key(metadata: &Metadata) -> Option<ArtistKey> {
    metadata.artist.as_deref().and_then(ArtistKey::from_name)
}

fn get_song_key(metadata: &Metadata) -> Option<(ArtistKey, String)> {
    get_artist_key(metadata).zip(metadata.title.as_deref().map(normalise_title))
}
