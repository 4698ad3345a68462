//! The context paper's protocols (its section 3), for any system's predictions.

mod intervals;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::io::labelled::{LabelTable, Pair};
use crate::stats::{auc, average_precision, mean};
pub(crate) use intervals::{Estimate, bootstrap};

/// Predictions joined with their ground truth.
#[derive(Clone)]
pub(crate) struct Scored {
    pub labels: Vec<String>,
    pub rows: Vec<ScoredPair>,
}

#[derive(Clone)]
pub(crate) struct ScoredPair {
    pub song: String,
    pub user: String,
    pub truth: Vec<bool>,
    pub scores: Vec<f64>,
}

#[derive(Serialize)]
pub(crate) struct ProtocolMetrics {
    pub mo_mg: LabelMetrics,
    pub mo_sg: LabelMetrics,
    pub so_sg: LabelMetrics,
    pub per_user: UserMetrics,
    pub macro_ap: f64,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct LabelMetrics {
    pub auc: f64,
    pub recall: f64,
    pub precision: f64,
    pub f1: f64,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct UserMetrics {
    pub accuracy: f64,
    pub recall: f64,
    pub precision: f64,
    pub f1: f64,
}

/// Evaluates the CSV file `scores` against the CSV file `truth`. Returns a text table, or JSON.
pub fn score_predictions(
    truth: &Path,
    scores: &Path,
    threshold: f64,
    as_json: bool,
) -> Result<String> {
    ensure!(threshold.is_finite(), "`threshold` must be finite; got {threshold}");
    let metrics = Scored::read(truth, scores)?.compute_metrics(threshold);
    Ok(if as_json { serde_json::to_string(&metrics)? + "\n" } else { metrics.to_string() })
}

impl Scored {
    pub(crate) fn read(truth: &Path, scores: &Path) -> Result<Self> {
        Self::join(&LabelTable::read_truth(truth)?, LabelTable::read_scores(scores)?)
            .with_context(|| scores.display().to_string())
    }

    /// By song and user, in any order. Every pair of the truth needs scores.
    pub(crate) fn join(truth: &LabelTable, scores: LabelTable) -> Result<Self> {
        let scores = scores.reorder_columns(&truth.labels)?;
        let mut scores_by_pair = HashMap::new();
        for Pair { song, user, values } in &scores.rows {
            let previous_scores = scores_by_pair.insert((song, user), values);
            ensure!(
                previous_scores.is_none_or(|previous_scores| previous_scores == values),
                "song {song:?} and user {user:?} must have one set of scores; got two that differ"
            );
        }
        let row = |Pair { song, user, values }: &Pair| {
            let scores = scores_by_pair.get(&(song, user)).with_context(|| {
                format!("expected scores for song {song:?} and user {user:?}; got no row")
            })?;
            let truth = values.iter().map(|&value| value > 0.0).collect();
            Ok(ScoredPair {
                song: song.clone(),
                user: user.clone(),
                truth,
                scores: scores.to_vec(),
            })
        };
        Ok(Self {
            labels: truth.labels.clone(),
            rows: truth.rows.iter().map(row).collect::<Result<_>>()?,
        })
    }

    pub(crate) fn row_refs(&self) -> Vec<&ScoredPair> {
        self.rows.iter().collect()
    }

    pub(crate) fn compute_metrics(&self, threshold: f64) -> ProtocolMetrics {
        let (rows, tracks) = (self.row_refs(), self.merge_by_track());
        ProtocolMetrics {
            mo_mg: LabelMetrics::mean(&compute_label_metrics(&tracks.row_refs(), Some(threshold))),
            mo_sg: LabelMetrics::mean(&compute_label_metrics(&rows, Some(threshold))),
            so_sg: LabelMetrics::mean(&compute_label_metrics(&rows, None)),
            per_user: UserMetrics::mean(
                self.group_by(|row| &row.user).iter().map(|rows| UserMetrics::from_user_rows(rows)),
            ),
            macro_ap: mean(compute_label_aps(&rows).into_iter().map(zero_if_not_finite)),
        }
    }

    /// A row for each track, with all the labels that its users gave it, and their mean scores.
    pub(crate) fn merge_by_track(&self) -> Self {
        let labels = 0..self.labels.len();
        let merge_rows = |rows: Vec<&ScoredPair>| ScoredPair {
            truth: labels.clone().map(|label| rows.iter().any(|row| row.truth[label])).collect(),
            // As an offset from the first, so that equal scores stay exactly equal, and tie.
            scores: labels
                .clone()
                .map(|l| {
                    rows[0].scores[l]
                        + mean(rows.iter().map(|row| row.scores[l] - rows[0].scores[l]))
                })
                .collect(),
            ..rows[0].clone()
        };
        Self {
            labels: self.labels.clone(),
            rows: self.group_by(|row| &row.song).into_iter().map(merge_rows).collect(),
        }
    }

    pub(crate) fn group_by<'a>(
        &'a self,
        get_key: impl Fn(&'a ScoredPair) -> &'a String,
    ) -> Vec<Vec<&'a ScoredPair>> {
        let mut groups: BTreeMap<&String, Vec<&ScoredPair>> = BTreeMap::new();
        self.rows.iter().for_each(|row| groups.entry(get_key(row)).or_default().push(row));
        groups.into_values().collect()
    }
}

impl ScoredPair {
    /// With no threshold only the best label is predicted: the first, if several tie.
    fn predicts(&self, label: usize, threshold: Option<f64>) -> bool {
        let label_score = self.scores[label];
        let is_best = || {
            self.scores[..label].iter().all(|&s| s < label_score)
                && self.scores[label..].iter().all(|&s| s <= label_score)
        };
        threshold.map_or_else(is_best, |threshold| label_score >= threshold)
    }
}

fn zero_if_not_finite(ratio: f64) -> f64 {
    if ratio.is_finite() { ratio } else { 0.0 }
}

fn compute_ranking_metric(rows: &[&ScoredPair], metric: fn(&[f64], &[bool]) -> f64) -> Vec<f64> {
    let label = |label: usize| {
        let (scores, truth): (Vec<_>, Vec<_>) =
            rows.iter().map(|row| (row.scores[label], row.truth[label])).unzip();
        metric(&scores, &truth)
    };
    (0..rows.first().map_or(0, |row| row.truth.len())).map(label).collect()
}

/// NaN for a label that no row has.
pub(crate) fn compute_label_aps(rows: &[&ScoredPair]) -> Vec<f64> {
    compute_ranking_metric(rows, average_precision)
}

/// The mean over labels with a defined AP, so that a label absent from a small set does not count
/// as 0.
pub(crate) fn macro_ap(rows: &[&ScoredPair]) -> f64 {
    mean(compute_label_aps(rows).into_iter().filter(|ap| ap.is_finite()))
}

pub(crate) fn macro_auc(rows: &[&ScoredPair]) -> f64 {
    mean(compute_ranking_metric(rows, auc).into_iter().filter(|auc| auc.is_finite()))
}

pub(crate) fn compute_label_metrics(
    rows: &[&ScoredPair],
    threshold: Option<f64>,
) -> Vec<LabelMetrics> {
    let compute_for_label = |(label, auc): (usize, f64)| {
        let UserMetrics { recall, precision, f1, .. } =
            UserMetrics::from_label(rows, label, threshold);
        LabelMetrics { auc: zero_if_not_finite(auc), recall, precision, f1 }
    };
    compute_ranking_metric(rows, auc).into_iter().enumerate().map(compute_for_label).collect()
}

impl LabelMetrics {
    pub(crate) fn to_array(self) -> [f64; 4] {
        [self.auc, self.recall, self.precision, self.f1]
    }

    pub(crate) fn mean(label_metrics: &[Self]) -> Self {
        let [auc, recall, precision, f1] = [0, 1, 2, 3]
            .map(|index| mean(label_metrics.iter().map(|metrics| metrics.to_array()[index])));
        Self { auc, recall, precision, f1 }
    }
}

impl UserMetrics {
    /// One user's metrics, from the top label of each of their pairs, over the contexts that they
    /// have.
    pub(crate) fn from_user_rows(rows: &[&ScoredPair]) -> Option<Self> {
        let own = (0..rows[0].truth.len()).filter(|&label| rows.iter().any(|row| row.truth[label]));
        let own: Vec<_> = own.map(|label| Some(Self::from_label(rows, label, None))).collect();
        (!own.is_empty()).then(|| Self::mean(own))
    }

    fn from_label(rows: &[&ScoredPair], label: usize, threshold: Option<f64>) -> Self {
        let mut counts = [[0.0; 2]; 2];
        rows.iter().for_each(|row| {
            counts[usize::from(row.truth[label])][usize::from(row.predicts(label, threshold))] +=
                1.0
        });
        let [[true_negatives, false_positives], [false_negatives, true_positives]] = counts;
        Self {
            accuracy: (true_positives + true_negatives) / rows.len() as f64,
            recall: zero_if_not_finite(true_positives / (true_positives + false_negatives)),
            precision: zero_if_not_finite(true_positives / (true_positives + false_positives)),
            f1: zero_if_not_finite(
                2.0 * true_positives / (2.0 * true_positives + false_negatives + false_positives),
            ),
        }
    }

    pub(crate) fn to_array(self) -> [f64; 4] {
        [self.accuracy, self.recall, self.precision, self.f1]
    }

    pub(crate) fn mean(all: impl IntoIterator<Item = Option<Self>>) -> Self {
        let all: Vec<[f64; 4]> = all.into_iter().flatten().map(Self::to_array).collect();
        let [accuracy, recall, precision, f1] = [0, 1, 2, 3]
            .map(|index| zero_if_not_finite(mean(all.iter().map(|metrics| metrics[index]))));
        Self { accuracy, recall, precision, f1 }
    }
}

impl std::fmt::Display for ProtocolMetrics {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(formatter, "               AUC    recall precision        F1")?;
        let rows = [("MO-MG", self.mo_mg), ("MO-SG", self.mo_sg), ("SO-SG", self.so_sg)];
        for (name, LabelMetrics { auc, recall, precision, f1 }) in rows {
            writeln!(formatter, "{name:<8}{auc:>10.4}{recall:>10.4}{precision:>10.4}{f1:>10.4}")?;
        }
        let UserMetrics { accuracy, recall, precision, f1 } = self.per_user;
        writeln!(formatter, "per user{:>10}{recall:>10.4}{precision:>10.4}{f1:>10.4}\n", "")?;
        writeln!(
            formatter,
            "Per-user accuracy is {accuracy:.4}, and macro average precision {:.4}.",
            self.macro_ap
        )
    }
}
