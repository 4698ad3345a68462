//! Float graphs: what a model is before quantisation, and the reference that it is checked against.

mod conv;
mod filters;
mod tensor;

pub(crate) use conv::FloatConv;
pub(crate) use filters::Filters;
pub(crate) use tensor::Tensor;

use faer::MatRef;
use tunewhen::internal::{Function, Shape};

/// Values are indexed as in [`tunewhen::internal::Graph`]: the inputs, then each node's output.
pub(crate) struct FloatGraph {
    pub inputs: Vec<Shape>,
    pub nodes: Vec<(Layer, Vec<usize>)>,
}

pub(crate) enum Layer {
    Conv(FloatConv),
    Dense(Filters),
    Concat,
    MaxAndMean,
    Apply(Function),
}

impl FloatGraph {
    pub(crate) fn new(inputs: Vec<Shape>) -> Self {
        Self { inputs, nodes: Vec::new() }
    }

    pub(crate) fn push(&mut self, layer: Layer, inputs: &[usize]) -> usize {
        self.nodes.push((layer, inputs.to_vec()));
        self.inputs.len() + self.nodes.len() - 1
    }

    pub(crate) fn run(&self, inputs: &[&[f32]]) -> Vec<f32> {
        let output = self.trace(inputs, &mut |_, _| {}).pop();
        output.map(|tensor| tensor.values).unwrap_or_default()
    }

    /// Returns every value. `observe` receives each node's index and its input patches, one in each
    /// row.
    pub(crate) fn trace(
        &self,
        inputs: &[&[f32]],
        observe: &mut dyn FnMut(usize, MatRef<f32>),
    ) -> Vec<Tensor> {
        let inputs = self.inputs.iter().zip(inputs);
        let mut values: Vec<Tensor> =
            inputs.map(|(&shape, values)| Tensor { shape, values: values.to_vec() }).collect();
        for (node, (layer, inputs)) in self.nodes.iter().enumerate() {
            let inputs: Vec<&Tensor> = inputs.iter().map(|&value| &values[value]).collect();
            values.push(layer.run(&inputs, &mut |patches| observe(node, patches)));
        }
        values
    }

    /// The shape of every value.
    pub(crate) fn shapes(&self) -> Vec<Shape> {
        let zeros: Vec<Vec<f32>> = self.inputs.iter().map(|shape| vec![0.0; shape.len()]).collect();
        let zeros: Vec<&[f32]> = zeros.iter().map(Vec::as_slice).collect();
        self.trace(&zeros, &mut |_, _| {}).iter().map(|tensor| tensor.shape).collect()
    }
}

impl Layer {
    fn run(&self, inputs: &[&Tensor], observe: &mut dyn FnMut(MatRef<f32>)) -> Tensor {
        let input = inputs[0];
        match self {
            Self::Conv(conv) => conv.run(input, inputs.get(1).copied(), observe),
            Self::Dense(filters) => {
                let patch = MatRef::from_row_major_slice(&input.values, 1, input.values.len());
                observe(patch);
                Tensor::vector(filters.apply(patch).row(0).iter().copied().collect())
            }
            Self::Concat => Tensor {
                shape: Shape {
                    channels: inputs.iter().map(|t| t.shape.channels).sum(),
                    ..input.shape
                },
                values: inputs.iter().flat_map(|tensor| tensor.values.iter().copied()).collect(),
            },
            Self::MaxAndMean => {
                let maxima =
                    input.planes().map(|plane| plane.iter().copied().fold(f32::MIN, f32::max));
                let means =
                    input.planes().map(|plane| plane.iter().sum::<f32>() / plane.len() as f32);
                Tensor::vector(maxima.chain(means).collect())
            }
            Self::Apply(function) => Tensor { values: function.apply(&input.values), ..*input },
        }
    }
}
