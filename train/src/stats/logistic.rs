use anyhow::Result;
use faer::Mat;
use tunewhen::internal::{Function, sigmoid};

use super::{Ridge, Rows, to_matrix};

/// Platt scaling: the `(slope, intercept)` from a standardised score to the log odds of the
/// positive class. `positive` and `negative` are each example's weights in the two classes.
pub(crate) fn fit_platt_scaling(scores: &[f32], positive: &[f32], negative: &[f32]) -> (f32, f32) {
    const NEWTON_STEPS: usize = 30;
    /// Larger steps can overshoot far from the optimum.
    const MAX_STEP: f32 = 0.5;
    /// A negative slope would be noise, and would invert the ranking.
    const MIN_SLOPE: f32 = 0.01;
    let (mut slope, mut intercept) = (0.0, 0.0);
    for _ in 0..NEWTON_STEPS {
        // Sums over examples, times the score to the power of the index.
        let (mut gradient, mut hessian) = ([0.0; 2], [0.0; 3]);
        for ((score, positive), negative) in scores.iter().zip(positive).zip(negative) {
            let probability = sigmoid(slope * score + intercept);
            let (error, hessian_weight) = (
                (positive + negative) * probability - positive,
                (positive + negative) * probability * (1.0 - probability),
            );
            (0..2).for_each(|power| gradient[power] += error * score.powi(power as i32));
            (0..3).for_each(|power| hessian[power] += hessian_weight * score.powi(power as i32));
        }
        let determinant = hessian[0] * hessian[2] - hessian[1] * hessian[1];
        let newton_step = (hessian[0] * gradient[1] - hessian[1] * gradient[0]) / determinant;
        let slope_step = newton_step.clamp(-MAX_STEP, MAX_STEP).min(slope - MIN_SLOPE);
        slope -= slope_step;
        intercept -=
            ((gradient[0] - hessian[1] * slope_step) / hessian[0]).clamp(-MAX_STEP, MAX_STEP);
    }
    (slope, intercept)
}

/// Logistic regression by Newton's method, each step of which is a weighted ridge. It predicts log
/// odds. `penalty` is on half the squared weights, relative to the mean loss.
pub(crate) fn fit_logistic(inputs: &Rows, is_positive: &[bool], penalty: f64) -> Result<Ridge> {
    const NEWTON_STEPS: usize = 10;
    let step = |logits: Vec<Vec<f32>>| {
        let linearise = |(logit, &is_positive): (&Vec<f32>, &bool)| {
            let probability = sigmoid(logit[0]);
            let hessian_weight = (probability * (1.0 - probability)).max(1e-6);
            (
                vec![logit[0] + (f32::from(is_positive) - probability) / hessian_weight],
                hessian_weight,
            )
        };
        let (targets, weights): (Vec<_>, Vec<_>) =
            logits.iter().zip(is_positive).map(linearise).unzip();
        let mean_weight = super::mean(weights.iter().copied().map(f64::from));
        Ridge::fit(inputs, &targets, &weights, penalty / mean_weight)
    };
    (1..NEWTON_STEPS)
        .try_fold(step(vec![vec![0.0]; inputs.len()])?, |fit, _| step(fit.predict(inputs)))
}

/// Multinomial logistic regression on standardised inputs.
pub(crate) struct Softmax {
    /// `[input][class]`, with the intercepts last.
    coefficients: Mat<f64>,
}

impl Softmax {
    /// `penalty` is on half the squared weights, relative to the mean loss.
    pub(crate) fn fit(inputs: &Rows, classes: &[usize], class_count: usize, penalty: f64) -> Self {
        const STEPS: usize = 500;
        const MOMENTUM: f64 = 0.9;
        let inputs = append_intercept(inputs);
        let (count, width) = inputs.shape();
        // The curvature is at most half the inputs' total variance.
        let learning_rate = 2.0 / (width as f64 + 2.0 * penalty);
        let mut model = Self { coefficients: Mat::zeros(width, class_count) };
        let mut velocity = model.coefficients.clone();
        for _ in 0..STEPS {
            let mut errors = to_matrix(&model.compute_probabilities(&inputs));
            classes.iter().enumerate().for_each(|(row, &class)| errors[(row, class)] -= 1.0);
            let mut decay = &model.coefficients * penalty;
            decay.row_mut(width - 1).fill(0.0);
            let gradient = inputs.transpose() * errors / count as f64 + decay;
            velocity = velocity * MOMENTUM - gradient * learning_rate;
            model.coefficients += &velocity;
        }
        model
    }

    pub(crate) fn coefficient(&self, input: usize, class: usize) -> f32 {
        self.coefficients[(input, class)] as f32
    }

    pub(crate) fn predict(&self, inputs: &Rows) -> Vec<Vec<f32>> {
        self.compute_probabilities(&append_intercept(inputs))
    }

    fn compute_probabilities(&self, inputs: &Mat<f64>) -> Vec<Vec<f32>> {
        let logits = inputs * &self.coefficients;
        let rows = logits.row_iter().map(|row| row.iter().map(|&x| x as f32).collect::<Vec<_>>());
        rows.map(|row| Function::Softmax.apply(&row)).collect()
    }
}

fn append_intercept(inputs: &Rows) -> Mat<f64> {
    let mut inputs = to_matrix(inputs);
    inputs.resize_with(inputs.nrows(), inputs.ncols() + 1, |_, _| 1.0);
    inputs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odds_are_the_ratio_of_positives_to_negatives() {
        let (slope, intercept) = fit_platt_scaling(&[-1.0, 1.0], &[1.0, 30.0], &[100.0, 20.0]);
        assert!(((intercept + slope).exp() - 1.5).abs() < 1e-3);
        assert!(((intercept - slope).exp() - 0.01).abs() < 1e-5);
    }

    #[test]
    fn anticorrelated_score_gets_the_base_rate() {
        let (slope, intercept) = fit_platt_scaling(&[-1.0, 1.0], &[3.0, 1.0], &[8.0, 8.0]);
        assert!((0.0..0.02).contains(&slope) && (intercept.exp() - 0.25).abs() < 1e-3);
    }

    #[test]
    fn logistic_fit_gives_each_input_its_odds() {
        let inputs: Vec<_> = [[-1.0; 4], [1.0; 4]].concat().into_iter().map(|x| vec![x]).collect();
        let is_positive = [0, 0, 0, 1, 1, 1, 0, 0].map(|class| class == 1);
        let logits =
            fit_logistic(&inputs, &is_positive, 0.0).unwrap().predict(&[vec![-1.0], vec![1.0]]);
        assert!((logits[0][0] + 3f32.ln()).abs() < 1e-4 && logits[1][0].abs() < 1e-4);
    }

    #[test]
    fn softmax_learns_class_frequencies() {
        let inputs = [[-1.0; 4], [1.0; 4]].concat().into_iter().map(|x| vec![x]);
        let model = Softmax::fit(&inputs.collect::<Vec<_>>(), &[0, 0, 0, 1, 1, 1, 0, 0], 2, 0.0);
        let probabilities = model.predict(&[vec![-1.0], vec![1.0]]);
        assert!(
            (probabilities[0][0] - 0.75).abs() < 1e-3 && (probabilities[1][0] - 0.5).abs() < 1e-3
        );
    }
}
