//! Turns a float graph into an int8 one, with no retraining.
//!
//! Three techniques limit the error. Every channel has its own range, folded into the weights that
//! read it. Each weight's rounding error is compensated by the weights not yet rounded. Biases are
//! corrected to preserve each filter's mean output.

mod rounding;
mod statistics;

use anyhow::{Context, Result, ensure};
use tunewhen::internal::{ChannelScale, Conv, Dense, Epilogue, Graph, Op, Quantiser};

use crate::export::float::{Filters, FloatGraph, Layer};
use rounding::round_filters;
use statistics::Statistics;

/// With fewer input channels, the speed gain of a 7-bit input does not justify the lost precision.
pub(crate) const NARROW_CHANNELS: usize = 32;

/// `samples` are typical inputs, each with one slice for each of the graph's inputs.
pub(crate) fn quantise(float: &FloatGraph, samples: &[Vec<&[f32]>]) -> Result<Graph> {
    ensure!(!samples.is_empty(), "`samples` must contain at least 1 calibration input; got 0");
    let mut lowering = Lowering {
        statistics: Statistics::collect_from_samples(float, samples),
        is_narrow: (0..float.inputs.len() + float.nodes.len())
            .map(|value| is_narrow(float, value))
            .collect(),
        graph: Graph { inputs: float.inputs.clone(), nodes: Vec::new() },
        values: (0..float.inputs.len()).map(Value::float).collect(),
    };
    for (node, (layer, inputs)) in float.nodes.iter().enumerate() {
        let output = lowering.values.len();
        let mut consumers = float.nodes.iter().filter(|(_, inputs)| inputs.contains(&output));
        let read_as_int8 = consumers.clone().count() > 0
            && consumers.all(|(consumer, _)| matches!(consumer, Layer::Conv(_) | Layer::Dense(_)));
        let value = lowering.lower_node(node, layer, inputs, read_as_int8)?;
        lowering.values.push(value);
    }
    Ok(lowering.graph)
}

/// [`quantise`] for a graph with one input.
pub(crate) fn quantise_single_input(float: &FloatGraph, samples: &[Vec<f32>]) -> Result<Graph> {
    quantise(float, &samples.iter().map(|sample| vec![&sample[..]]).collect::<Vec<_>>())
}

/// Appends the linear map `filters` to the output of `float`, which has one input, and quantises
/// the result, calibrated on `samples`.
pub(crate) fn quantise_with_head(
    mut float: FloatGraph,
    filters: Filters,
    samples: &[Vec<f32>],
) -> Result<Graph> {
    let output = float.inputs.len() + float.nodes.len() - 1;
    float.push(Layer::Dense(filters), &[output]);
    quantise_single_input(&float, samples)
}

/// Whether to give a value 7 bits, since all that read it are faster for that: see
/// [`Conv::narrow_input`].
fn is_narrow(float: &FloatGraph, value: usize) -> bool {
    let benefits_from_narrow_input = |(layer, _): &(Layer, Vec<usize>)| {
        matches!(layer, Layer::Conv(conv) if Conv::gains_from_narrow_input(conv.kernel, conv.pool)
            && conv.filters.weights.ncols() >= NARROW_CHANNELS * conv.kernel[0] * conv.kernel[1])
    };
    let source = value.checked_sub(float.inputs.len()).map(|node| &float.nodes[node].0);
    let mut consumers = float.nodes.iter().filter(|(_, inputs)| inputs.contains(&value)).peekable();
    matches!(source, Some(Layer::Conv(_)))
        && consumers.peek().is_some()
        && consumers.all(benefits_from_narrow_input)
}

/// Where a value of the float graph is in the quantised one, as float, as int8 or as both.
#[derive(Clone)]
struct Value {
    float: Option<usize>,
    int8: Option<Int8>,
}

#[derive(Clone)]
struct Int8 {
    index: usize,
    quantisers: Vec<Quantiser>,
}

impl Value {
    fn float(index: usize) -> Self {
        Self { float: Some(index), int8: None }
    }

    fn int8(index: usize, quantisers: Vec<Quantiser>) -> Self {
        Self { float: None, int8: Some(Int8 { index, quantisers }) }
    }
}

struct Lowering {
    statistics: Statistics,
    is_narrow: Vec<bool>,
    graph: Graph,
    values: Vec<Value>,
}

impl Lowering {
    fn lower_node(
        &mut self,
        node: usize,
        layer: &Layer,
        inputs: &[usize],
        read_as_int8: bool,
    ) -> Result<Value> {
        let output = self.values.len();
        let outputs = self.statistics.compute_quantisers(output, self.is_narrow[output]);
        Ok(match layer {
            Layer::Conv(conv) => {
                let narrow_input = self.is_narrow[inputs[0]];
                let inputs = inputs.iter().map(|&value| self.ensure_int8(value));
                let inputs = inputs.collect::<Result<Vec<_>>>()?;
                let (weights, mut epilogue) = self.quantise_filters(
                    node,
                    &conv.filters,
                    &inputs[0],
                    narrow_input.then_some(conv.kernel[1]),
                )?;
                requantise(&mut epilogue, &outputs);
                let addends = inputs.get(1).map_or(&[][..], |input| &input.quantisers);
                let residual = conv.residual.iter().zip(addends).map(|(&target, addend)| {
                    let factor = addend.scale / outputs[target].scale;
                    epilogue.channels[target].post_bias -= factor * f32::from(addend.zero_point);
                    (target, factor)
                });
                let residual = residual.collect();
                let quantise_pad_value = |q: &Quantiser| {
                    (conv.pad_value / q.scale + f32::from(q.zero_point)).round() as i8
                };
                let op = Op::Conv(Conv {
                    kernel: conv.kernel,
                    padding: conv.padding,
                    pad_values: inputs[0].quantisers.iter().map(quantise_pad_value).collect(),
                    pool: conv.pool,
                    narrow_input,
                    weights,
                    epilogue,
                    residual,
                });
                let indices: Vec<usize> = inputs.iter().map(|input| input.index).collect();
                Value::int8(self.graph.push(op, &indices), outputs)
            }
            Layer::Dense(filters) => {
                let input = self.ensure_int8(inputs[0])?;
                let (weights, mut epilogue) = self.quantise_filters(node, filters, &input, None)?;
                if read_as_int8 {
                    requantise(&mut epilogue, &outputs);
                }
                let op = Op::Dense(Dense { weights, epilogue, requantise: read_as_int8 });
                let index = self.graph.push(op, &[input.index]);
                if read_as_int8 { Value::int8(index, outputs) } else { Value::float(index) }
            }
            Layer::Concat => {
                let parts = inputs.iter().map(|&value| self.ensure_int8(value));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                let indices: Vec<usize> = parts.iter().map(|part| part.index).collect();
                let quantisers = parts.into_iter().flat_map(|part| part.quantisers).collect();
                Value::int8(self.graph.push(Op::Concat, &indices), quantisers)
            }
            Layer::MaxAndMean => {
                let Int8 { index, quantisers } = self.ensure_int8(inputs[0])?;
                Value::float(self.graph.push(Op::MaxAndMean(quantisers), &[index]))
            }
            Layer::Apply(function) => {
                let input = self.values[inputs[0]].float.with_context(|| {
                    format!("the input of {function:?} at node {node} must be float; got int8")
                })?;
                Value::float(self.graph.push(Op::Apply(*function), &[input]))
            }
        })
    }

    fn ensure_int8(&mut self, value: usize) -> Result<Int8> {
        let Value { float, int8 } = &mut self.values[value];
        if let (Some(float), None) = (*float, &int8) {
            let quantisers = self.statistics.compute_quantisers(value, false);
            let index = self.graph.push(Op::Quantise(quantisers.clone()), &[float]);
            *int8 = Some(Int8 { index, quantisers });
        }
        int8.clone().with_context(|| format!("value {value} must have a float or an int8 form"))
    }

    fn quantise_filters(
        &self,
        node: usize,
        filters: &Filters,
        input: &Int8,
        row_len: Option<usize>,
    ) -> Result<(Vec<i8>, Epilogue)> {
        round_filters(filters, &input.quantisers, self.statistics.get_patch_moments(node)?, row_len)
    }
}

/// Makes the epilogue give integers in place of real values.
fn requantise(epilogue: &mut Epilogue, outputs: &[Quantiser]) {
    for (ChannelScale { post_scale, post_bias, .. }, output) in
        epilogue.channels.iter_mut().zip(outputs)
    {
        *post_scale /= output.scale;
        *post_bias = *post_bias / output.scale + f32::from(output.zero_point);
    }
}

#[cfg(test)]
mod tests;
