//! The ops that need no kernel.

use super::epilogue::round_to_i8;
use super::graph::{Function, Quantiser};
use crate::math::sigmoid;

impl Function {
    /// Evaluates the function.
    pub fn apply(self, values: &[f32]) -> Vec<f32> {
        let shares = |weights: Vec<f32>| {
            let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            weights.into_iter().map(move |weight| weight / total)
        };
        match self {
            Self::Sigmoid => values.iter().copied().map(sigmoid).collect(),
            Self::Softmax => {
                let largest = values.iter().copied().fold(f32::MIN, f32::max);
                shares(values.iter().map(|value| (value - largest).exp()).collect()).collect()
            }
            Self::RootShare => shares(values.to_vec()).map(f32::sqrt).collect(),
        }
    }
}

pub(super) fn quantise(values: &[f32], quantisers: &[Quantiser]) -> Vec<i8> {
    let mut integers = Vec::with_capacity(values.len());
    for (plane, quantiser) in values.chunks(values.len() / quantisers.len()).zip(quantisers) {
        let (scale, zero) = (quantiser.scale.recip(), f32::from(quantiser.zero_point));
        integers.extend(plane.iter().map(|value| round_to_i8(value * scale + zero)));
    }
    integers
}

pub(super) fn max_and_mean(integers: &[i8], quantisers: &[Quantiser]) -> Vec<f32> {
    let planes = integers.chunks(integers.len() / quantisers.len()).zip(quantisers);
    let real = |integer: f32, quantiser: &Quantiser| {
        quantiser.scale * (integer - f32::from(quantiser.zero_point))
    };
    let maxima = planes.clone().map(|(plane, quantiser)| {
        real(plane.iter().fold(i8::MIN, |best, &value| best.max(value)).into(), quantiser)
    });
    let means = planes.map(|(plane, quantiser)| {
        let sum: i64 = plane.iter().map(|&value| i64::from(value)).sum();
        real(sum as f32 / plane.len() as f32, quantiser)
    });
    maxima.chain(means).collect()
}
