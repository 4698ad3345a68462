//! A quantised graph as a bundle stores it.

use serde::{Deserialize, Deserializer, Serialize};
use tract_core::internal::{TractResult, ensure};

use super::Epilogue;
use crate::simd::WEIGHT_LIMIT;

/// Also the most inputs of a graph, or of a node.
const MAX_NODES: usize = 1_024;
/// The most values in one tensor.
const MAX_TENSOR_LEN: usize = 1 << 25;
/// The most products in one sum, so that it fits 32 bits.
const MAX_FAN_IN: usize = 1 << 17;

/// Values are numbered from 0: first the float inputs, then each node's output. The last value
/// is the graph's output, and must be float.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    /// The shapes of the float inputs.
    #[serde(deserialize_with = "deserialize_bounded_vec")]
    pub inputs: Vec<Shape>,
    /// In execution order.
    #[serde(deserialize_with = "deserialize_bounded_vec")]
    pub nodes: Vec<Node>,
}

impl Graph {
    /// Appends a node, and returns the number of its output.
    pub fn push(&mut self, op: Op, inputs: &[usize]) -> usize {
        self.nodes.push(Node { op, inputs: inputs.to_vec() });
        self.inputs.len() + self.nodes.len() - 1
    }

    /// True if the value `input` only adds a term to the output that no other input affects: it
    /// reaches a final linear layer through nothing but quantisation and concatenation.
    pub(crate) fn is_additive_in(&self, input: usize) -> bool {
        let Some((last, others)) = self.nodes.split_last() else { return false };
        let mut dependents = vec![input];
        for (node, value) in others.iter().zip(self.inputs.len()..) {
            if node.inputs.iter().any(|input| dependents.contains(input)) {
                if !matches!(node.op, Op::Quantise(_) | Op::Concat) {
                    return false;
                }
                dependents.push(value);
            }
        }
        matches!(&last.op, Op::Dense(dense) if !dense.epilogue.relu)
    }

    /// Every floating-point parameter of the graph.
    pub(crate) fn list_floats(&self) -> Vec<f32> {
        let list_scales = |epilogue: &Epilogue| -> Vec<f32> {
            let channels = epilogue.channels.iter();
            channels.flat_map(|c| [c.scale, c.bias, c.post_scale, c.post_bias]).collect()
        };
        let list_node_floats = |node: &Node| match &node.op {
            Op::Quantise(quantisers) | Op::MaxAndMean(quantisers) => {
                quantisers.iter().map(|quantiser| quantiser.scale).collect()
            }
            Op::Conv(conv) => {
                let factors = conv.residual.iter().map(|&(_, factor)| factor);
                factors.chain(list_scales(&conv.epilogue)).collect()
            }
            Op::Dense(dense) => list_scales(&dense.epilogue),
            Op::Concat | Op::Apply(_) => Vec::new(),
        };
        self.nodes.iter().flat_map(list_node_floats).collect()
    }
}

/// One operation of a graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The operation.
    pub op: Op,
    /// The numbers of the values that it reads.
    #[serde(deserialize_with = "deserialize_bounded_vec")]
    pub inputs: Vec<usize>,
}

/// Limits the length, since these elements take far more memory than their encoding does.
fn deserialize_bounded_vec<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    Ok(heapless::Vec::<Box<T>, MAX_NODES>::deserialize(from)?
        .into_iter()
        .map(|item| *item)
        .collect())
}

/// Tensors are stored `[channel][row][column]`. For audio, rows are mel bands and columns time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The outermost dimension.
    pub channels: usize,
    /// The middle dimension.
    pub rows: usize,
    /// The innermost dimension.
    pub columns: usize,
}

#[expect(clippy::len_without_is_empty, reason = "a valid shape is never empty")]
impl Shape {
    /// A shape of one row and one column.
    pub fn vector(channels: usize) -> Self {
        Self { channels, rows: 1, columns: 1 }
    }

    /// The number of values.
    pub fn len(self) -> usize {
        self.channels.saturating_mul(self.plane_len())
    }

    /// The number of values in one channel.
    pub fn plane_len(self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    /// Channels, rows and columns.
    pub fn dims(self) -> [usize; 3] {
        [self.channels, self.rows, self.columns]
    }

    pub(super) fn validate(self) -> TractResult<()> {
        ensure!(
            (1..=MAX_TENSOR_LEN).contains(&self.len()),
            "a tensor must have 1 to {MAX_TENSOR_LEN} values; got the shape {:?}",
            self.dims()
        );
        Ok(())
    }
}

/// An operation, with its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op {
    /// Float to int8, with one quantiser for each channel.
    Quantise(Vec<Quantiser>),
    /// Int8 to int8. A second input is a residual.
    Conv(Conv),
    /// Int8, flattened, to a vector.
    Dense(Dense),
    /// Joins inputs of one type along their channels.
    Concat,
    /// Int8 to a float vector: each channel's maximum, then each channel's mean.
    MaxAndMean(Vec<Quantiser>),
    /// Float to float.
    Apply(Function),
}

/// A function from a float vector to one of the same length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Function {
    /// The logistic function of each value.
    Sigmoid,
    /// The softmax over all values.
    Softmax,
    /// The square root of each value's share of the total, which has unit length.
    RootShare,
}

/// The integer `q` stands for `scale × (q − zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantiser {
    /// The real value of one integer step.
    pub scale: f32,
    /// The integer that represents 0.
    pub zero_point: i8,
}

/// A stride-1 convolution, then max pooling, the epilogue, any residual, and rounding.
///
/// Pooling acts on the raw sums. For a channel whose epilogue falls as its sum rises, store the
/// weights negated, with a negative scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conv {
    /// Rows and columns.
    pub kernel: [usize; 2],
    /// Before and after, for rows and for columns.
    pub padding: [[usize; 2]; 2],
    /// What each input channel is padded with.
    pub pad_values: Vec<i8>,
    /// Rows and columns. Pools do not overlap, and a partial one is left out.
    pub pool: [usize; 2],
    /// Clamps inputs to 7 bits: see [`Self::gains_from_narrow_input`].
    pub narrow_input: bool,
    /// `[output][input][row][column]`.
    pub weights: Vec<i8>,
    /// Applied to the pooled sums.
    pub epilogue: Epilogue,
    /// For each channel of the residual: the output channel that it is added to, and its factor.
    pub residual: Vec<(usize, f32)>,
}

impl Conv {
    /// For `|a + c| + |b|`, where those are a column of a filter.
    pub const COLUMN_LIMIT: i8 = i8::MAX;

    /// Filters of three rows that are pooled in pairs take a third less work on a narrow input, if
    /// they keep to [`Self::COLUMN_LIMIT`].
    pub fn gains_from_narrow_input(kernel: [usize; 2], pool: [usize; 2]) -> bool {
        kernel[0] == 3 && pool[0] == 2
    }
}

/// A matrix product, then the epilogue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dense {
    /// `[output][input]`.
    pub weights: Vec<i8>,
    /// Applied to the sums.
    pub epilogue: Epilogue,
    /// Whether the output is rounded to int8, or left as float.
    pub requantise: bool,
}

pub(super) fn validate_weights(weights: &[i8], outputs: usize, fan_in: usize) -> TractResult<()> {
    ensure!(
        (1..=MAX_FAN_IN).contains(&fan_in),
        "a layer's fan-in must be 1 to {MAX_FAN_IN}; got {fan_in}"
    );
    ensure!(
        outputs > 0 && outputs.checked_mul(fan_in) == Some(weights.len()),
        "expected {outputs} outputs × {fan_in} inputs; got {} weights",
        weights.len()
    );
    let largest = weights.iter().map(|weight| weight.unsigned_abs()).max().unwrap_or(0);
    ensure!(
        largest <= WEIGHT_LIMIT as u8,
        "no weight may be beyond ±{WEIGHT_LIMIT}; got a magnitude of {largest}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fusion_is_additive_in_the_user_until_a_nonlinearity_follows() {
        let create_dense = |relu| {
            let epilogue = Epilogue { relu, channels: Vec::new() };
            Op::Dense(Dense { weights: Vec::new(), epilogue, requantise: relu })
        };
        let mut graph = Graph { inputs: vec![Shape::vector(1); 2], nodes: Vec::new() };
        let track = graph.push(create_dense(true), &[0]);
        let joined = graph.push(Op::Concat, &[track, 1]);
        let mut linear = graph.clone();
        linear.push(create_dense(false), &[joined]);
        assert!(linear.is_additive_in(1));
        let hidden = graph.push(create_dense(true), &[joined]);
        graph.push(create_dense(false), &[hidden]);
        assert!(!graph.is_additive_in(1));
    }
}
