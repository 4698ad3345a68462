//! Builds a playlist: resolve, find candidates, select, order.

use super::candidates::{Candidates, Mode};
use super::diversity::{ArtistCap, DiversityFilter};
use super::path::select_path;
use super::request::Request;
use super::selector::Selector;
use super::sequencing::order_by_similarity;
use super::types::{Length, Pick, Playlist, Query};
use crate::personal::UserScorer;
use crate::storage::{Reader, TrackIndex};
use crate::{Error, Result, Tagger};

/// Diversity rules compare picks with each other, so they have a limit. Plain ranking has none.
const MAX_DIVERSE_TRACKS: usize = 5_000;
/// A playlist of a given duration may exceed it by this share, or by the library's median duration.
const MAX_EXCESS_SHARE: f64 = 0.05;
/// None of its tracks is longer than both a third of it and this many median durations.
const MAX_MEDIAN_DURATIONS: f64 = 3.0;

pub(crate) fn build_playlist(
    scorer: &UserScorer,
    tagger: &Tagger,
    query: &Query,
) -> Result<Playlist> {
    build_filtered_playlist(scorer, tagger, query, &|_| true)
}

/// Picks only positions for which `filter` is true.
pub(super) fn build_filtered_playlist(
    scorer: &UserScorer,
    tagger: &Tagger,
    query: &Query,
    filter: &dyn Fn(usize) -> bool,
) -> Result<Playlist> {
    let (index, request) = (&*scorer.index, Request::resolve(scorer, tagger, query)?);
    let mode = if query.ranked { Mode::Ranked } else { Mode::Playlist };
    let Candidates { ranking, mut tracks, requested_kinds, .. } =
        Candidates::find(scorer, &request, mode)?;
    tracks.retain(|candidate| filter(candidate.position));
    let track_count = estimate_track_count(query.length, index);
    if query.path.is_some() || !query.ranked {
        ensure_diverse_length(query.length, track_count.min(tracks.len()))?;
    }
    let (picks, is_short) = scorer.database.read(|reader| {
        let mut diversity =
            DiversityFilter::new(index, track_count, requested_kinds, ArtistCap::LibraryShare);
        diversity.add_seeds(reader, &request)?;
        if let Some(ends) = &query.path {
            return select_path(scorer, reader, &ranking, diversity, &tracks, ends, track_count);
        }
        let mut selector = Selector::new(scorer, &ranking, (!query.ranked).then_some(diversity));
        selector.set_candidates(tracks);
        let (mut picks, is_short) = select_picks(reader, index, selector, query)?;
        if !query.ranked {
            order_by_similarity(&mut picks);
        }
        Ok((picks, is_short))
    })?;
    Ok(Playlist { picks, is_short, tracks_in_other_space: index.other_space_tracks.len() })
}

/// Also returns whether the picks are short of the query's length.
fn select_picks(
    reader: &Reader,
    index: &TrackIndex,
    mut selector: Selector,
    query: &Query,
) -> Result<(Vec<Pick>, bool)> {
    let (mut picks, mut total_s) = (Vec::new(), 0.0);
    let median_s = f64::from(index.get_median_duration_s());
    loop {
        let max_duration_s = match query.length {
            Length::Tracks(count) if picks.len() >= count => return Ok((picks, false)),
            Length::Minutes(minutes) if total_s >= 60.0 * minutes => return Ok((picks, false)),
            Length::Minutes(minutes) if !query.ranked => {
                let target_s = 60.0 * minutes;
                let limit_s = target_s - total_s + median_s.max(MAX_EXCESS_SHARE * target_s);
                limit_s.min((target_s / 3.0).max(MAX_MEDIAN_DURATIONS * median_s))
            }
            _ => f64::INFINITY,
        };
        let Some(selection) = selector.select_next(reader, max_duration_s as f32)? else {
            return Ok((picks, true));
        };
        total_s += selection.pick.track.duration_s.unwrap_or(0.0);
        picks.push(selection.pick);
        if !query.ranked {
            ensure_diverse_length(query.length, picks.len())?;
        }
    }
}

fn estimate_track_count(length: Length, index: &TrackIndex) -> usize {
    match length {
        Length::Tracks(track_count) => track_count,
        Length::Minutes(minutes) => {
            (60.0 * minutes / f64::from(index.get_median_duration_s().max(1.0))).round() as usize
        }
    }
}

fn ensure_diverse_length(length: Length, track_count: usize) -> Result<()> {
    if track_count > MAX_DIVERSE_TRACKS {
        return Err(Error::InvalidArgument(format!(
            "`length` must be at most {MAX_DIVERSE_TRACKS} tracks unless `ranked` is set; got {length:?}"
        )));
    }
    Ok(())
}
