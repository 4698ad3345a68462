use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

const FOLD_COUNT: usize = 10;

/// One split of the examples, in which no group is on both sides.
pub(crate) struct Fold {
    is_test: Vec<bool>,
}

impl Fold {
    pub(crate) fn train<T: Clone>(&self, examples: &[T]) -> Vec<T> {
        self.select_examples(examples, false)
    }

    pub(crate) fn test<T: Clone>(&self, examples: &[T]) -> Vec<T> {
        self.select_examples(examples, true)
    }

    fn select_examples<T: Clone>(&self, examples: &[T], is_test: bool) -> Vec<T> {
        let examples = examples.iter().zip(&self.is_test).filter(|&(_, &side)| side == is_test);
        examples.map(|(example, _)| example.clone()).collect()
    }
}

/// Predicts every example from a model that never saw its group, over ten folds.
///
/// `predict` fits on a fold's training side, and returns one result for each test example.
pub(crate) fn cross_predict<T: Send>(
    groups: &[String],
    seed: u64,
    predict: impl Fn(&Fold) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let mut names: Vec<&String> = groups.iter().collect();
    names.sort();
    names.dedup();
    fastrand::Rng::with_seed(seed).shuffle(&mut names);
    let fold_by_group: BTreeMap<&String, usize> =
        names.into_iter().zip((0..FOLD_COUNT).cycle()).collect();
    let folds = (0..FOLD_COUNT).into_par_iter().map(|fold| {
        let is_test = groups.iter().map(|group| fold_by_group[group] == fold).collect();
        Ok(predict(&Fold { is_test })?.into_iter())
    });
    let mut folds = folds.collect::<Result<Vec<_>>>()?;
    Ok(groups.iter().filter_map(|group| folds[fold_by_group[group]].next()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_example_is_predicted_in_order_without_its_group() {
        let groups: Vec<String> = (0..100).map(|index| (index % 23).to_string()).collect();
        let indices: Vec<usize> = (0..100).collect();
        let predictions = cross_predict(&groups, 0, |fold| {
            let training_groups = fold.train(&groups);
            let row = |i: usize| vec![i as f32, training_groups.contains(&groups[i]).into()];
            Ok(fold.test(&indices).into_iter().map(row).collect())
        });
        let expected: Vec<_> = indices.iter().map(|&index| vec![index as f32, 0.0]).collect();
        assert_eq!(predictions.unwrap(), expected);
    }
}
