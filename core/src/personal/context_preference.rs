//! Adjusts one context's logits by the user's examples.

use std::collections::BTreeMap;

use super::context_adapter::{BASE_MODEL_PRIOR_WEIGHT, ContextAdapter};
use super::evidence::Evidence;
use super::taste::{MIN_TASTE_SIZE, Taste, find_tastes, keep_heaviest, merge_affinities};
use crate::math::{logit, sigmoid};
use crate::storage::{RecordingId, TrackIndex};

/// The context threshold for which the adapter's logits are calibrated.
const CALIBRATED_THRESHOLD: f32 = 0.6;
/// The change of an example's own logit for a weight of 1.
const EXAMPLE_GAIN: f32 = 2.0;
/// A lesson holds its track's logit at least this far from 0, on its side.
const LESSON_LOGIT: f32 = 3.0;

/// What the user's history says of one context.
pub(crate) struct ContextPreference {
    /// One for each taste among the positive examples. They have equal base model weights.
    adapters: Vec<ContextAdapter>,
    tastes: Vec<Taste>,
    /// Fitted on the negative examples, with its gain. It only lowers logits, so that skipping
    /// metal does not make lullabies fit a workout.
    negative_adapter: Option<(ContextAdapter, f32)>,
    /// By position. Every copy of a recording has its evidence.
    pub(crate) evidence: BTreeMap<usize, Evidence>,
    threshold_shift: f32,
}

impl ContextPreference {
    /// `threshold` is the bundle's. The learnt logits are shifted by its distance from the
    /// calibrated one, so that the same tracks pass it whatever the bundle's activation is.
    pub(super) fn fit(
        index: &TrackIndex,
        evidence_by_recording: &BTreeMap<RecordingId, Evidence>,
        has_base_model: bool,
        threshold: f32,
    ) -> Self {
        let (mut evidence, mut positives, mut negatives) =
            (BTreeMap::new(), Vec::new(), Vec::new());
        for (&recording, &item) in evidence_by_recording {
            let is_ranked = |p: &usize| index.entries[*p].is_music || item.lesson == Some(true);
            let positions = index.find_copies(recording).iter().copied().filter(is_ranked);
            let examples = if item.get_weight() > 0.0 { &mut positives } else { &mut negatives };
            let example = positions.clone().next().map(|p| (p, item.get_weight().abs()));
            examples.extend(example.filter(|&(_, weight)| weight > 0.0));
            evidence.extend(positions.map(|position| (position, item)));
        }
        let [positive_weight, negative_weight] =
            [&positives, &negatives].map(|it| it.iter().map(|&(_, weight)| weight).sum::<f32>());
        keep_heaviest(&mut positives);
        keep_heaviest(&mut negatives);
        let fit_adapter = |examples: &mut dyn Iterator<Item = (usize, f32)>, has_base_model| {
            let examples =
                examples.map(|(position, weight)| (index.get_embedding(position), weight));
            ContextAdapter::fit(index.get_statistics(), examples, has_base_model)
        };

        let factors = positives.iter().map(|&(p, weight)| (index.get_factors(p), weight));
        let tastes = find_tastes(&Vec::from_iter(factors), MIN_TASTE_SIZE);
        let fit_taste = |taste: &Taste| {
            let members = taste.members.iter().map(|&member| positives[member]);
            fit_adapter(&mut members.map(|(p, weight)| (p, weight / taste.share)), has_base_model)
        };
        let mut adapters: Vec<ContextAdapter> = tastes.iter().map(fit_taste).collect();
        if adapters.is_empty() && !has_base_model {
            adapters.push(fit_adapter(&mut std::iter::empty(), false));
        }
        let prior_weight = f32::from(has_base_model) * BASE_MODEL_PRIOR_WEIGHT;
        let negative_adapter = (!negatives.is_empty()).then(|| {
            let gain = negative_weight / (negative_weight + positive_weight + prior_weight);
            (fit_adapter(&mut negatives.iter().copied(), false), gain)
        });
        let threshold_shift = logit(threshold) - logit(CALIBRATED_THRESHOLD);
        Self { adapters, tastes, negative_adapter, evidence, threshold_shift }
    }

    /// True if the bundle's context applies unchanged.
    pub(super) fn is_neutral(&self) -> bool {
        self.adapters.is_empty() && self.evidence.is_empty()
    }

    /// Every track's adapted score.
    pub(crate) fn adjust_scores(&self, index: &TrackIndex, base_scores: &[f32]) -> Vec<f32> {
        if self.is_neutral() {
            return base_scores.to_vec();
        }
        let mut logits: Vec<f32> = base_scores.iter().copied().map(logit).collect();
        self.adjust_logits(index, &mut logits);
        logits.into_iter().map(sigmoid).collect()
    }

    fn adjust_logits(&self, index: &TrackIndex, logits: &mut [f32]) {
        let negative_adapter = self.negative_adapter.as_ref().map(|(adapter, _)| adapter);
        let adapters = Vec::from_iter(self.adapters.iter().chain(negative_adapter));
        let weight_rows = Vec::from_iter(adapters.iter().map(|adapter| &adapter.weights[..]));
        let mut columns = index.project_embeddings(&weight_rows);
        for (column, adapter) in columns.iter_mut().zip(adapters) {
            column.iter_mut().for_each(|product| *product -= adapter.mean_product);
        }
        let negatives = negative_adapter.and_then(|_| columns.pop()).unwrap_or_default();
        let positives = merge_affinities(columns, &self.tastes);
        for (position, logit) in logits.iter_mut().enumerate() {
            let affinities = [&positives, &negatives].map(|it| it.get(position).copied());
            *logit = self.combine_affinities(*logit, affinities);
        }
        for &position in self.evidence.keys() {
            logits[position] = self.apply_evidence(position, logits[position]);
        }
    }

    /// The adapted logit of one embedding, before its own evidence.
    pub(super) fn adjust_logit(&self, base_logit: f32, embedding: &[f32]) -> f32 {
        let positive =
            self.adapters.iter().map(|it| it.compute_affinity(embedding)).reduce(f32::max);
        let negative = self.negative_adapter.as_ref().map(|(it, _)| it.compute_affinity(embedding));
        self.combine_affinities(base_logit, [positive, negative])
    }

    fn combine_affinities(&self, base_logit: f32, [positive, negative]: [Option<f32>; 2]) -> f32 {
        let logit = self.adapters.first().map_or(base_logit, |adapter| {
            let shift = (1.0 - adapter.base_model_weight) * self.threshold_shift;
            adapter.blend_logit(base_logit) + shift + positive.unwrap_or(0.0)
        });
        let gain = self.negative_adapter.as_ref().map_or(0.0, |&(_, gain)| gain);
        logit - gain * negative.unwrap_or(0.0).max(0.0)
    }

    /// Adjusts the logit of the track at `position` by its own history.
    pub(super) fn apply_evidence(&self, position: usize, logit: f32) -> f32 {
        let Some(evidence) = self.evidence.get(&position) else { return logit };
        let logit = logit + EXAMPLE_GAIN * evidence.get_weight();
        match evidence.lesson {
            Some(true) => logit.max(LESSON_LOGIT + self.threshold_shift.max(0.0)),
            Some(false) => logit.min(-LESSON_LOGIT + self.threshold_shift.min(0.0)),
            None => logit,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::sigmoid;

    /// Tracks 0 to 9 are one cluster, and tracks 10 to 39 another.
    fn create_index() -> TrackIndex {
        let mut random = fastrand::Rng::with_seed(1);
        TrackIndex::from_embeddings((0..40).map(|position| {
            let centre = |dimension: usize| f32::from((position < 10) == (dimension < 8));
            (0..16).map(|dimension| centre(dimension) + 0.2 * random.f32()).collect()
        }))
    }

    /// Returns the positions that pass `threshold`. A `base_logit` of `None` is a user's own context.
    fn list_matches(
        evidence: &[(i64, Evidence)],
        base_logit: Option<f32>,
        threshold: f32,
    ) -> Vec<usize> {
        let index = create_index();
        let evidence = evidence.iter().map(|&(id, item)| (RecordingId(id), item)).collect();
        let mut logits = [base_logit.unwrap_or(0.0); 40];
        ContextPreference::fit(&index, &evidence, base_logit.is_some(), threshold)
            .adjust_logits(&index, &mut logits);
        (0..40).filter(|&position| sigmoid(logits[position]) >= threshold).collect()
    }

    fn create_lesson(fits: bool) -> Evidence {
        Evidence { lesson: Some(fits), ..Evidence::default() }
    }

    #[test]
    fn taught_context_matches_the_cluster_of_its_examples_at_any_threshold() {
        let lessons = [0, 1, 2].map(|id| (id, create_lesson(true)));
        for threshold in [0.15, 0.6, 0.8] {
            assert_eq!(list_matches(&lessons, None, threshold), Vec::from_iter(0..10));
        }
    }

    #[test]
    fn lesson_overrides_plays_and_the_base_model() {
        let rejected = Evidence { play_count: 50, ..create_lesson(false) };
        assert!(!list_matches(&[(3, rejected)], Some(20.0), 0.6).contains(&3));
        let accepted = Evidence { skip_count: 50, ..create_lesson(true) };
        assert_eq!(list_matches(&[(3, accepted)], Some(-20.0), 0.6), [3]);
    }

    #[test]
    fn negative_examples_raise_no_other_track() {
        let lessons = Vec::from_iter((0..10).map(|id| (id, create_lesson(false))));
        assert!(list_matches(&lessons, Some(0.3), 0.6).is_empty());
    }

    #[test]
    fn logits_are_unchanged_without_evidence() {
        let (index, mut logits) = (create_index(), [0.5; 40]);
        ContextPreference::fit(&index, &BTreeMap::new(), true, 0.15)
            .adjust_logits(&index, &mut logits);
        assert_eq!(logits[..], [0.5; 40][..]);
    }
}
