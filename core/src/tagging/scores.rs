//! Scores by label.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::bundle::Labels;

/// A score from 0 to 1 for every label of one kind. Serialises as a map, best first.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    labels: Arc<Labels>,
    values: Vec<f32>,
}

impl Scores {
    pub(crate) fn from_logits(labels: &Arc<Labels>, logits: &[f32]) -> Self {
        Self { labels: Arc::clone(labels), values: labels.activation.apply(logits) }
    }

    pub(crate) fn from_pairs(pairs: Vec<(String, f32)>, like: &Labels) -> Self {
        let (names, values) = pairs.into_iter().unzip();
        Self { labels: Arc::new(Labels { names, ..like.clone() }), values }
    }

    /// In the order of the manifest's labels.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// `None` for an unknown label.
    pub fn get(&self, label: &str) -> Option<f32> {
        self.iter().find_map(|(name, score)| (name == label).then_some(score))
    }

    /// The score from which a label clearly applies.
    pub fn threshold(&self) -> f32 {
        self.labels.threshold
    }

    /// Every label, best first.
    pub fn ranked(&self) -> Vec<(&str, f32)> {
        let mut ranked: Vec<_> = self.iter().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    /// The labels that clearly apply, best first. There may be none.
    pub fn clear(&self) -> Vec<(&str, f32)> {
        let mut ranked = self.ranked();
        ranked.retain(|&(_, score)| score >= self.threshold());
        ranked
    }

    fn iter(&self) -> impl Iterator<Item = (&str, f32)> {
        self.labels.names.iter().map(String::as_str).zip(self.values.iter().copied())
    }
}

impl Serialize for Scores {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.ranked())
    }
}
