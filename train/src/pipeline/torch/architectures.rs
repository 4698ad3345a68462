//! The networks, as lists of steps. Training and export both follow these.

use crate::pipeline::config::{ContextModel, Contexts, Mlp, ShortChunk};
use Step::{BatchNorm, Conv, Dropout, Flatten, Linear, Pool, Relu, Standardise};

/// Pooling comes before each ReLU, which gives the same values for a quarter of the work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    /// Batch normalisation, with its epsilon.
    BatchNorm(f64),
    /// Standardises by the training set's means and deviations.
    Standardise,
    /// 3×3, padded to the same size.
    Conv(i64),
    /// The maximum of 2×2.
    Pool,
    Relu,
    Flatten,
    Linear(i64),
    Dropout(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loss {
    /// Over a softmax.
    CrossEntropy,
    /// Binary cross entropy, summed over labels.
    SummedBinary,
    MeanBinary,
}

/// The head reads the concatenation of the two branches. A branch with no steps is absent.
#[derive(Clone, Debug)]
pub(crate) struct Architecture {
    pub track: Vec<Step>,
    pub user: Vec<Step>,
    pub head: Vec<Step>,
    pub loss: Loss,
}

/// The context paper's code has TensorFlow's epsilon, and the short-chunk CNN's has PyTorch's.
const CONTEXT_NORM: Step = BatchNorm(1e-3);
const CHUNK_NORM: Step = BatchNorm(1e-5);

impl Step {
    pub(crate) fn epsilon(self) -> f64 {
        if let BatchNorm(epsilon) = self { epsilon } else { 1e-5 }
    }
}

impl Architecture {
    /// Ibrahim et al. (2020), section 4.
    pub(crate) fn for_contexts(
        model: ContextModel,
        settings: &Contexts,
        label_count: usize,
        is_multi_label: bool,
    ) -> Self {
        use ContextModel::*;
        let blocks = settings.filters.iter().flat_map(|&filters| [Conv(filters), Pool, Relu]);
        let cnn = [CONTEXT_NORM].into_iter().chain(blocks).chain([Flatten]);
        let user_branch = vec![CONTEXT_NORM, Linear(settings.user_units), Relu, CONTEXT_NORM];
        let (track, user) = match model {
            Audio => (cnn.collect(), Vec::new()),
            AudioPerPair => (cnn.chain([CONTEXT_NORM]).collect(), Vec::new()),
            AudioUser | MultiLabel => (cnn.chain([CONTEXT_NORM]).collect(), user_branch),
            UserOnly => (Vec::new(), user_branch),
            FrozenAudio => (vec![Standardise], Vec::new()),
            FrozenFusion => (vec![Standardise], user_branch),
        };
        let is_single_label = match model {
            Audio | MultiLabel => false,
            AudioUser | AudioPerPair => true,
            UserOnly | FrozenAudio | FrozenFusion => !is_multi_label,
        };
        Self {
            track,
            user,
            head: vec![
                Linear(settings.hidden_units),
                Relu,
                Dropout(settings.dropout),
                Linear(label_count as i64),
            ],
            loss: if is_single_label { Loss::CrossEntropy } else { Loss::SummedBinary },
        }
    }

    /// Korzeniowski et al. (2020), section 4.4.
    pub(crate) fn mlp(settings: &Mlp, label_count: usize) -> Self {
        let hidden = [Linear(settings.units as i64), Relu, Dropout(settings.dropout)]
            .repeat(settings.layers);
        Self {
            track: vec![Standardise],
            user: Vec::new(),
            head: [hidden, vec![Linear(label_count as i64)]].concat(),
            loss: Loss::MeanBinary,
        }
    }

    /// Won et al. (2020).
    pub(crate) fn short_chunk(settings: &ShortChunk, label_count: usize) -> Self {
        let blocks = [1, 1, 2, 2, 2, 2, 4]
            .map(|width| [Conv(width * settings.channels), CHUNK_NORM, Pool, Relu]);
        let track = [
            &[CHUNK_NORM],
            blocks.as_flattened(),
            &[Flatten, Linear(4 * settings.channels), CHUNK_NORM, Relu],
        ]
        .concat();
        Self {
            track,
            user: Vec::new(),
            head: vec![Dropout(settings.dropout), Linear(label_count as i64)],
            loss: Loss::MeanBinary,
        }
    }
}
