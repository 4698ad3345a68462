//! Tag features: the link between audio embeddings and data sets that have only tags.

use tunewhen::internal::{Function, Head, Shape};

use crate::export::float::{Filters, FloatGraph, Layer};
use crate::stats::Rows;

/// Builds a graph from an embedding to musicnn's predicted tags, scaled as user-written tags are.
/// Also returns the index of that value, and the value for each of `reference`. `extra_input_sizes`
/// are the sizes of additional, unused inputs.
pub(crate) fn build_tag_feature_graph(
    tags: &Head,
    reference: &Rows,
    extra_input_sizes: &[usize],
) -> (FloatGraph, usize, Vec<Vec<f32>>) {
    let sizes = [&[reference[0].len()], extra_input_sizes].concat();
    let mut graph = FloatGraph::new(sizes.into_iter().map(Shape::vector).collect());
    let logits = graph.push(Layer::Dense(Filters::from_head(tags)), &[0]);
    let probabilities = graph.push(Layer::Apply(Function::Sigmoid), &[logits]);
    let feature_index = graph.push(Layer::Apply(Function::RootShare), &[probabilities]);
    let features =
        reference.iter().map(|embedding| graph.run(&vec![&embedding[..]; graph.inputs.len()]));
    let features = features.collect();
    (graph, feature_index, features)
}
