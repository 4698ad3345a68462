//! A playlist that leads from one track to another.

use super::candidates::Candidate;
use super::diversity::DiversityFilter;
use super::ranking::Ranking;
use super::request::{create_unranked_error, require_position};
use super::selector::Selector;
use super::types::Pick;
use crate::Result;
use crate::math::{Direction, dot, find_nth_largest};
use crate::personal::UserScorer;
use crate::storage::Reader;
use crate::track::TrackId;

/// The cost, in cosine similarity, of being a whole path away from a step.
const PROGRESS_COST: f32 = 4.0;
/// The weight of a candidate's own key: its fit, preference and variation.
const KEY_WEIGHT: f32 = 0.03;
/// Of this many best candidates for a step, those that resemble the previous pick are preferred.
const SHORTLIST_LEN: usize = 200;
const PREVIOUS_PICK_WEIGHT: f32 = 0.5;

/// A candidate's relation to the line between the two ends.
struct Waypoint {
    position: usize,
    /// From 0 at the start to 1 at the end.
    progress: f32,
    /// Its cosine similarity to the line's point at that progress, plus its weighted key.
    key: f32,
}

/// Returns both ends with the tracks between them, and whether those are fewer than `track_count`.
pub(super) fn select_path<'a>(
    scorer: &'a UserScorer<'a>,
    reader: &Reader,
    ranking: &'a Ranking,
    mut diversity: DiversityFilter<'a>,
    candidates: &[Candidate],
    (from, to): &(TrackId, TrackId),
    track_count: usize,
) -> Result<(Vec<Pick>, bool)> {
    let index = &scorer.index;
    let mut select_end = |id: &TrackId| -> Result<(usize, Pick)> {
        let position = require_position(scorer, id)?;
        let stored = reader.get_track(index.entries[position].row)?;
        stored.iter().for_each(|stored| diversity.add_pick(Some(position), stored));
        let track =
            stored.and_then(|it| it.into_track()).ok_or_else(|| create_unranked_error(id))?;
        Ok((position, ranking.create_pick(position, track, false)))
    };
    let ((start, first_pick), (end, last_pick)) = (select_end(from)?, select_end(to)?);
    let mut waypoints = list_waypoints(scorer, candidates, [start, end]);
    let step_count = track_count.saturating_sub(2).min(waypoints.len());
    let mut selector = Selector::new(scorer, ranking, Some(diversity));
    let (mut steps, mut previous) = (Vec::new(), index.get_factors(start));
    for step in 1..=step_count {
        let target = step as f32 / (step_count + 1) as f32;
        let to_candidate = |it: &Waypoint| Candidate {
            position: it.position,
            key: it.key - PROGRESS_COST * (it.progress - target).abs(),
        };
        let mut keyed: Vec<Candidate> = waypoints.iter().map(to_candidate).collect();
        let cutoff = find_nth_largest(keyed.iter().map(|it| it.key), SHORTLIST_LEN).unwrap_or(0.0);
        for Candidate { position, key } in keyed.iter_mut().filter(|it| it.key >= cutoff) {
            *key += PREVIOUS_PICK_WEIGHT * (1.0 + dot(&previous, &index.get_factors(*position)));
        }
        selector.set_candidates(keyed);
        let Some(selection) = selector.select_next(reader, f32::INFINITY)? else { break };
        previous = index.get_factors(selection.position);
        let taken = waypoints.iter().position(|it| it.position == selection.position);
        steps.extend(taken.map(|taken| (waypoints.swap_remove(taken).progress, selection.pick)));
    }
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    let steps = steps.into_iter().map(|(_, pick)| pick);
    let picks = Vec::from_iter([first_pick].into_iter().chain(steps).chain([last_pick]));
    let is_short = picks.len() < track_count;
    Ok((picks, is_short))
}

fn list_waypoints(
    scorer: &UserScorer,
    candidates: &[Candidate],
    ends: [usize; 2],
) -> Vec<Waypoint> {
    let index = &scorer.index;
    let directions = ends.map(|end| Direction { weights: index.get_factors(end), bias: 0.0 });
    let cosines = index.compute_affinities(&directions.each_ref());
    let distance = (1.0 - cosines[0][ends[1]]).max(f32::EPSILON);
    let end_recordings = ends.map(|end| index.entries[end].recording);
    let is_between =
        |it: &&Candidate| !end_recordings.contains(&index.entries[it.position].recording);
    let create_waypoint = |&Candidate { position, key }: &Candidate| {
        let (to_start, to_end) = (cosines[0][position], cosines[1][position]);
        let progress = (0.5 + 0.5 * (to_end - to_start) / distance).clamp(0.0, 1.0);
        let squared_length = 1.0 - 2.0 * progress * (1.0 - progress) * distance;
        let product = to_start + progress * (to_end - to_start);
        let key = product / squared_length.max(0.01).sqrt() + KEY_WEIGHT * key;
        Waypoint { position, progress, key }
    };
    candidates.iter().filter(is_between).map(create_waypoint).collect()
}
