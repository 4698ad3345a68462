use anyhow::{Context, Result, anyhow};
use faer::linalg::solvers::Solve;
use faer::{Mat, Row, Side};
use tunewhen::internal::Head;

use super::{Rows, Standardiser, cross_predict, mean, to_matrix};

/// Weighted least squares with an L2 penalty, and an intercept that is not penalised.
pub(crate) struct Ridge {
    /// `[input][output]`.
    coefficients: Mat<f64>,
    intercepts: Row<f64>,
}

impl Ridge {
    /// `penalty` is relative to the mean squared error.
    pub(crate) fn fit(
        inputs: &Rows,
        targets: &Rows,
        weights: &[f32],
        penalty: f64,
    ) -> Result<Self> {
        let total_weight: f64 = weights.iter().copied().map(f64::from).sum();
        let normalised_weights =
            Row::from_fn(weights.len(), |row| f64::from(weights[row]) / total_weight);
        let centre_and_weight = |rows: &Rows| {
            let (values, len) = (to_matrix(rows), rows[0].len());
            let means: Row<f64> = &normalised_weights * &values;
            let scaled =
                |i: usize, j: usize| (values[(i, j)] - means[j]) * normalised_weights[i].sqrt();
            (Mat::from_fn(rows.len(), len, scaled), means)
        };
        let ((inputs, input_means), (targets, target_means)) =
            (centre_and_weight(inputs), centre_and_weight(targets));
        let mut gram = inputs.transpose() * &inputs;
        (0..gram.nrows()).for_each(|index| gram[(index, index)] += penalty);
        let solver = gram.llt(Side::Lower).map_err(|error| {
            anyhow!(
                "the ridge Gram matrix must be positive definite with `penalty` {penalty}: {error}"
            )
        })?;
        let coefficients = solver.solve(inputs.transpose() * &targets);
        Ok(Self { intercepts: target_means - input_means * &coefficients, coefficients })
    }

    pub(crate) fn head(&self) -> Head {
        let outputs = self.intercepts.ncols();
        self.to_rescaled_head(
            &Standardiser { means: vec![0.0; outputs], deviations: vec![1.0; outputs] },
            |_| (1.0, 0.0),
        )
    }

    /// As a linear map whose outputs are standardised by `output_statistics`, and then given each a scale and a shift.
    pub(crate) fn to_rescaled_head(
        &self,
        output_statistics: &Standardiser,
        affine: impl Fn(usize) -> (f32, f32),
    ) -> Head {
        let mut head = Head::default();
        for (output, coefficients) in self.coefficients.col_iter().enumerate() {
            let (scale, shift) = affine(output);
            let gain = scale / output_statistics.deviations[output];
            head.weights.extend(coefficients.iter().map(|&coefficient| gain * coefficient as f32));
            head.biases.push(
                gain * (self.intercepts[output] as f32 - output_statistics.means[output]) + shift,
            );
        }
        head
    }

    pub(crate) fn predict(&self, inputs: &Rows) -> Vec<Vec<f32>> {
        let products = to_matrix(inputs) * &self.coefficients;
        let rows = products.row_iter().map(|row| row + &self.intercepts);
        rows.map(|row| row.iter().map(|&value| value as f32).collect()).collect()
    }
}

/// Fits with whichever penalty has the least error on unseen groups. Also returns its
/// predictions for them, to calibrate on.
pub(crate) fn fit_cross_validated_ridge(
    inputs: &Rows,
    targets: &Rows,
    weights: &[f32],
    groups: &[String],
    penalties: &[f64],
) -> Result<(Ridge, Vec<Vec<f32>>)> {
    let evaluate_penalty = |&penalty: &f64| {
        let held_out = cross_predict(groups, 0, |fold| {
            let (train, weights) = (fold.train(inputs), fold.train(weights));
            let ridge = Ridge::fit(&train, &fold.train(targets), &weights, penalty)?;
            Ok(ridge.predict(&fold.test(inputs)))
        })?;
        let errors =
            held_out.iter().zip(targets).zip(weights).map(|((predicted, target), weight)| {
                let squares = predicted.iter().zip(target).map(|(p, t)| (p - t).powi(2));
                f64::from(weight * squares.sum::<f32>())
            });
        Ok((mean(errors), penalty, held_out))
    };
    let trials = penalties.iter().map(evaluate_penalty).collect::<Result<Vec<_>>>()?;
    let best = trials.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    let (_, penalty, held_out) = best.context("`penalties` must have at least 1 value; got 0")?;
    Ok((Ridge::fit(inputs, targets, weights, penalty)?, held_out))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn penalty_shrinks_the_slope_and_zero_weight_rows_are_ignored() {
        let inputs = [vec![-1.0], vec![1.0], vec![5.0]];
        let targets = [vec![1.0], vec![5.0], vec![-99.0]];
        // The variance is 1 and the covariance 2, so the slope is 2 / (1 + penalty).
        let ridge = Ridge::fit(&inputs, &targets, &[1.0, 1.0, 0.0], 3.0).unwrap();
        assert_eq!(ridge.predict(&[vec![0.0], vec![2.0]]), [[3.0], [4.0]]);
    }
}
