//! Folds example tracks into one direction for each of their styles.

use crate::Result;
use crate::math::{ClusterLimits, Direction, ItemSpace, find_nth_largest, split_into_clusters};
use crate::storage::TrackIndex;

/// Bounds the time of a fit.
const MAX_EXAMPLES: usize = 256;
const MAX_TASTES: usize = 4;
/// Groups of examples whose centroids are more similar than this are one taste.
const MAX_COSINE_BETWEEN_TASTES: f32 = 0.1;
/// Fewer examples than this are outliers of another taste.
pub(crate) const MIN_TASTE_SIZE: usize = 3;
/// Tastes are balanced over this many of the best tracks, or an eighth of a small library.
const BALANCED_TRACK_COUNT: usize = 25;
/// The largest factor by which balancing scales a taste's affinities.
const MAX_BALANCE_FACTOR: f32 = 2.0;

/// The examples of one style.
pub(crate) struct Taste {
    /// Indices of the examples.
    pub(crate) members: Vec<usize>,
    /// Its share of the examples' total weight.
    pub(crate) share: f32,
}

/// Groups item factors with positive weights into tastes, the heaviest first.
pub(crate) fn find_tastes(examples: &[(Vec<f32>, f32)], min_size: usize) -> Vec<Taste> {
    let examples: Vec<_> = examples.iter().map(|(factors, w)| (&factors[..], *w)).collect();
    let limits =
        ClusterLimits { max_count: MAX_TASTES, min_size, max_cosine: MAX_COSINE_BETWEEN_TASTES };
    let total_weight: f32 = examples.iter().map(|&(_, weight)| weight).sum();
    let create_taste = |members: Vec<usize>| Taste {
        share: members.iter().map(|&member| examples[member].1).sum::<f32>() / total_weight,
        members,
    };
    split_into_clusters(&examples, limits).into_iter().map(create_taste).collect()
}

/// Each taste's folded-in direction.
pub(crate) fn fold_in_tastes(
    space: &ItemSpace,
    examples: &[(Vec<f32>, f32)],
    tastes: &[Taste],
) -> Result<Vec<Direction>> {
    let fold_in = |taste: &Taste| {
        let members = taste.members.iter().map(|&member| &examples[member]);
        space.fold_in(&Vec::from_iter(members.map(|(factors, weight)| (&factors[..], *weight))))
    };
    tastes.iter().map(fold_in).collect()
}

/// Every track's similarity to the nearest style among `embeddings`, in standard deviations above
/// the library's mean. `embeddings` must not be empty.
pub(crate) fn compute_similarities<'a>(
    index: &TrackIndex,
    embeddings: impl Iterator<Item = &'a [f32]>,
) -> Result<Vec<f32>> {
    if index.entries.is_empty() {
        return Ok(Vec::new());
    }
    let space = index.get_item_space();
    let examples: Vec<_> = embeddings.map(|it| (space.compute_factors(it), 1.0)).collect();
    // Each of a few seeds is deliberate. Among many, a single one is an outlier.
    let tastes = find_tastes(&examples, examples.len().div_ceil(4).min(MIN_TASTE_SIZE));
    let directions = fold_in_tastes(space, &examples, &tastes)?;
    Ok(merge_affinities(index.compute_affinities(&Vec::from_iter(&directions)), &tastes))
}

/// Each track's highest affinity. `columns` has one for each taste, and is 0 for an average track.
///
/// A narrow style has higher affinities than a broad one. So the columns are first scaled to give
/// each taste its share of the best tracks.
pub(super) fn merge_affinities(mut columns: Vec<Vec<f32>>, tastes: &[Taste]) -> Vec<f32> {
    if columns.len() < 2 {
        return columns.pop().unwrap_or_default();
    }
    let track_count = BALANCED_TRACK_COUNT.min(columns[0].len() / 8) as f32;
    let find_cutoff = |(column, taste): (&Vec<f32>, &Taste)| {
        let cutoff = find_nth_largest(column.iter().copied(), (taste.share * track_count) as usize);
        cutoff.unwrap_or(0.0).max(f32::EPSILON)
    };
    let cutoffs: Vec<f32> = columns.iter().zip(tastes).map(find_cutoff).collect();
    let target: f32 = cutoffs.iter().zip(tastes).map(|(cutoff, taste)| cutoff * taste.share).sum();
    let mut merged = vec![f32::MIN; columns[0].len()];
    for (column, cutoff) in columns.iter().zip(cutoffs) {
        let factor = (target / cutoff).clamp(MAX_BALANCE_FACTOR.recip(), MAX_BALANCE_FACTOR);
        merged.iter_mut().zip(column).for_each(|(best, value)| *best = best.max(factor * value));
    }
    merged
}

/// Keeps the [`MAX_EXAMPLES`] heaviest of these positions, in ascending order. Ties are broken
/// evenly over the library.
pub(super) fn keep_heaviest(examples: &mut Vec<(usize, f32)>) {
    if examples.len() > MAX_EXAMPLES {
        let cutoff = find_nth_largest(examples.iter().map(|&(_, weight)| weight), MAX_EXAMPLES);
        examples.retain(|&(_, weight)| Some(weight) >= cutoff);
        let scatter = |position: usize| (position as u32).wrapping_mul(0x9e37_79b9);
        examples.select_nth_unstable_by(MAX_EXAMPLES, |a, b| {
            b.1.total_cmp(&a.1).then_with(|| scatter(a.0).cmp(&scatter(b.0)))
        });
        examples.truncate(MAX_EXAMPLES);
    }
    examples.sort_unstable_by_key(|&(position, _)| position);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_taste_gets_its_share_of_the_best_tracks() {
        // The first taste's affinities, for tracks 0 to 99, exceed all of the second's.
        let create_column = |start: usize, best: f32| -> Vec<f32> {
            let compute_affinity = |rank: usize| best * (1.0 - rank as f32 / 1_000.0);
            let ranks = (0..200usize).map(|track| track.checked_sub(start).filter(|&r| r < 100));
            ranks.map(|rank| rank.map_or(0.0, compute_affinity)).collect()
        };
        let tastes = [0.8, 0.2].map(|share| Taste { members: Vec::new(), share });
        let merged =
            merge_affinities(vec![create_column(0, 3.0), create_column(100, 2.0)], &tastes);
        let mut tracks = Vec::from_iter(0..200);
        tracks.sort_by(|&a, &b| merged[b].total_cmp(&merged[a]));
        assert_eq!(tracks[..25].iter().filter(|&&track| track >= 100).count(), 5);
    }
}
