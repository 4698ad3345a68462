//! Vector arithmetic that several modules share.

mod clusters;
mod fold_in;
mod functions;
mod item_space;
mod statistics;

pub(crate) use clusters::{ClusterLimits, compute_centroid, split_into_clusters};
pub use fold_in::{FoldIn, compute_target_weight, solve_row};
pub(crate) use functions::compute_cosine;
pub use functions::{dot, logit, normalise_length, sigmoid};
pub(crate) use item_space::{Direction, ItemSpace};
pub use statistics::EmbeddingStatistics;
pub(crate) use statistics::{compute_mean_and_deviation, find_nth_largest};
