//! The tracks that a request allows, with their ranking keys.

use std::cmp::Ordering;

use super::diversity::Kind;
use super::ranking::{Ranking, Weights};
use super::request::Request;
use super::terms::{Eligibility, score_terms};
use super::words::{self, Label, Term};
use crate::Result;
use crate::personal::UserScorer;
use crate::storage::TrackIndex;

/// A track is a jingle if it is shorter than both this and a quarter of the library's median.
const MAX_JINGLE_S: f32 = 45.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// Every track and copy, whether it fits or not, with no variation.
    Ranked,
    /// As many tracks as fit with no history.
    Playlist,
    /// Every track that fits, and every substitute.
    Radio,
}

/// The better candidate is the greater. The earlier position wins a tie.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) position: usize,
    pub(super) key: f32,
}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.total_cmp(&other.key).then(other.position.cmp(&self.position))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Candidate {}

pub(super) struct Candidates {
    pub(super) ranking: Ranking,
    pub(super) tracks: Vec<Candidate>,
    pub(super) requested_kinds: Vec<Kind>,
    /// The context that the request asks for, if it asks for exactly one.
    pub(super) context: Option<String>,
}

impl Candidates {
    pub(super) fn find(scorer: &UserScorer, request: &Request, mode: Mode) -> Result<Self> {
        let (index, parsed) = (&*scorer.index, words::parse(&request.words, scorer)?);
        let terms = score_terms(scorer, &parsed.terms, request)?;
        let is_label = |term: &Term| !term.negated && !matches!(term.label, Label::Context(_));
        let weights = if !request.like.is_empty() {
            Weights::SEEDS
        } else if parsed.terms.iter().any(is_label) {
            Weights::LABELS
        } else {
            Weights::CONTEXTS
        };
        let ranking = Ranking::new(terms, scorer.get_preference()?.clone(), weights);
        let is_candidate = filter_tracks(index, request, &ranking, mode);
        let positions = (0..is_candidate.len()).filter(|&position| is_candidate[position]);
        let create_candidate =
            |position| Candidate { position, key: ranking.compute_key(position) };
        let mut tracks: Vec<Candidate> = positions.map(create_candidate).collect();
        if mode == Mode::Playlist {
            replace_with_substitutes(&mut tracks, &ranking);
        }
        if mode != Mode::Ranked {
            for Candidate { position, key } in &mut tracks {
                let recording = index.entries[*position].recording.0;
                *key += ranking.compute_variation(*position, recording, request.random_seed);
            }
        }
        let contexts = parsed.terms.into_iter();
        let contexts = contexts.filter(|it| matches!(it.label, Label::Context(_)) && !it.negated);
        let context = <[_; 1]>::try_from(Vec::from_iter(contexts)).ok().map(|[term]| term.name);
        Ok(Self { ranking, tracks, requested_kinds: parsed.requested_kinds, context })
    }
}

/// By position.
fn filter_tracks(
    index: &TrackIndex,
    request: &Request,
    ranking: &Ranking,
    mode: Mode,
) -> Vec<bool> {
    let mut is_candidate = vec![request.among.is_none(); index.get_track_count()];
    for position in request.among.iter().flatten().filter_map(|&row| index.find_position(row)) {
        is_candidate[position] = true;
    }
    let seeds = request.like.iter().chain(&request.unlike);
    for &recording in seeds.flat_map(|seed| &seed.recordings) {
        index.find_copies(recording).iter().for_each(|&position| is_candidate[position] = false);
    }
    let has_history = !ranking.preference.history.is_empty();
    let min_eligibility = match mode {
        Mode::Ranked => Eligibility::Excluded,
        Mode::Playlist if !has_history => Eligibility::Included,
        Mode::Playlist | Mode::Radio => Eligibility::Substitute,
    };
    let min_duration_s = MAX_JINGLE_S.min(index.get_median_duration_s() / 4.0);
    for (position, (is_candidate, entry)) in is_candidate.iter_mut().zip(&index.entries).enumerate()
    {
        let is_ordinary = || {
            // An app that does not know a duration gives 0.
            let is_jingle = entry.duration_s > 0.0 && entry.duration_s < min_duration_s;
            entry.is_music
                && (mode == Mode::Ranked
                    || !is_jingle && !ranking.preference.tracks[position].is_rejected)
        };
        *is_candidate = *is_candidate
            && ranking.get_eligibility(position) >= min_eligibility
            && request.tempo_bpm.iter().all(|range| range.contains(&entry.tempo_bpm))
            && (is_ordinary() || ranking.is_taught(position));
    }
    if mode != Mode::Ranked {
        for copies in index.list_copy_groups() {
            let preferred = copies.iter().copied().find(|&position| is_candidate[position]);
            copies
                .iter()
                .for_each(|&position| is_candidate[position] = Some(position) == preferred);
        }
    }
    is_candidate
}

/// Keeps the best tracks, as many as are included. So preference changes which tracks a context
/// has, and not how many.
fn replace_with_substitutes(tracks: &mut Vec<Candidate>, ranking: &Ranking) {
    let is_included =
        |it: &&Candidate| ranking.get_eligibility(it.position) == Eligibility::Included;
    let count = tracks.iter().filter(is_included).count();
    if count < tracks.len() {
        tracks.select_nth_unstable_by(count, |a, b| b.cmp(a));
        tracks.truncate(count);
    }
}
