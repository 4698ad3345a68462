//! Calibration statistics: activation ranges and patch moments of a float graph.

use anyhow::{Context, Result};
use faer::linalg::matmul::matmul;
use faer::{Accum, Col, Mat, MatRef, Par};
use rayon::prelude::*;
use tunewhen::internal::Quantiser;

use crate::export::float::FloatGraph;

/// Patches sampled from each row of a convolution.
const PATCHES_PER_ROW: usize = 4;
/// Fixed, so that sums are taken in the same order on any number of cores.
const BATCH_COUNT: usize = 16;
/// The range multiplier, for inputs that exceed the calibration set's range.
const HEADROOM: f32 = 1.1;
/// The minimum range of a channel, as a fraction of the median range.
const MIN_RANGE_FRACTION: f32 = 0.1;

/// Filters with more taps get no error feedback, because their covariance would take gigabytes.
const MAX_CORRELATED_TAPS: usize = 1_280;

pub(crate) struct Statistics {
    /// For each value and channel: the lowest and the highest, or 0.
    ranges: Vec<Vec<(f32, f32)>>,
    /// For each node with filters.
    patches: Vec<Option<Moments>>,
}

/// Sums over the patches that a node's filters saw.
pub(crate) struct Moments {
    count: f64,
    sums: Col<f64>,
    squares: Col<f64>,
    products: Mat<f64>,
}

impl Statistics {
    pub(crate) fn collect_from_samples(graph: &FloatGraph, samples: &[Vec<&[f32]>]) -> Self {
        let shapes = graph.shapes();
        let create_empty = || Self {
            ranges: shapes.iter().map(|shape| vec![(0.0, 0.0); shape.channels]).collect(),
            patches: graph.nodes.iter().map(|_| None).collect(),
        };
        let batches = samples.par_chunks(samples.len().div_ceil(BATCH_COUNT)).map(|samples| {
            let (mut batch, mut rng) = (create_empty(), fastrand::Rng::with_seed(1));
            samples.iter().for_each(|sample| batch.add(graph, sample, &mut rng));
            batch
        });
        batches.collect::<Vec<_>>().into_iter().fold(create_empty(), Self::merge)
    }

    fn add(&mut self, graph: &FloatGraph, sample: &[&[f32]], rng: &mut fastrand::Rng) {
        let mut sampled: Vec<Vec<Vec<f32>>> = vec![Vec::new(); graph.nodes.len()];
        let values = graph.trace(sample, &mut |node, patches| {
            let sample_indices = 0..PATCHES_PER_ROW.min(patches.nrows());
            let rows = sample_indices.map(|_| patches.row(rng.usize(..patches.nrows())));
            sampled[node].extend(rows.map(|row| row.iter().copied().collect()));
        });
        for (moments, rows) in self.patches.iter_mut().zip(sampled).filter(|(_, r)| !r.is_empty()) {
            let moments = moments.get_or_insert_with(|| Moments::zeros(rows[0].len()));
            moments.add(crate::stats::to_matrix(&rows).as_ref());
        }
        for (ranges, tensor) in self.ranges.iter_mut().zip(&values) {
            for (range, plane) in ranges.iter_mut().zip(tensor.planes()) {
                *range =
                    plane.iter().fold(*range, |range, &value| merge_ranges(range, (value, value)));
            }
        }
    }

    fn merge(mut self, other: Self) -> Self {
        for (range, other) in self.ranges.iter_mut().flatten().zip(other.ranges.concat()) {
            *range = merge_ranges(*range, other);
        }
        for (moments, other) in self.patches.iter_mut().zip(other.patches) {
            *moments = match (moments.take(), other) {
                (Some(a), Some(b)) => Some(Moments {
                    count: a.count + b.count,
                    sums: a.sums + b.sums,
                    squares: a.squares + b.squares,
                    products: a.products + b.products,
                }),
                (a, b) => a.or(b),
            };
        }
        self
    }

    /// One for each channel of a value. Each holds zero exactly, for padding.
    pub(crate) fn compute_quantisers(&self, value: usize, is_narrow: bool) -> Vec<Quantiser> {
        let half_range: f32 = if is_narrow { 64.0 } else { 128.0 };
        let mut spans: Vec<f32> = self.ranges[value].iter().map(|(low, high)| high - low).collect();
        spans.sort_by(f32::total_cmp);
        let median = spans[spans.len() / 2];
        let min_span = if median > 0.0 { MIN_RANGE_FRACTION * median } else { 1.0 };
        let create_quantiser = |&(low, high): &(f32, f32)| {
            let step = HEADROOM * (high - low).max(min_span) / (2.0 * half_range - 1.0);
            Quantiser {
                scale: step,
                zero_point: (-half_range - HEADROOM * low / step).round() as i8,
            }
        };
        self.ranges[value].iter().map(create_quantiser).collect()
    }

    pub(crate) fn get_patch_moments(&self, node: usize) -> Result<&Moments> {
        self.patches[node]
            .as_ref()
            .with_context(|| format!("node {node} needs at least 1 calibration patch; got 0"))
    }
}

fn merge_ranges(range: (f32, f32), other: (f32, f32)) -> (f32, f32) {
    (range.0.min(other.0), range.1.max(other.1))
}

impl Moments {
    fn zeros(len: usize) -> Self {
        let side = if len <= MAX_CORRELATED_TAPS { len } else { 0 };
        Self {
            count: 0.0,
            sums: Col::zeros(len),
            squares: Col::zeros(len),
            products: Mat::zeros(side, side),
        }
    }

    fn add(&mut self, patches: MatRef<f64>) {
        self.count += patches.nrows() as f64;
        patches.row_iter().for_each(|patch| self.sums += patch.transpose());
        self.squares
            .iter_mut()
            .zip(patches.col_iter())
            .for_each(|(sum, tap)| *sum += tap.iter().map(|x| x * x).sum::<f64>());
        if self.has_covariance() {
            matmul(&mut self.products, Accum::Add, patches.transpose(), patches, 1.0, Par::Seq);
        }
    }

    pub(crate) fn has_covariance(&self) -> bool {
        self.products.nrows() > 0
    }

    pub(crate) fn mean(&self, tap: usize) -> f64 {
        self.sums[tap] / self.count
    }

    pub(crate) fn variance(&self, tap: usize) -> f64 {
        (self.squares[tap] / self.count - self.mean(tap).powi(2)).max(0.0)
    }

    pub(crate) fn covariance(&self, tap: usize, other: usize) -> f64 {
        self.products[(tap, other)] / self.count - self.mean(tap) * self.mean(other)
    }
}
