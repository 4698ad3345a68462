//! Scores every track for each term of a request, and decides which tracks fit it.

use std::collections::BTreeMap;

use super::request::{Request, Seed};
use super::words::{Label, Term};
use crate::Result;
use crate::math::{find_nth_largest, logit, sigmoid};
use crate::personal::{Evidence, UserScorer, compute_similarities};
use crate::storage::TrackIndex;

/// Moods and tags are seldom all clear at once, so among several terms this share of the threshold
/// is enough.
const COMBINED_THRESHOLD_FACTOR: f32 = 0.5;
/// A track is similar to a seed from this many standard deviations above the library's mean.
const MIN_SIMILARITY: f32 = 0.25;
/// This share of the library, its best for a context, can substitute for the clear fits.
const SUBSTITUTE_SHARE: f32 = 0.29;
/// A substitute's logit is at most this far below the threshold's: a score of 0.4 for one of 0.6.
const MAX_SUBSTITUTE_DEFICIT: f32 = 0.81;
const SUBSTITUTE_SAMPLE_SIZE: usize = 2_048;
/// A context is filled with substitutes up to this many tracks if the library is narrow for it.
const MIN_CONTEXT_TRACKS: usize = 50;
/// A library is narrow for a context that under this share of its music clearly fits.
const NARROW_SHARE: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Eligibility {
    Excluded,
    /// It can replace an included track that the user likes less.
    Substitute,
    Included,
}

/// Every track's result for one term, by position.
#[derive(Default)]
pub(super) struct TermScores {
    pub(super) name: String,
    pub(super) scores: Vec<f32>,
    pub(super) eligibility: Vec<Eligibility>,
    /// From this score, a track clearly fits.
    pub(super) threshold: f32,
    /// The lowest score of a substitute, before the user's examples of a context.
    pub(super) gate: f32,
    pub(super) negated: bool,
    pub(super) evidence: BTreeMap<usize, Evidence>,
}

impl TermScores {
    fn from_logits(name: &str, logits: Vec<f32>, threshold: f32, negated: bool) -> Self {
        Self::new(name, logits.into_iter().map(sigmoid).collect(), threshold, negated)
    }

    fn new(name: &str, mut scores: Vec<f32>, threshold: f32, negated: bool) -> Self {
        let (mut name, mut threshold) = (String::from(name), threshold);
        if negated {
            (name, threshold) = (format!("not {name}"), 1.0 - threshold);
            scores.iter_mut().for_each(|score| *score = 1.0 - *score);
        }
        let judge = |&score: &f32| match score >= threshold {
            true => Eligibility::Included,
            false => Eligibility::Excluded,
        };
        let eligibility = scores.iter().map(judge).collect();
        Self { name, scores, eligibility, threshold, gate: threshold, negated, ..Self::default() }
    }

    /// Marks the best tracks by `base_scores` as substitutes. It includes some of them if the library
    /// is narrow, or if the user's history would leave too few tracks.
    fn add_substitutes(&mut self, index: &TrackIndex, base_scores: &[f32]) {
        let sample = index.sample_positions(SUBSTITUTE_SAMPLE_SIZE);
        let rank = (SUBSTITUTE_SHARE * sample.len() as f32) as usize;
        let cutoff = find_nth_largest(sample.iter().map(|&p| base_scores[p]), rank);
        let threshold = self.threshold;
        let lowest_gate = sigmoid(logit(threshold) - MAX_SUBSTITUTE_DEFICIT);
        let gate = cutoff.unwrap_or(threshold).max(lowest_gate).min(threshold);
        // Slightly lower, so that the last substitute is above it.
        self.gate = 0.995 * gate;

        let (mut substitutes, mut music_count, mut base_count, mut included_count) =
            (Vec::new(), 0, 0, 0);
        for &position in index.list_music_positions() {
            music_count += 1;
            base_count += usize::from(base_scores[position] >= threshold);
            if self.eligibility[position] == Eligibility::Included {
                included_count += 1;
            } else if base_scores[position] >= gate
                && self.evidence.get(&position).is_none_or(|evidence| evidence.lesson.is_none())
            {
                self.eligibility[position] = Eligibility::Substitute;
                substitutes.push(position);
            }
        }
        let is_narrow = (base_count as f32) < NARROW_SHARE * music_count as f32;
        let min_count = MIN_CONTEXT_TRACKS.min(if is_narrow { music_count } else { base_count });
        if let Some(missing_count @ 1..) = min_count.checked_sub(included_count) {
            substitutes.sort_by(|&a, &b| self.scores[b].total_cmp(&self.scores[a]));
            for position in substitutes.into_iter().take(missing_count) {
                self.eligibility[position] = Eligibility::Included;
            }
        }
    }
}

/// The scores of `terms`, and then of the request's seeds.
pub(super) fn score_terms(
    scorer: &UserScorer,
    terms: &[Term],
    request: &Request,
) -> Result<Vec<TermScores>> {
    let positive_count =
        terms.iter().filter(|term| !term.negated).count() + request.like.len().min(1);
    let seeds = [(&request.like, false), (&request.unlike, true)].into_iter();
    let seeds = seeds.filter(|(seeds, _)| !seeds.is_empty());
    let words = terms.iter().map(|term| score_term(scorer, term, positive_count > 1));
    words.chain(seeds.map(|(seeds, negated)| score_seeds(&scorer.index, seeds, negated))).collect()
}

fn score_seeds(index: &TrackIndex, seeds: &[Seed], negated: bool) -> Result<TermScores> {
    let mut logits = compute_similarities(index, seeds.iter().map(|seed| &seed.embedding[..]))?;
    logits.iter_mut().for_each(|logit| *logit -= MIN_SIMILARITY);
    Ok(TermScores::from_logits("alike", logits, 0.5, negated))
}

fn score_term(scorer: &UserScorer, term: &Term, is_combined: bool) -> Result<TermScores> {
    let model = scorer.model;
    let (logits, labels) = match term.label {
        Label::Context(context) => return score_context(scorer, term, context),
        Label::Mood(mood) => (scorer.compute_mood_logits(mood)?, &model.manifest.moods),
        Label::Tag(tag) => (scorer.compute_head_logits(&model.tag_head, tag), &model.manifest.tags),
    };
    let is_relaxed = is_combined && labels.threshold < 0.5 && !term.negated;
    let threshold = labels.threshold * if is_relaxed { COMBINED_THRESHOLD_FACTOR } else { 1.0 };
    Ok(TermScores::from_logits(&term.name, logits, threshold, term.negated))
}

fn score_context(scorer: &UserScorer, term: &Term, context: usize) -> Result<TermScores> {
    let preference = scorer.load_context_preference(context)?;
    let base_scores = scorer.compute_base_scores(context)?;
    let adapted = preference.adjust_scores(&scorer.index, &base_scores);
    let threshold = scorer.model.manifest.contexts.threshold;
    let mut scores = TermScores::new(&term.name, adapted, threshold, term.negated);
    scores.evidence = preference.evidence;
    if scorer.has_base_model(context) && !term.negated {
        scores.add_substitutes(&scorer.index, &base_scores);
    }
    Ok(scores)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the included tracks and the substitutes of 100 tracks with evenly spaced base scores.
    fn count_eligible(lowest: f32, highest: f32, adaptation: f32) -> [usize; 2] {
        let index = TrackIndex::from_embeddings((0..100).map(|_| vec![0.0, 1.0]));
        let scores = (0..100).map(|rank| lowest + (highest - lowest) * rank as f32 / 99.0);
        let base_scores = Vec::from_iter(scores);
        let logits = base_scores.iter().map(|&score| logit(score) + adaptation).collect();
        let mut term = TermScores::from_logits("work", logits, 0.6, false);
        term.add_substitutes(&index, &base_scores);
        [Eligibility::Included, Eligibility::Substitute]
            .map(|level| term.eligibility.iter().filter(|&&it| it == level).count())
    }

    #[test]
    fn broad_library_includes_only_clear_fits() {
        assert_eq!(count_eligible(0.0, 0.7, 0.0), [15, 15]);
    }

    #[test]
    fn narrow_library_includes_its_best_tracks_unless_they_are_poor_fits() {
        assert_eq!(count_eligible(0.3, 0.5, 0.0), [30, 0]);
        assert_eq!(count_eligible(0.2, 0.39, 0.0), [0, 0]);
    }

    #[test]
    fn adaptation_does_not_empty_a_context() {
        assert_eq!(count_eligible(0.0, 0.7, -5.0), [15, 15]);
    }
}
