//! Alternating least squares by conjugate gradients.
//!
//! Rotating both factor matrices by the same orthogonal matrix changes no prediction. Before each
//! half sweep they are rotated so that the fixed side's Gram matrix is diagonal. That removes the
//! rank² product from every step of every row, and gives a preconditioner at no cost.

use anyhow::{Result, anyhow};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use tunewhen::internal::compute_target_weight;

use super::feedback::SparseMatrix;

/// Rows are padded with zeros to a multiple of the widest vector.
const LANES: usize = 16;
/// Rows in one task. It is fixed, so that results do not depend on the number of threads.
const BLOCK_ROWS: usize = 256;
const GRAM_BLOCK_ROWS: usize = 8_192;

#[derive(Clone, Copy)]
pub(crate) enum Objective {
    /// Values are the confidence in excess of 1. Unobserved entries have target 0 and confidence 1
    /// (Hu et al. 2008).
    Implicit { regularisation: f32 },
    /// Values are ratings, and unobserved entries are ignored. The penalty is proportional to a
    /// row's rating count.
    Explicit { regularisation: f32 },
}

/// How each row is solved.
#[derive(Clone, Copy)]
pub(crate) struct SolverSettings {
    /// Conjugate-gradient iterations.
    pub steps: usize,
    /// The over-relaxation factor. Below 2, the loss still decreases.
    pub relaxation: f32,
}

pub(crate) struct Factors {
    pub rank: usize,
    /// Rows of [`Self::stride`] values.
    pub values: Vec<f32>,
}

impl Factors {
    /// `values` for `rows` rows, with no padding.
    pub(crate) fn from_fn(rows: usize, rank: usize, mut value: impl FnMut() -> f32) -> Self {
        let mut factors = Self { rank, values: vec![0.0; rows * rank.next_multiple_of(LANES)] };
        let stride = factors.stride();
        factors.values.chunks_mut(stride).for_each(|row| row[..rank].fill_with(&mut value));
        factors
    }

    pub(crate) fn stride(&self) -> usize {
        self.rank.next_multiple_of(LANES)
    }

    pub(crate) fn into_unpadded(mut self) -> Vec<f32> {
        let (stride, rows) = (self.stride(), self.values.len() / self.stride());
        (0..rows).for_each(|row| {
            self.values.copy_within(row * stride..row * stride + self.rank, row * self.rank)
        });
        self.values.truncate(rows * self.rank);
        self.values
    }

    fn view_as_matrix<'a>(&self, block: &'a [f32]) -> MatRef<'a, f32> {
        MatRef::from_row_major_slice_with_stride(
            block,
            block.len() / self.stride(),
            self.rank,
            self.stride(),
        )
    }

    /// The Gram matrix. Only the lower triangle is filled.
    fn compute_gram_matrix(&self) -> Mat<f64> {
        let partial_gram = |block: &[f32]| {
            let (rows, mut sums) = (self.view_as_matrix(block), Mat::zeros(self.rank, self.rank));
            let (lower, rectangular) =
                (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            triangular::matmul(
                &mut sums,
                lower,
                Accum::Replace,
                rows.transpose(),
                rectangular,
                rows,
                rectangular,
                1.0,
                Par::Seq,
            );
            sums
        };
        let partial_grams: Vec<Mat<f32>> =
            self.values.par_chunks(GRAM_BLOCK_ROWS * self.stride()).map(partial_gram).collect();
        Mat::from_fn(self.rank, self.rank, |i, j| {
            partial_grams.iter().map(|partial_gram| f64::from(partial_gram[(i, j)])).sum()
        })
    }

    fn rotate(&mut self, rotation: MatRef<f32>) {
        let (rank, stride) = (self.rank, self.stride());
        self.values.par_chunks_mut(BLOCK_ROWS * stride).for_each_init(Vec::new, |copy, block| {
            copy.clear();
            copy.extend_from_slice(block);
            let rows = block.len() / stride;
            let source = MatRef::from_column_major_slice_with_stride(copy, rank, rows, stride);
            let target = MatMut::from_column_major_slice_with_stride_mut(block, rank, rows, stride);
            matmul(target, Accum::Replace, rotation.transpose(), source, 1.0, Par::Seq);
        });
    }
}

/// Updates each of `rows`, starting from its current value, except those that `should_skip` accepts.
/// Returns the loss, which for an implicit objective includes both sides' penalties.
pub(crate) fn run_half_sweep(
    objective: Objective,
    matrix: &SparseMatrix,
    rows: &mut Factors,
    fixed: &mut Factors,
    solver_settings: SolverSettings,
    should_skip: impl Fn(usize) -> bool + Sync,
) -> Result<f64> {
    let eigen = fixed
        .compute_gram_matrix()
        .self_adjoint_eigen(Side::Lower)
        .map_err(|error| anyhow!("the ALS factors must be finite; the eigendecomposition of their Gram matrix failed: {error:?}"))?;
    let rotation = Mat::from_fn(fixed.rank, fixed.rank, |i, j| eigen.U()[(i, j)] as f32);
    rows.rotate(rotation.as_ref());
    fixed.rotate(rotation.as_ref());
    let (stride, arch) = (rows.stride(), Arch::new());
    let mut eigenvalues: Vec<f32> =
        eigen.S().column_vector().iter().map(|&value| value.max(0.0) as f32).collect();
    eigenvalues.resize(stride, 0.0);
    let blocks =
        rows.values.par_chunks_mut(BLOCK_ROWS * stride).enumerate().map(|(block_index, block)| {
            let solver = Solver {
                objective,
                eigenvalues: &eigenvalues,
                fixed: &fixed.values,
                solver_settings,
            };
            let rows = block
                .chunks_mut(stride)
                .zip(block_index * BLOCK_ROWS..)
                .filter(|&(_, row)| !should_skip(row));
            arch.dispatch(Block(solver, rows.map(|(values, row)| (values, matrix.row(row)))))
        });
    let fixed_penalty = match objective {
        Objective::Implicit { regularisation } => regularisation * eigenvalues.iter().sum::<f32>(),
        Objective::Explicit { .. } => 0.0,
    };
    Ok(blocks.collect::<Vec<f64>>().iter().sum::<f64>() + f64::from(fixed_penalty))
}

struct Solver<'a> {
    objective: Objective,
    /// The diagonal of the fixed set's Gram matrix.
    eigenvalues: &'a [f32],
    fixed: &'a [f32],
    solver_settings: SolverSettings,
}

struct Block<'a, I>(Solver<'a>, I);

impl<'a, I: Iterator<Item = (&'a mut [f32], &'a [(u32, f32)])>> WithSimd for Block<'a, I> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self(solver, rows) = self;
        let (mut scratch, mut loss) = ([(); 5].map(|()| vec![0.0; solver.eigenvalues.len()]), 0.0);
        for (row, entries) in rows {
            loss += solver.solve_row(simd, row, entries, &mut scratch);
        }
        loss
    }
}

// Loops here take no closures, which would not be compiled for the wider instructions.
impl Solver<'_> {
    /// For one entry: its weight in the normal matrix, its right-hand-side weight, and its loss at
    /// a prediction of 0.
    #[inline(always)]
    fn compute_terms(&self, value: f32) -> [f32; 3] {
        match self.objective {
            Objective::Implicit { .. } => {
                [value, compute_target_weight(value), compute_target_weight(value)]
            }
            Objective::Explicit { .. } => [1.0, value, value * value],
        }
    }

    /// Returns the row's loss.
    #[inline(always)]
    fn solve_row<S: Simd>(
        &self,
        simd: S,
        row: &mut [f32],
        entries: &[(u32, f32)],
        scratch: &mut [Vec<f32>; 5],
    ) -> f64 {
        let len = row.len();
        let [diagonal, inverse, residual, direction, product] = scratch;
        let (diagonal, inverse, eigenvalues) =
            (&mut diagonal[..len], &mut inverse[..len], &self.eigenvalues[..len]);
        let (residual, direction, product) =
            (&mut residual[..len], &mut direction[..len], &mut product[..len]);
        let (unobserved, penalty) = match self.objective {
            Objective::Implicit { regularisation } => (1.0, regularisation),
            Objective::Explicit { regularisation } => {
                (0.0, regularisation * entries.len().max(1) as f32)
            }
        };
        // The preconditioner assumes that the row's entries have the covariance of the whole fixed
        // side.
        let weight: f32 = entries.iter().map(|&(_, value)| self.compute_terms(value)[0]).sum();
        let weight_fraction = weight / (self.fixed.len() / len) as f32;
        for index in 0..len {
            diagonal[index] = unobserved * eigenvalues[index] + penalty;
            inverse[index] = 1.0 / (diagonal[index] + weight_fraction * eigenvalues[index]);
            residual[index] = -diagonal[index] * row[index];
        }
        let mut loss = f64::from(-dot(simd, row, residual));
        for &(column, value) in entries {
            let ([weight, target, constant], fixed_row) =
                (self.compute_terms(value), &self.fixed[column as usize * len..][..len]);
            let predicted = dot(simd, fixed_row, row);
            loss += f64::from(constant + predicted * (weight * predicted - 2.0 * target));
            add_scaled(simd, residual, target - weight * predicted, fixed_row);
        }
        direction.fill(0.0);
        let (SolverSettings { steps, relaxation }, mut previous_norm) = (self.solver_settings, 1.0);
        for _ in 0..steps {
            for index in 0..len {
                product[index] = inverse[index] * residual[index];
            }
            let residual_norm = dot(simd, residual, product);
            if residual_norm <= 1e-20 {
                break;
            }
            let beta = residual_norm / std::mem::replace(&mut previous_norm, residual_norm);
            for index in 0..len {
                direction[index] = product[index] + beta * direction[index];
                product[index] = diagonal[index] * direction[index];
            }
            for &(column, value) in entries {
                let fixed_row = &self.fixed[column as usize * len..][..len];
                add_scaled(
                    simd,
                    product,
                    self.compute_terms(value)[0] * dot(simd, fixed_row, direction),
                    fixed_row,
                );
            }
            let step = residual_norm / dot(simd, direction, product);
            add_scaled(simd, row, relaxation * step, direction);
            add_scaled(simd, residual, -step, product);
            loss -= f64::from(relaxation * (2.0 - relaxation) * step * residual_norm);
        }
        loss
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, one: &[f32], other: &[f32]) -> f32 {
    let mut sum = simd.splat_f32s(0.0);
    for (&a, &b) in S::as_simd_f32s(one).0.iter().zip(S::as_simd_f32s(other).0) {
        sum = simd.mul_add_e_f32s(a, b, sum);
    }
    simd.reduce_sum_f32s(sum)
}

#[inline(always)]
fn add_scaled<S: Simd>(simd: S, sums: &mut [f32], scale: f32, values: &[f32]) {
    let scale = simd.splat_f32s(scale);
    for (sum, &value) in S::as_mut_simd_f32s(sums).0.iter_mut().zip(S::as_simd_f32s(values).0) {
        *sum = simd.mul_add_e_f32s(scale, value, *sum);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::als::SWEEP_SOLVER;

    fn collect_rows(factors: &Factors) -> Vec<&[f32]> {
        factors.values.chunks(factors.stride()).map(|row| &row[..factors.rank]).collect()
    }

    fn compute_dot_product(a: &[f32], b: &[f32]) -> f32 {
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    }

    #[test]
    fn rows_converge_to_the_devices_fold_in_and_the_loss_is_the_objective() {
        let mut rng = fastrand::Rng::with_seed(1);
        let entries: Vec<_> = (0..30 * 40)
            .filter(|n| n % 7 < 2)
            .map(|n| (n / 40, n % 40, 1.0 + 9.0 * rng.f32()))
            .collect();
        let matrix = SparseMatrix::from_entries(30, entries.iter().copied());
        let [mut users, mut items] =
            [30, 40].map(|rows| Factors::from_fn(rows, 5, || rng.f32() - 0.5));
        let objective = Objective::Implicit { regularisation: 2.0 };
        let loss = run_half_sweep(
            objective,
            &matrix,
            &mut users,
            &mut items,
            SolverSettings { steps: 8, relaxation: 1.0 },
            |_| false,
        )
        .unwrap();

        let (users, items) = (collect_rows(&users), collect_rows(&items));
        let gram: Vec<f32> = (0..25)
            .map(|n| {
                items.iter().map(|y| y[n / 5] * y[n % 5]).sum::<f32>()
                    + 2.0 * f32::from(n / 5 == n % 5)
            })
            .collect();
        let mut expected: f32 =
            users.iter().chain(&items).map(|row| 2.0 * compute_dot_product(row, row)).sum();
        for (user, actual) in users.iter().enumerate() {
            let observed = matrix
                .row(user)
                .iter()
                .map(|&(item, extra_confidence)| (items[item as usize], extra_confidence));
            let exact = tunewhen::internal::solve_row(&gram, observed).unwrap();
            assert!(
                actual.iter().zip(&exact).all(|(a, b)| (a - b).abs() < 1e-4),
                "{actual:?} {exact:?}"
            );
            for (item, factors) in items.iter().enumerate() {
                let extra_confidence = matrix
                    .row(user)
                    .iter()
                    .find(|entry| entry.0 as usize == item)
                    .map(|entry| entry.1);
                expected += (1.0 + extra_confidence.unwrap_or(0.0))
                    * (f32::from(extra_confidence.is_some())
                        - compute_dot_product(actual, factors))
                    .powi(2);
            }
        }
        assert!((loss as f32 / expected - 1.0).abs() < 1e-4, "{loss} {expected}");
    }

    #[test]
    fn explicit_objective_predicts_held_out_ratings() {
        let mut rng = fastrand::Rng::with_seed(1);
        let [true_users, true_items, mut users, mut items] =
            [80, 60, 80, 60].map(|rows| Factors::from_fn(rows, 3, || 2.0 * rng.f32() - 1.0));
        let rating = |n: usize| {
            compute_dot_product(
                collect_rows(&true_users)[n / 60],
                collect_rows(&true_items)[n % 60],
            )
        };
        let (seen, unseen): (Vec<usize>, Vec<usize>) = (0..80 * 60).partition(|_| rng.bool());
        let by_user = SparseMatrix::from_entries(
            80,
            seen.iter().map(|&n| (n as u32 / 60, n as u32 % 60, rating(n))),
        );
        let (by_item, objective) =
            (by_user.transpose(60, |_| true), Objective::Explicit { regularisation: 1e-3 });
        for _ in 0..20 {
            run_half_sweep(objective, &by_user, &mut users, &mut items, SWEEP_SOLVER, |_| false)
                .unwrap();
            run_half_sweep(objective, &by_item, &mut items, &mut users, SWEEP_SOLVER, |_| false)
                .unwrap();
        }
        assert!(unseen.iter().all(|&n| {
            (compute_dot_product(collect_rows(&users)[n / 60], collect_rows(&items)[n % 60])
                - rating(n))
            .abs()
                < 0.05
        }));
    }
}
