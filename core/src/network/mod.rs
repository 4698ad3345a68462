//! Runs quantised graphs in tract, on our own fused int8 ops.
//!
//! tract checks the graph's types and shapes, orders it and owns its tensors. Its stock int8 ops
//! are many times slower than ONNX Runtime's, so every node is one of the [`Op`]s here.

mod conv;
mod dense;
mod epilogue;
mod graph;
mod ops;
mod pointwise;

pub use epilogue::{ChannelScale, Epilogue};
pub use graph::{Conv, Dense, Function, Graph, Node, Op, Quantiser, Shape};

use tract_core::internal::{
    Arc, DatumExt, IntoTValue, OutletId, RunOptions, SpecialOps, TVec, Tensor, TractError,
    TractResult, TypedModel, TypedSimplePlan, bail, ensure, format_err,
};

use crate::{Error, Kernel, Result};
use ops::FusedOp;

/// For one run. The context paper's CNN writes about a million values, and takes a billion products.
const MAX_VALUES: u64 = 1 << 26;
const MAX_PRODUCTS: u64 = 1 << 36;

/// A graph made ready for one kernel. It can run on many threads at once.
pub struct Network {
    plan: Arc<TypedSimplePlan>,
    inputs: Vec<Shape>,
    output_len: usize,
}

impl Network {
    /// Validates `graph`, and packs its weights for `kernel`.
    pub fn new(graph: &Graph, kernel: Kernel) -> Result<Self> {
        Self::build_plan(graph, kernel).map_err(|error| Error::Model(describe(&error)))
    }

    fn build_plan(graph: &Graph, kernel: Kernel) -> TractResult<Self> {
        let mut model = TypedModel::default();
        let mut values: Vec<OutletId> = Vec::new();
        for (index, shape) in graph.inputs.iter().enumerate() {
            shape.validate()?;
            values.push(model.add_source(format!("input {index}"), f32::fact(shape.dims()))?);
        }
        let (mut written, mut products) = (0, 0);
        for (index, node) in graph.nodes.iter().enumerate() {
            let inputs: Option<Vec<OutletId>> =
                node.inputs.iter().map(|&value| values.get(value).copied()).collect();
            let inputs = inputs.ok_or_else(|| {
                format_err!(
                    "node {index} must read earlier values; got a later value in {:?}",
                    node.inputs
                )
            })?;
            let facts = inputs.iter().map(|&outlet| model.outlet_fact(outlet));
            let op = FusedOp::new(&node.op, &facts.collect::<TractResult<Vec<_>>>()?, kernel)
                .map_err(|error| error.context(format!("node {index}")))?;
            let [own_written, own_products] = op.estimate_cost();
            (written, products) = (written + own_written, products + own_products);
            ensure!(
                written <= MAX_VALUES && products <= MAX_PRODUCTS,
                "the graph is too large: the limits are {MAX_VALUES} values and {MAX_PRODUCTS} products; got {written} and {products}"
            );
            values.push(model.wire_node(format!("node {index}"), op, &inputs)?[0]);
        }
        let Some(&output) = values.last() else {
            bail!("the graph must have an input or a node; got none")
        };
        model.select_output_outlets(&[output])?;
        let (is_int8, shape) = ops::describe(model.outlet_fact(output)?)?;
        ensure!(!is_int8, "the graph's output must be float; got int8");
        let options = RunOptions { skip_order_opt_ram: true, ..RunOptions::default() };
        let plan = TypedSimplePlan::new_with_options(model, &options)?;
        Ok(Self { plan, inputs: graph.inputs.clone(), output_len: shape.len() })
    }

    /// The shape of each input.
    pub fn input_shapes(&self) -> &[Shape] {
        &self.inputs
    }

    /// The number of output values.
    pub fn output_len(&self) -> usize {
        self.output_len
    }

    /// Takes one slice for each of the graph's inputs.
    pub fn run(&self, inputs: &[&[f32]]) -> Result<Vec<f32>> {
        let lens = inputs.iter().map(|input| input.len());
        let expected_lens = self.inputs.iter().map(|shape| shape.len());
        if !lens.clone().eq(expected_lens.clone()) {
            let (expected, actual): (Vec<_>, Vec<_>) = (expected_lens.collect(), lens.collect());
            let message = format!("the model takes inputs of {expected:?} values, not {actual:?}");
            return Err(Error::InvalidArgument(message));
        }
        self.run_plan(inputs).map_err(|error| Error::Internal(describe(&error)))
    }

    fn run_plan(&self, inputs: &[&[f32]]) -> TractResult<Vec<f32>> {
        let tensors = self.inputs.iter().zip(inputs);
        let tensors = tensors.map(|(shape, values)| Tensor::from_shape(&shape.dims(), values));
        let tensors = tensors.map(|tensor| Ok(tensor?.into_tvalue()));
        let outputs = self.plan.run(tensors.collect::<TractResult<TVec<_>>>()?)?;
        Ok(ops::get_tensor_values::<f32>(&outputs[0])?.to_vec())
    }
}

fn describe(error: &TractError) -> String {
    format!("{error:#}")
}
