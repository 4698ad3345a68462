//! Implicit alternating least squares (Hu, Koren and Volinsky 2008), one row at a time.

use nalgebra::{DMatrix, DVector, DVectorView};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The constants of the closed-form fold-in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FoldIn {
    /// `YᵀY + λI`, over the catalogue that the factors were fitted on.
    pub gram: Vec<f32>,
    /// A track played `n` times has a confidence of `1 + confidence × ln(1 + n)`.
    pub confidence: f32,
    /// Longer histories are scaled down to this much confidence in all, so that they give
    /// embeddings like those that the fusion graph was fitted on.
    pub max_total_confidence: f32,
    /// A track's plays count half this long after the last of them.
    pub half_life_days: f32,
}

impl FoldIn {
    /// From each played track's factors and decayed play count. No history gives zeros.
    pub fn embed(&self, history: &[(&[f32], f32)]) -> Result<Vec<f32>> {
        let extra = |plays: f32| self.confidence * plays.ln_1p();
        let total: f32 = history.iter().map(|&(_, plays)| extra(plays)).sum();
        let scale = (self.max_total_confidence / total).min(1.0);
        solve_row(
            &self.gram,
            history.iter().map(|&(factors, plays)| (factors, scale * extra(plays))),
        )
    }
}

/// The row that best predicts 1 for each of `liked`, and 0 for all else. Each comes with its
/// confidence above the 1 that everything has in `gram`.
pub fn solve_row<'a>(
    gram: &[f32],
    liked: impl Iterator<Item = (&'a [f32], f32)>,
) -> Result<Vec<f32>> {
    let rank = gram.len().isqrt();
    let mut normal = DMatrix::from_column_slice(rank, rank, gram);
    let mut target = DVector::zeros(rank);
    for (factors, extra) in liked {
        let factors = DVectorView::from_slice(factors, rank);
        normal.syger(extra, &factors, &factors, 1.0);
        target.axpy(compute_target_weight(extra), &factors, 1.0);
    }
    let solver = normal
        .cholesky()
        .ok_or_else(|| Error::Model("`fold_in.gram` must be positive definite".into()))?;
    Ok(solver.solve(&target).data.into())
}

/// What a liked item's factors count for on the right of the normal equations. The method has
/// `1 + extra`. Letting the 1 fade lets a forgotten play leave no mark.
pub fn compute_target_weight(extra: f32) -> f32 {
    extra.min(1.0) + extra
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn row_solves_the_normal_equations() {
        // (diag(2, 4) + 3 yyᵀ) x = 4 y, for y = (1, 2).
        let row = solve_row(&[2.0, 0.0, 0.0, 4.0], [(&[1.0, 2.0][..], 3.0)].into_iter()).unwrap();
        assert!(row.iter().all(|value| (value - 4.0 / 11.0).abs() < 1e-6), "{row:?}");
    }
}
