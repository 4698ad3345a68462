//! Arithmetic on every packed embedding of the track index.

use std::slice::ChunksExact;

use wide::{i16x8, i32x4, u8x16};

use super::encoding::{get_packed_len, split_embedding};
use crate::math::dot;

/// Weights are rounded to 13 bits, or fewer if a sum of products could overflow.
const MAX_INTEGER_WEIGHT: usize = 4_095;

/// Has one weight for each byte of a packed embedding. Those of its header are 0.
struct IntegerWeights {
    values: Vec<i16>,
    scale: f32,
    sum: f32,
}

impl IntegerWeights {
    fn new(weights: &[f32]) -> Self {
        let limit = MAX_INTEGER_WEIGHT.min(i32::MAX as usize / 255 / weights.len().max(1)).max(1);
        let scale =
            weights.iter().fold(f32::MIN_POSITIVE, |max, w| max.max(w.abs())) / limit as f32;
        let mut values = vec![0; get_packed_len(0)];
        values.extend(weights.iter().map(|weight| (weight / scale).round() as i16));
        Self { sum: values.iter().map(|&value| f32::from(value)).sum(), values, scale }
    }
}

/// For each of `weight_rows`, its dot product with each packed embedding of `embedding_len` bytes.
pub(super) fn project_embeddings(
    embeddings: &[u8],
    embedding_len: usize,
    weight_rows: &[&[f32]],
) -> Vec<Vec<f32>> {
    let rows: Vec<_> = weight_rows.iter().map(|row| IntegerWeights::new(row)).collect();
    let embeddings = embeddings.chunks_exact(embedding_len);
    let project_group = |group: &[IntegerWeights]| match group {
        [a, b, c] => Vec::from(project_together(embeddings.clone(), [a, b, c])),
        [a, b] => Vec::from(project_together(embeddings.clone(), [a, b])),
        _ => Vec::from(project_together(embeddings.clone(), [&group[0]])),
    };
    rows.chunks(3).flat_map(project_group).collect()
}

/// Loads and widens each embedding once for all of `rows`.
fn project_together<const N: usize>(
    embeddings: ChunksExact<u8>,
    rows: [&IntegerWeights; N],
) -> [Vec<f32>; N] {
    let block_count = rows[0].values.len() / 16;
    let get_vectors = |block: usize| {
        rows.map(|row| {
            [0, 1].map(|half| i16x8::from_array(row.values.as_chunks().0[2 * block + half]))
        })
    };
    let weight_blocks: Vec<[[i16x8; 2]; N]> = (0..block_count).map(get_vectors).collect();
    let mut columns = rows.map(|_| vec![0.0; embeddings.len()]);
    for (position, packed) in embeddings.enumerate() {
        let ((blocks, rest), mut sums) = (packed.as_chunks(), [i32x4::ZERO; N]);
        for (&block, weights) in blocks.iter().zip(&weight_blocks) {
            let block = u8x16::from_array(block);
            let (low, high) = (i16x8::from_u8x16_low(block), i16x8::from_u8x16_high(block));
            for (sum, [low_weights, high_weights]) in sums.iter_mut().zip(weights) {
                *sum += low.dot(*low_weights) + high.dot(*high_weights);
            }
        }
        let mut totals = sums.map(i32x4::reduce_add);
        for (&byte, index) in rest.iter().zip(16 * block_count..) {
            for (total, row) in totals.iter_mut().zip(rows) {
                *total += i32::from(byte) * i32::from(row.values[index]);
            }
        }
        let (offset, scale, _) = split_embedding(packed);
        for index in 0..N {
            let (row, total) = (rows[index], totals[index] as f32);
            columns[index][position] = row.scale * (offset * row.sum + scale * total);
        }
    }
    columns
}

/// The length of each embedding after subtracting `means` and multiplying by `scales`.
pub(super) fn compute_standardised_norms<'a>(
    embeddings: impl Iterator<Item = &'a [u8]>,
    means: &[f32],
    scales: &[f32],
) -> Vec<f32> {
    let mut values = vec![0.0; means.len()];
    let compute_norm = |packed: &[u8]| {
        let (offset, scale, bytes) = split_embedding(packed);
        for (((value, &byte), mean), factor) in values.iter_mut().zip(bytes).zip(means).zip(scales)
        {
            *value = (offset + scale * f32::from(byte) - mean) * factor;
        }
        dot(&values, &values).sqrt()
    };
    embeddings.map(compute_norm).collect()
}

#[cfg(test)]
mod tests {
    use super::super::encoding::{pack_embedding, unpack_embedding};
    use super::*;
    use crate::math::dot;

    #[test]
    fn products_and_norms_equal_those_in_floats_at_any_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in [3, 8, 203, 5_000] {
            let mut create_vector = || Vec::from_iter((0..len).map(|_| 1.0 + random.f32()));
            let (packed, weights) = (pack_embedding(&create_vector()), create_vector());
            let (values, embeddings) = (unpack_embedding(&packed), || [&packed[..]].into_iter());
            for row_count in 1..=5 {
                let rows: Vec<Vec<f32>> =
                    (1..=row_count).map(|n| weights.iter().map(|w| w.powi(n)).collect()).collect();
                let columns = project_embeddings(
                    &packed,
                    packed.len(),
                    &Vec::from_iter(rows.iter().map(Vec::as_slice)),
                );
                assert_eq!(columns.len(), rows.len());
                for (column, row) in columns.iter().zip(&rows) {
                    assert!((column[0] / dot(&values, row) - 1.0).abs() < 1e-3, "{len}");
                }
            }
            let norm = compute_standardised_norms(embeddings(), &weights, &vec![2.0; len])[0];
            let squares = values.iter().zip(&weights).map(|(a, b)| 4.0 * (a - b).powi(2));
            assert!((norm / squares.sum::<f32>().sqrt() - 1.0).abs() < 1e-3, "{len}");
        }
    }
}
