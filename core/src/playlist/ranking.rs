//! Combines a track's fit to a query with the user's preference for it.
//!
//! The *margin* is the logit of where the fit lies between the gate and 1. Preference is added to
//! it, so no preference moves a track across the gate.

use std::sync::Arc;

use super::terms::{Eligibility, TermScores};
use super::types::Pick;
use crate::math::{logit, sigmoid};
use crate::personal::Preference;
use crate::storage::RecordingId;
use crate::track::Track;

/// Added to the key of a track below the gate. It exceeds the range of all other terms.
const BELOW_GATE_OFFSET: f32 = -200.0;
/// Keeps a taught track ahead of those that the user merely likes.
const TAUGHT_PREFERENCE: f32 = 3.0;
/// The least jitter for a user with a history, whose keys vary more.
const PERSONAL_JITTER: f32 = 0.18;

/// How much the fit counts, in the units of [`Preference`].
#[derive(Clone, Copy)]
pub(super) struct Weights {
    margin: f32,
    /// The scale of the Gumbel noise. Taking the highest keys then samples without replacement, with
    /// probabilities in proportion to `exp(key / jitter)`.
    jitter: f32,
}

impl Weights {
    /// A context says little about the style, which preference then decides.
    pub(super) const CONTEXTS: Self = Self { margin: 0.22, jitter: 0.07 };
    /// A mood or a tag describes the music itself.
    pub(super) const LABELS: Self = Self { margin: 1.5, jitter: 0.45 };
    pub(super) const SEEDS: Self = Self { margin: 3.0, jitter: 0.07 };
}

pub(super) struct Ranking {
    terms: Vec<TermScores>,
    pub(super) preference: Arc<Preference>,
    /// The geometric mean of the terms' gates.
    gate: f32,
    weights: Weights,
}

impl Ranking {
    pub(super) fn new(
        terms: Vec<TermScores>,
        preference: Arc<Preference>,
        mut weights: Weights,
    ) -> Self {
        if !preference.history.is_empty() {
            weights.jitter = weights.jitter.max(PERSONAL_JITTER);
        }
        let gate = compute_geometric_mean(terms.iter().map(|term| term.gate));
        Self { terms, preference, gate: gate.clamp(f32::EPSILON, 1.0 - f32::EPSILON), weights }
    }

    pub(super) fn get_eligibility(&self, position: usize) -> Eligibility {
        let levels = self.terms.iter().map(|term| term.eligibility[position]);
        levels.min().unwrap_or(Eligibility::Included)
    }

    /// True if the user taught that the track fits a context that the query asks for.
    pub(super) fn is_taught(&self, position: usize) -> bool {
        let mut requested = self.terms.iter().filter(|term| !term.negated);
        requested.any(|term| term.evidence.get(&position).is_some_and(|e| e.lesson == Some(true)))
    }

    /// Orders tracks as their scores do.
    pub(super) fn compute_key(&self, position: usize) -> f32 {
        let (is_above_gate, margin) = self.compute_personal_margin(position);
        self.weights.margin * margin + if is_above_gate { 0.0 } else { BELOW_GATE_OFFSET }
    }

    /// What a playlist or a radio adds to the key: exposure, and jitter that depends only on
    /// `random_seed` and `recording`.
    pub(super) fn compute_variation(
        &self,
        position: usize,
        recording: i64,
        random_seed: u64,
    ) -> f32 {
        let hash = xxhash_rust::xxh3::xxh3_64_with_seed(&recording.to_le_bytes(), random_seed);
        let uniform = ((hash >> 41) as f32 + 0.5) / (1 << 23) as f32;
        self.preference.tracks[position].exposure
            - self.weights.jitter * estimate_ln(-estimate_ln(uniform))
    }

    /// `is_varied` is true if the variation counted.
    pub(super) fn create_pick(&self, position: usize, track: Track, is_varied: bool) -> Pick {
        let is_relative = |term: &TermScores| {
            term.scores[position] < term.threshold
                && term.eligibility[position] != Eligibility::Excluded
        };
        let explain_term = |term: &TermScores| {
            let note = match term.evidence.get(&position) {
                Some(evidence) if evidence.lesson.is_some() => " (you taught it)",
                _ if is_relative(term) => " (relative to your library)",
                Some(evidence) if evidence.in_playlist => " (in your playlist)",
                Some(evidence) if evidence.play_count > evidence.skip_count => {
                    " (you play it then)"
                }
                _ => "",
            };
            format!("{} {:.2}{note}", term.name, term.scores[position])
        };
        let why = self
            .terms
            .iter()
            .map(explain_term)
            .chain(self.preference.explain(position, RecordingId(track.recording)));
        Pick {
            track,
            score: self.compute_score(position),
            why: why
                .chain(self.preference.explain_exposure(position).filter(|_| is_varied))
                .collect(),
            is_relative: self.terms.iter().any(is_relative),
        }
    }

    fn compute_score(&self, position: usize) -> f32 {
        if self.preference.history.is_empty() {
            return self.compute_fit(position);
        }
        match self.compute_personal_margin(position) {
            (_, margin) if self.terms.is_empty() => sigmoid(self.weights.margin * margin),
            (true, margin) => self.gate + (1.0 - self.gate) * sigmoid(margin),
            (false, margin) => self.gate * sigmoid(margin),
        }
    }

    fn compute_fit(&self, position: usize) -> f32 {
        compute_geometric_mean(self.terms.iter().map(|term| term.scores[position]))
    }

    /// Also returns whether the track is above the gate. Below it, the margin is between 0 and the gate.
    fn compute_personal_margin(&self, position: usize) -> (bool, f32) {
        let (is_above_gate, margin) = match self.compute_fit(position) {
            _ if self.terms.is_empty() => (true, 0.0),
            fit if fit >= self.gate => (true, logit((fit - self.gate) / (1.0 - self.gate))),
            fit => (false, logit(fit / self.gate)),
        };
        if self.preference.history.is_empty() {
            return (is_above_gate, margin);
        }
        let preference = self.preference.tracks[position].score
            + TAUGHT_PREFERENCE * f32::from(self.is_taught(position));
        (is_above_gate, margin + preference / self.weights.margin)
    }
}

/// Within 0.06 for a positive `value`. A float's bits are a piecewise linear logarithm of it.
fn estimate_ln(value: f32) -> f32 {
    let offset_bits = value.to_bits().cast_signed() - 1f32.to_bits().cast_signed();
    offset_bits as f32 * (std::f32::consts::LN_2 / (1 << 23) as f32)
}

/// 1 for no `values`.
fn compute_geometric_mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    match (values.len(), values.product::<f32>()) {
        (0 | 1, product) => product,
        (count, product) => product.powf((count as f32).recip()),
    }
}
