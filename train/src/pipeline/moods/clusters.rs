//! Clusters co-occurring moods, by affinity propagation (Frey and Dueck 2007).

use super::analysis::compute_correlation;
use crate::io::labelled::LabelTable;

const DAMPING: f64 = 0.7;
const ITERATION_COUNT: usize = 500;

/// For each label, the exemplar of its cluster. Similarity is the correlation over tracks.
pub(crate) fn find_exemplars(truth: &LabelTable) -> Vec<usize> {
    let extract_column =
        |label: usize| truth.rows.iter().map(|row| row.values[label]).collect::<Vec<_>>();
    let columns: Vec<Vec<f64>> = (0..truth.labels.len()).map(extract_column).collect();
    let compute_similarity = |one: &[f64], other: &[f64]| {
        Some(compute_correlation(one, other)).filter(|r| r.is_finite()).unwrap_or(0.0)
    };
    run_affinity_propagation(
        columns
            .iter()
            .map(|one| columns.iter().map(|other| compute_similarity(one, other)).collect())
            .collect(),
    )
}

fn run_affinity_propagation(mut similarity: Vec<Vec<f64>>) -> Vec<usize> {
    let (indices, mut rng) = (0..similarity.len(), fastrand::Rng::with_seed(0));
    let mut sorted = similarity.concat();
    sorted.sort_by(f64::total_cmp);
    indices.clone().for_each(|i| similarity[i][i] = sorted[sorted.len() / 2]);
    // Exact ties would make the messages oscillate.
    similarity.iter_mut().flatten().for_each(|value| *value += 1e-9 * rng.f64());

    let [mut responsibility, mut availability] =
        [(); 2].map(|()| vec![vec![0.0; indices.len()]; indices.len()]);
    let apply_damping = |old: &mut f64, new: f64| *old = DAMPING * *old + (1.0 - DAMPING) * new;
    for _ in 0..ITERATION_COUNT {
        for i in indices.clone() {
            let compute_evidence = |k: usize| availability[i][k] + similarity[i][k];
            let first = find_argmax(indices.clone(), compute_evidence).unwrap_or(i);
            let second =
                find_argmax(indices.clone().filter(|&k| k != first), compute_evidence).unwrap_or(i);
            indices.clone().for_each(|k| {
                apply_damping(
                    &mut responsibility[i][k],
                    similarity[i][k] - compute_evidence(if k == first { second } else { first }),
                )
            });
        }
        for k in indices.clone() {
            let support: f64 =
                indices.clone().filter(|&i| i != k).map(|i| responsibility[i][k].max(0.0)).sum();
            let compute_availability = |i: usize| {
                (responsibility[k][k] + support - responsibility[i][k].max(0.0)).min(0.0)
            };
            indices.clone().for_each(|i| {
                apply_damping(
                    &mut availability[i][k],
                    if i == k { support } else { compute_availability(i) },
                )
            });
        }
    }
    let exemplars: Vec<usize> =
        indices.clone().filter(|&k| responsibility[k][k] + availability[k][k] > 0.0).collect();
    let find_nearest_exemplar = |i: usize| {
        find_argmax(exemplars.iter().copied(), |k| {
            if k == i { f64::INFINITY } else { similarity[i][k] }
        })
    };
    indices.map(|i| find_nearest_exemplar(i).unwrap_or(i)).collect()
}

fn find_argmax(
    candidates: impl Iterator<Item = usize>,
    value: impl Fn(usize) -> f64,
) -> Option<usize> {
    candidates.max_by(|&a, &b| value(a).total_cmp(&value(b)))
}

#[test]
fn each_cluster_has_its_centre_as_exemplar() {
    let points = [0.0, 1.0, 2.0, 20.0, 21.0, 22.0, 40.0, 41.0, 42.0f64];
    let similarity =
        points.iter().map(|a| points.iter().map(|b| -(a - b).powi(2)).collect()).collect();
    assert_eq!(run_affinity_propagation(similarity), [1, 1, 1, 4, 4, 4, 7, 7, 7]);
}
