//! Dot products, and the logistic function.

use wide::f32x8;

/// The dot product, over the shorter of the two lengths.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let len = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..len].as_chunks(), b[..len].as_chunks());
    let products = a.iter().zip(b).map(|(&a, &b)| f32x8::from_array(a) * f32x8::from_array(b));
    // Lanes are added in order, so that every processor rounds alike.
    let lanes = products.fold(f32x8::ZERO, |sum, product| sum + product).to_array();
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

/// The logistic function.
pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The inverse of [`sigmoid`], kept finite.
pub fn logit(score: f32) -> f32 {
    let score = score.clamp(1e-6, 1.0 - 1e-6);
    (score / (1.0 - score)).ln()
}

/// 0 if either vector is empty or zero.
pub(crate) fn compute_cosine(first: &[f32], second: &[f32]) -> f32 {
    let (ab, aa, bb) = first
        .iter()
        .zip(second)
        .fold((0.0, 0.0, 0f32), |(ab, aa, bb), (a, b)| (ab + a * b, aa + a * a, bb + b * b));
    ab / (aa * bb).sqrt().max(f32::MIN_POSITIVE)
}

/// Scales `values` to unit length. A zero vector stays zero.
pub fn normalise_length(mut values: Vec<f32>) -> Vec<f32> {
    let length = dot(&values, &values).sqrt().max(f32::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value /= length);
    values
}
