//! Removes dead filters, whose weights have decayed to zero and whose outputs are constant.
//!
//! A constant cannot simply join the next layer's bias, because that layer pads with zeros and so
//! sees less of it at a window's edges. Each pruned layer keeps one *carrier* filter instead,
//! which always gives 1, and the next layer's weights on it stand for all the constants.

use faer::Mat;

use super::{MID_TAPS, Musicnn};
use crate::export::float::Filters;

/// A filter is dead if its norm is under this fraction of the layer's largest.
const DEAD_NORM: f32 = 1e-4;

/// For each output of a layer: its constant, or `None` if it is live.
type Constants = Vec<Option<f32>>;

impl Musicnn {
    /// `None` if the first mid layer has no dead filter for its carrier to replace.
    pub(super) fn prune_dead_filters(&self) -> Option<Self> {
        // The last branch has the smallest kernel, so its carrier costs least.
        let is_last = |branch: usize| branch + 1 == self.front.len();
        let branches = self.front.iter().enumerate();
        let front = branches
            .map(|(i, (filters, kernel))| (keep_live_filters(filters, is_last(i)), *kernel));
        let front_constants: Constants =
            self.front.iter().flat_map(|(f, _)| find_constant_outputs(f)).collect();

        let [first, second, third] = &self.mid;
        let first_constants = find_constant_outputs(first);
        let first = fold_inputs(&keep_live_filters(first, true), &front_constants);
        let mut second = fold_inputs(second, &first_constants);

        // Add the residual's constants to the bias. Its carrier is added to a spare channel, whose
        // bias cancels it.
        for (bias, constant) in second.post_bias.iter_mut().zip(&first_constants) {
            *bias += constant.unwrap_or(0.0);
        }
        let spare_channel = first_constants.iter().position(Option::is_some)?;
        second.post_bias[spare_channel] -= 1.0;
        let residual = iter_live_indices(&first_constants).chain([spare_channel]).collect();

        let unpruned_constants = vec![None; second.output_count() + third.output_count()];
        let groups =
            [(&front_constants, true), (&first_constants, true), (&unpruned_constants, false)];
        Some(Self {
            front: front.collect(),
            pad_value: self.pad_value,
            mid: [first, second, third.clone()],
            residual,
            embedding: fold_pooled_inputs(&self.embedding, &groups),
        })
    }
}

fn find_constant_outputs(filters: &Filters) -> Constants {
    let norms: Vec<f32> = filters.weights.row_iter().map(|row| row.norm_l2()).collect();
    let min_live_norm = DEAD_NORM * norms.iter().copied().fold(0.0, f32::max);
    let outputs = norms.iter().enumerate();
    outputs
        .map(|(output, &norm)| (norm < min_live_norm).then(|| filters.apply_epilogue(output, 0.0)))
        .collect()
}

fn iter_live_indices(constants: &Constants) -> impl Iterator<Item = usize> {
    (0..constants.len()).filter(|&index| constants[index].is_none())
}

/// The live filters, then a carrier if one is asked for.
fn keep_live_filters(filters: &Filters, with_carrier: bool) -> Filters {
    let kept_indices: Vec<Option<usize>> = iter_live_indices(&find_constant_outputs(filters))
        .map(Some)
        .chain(with_carrier.then_some(None))
        .collect();
    let select_outputs = |values: &[f32], carrier: f32| {
        kept_indices.iter().map(|output| output.map_or(carrier, |output| values[output])).collect()
    };
    let weight = |row: usize, input| {
        kept_indices[row].map_or(0.0, |output| filters.weights[(output, input)])
    };
    Filters {
        weights: Mat::from_fn(kept_indices.len(), filters.weights.ncols(), weight),
        bias: select_outputs(&filters.bias, 0.0),
        relu: filters.relu,
        post_scale: select_outputs(&filters.post_scale, 1.0),
        post_bias: select_outputs(&filters.post_bias, 1.0),
    }
}

/// A mid layer over its live inputs and their carrier.
fn fold_inputs(filters: &Filters, inputs: &Constants) -> Filters {
    let kept_indices: Vec<usize> = iter_live_indices(inputs).collect();
    let weight = |output: usize, column: usize| {
        let get_input_weight =
            |input: usize| filters.weights[(output, input * MID_TAPS + column % MID_TAPS)];
        match kept_indices.get(column / MID_TAPS) {
            Some(&input) => get_input_weight(input),
            None => (0..inputs.len())
                .map(|input| inputs[input].unwrap_or(0.0) * get_input_weight(input))
                .sum(),
        }
    };
    let weights = Mat::from_fn(filters.output_count(), (kept_indices.len() + 1) * MID_TAPS, weight);
    Filters { weights, ..filters.clone() }
}

/// The dense layer over pooled channels, given in groups that may each end in a carrier. Nothing
/// is padded here, so constants do join the bias.
fn fold_pooled_inputs(filters: &Filters, groups: &[(&Constants, bool)]) -> Filters {
    let mut bias = filters.bias.clone();
    let mut kept_indices: Vec<Option<usize>> = Vec::new();
    let mut inputs = 0..;
    // The maxima, and then the means.
    for &(constants, has_carrier) in groups.iter().chain(groups) {
        for (constant, input) in constants.iter().zip(&mut inputs) {
            let Some(constant) = constant else {
                kept_indices.push(Some(input));
                continue;
            };
            let weights = filters.weights.col_as_slice(input);
            bias.iter_mut().zip(weights).for_each(|(bias, weight)| *bias += constant * weight);
        }
        kept_indices.extend(has_carrier.then_some(None));
    }
    let weight =
        |output, column: usize| kept_indices[column].map_or(0.0, |i| filters.weights[(output, i)]);
    Filters {
        weights: Mat::from_fn(filters.output_count(), kept_indices.len(), weight),
        bias,
        ..filters.clone()
    }
}
