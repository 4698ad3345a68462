use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use tunewhen::internal::Head;

/// For each output: `activation(weights · input + bias) × post_scale + post_bias`.
#[derive(Clone)]
pub(crate) struct Filters {
    /// One filter in each row.
    pub weights: Mat<f32>,
    pub bias: Vec<f32>,
    pub relu: bool,
    pub post_scale: Vec<f32>,
    pub post_bias: Vec<f32>,
}

impl Filters {
    pub(crate) fn linear(weights: Mat<f32>, bias: Vec<f32>) -> Self {
        let (post_scale, post_bias) = (vec![1.0; bias.len()], vec![0.0; bias.len()]);
        Self { weights, bias, relu: false, post_scale, post_bias }
    }

    pub(crate) fn from_head(head: &Head) -> Self {
        let (outputs, inputs) = (head.biases.len(), head.weights.len() / head.biases.len());
        let weights = MatRef::from_row_major_slice(&head.weights, outputs, inputs);
        Self::linear(weights.to_owned(), head.biases.clone())
    }

    pub(crate) fn output_count(&self) -> usize {
        self.weights.nrows()
    }

    /// One patch in each row, to one output in each column.
    pub(crate) fn apply(&self, patches: MatRef<f32>) -> Mat<f32> {
        let mut outputs = Mat::zeros(patches.nrows(), self.output_count());
        matmul(&mut outputs, Accum::Replace, patches, self.weights.transpose(), 1.0, Par::Seq);
        for output in 0..self.output_count() {
            let sums = outputs.col_as_slice_mut(output);
            sums.iter_mut().for_each(|sum| *sum = self.apply_epilogue(output, *sum));
        }
        outputs
    }

    /// The output for a given product of weights and input.
    pub(crate) fn apply_epilogue(&self, output: usize, sum: f32) -> f32 {
        let linear = sum + self.bias[output];
        let activated = if self.relu { linear.max(0.0) } else { linear };
        activated * self.post_scale[output] + self.post_bias[output]
    }

    /// −1 if the output falls as its sum rises, else 1. Pooling may come first on sums times this.
    pub(crate) fn direction(&self, output: usize) -> f32 {
        self.post_scale[output].signum()
    }

    /// Folds a preceding `input × scale + shift`, given for each input, into the weights and
    /// biases.
    pub(crate) fn absorb_input_affine(&mut self, affine: impl Fn(usize) -> (f32, f32)) {
        for input in 0..self.weights.ncols() {
            let (scale, shift) = affine(input);
            for (weight, bias) in
                self.weights.col_as_slice_mut(input).iter_mut().zip(&mut self.bias)
            {
                *bias += *weight * shift;
                *weight *= scale;
            }
        }
    }
}
