//! The results of training and export, for the report.

use serde::{Deserialize, Serialize};

use crate::io::labelled::LabelTable;
use crate::pipeline::config::Mlp;
use crate::pipeline::metrics::Scored;
use crate::pipeline::moods::MatchCounts;

#[derive(Default)]
pub(crate) struct Results {
    pub device: String,
    pub contexts: Vec<ModelResult>,
    /// The number of pairs excluded from every model because some model had no input for them.
    pub unreadable_pairs: usize,
    pub moods: Option<MoodResults>,
    pub exports: Vec<Export>,
}

pub(crate) struct ModelResult {
    pub name: String,
    pub reads: InputKind,
    pub history: History,
    pub test: Scored,
    pub trials: Vec<(Mlp, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum InputKind {
    Audio,
    Listening,
    Both,
    Other,
}

pub(crate) struct MoodResults {
    pub matching: MatchCounts,
    pub truth: LabelTable,
    pub consistency: Vec<f64>,
    pub models: Vec<ModelResult>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct History {
    pub epochs: Vec<Epoch>,
    pub best_epoch: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Epoch {
    pub train_loss: f64,
    pub validation_loss: f64,
    pub validation_ap: f64,
}

/// Compares a bundle in core with its libtorch model, on the validation and test examples.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Export {
    pub name: String,
    pub bytes: usize,
    pub float_auc: f64,
    pub bundle_auc: f64,
    pub mean_score_gap: f64,
    pub is_fine_tuned: bool,
    pub is_refused: bool,
    /// The fraction of the listening factors' variance that its item map explains, and the AUC with
    /// users folded in from their plays, as on a device.
    pub fold_in: Option<(f64, f64)>,
}
