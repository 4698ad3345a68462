use super::{Rows, mean, mean_row};

/// The positives and negatives at each distinct score, from the highest down.
fn count_by_score<S: Copy + Into<f64>>(scores: &[S], truth: &[bool]) -> Vec<(f64, f64)> {
    let mut pairs: Vec<(f64, bool)> =
        scores.iter().map(|&score| score.into()).zip(truth.iter().copied()).collect();
    pairs.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let count_classes = |ties: &[(f64, bool)]| {
        let positives = ties.iter().filter(|(_, positive)| *positive).count();
        (positives as f64, (ties.len() - positives) as f64)
    };
    pairs.chunk_by(|a, b| a.0 == b.0).map(count_classes).collect()
}

/// The probability that a positive outranks a negative. Ties count half.
pub(crate) fn auc<S: Copy + Into<f64>>(scores: &[S], truth: &[bool]) -> f64 {
    let (mut positives, mut negatives, mut concordant_pairs) = (0.0, 0.0, 0.0);
    for (positive_count, negative_count) in count_by_score(scores, truth) {
        concordant_pairs += negative_count * (positives + positive_count / 2.0);
        (positives, negatives) = (positives + positive_count, negatives + negative_count);
    }
    concordant_pairs / (positives * negatives)
}

pub(crate) fn average_precision<S: Copy + Into<f64>>(scores: &[S], truth: &[bool]) -> f64 {
    let (mut positives, mut example_count, mut sum) = (0.0, 0.0, 0.0);
    for (positive_count, negative_count) in count_by_score(scores, truth) {
        (positives, example_count) =
            (positives + positive_count, example_count + positive_count + negative_count);
        sum += positive_count * positives / example_count;
    }
    sum / positives
}

pub(crate) fn macro_f1(predicted: &[usize], truth: &[usize]) -> f64 {
    mean((0..=truth.iter().copied().max().unwrap_or(0)).map(|class| {
        let positive_count =
            predicted.iter().zip(truth).filter(|&(&p, &t)| p == class && t == class).count();
        let occurrence_count =
            predicted.iter().chain(truth).filter(|&&label| label == class).count();
        2.0 * positive_count as f64 / occurrence_count.max(1) as f64
    }))
}

/// The mean cosine of paired embeddings, centred on the mean of `references`. Embeddings share a
/// large constant component, which would inflate plain cosines.
pub(crate) fn centred_cosine(references: &Rows, others: &Rows) -> f64 {
    let centre = mean_row(references);
    let dot = |a: &[f32], b: &[f32]| -> f64 {
        a.iter().zip(b).zip(&centre).map(|((a, b), c)| f64::from((a - c) * (b - c))).sum()
    };
    mean(references.iter().zip(others).map(|(a, b)| dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranking_metrics_treat_ties_as_one_threshold() {
        let (scores, truth) = ([0.9, 0.5, 0.5, 0.1], [true, true, false, false]);
        assert_eq!(auc(&scores, &truth), 3.5 / 4.0);
        assert_eq!(average_precision(&scores, &truth), (1.0 + 2.0 / 3.0) / 2.0);
    }

    #[test]
    fn f1_weighs_classes_equally() {
        assert_eq!(macro_f1(&[0, 0, 1, 1], &[0, 0, 0, 1]), (0.8 + 2.0 / 3.0) / 2.0);
    }

    #[test]
    fn centred_cosine_ignores_the_mean() {
        let references = [vec![11.0, 10.0], vec![9.0, 10.0]];
        assert_eq!(centred_cosine(&references, &[vec![12.0, 10.0], vec![10.0, 11.0]]), 0.5);
    }
}
