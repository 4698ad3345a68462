//! Takes candidates from the best to the worst, under the diversity rules.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::candidates::Candidate;
use super::diversity::DiversityFilter;
use super::ranking::Ranking;
use super::types::Pick;
use crate::Result;
use crate::math::find_nth_largest;
use crate::personal::UserScorer;
use crate::rating::Rating;
use crate::storage::{Reader, StoredTrack};

/// At least one pick in this many is a track that the user has never played, if one fits.
const PICKS_PER_UNPLAYED_PICK: usize = 6;
const FIRST_BATCH_LEN: usize = 1_024;
/// A batch's lowest key is estimated from one candidate in this many.
const SAMPLE_STEP: usize = 64;

pub(super) struct Selector<'a> {
    scorer: &'a UserScorer<'a>,
    ranking: &'a Ranking,
    /// `None` for plain score order.
    diversity: Option<DiversityFilter<'a>>,
    /// Their keys are below all those in the heaps.
    pending: Vec<Candidate>,
    batch_len: usize,
    played: BinaryHeap<Candidate>,
    unplayed: BinaryHeap<Candidate>,
    /// Those whose artists are at their cap.
    deferred: Vec<Candidate>,
    /// The number of picks since the last unplayed one.
    pub(super) played_run_len: usize,
}

pub(super) struct Selection {
    pub(super) position: usize,
    pub(super) stored: StoredTrack,
    pub(super) pick: Pick,
}

impl<'a> Selector<'a> {
    pub(super) fn new(
        scorer: &'a UserScorer<'a>,
        ranking: &'a Ranking,
        diversity: Option<DiversityFilter<'a>>,
    ) -> Self {
        let (pending, played, unplayed, deferred) = Default::default();
        let batch_len = FIRST_BATCH_LEN;
        Self {
            scorer,
            ranking,
            diversity,
            pending,
            batch_len,
            played,
            unplayed,
            deferred,
            played_run_len: 0,
        }
    }

    /// Replaces the candidates.
    pub(super) fn set_candidates(&mut self, candidates: Vec<Candidate>) {
        (self.played, self.unplayed, self.deferred) = Default::default();
        (self.pending, self.batch_len) = (candidates, FIRST_BATCH_LEN);
    }

    /// `None` when no candidate remains. Those longer than `max_duration_s` are discarded.
    pub(super) fn select_next(
        &mut self,
        reader: &Reader,
        max_duration_s: f32,
    ) -> Result<Option<Selection>> {
        while let Some(candidate @ Candidate { position, .. }) = self.pop_candidate() {
            let entry = self.scorer.index.entries[position];
            if entry.duration_s > max_duration_s {
                continue;
            } else if self.is_artist_capped(position) {
                self.deferred.push(candidate);
                continue;
            }
            // A radio's candidates can be older than a ban.
            let is_banned =
                reader.get_rating(self.scorer.user, entry.recording)? == Some(Rating::Ban);
            let Some(stored) = reader.get_track(entry.row)?.filter(|_| !is_banned) else {
                continue;
            };
            let is_taught = self.ranking.is_taught(position);
            if self.diversity.as_ref().is_some_and(|it| !it.admits_track(&stored, is_taught)) {
                continue;
            }
            let Some(track) = stored.clone().into_track() else { continue };
            self.diversity.iter_mut().for_each(|it| it.add_pick(Some(position), &stored));
            let is_played = self.ranking.preference.tracks[position].is_played;
            self.played_run_len = if is_played { self.played_run_len + 1 } else { 0 };
            let pick = self.ranking.create_pick(position, track, self.diversity.is_some());
            return Ok(Some(Selection { position, stored, pick }));
        }
        Ok(None)
    }

    fn is_artist_capped(&self, position: usize) -> bool {
        self.diversity.as_ref().is_some_and(|diversity| diversity.is_artist_capped(position))
    }

    /// Moves about `batch_len` of the best pending candidates to the heaps. Most are never needed.
    fn load_batch(&mut self) {
        let sample = self.pending.iter().step_by(SAMPLE_STEP).map(|candidate| candidate.key);
        let cutoff = find_nth_largest(sample, self.batch_len / SAMPLE_STEP);
        let cutoff =
            cutoff.filter(|_| self.pending.len() > self.batch_len).unwrap_or(f32::NEG_INFINITY);
        self.batch_len = self.batch_len.saturating_mul(8);
        let is_in_batch = |it: &mut Candidate| it.key.partial_cmp(&cutoff) != Some(Ordering::Less);
        for candidate in self.pending.extract_if(.., is_in_batch) {
            let is_played = self.ranking.preference.tracks[candidate.position].is_played;
            (if is_played { &mut self.played } else { &mut self.unplayed }).push(candidate);
        }
    }

    fn pop_candidate(&mut self) -> Option<Candidate> {
        let is_unplayed_due =
            self.diversity.is_some() && self.played_run_len + 1 >= PICKS_PER_UNPLAYED_PICK;
        while self.unplayed.is_empty() && (is_unplayed_due || self.played.is_empty()) {
            if !self.pending.is_empty() {
                self.load_batch();
            } else if !self.played.is_empty() {
                break;
            } else if !self.deferred.is_empty() && self.diversity.as_mut()?.relax_artist_cap() {
                let deferred = std::mem::take(&mut self.deferred);
                self.set_candidates(deferred);
            } else {
                return None;
            }
        }
        match is_unplayed_due || self.unplayed.peek() > self.played.peek() {
            true => self.unplayed.pop().or_else(|| self.played.pop()),
            false => self.played.pop(),
        }
    }
}
