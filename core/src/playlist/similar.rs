//! Artists and albums that sound like a given one.

use std::collections::HashMap;

use serde::Serialize;

use crate::math::sigmoid;
use crate::personal::{UserScorer, compute_similarities};
use crate::text::{ArtistKey, fold_text};
use crate::{Error, Result};

/// A mean similarity is shrunk as if by this many average tracks, so that one track seldom leads.
const PRIOR_TRACK_COUNT: f32 = 0.5;
/// An artist or album with more tracks than this is represented by a sample.
const MAX_SEED_COUNT: usize = 200;

/// A result of [`Library::similar_artists`](crate::Library::similar_artists).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SimilarArtist {
    /// As the first of its tracks spells it.
    pub artist: String,
    /// From 0.5, for the library's average, to 1.
    pub score: f32,
    /// The number of its tracks.
    pub track_count: usize,
}

/// A result of [`Library::similar_albums`](crate::Library::similar_albums).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SimilarAlbum {
    /// Its title.
    pub album: String,
    /// `None` if its tracks name none.
    pub artist: Option<String>,
    /// From 0.5, for the library's average, to 1.
    pub score: f32,
    /// The number of its tracks.
    pub track_count: usize,
}

/// The music tracks of one artist, or of one artist's album.
struct Group {
    artist: String,
    /// Empty for an artist.
    album: String,
    positions: Vec<usize>,
}

pub(crate) fn find_similar_artists(
    scorer: &UserScorer,
    artist: &str,
    count: usize,
) -> Result<Vec<SimilarArtist>> {
    let key = ArtistKey::from_name(artist);
    let is_seed = |group: &Group| scorer.index.entries[group.positions[0]].artist == key;
    let groups = rank_groups(scorer, false, is_seed, count)?.ok_or_else(|| {
        Error::InvalidArgument(format!("`artist` must be in the library; got {artist:?}"))
    })?;
    let convert = |(Group { artist, positions, .. }, score)| SimilarArtist {
        artist,
        score,
        track_count: Vec::len(&positions),
    };
    Ok(groups.into_iter().map(convert).collect())
}

/// Without `artist`, all tracks with the album's title count, as those of a compilation do.
pub(crate) fn find_similar_albums(
    scorer: &UserScorer,
    album: &str,
    artist: Option<&str>,
    count: usize,
) -> Result<Vec<SimilarAlbum>> {
    let (title, key) = (fold_text(album.trim()), artist.map(ArtistKey::from_name));
    let is_seed = |group: &Group| {
        key.is_none_or(|key| scorer.index.entries[group.positions[0]].artist == key)
            && fold_text(group.album.trim()) == title
    };
    let groups = rank_groups(scorer, true, is_seed, count)?.ok_or_else(|| {
        let credit = artist.map(|artist| format!(" by {artist:?}")).unwrap_or_default();
        Error::InvalidArgument(format!("`album` must be in the library; got {album:?}{credit}"))
    })?;
    let convert = |(Group { artist, album, positions }, score)| SimilarAlbum {
        album,
        artist: Some(artist).filter(|artist: &String| !artist.is_empty()),
        score,
        track_count: Vec::len(&positions),
    };
    Ok(groups.into_iter().map(convert).collect())
}

/// The best `count` groups that are more similar than average. `None` if no group is a seed.
fn rank_groups(
    scorer: &UserScorer,
    by_album: bool,
    is_seed: impl Fn(&Group) -> bool,
    count: usize,
) -> Result<Option<Vec<(Group, f32)>>> {
    let (seeds, others): (Vec<_>, Vec<_>) =
        load_groups(scorer, by_album)?.into_iter().partition(is_seed);
    let seeds: Vec<usize> = seeds.into_iter().flat_map(|group| group.positions).collect();
    if seeds.is_empty() {
        return Ok(None);
    }
    let sample = seeds.iter().step_by(seeds.len().div_ceil(MAX_SEED_COUNT));
    let embeddings: Vec<_> = sample.map(|&position| scorer.index.get_embedding(position)).collect();
    let similarities = compute_similarities(&scorer.index, embeddings.iter().map(Vec::as_slice))?;
    let add_score = |group: Group| {
        let sum: f32 = group.positions.iter().map(|&position| similarities[position]).sum();
        let score = sigmoid(sum / (group.positions.len() as f32 + PRIOR_TRACK_COUNT));
        (sum > 0.0).then_some((group, score))
    };
    let mut ranked: Vec<(Group, f32)> = others.into_iter().filter_map(add_score).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.truncate(count);
    Ok(Some(ranked))
}

fn load_groups(scorer: &UserScorer, by_album: bool) -> Result<Vec<Group>> {
    let (index, mut groups, mut group_indices) = (&scorer.index, Vec::new(), HashMap::new());
    scorer.database.read(|reader| {
        reader.for_each_track_credit(|row, artist, album| {
            let position = index.find_position(row).filter(|&p| index.entries[p].is_music);
            let Some(position) = position else { return };
            let (key, album) = (index.entries[position].artist, if by_album { album } else { "" });
            if if by_album { album.trim().is_empty() } else { key.is_none() } {
                return;
            }
            let group_index = *group_indices.entry((key, fold_text(album))).or_insert_with(|| {
                groups.push(Group {
                    artist: artist.into(),
                    album: album.into(),
                    positions: Vec::new(),
                });
                groups.len() - 1
            });
            groups[group_index].positions.push(position);
        })
    })?;
    Ok(groups)
}
