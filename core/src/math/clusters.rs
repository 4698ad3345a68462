//! Bisecting spherical k-means.

use super::functions::{dot, normalise_length};

const ITERATIONS: usize = 5;

/// When [`split_into_clusters`] stops.
#[derive(Clone, Copy)]
pub(crate) struct ClusterLimits {
    pub(crate) max_count: usize,
    pub(crate) min_size: usize,
    /// A cluster is split only if its halves' centroids have a lower cosine similarity.
    pub(crate) max_cosine: f32,
}

/// Groups weighted unit vectors. Returns their indices by cluster, the heaviest cluster first.
pub(crate) fn split_into_clusters(
    examples: &[(&[f32], f32)],
    limits: ClusterLimits,
) -> Vec<Vec<usize>> {
    let sum_weights = |members: &[usize]| members.iter().map(|&i| examples[i].1).sum::<f32>();
    let mut pending = Vec::from_iter((!examples.is_empty()).then(|| (0..examples.len()).collect()));
    let mut clusters: Vec<Vec<usize>> = Vec::new();
    while let Some(members) = pending.pop() {
        let members: Vec<usize> = members;
        let can_split = pending.len() + clusters.len() + 2 <= limits.max_count;
        match can_split.then(|| bisect_cluster(examples, &members, limits)).flatten() {
            Some(halves) => pending.extend(halves),
            None => clusters.push(members),
        }
        pending.sort_by(|a, b| sum_weights(a).total_cmp(&sum_weights(b)));
    }
    clusters.sort_by(|a, b| sum_weights(b).total_cmp(&sum_weights(a)));
    clusters
}

/// The weighted mean of the `members` of `examples`, scaled to unit length.
pub(crate) fn compute_centroid(examples: &[(&[f32], f32)], members: &[usize]) -> Vec<f32> {
    let mut sums = vec![0.0; examples.first().map_or(0, |(vector, _)| vector.len())];
    for &(vector, weight) in members.iter().map(|&index| &examples[index]) {
        sums.iter_mut().zip(vector).for_each(|(sum, value)| *sum += weight * value);
    }
    normalise_length(sums)
}

fn bisect_cluster(
    examples: &[(&[f32], f32)],
    members: &[usize],
    limits: ClusterLimits,
) -> Option<[Vec<usize>; 2]> {
    let find_farthest = |from: &[f32]| {
        let cosines = members.iter().map(|&index| (dot(examples[index].0, from), index));
        cosines.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index)| examples[index].0.to_vec())
    };
    let first = find_farthest(&compute_centroid(examples, members))?;
    let (mut centroids, mut halves) = ([find_farthest(&first)?, first], Default::default());
    for _ in 0..ITERATIONS {
        let axis: Vec<f32> = centroids[0].iter().zip(&centroids[1]).map(|(a, b)| a - b).collect();
        let (near, far) = members.iter().partition(|&&index| dot(examples[index].0, &axis) >= 0.0);
        halves = [near, far];
        centroids = halves.each_ref().map(|half: &Vec<usize>| compute_centroid(examples, half));
    }
    let is_split = halves.iter().all(|half| half.len() >= limits.min_size.max(1))
        && dot(&centroids[0], &centroids[1]) < limits.max_cosine;
    is_split.then_some(halves)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_angles(angles: &[f32], max_count: usize, min_size: usize) -> Vec<Vec<usize>> {
        let vectors: Vec<[f32; 2]> = angles.iter().map(|a| [a.cos(), a.sin()]).collect();
        let examples: Vec<_> = vectors.iter().map(|vector| (&vector[..], 1.0)).collect();
        split_into_clusters(&examples, ClusterLimits { max_count, min_size, max_cosine: 0.1 })
    }

    #[test]
    fn distant_groups_are_split_with_the_heaviest_first() {
        assert_eq!(split_angles(&[3.0, 0.0, 0.1, 3.1, 0.2], 4, 2), [vec![1, 2, 4], vec![0, 3]]);
    }

    #[test]
    fn each_limit_prevents_a_split() {
        assert_eq!(split_angles(&[0.0, 0.1, 1.0, 1.1], 4, 2).len(), 1);
        assert_eq!(split_angles(&[0.0, 0.1, 3.0, 3.1], 1, 2).len(), 1);
        assert_eq!(split_angles(&[0.0, 0.1, 0.2, 3.1], 4, 2).len(), 1);
    }

    #[test]
    fn no_examples_give_no_clusters() {
        assert!(split_angles(&[], 4, 1).is_empty());
    }
}
