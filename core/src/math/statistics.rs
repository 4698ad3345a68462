//! Means, variances and order statistics.

/// The least variance of a dimension, as a share of the mean variance.
const VARIANCE_FLOOR: f32 = 0.1;

/// The mean and variance of each dimension.
#[derive(Clone)]
pub struct EmbeddingStatistics {
    pub(crate) means: Vec<f32>,
    pub(crate) variances: Vec<f32>,
}

impl EmbeddingStatistics {
    /// Every embedding must have the same length.
    pub fn from_embeddings(embeddings: &[Vec<f32>]) -> Self {
        let compute_mean = |term: &dyn Fn(usize, f32) -> f32| {
            let mut sums = vec![0.0; embeddings.first().map_or(0, Vec::len)];
            for embedding in embeddings {
                for (dimension, (sum, &value)) in sums.iter_mut().zip(embedding).enumerate() {
                    *sum += term(dimension, value);
                }
            }
            sums.into_iter().map(|sum| sum / embeddings.len() as f32).collect::<Vec<f32>>()
        };
        let means = compute_mean(&|_, value| value);
        let variances = compute_mean(&|dimension, value| (value - means[dimension]).powi(2));
        let floor = VARIANCE_FLOOR * variances.iter().sum::<f32>() / variances.len() as f32 + 1e-9;
        Self {
            means,
            variances: variances.into_iter().map(|variance| variance.max(floor)).collect(),
        }
    }
}

/// Both are 0 for no `values`.
pub(crate) fn compute_mean_and_deviation(values: &[f32]) -> (f32, f32) {
    let count = values.len().max(1) as f32;
    let mean = values.iter().sum::<f32>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / count).sqrt())
}

/// The value that `index` others exceed, or the smallest if there are fewer. `None` for no `values`.
pub(crate) fn find_nth_largest(values: impl IntoIterator<Item = f32>, index: usize) -> Option<f32> {
    let select = |largest: &mut Vec<f32>| {
        let last = index.min(largest.len().checked_sub(1)?);
        largest.select_nth_unstable_by(last, |a, b| b.total_cmp(a));
        largest.truncate(last + 1);
        Some(largest[last])
    };
    // Only values above the running result are kept, so a small `index` costs one comparison each.
    let (mut largest, mut cutoff) = (Vec::new(), None);
    for value in values {
        if Some(value) > cutoff {
            largest.push(value);
            if largest.len() > 2 * index + 16 {
                cutoff = select(&mut largest);
            }
        }
    }
    select(&mut largest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nth_largest_equals_that_of_a_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        let values: Vec<f32> = (0..500).map(|_| f32::from(random.i8(..))).collect();
        let mut sorted = values.clone();
        sorted.sort_by(|a, b| b.total_cmp(a));
        for index in [0, 1, 7, 100, 499, 600] {
            assert_eq!(find_nth_largest(values.clone(), index), Some(sorted[index.min(499)]));
        }
        assert_eq!(find_nth_largest([], 0), None);
    }
}
