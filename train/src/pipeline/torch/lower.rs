//! From a trained network to float graphs, with every normalisation folded into a neighbour.

use anyhow::{Context, Result, bail, ensure};
use faer::{Mat, MatRef};
use tunewhen::internal::Shape;

use super::architectures::Step;
use super::inputs::to_f32_vec;
use super::network::{Layer as TrainedLayer, Network};
use crate::export::float::{Filters, FloatConv, FloatGraph, Layer};

pub(crate) struct LoweredGraphs {
    /// From a window's mels to its embedding, if the network reads mels.
    pub audio: Option<FloatGraph>,
    /// From a track's embedding, and a user's if it has that input, to logits.
    pub head: FloatGraph,
}

/// A value of a graph, with a scale and a shift for each element that are still to be applied.
#[derive(Default)]
struct PendingValue {
    value: usize,
    affine: Vec<(f32, f32)>,
}

/// `user_size` adds an input for a user's embedding, whether or not the network reads it.
pub(crate) fn lower(
    network: &Network,
    track: Shape,
    user_size: Option<usize>,
) -> Result<LoweredGraphs> {
    let create_head_graph = |embedding: usize| {
        FloatGraph::new([embedding].into_iter().chain(user_size).map(Shape::vector).collect())
    };
    let (first_layer, remaining_layers) =
        network.head.split_first().context("`network.head` must have at least 1 layer; got 0")?;
    if track.plane_len() == 1 {
        let mut head = create_head_graph(track.channels);
        let branches = [(&network.track, 0), (&network.user, 1)]
            .into_iter()
            .filter(|(layers, _)| !layers.is_empty());
        let mut branch_outputs = branches
            .map(|(layers, input)| append_layers(&mut head, layers, PendingValue::new(input)))
            .collect::<Result<Vec<_>>>()?;
        if let [track, user] = &branch_outputs[..] {
            let value = head.push(Layer::Concat, &[track.value, user.value]);
            branch_outputs =
                vec![PendingValue { value, affine: [&track.affine[..], &user.affine].concat() }];
        }
        append_layers(
            &mut head,
            &network.head,
            branch_outputs
                .pop()
                .context("the network must have a track branch or a user branch; got neither")?,
        )?;
        return Ok(LoweredGraphs { audio: None, head });
    }

    let mut audio = FloatGraph::new(vec![track]);
    let features = append_layers(&mut audio, &network.track, PendingValue::new(0))?;
    let feature_count = audio.shapes()[features.value].len();
    if !matches!(first_layer.step, Step::Linear(_)) {
        let mut head = create_head_graph(feature_count);
        append_layers(&mut head, &network.head, PendingValue { value: 0, ..features })?;
        return Ok(LoweredGraphs { audio: Some(audio), head });
    }
    // The flattened maps are too large to store for each track. The first layer of the head is split,
    // and its audio half, before the ReLU, is the embedding.
    let fusion_filters = extract_filters(first_layer)?;
    let unit_count = fusion_filters.output_count();
    let slice_filters = |columns: std::ops::Range<usize>, bias: Vec<f32>, input: &PendingValue| {
        input.fold_into(Filters::linear(
            fusion_filters.weights.subcols(columns.start, columns.len()).to_owned(),
            bias,
        ))
    };
    audio.push(
        Layer::Dense(slice_filters(0..feature_count, fusion_filters.bias.clone(), &features)),
        &[features.value],
    );
    let (mut head, mut halves) = (create_head_graph(unit_count), vec![0]);
    if !network.user.is_empty() {
        let user = append_layers(&mut head, &network.user, PendingValue::new(1))?;
        halves.push(head.push(
            Layer::Dense(slice_filters(
                feature_count..fusion_filters.weights.ncols(),
                vec![0.0; unit_count],
                &user,
            )),
            &[user.value],
        ));
    }
    let joined = if halves.len() > 1 { head.push(Layer::Concat, &halves) } else { 0 };
    let sum = Mat::from_fn(unit_count, halves.len() * unit_count, |row, column| {
        f32::from(row == column % unit_count)
    });
    let value = head.push(Layer::Dense(Filters::linear(sum, vec![0.0; unit_count])), &[joined]);
    append_layers(&mut head, remaining_layers, PendingValue::new(value))?;
    Ok(LoweredGraphs { audio: Some(audio), head })
}

impl PendingValue {
    fn new(value: usize) -> Self {
        Self { value, ..Self::default() }
    }

    fn fold_into(&self, mut filters: Filters) -> Filters {
        if let Some(taps) = filters.weights.ncols().checked_div(self.affine.len()) {
            filters.absorb_input_affine(|input| self.affine[input / taps]);
        }
        filters
    }
}

fn append_layers(
    graph: &mut FloatGraph,
    layers: &[TrainedLayer],
    mut pending: PendingValue,
) -> Result<PendingValue> {
    for layer in layers {
        let last_layer =
            pending.value.checked_sub(graph.inputs.len()).map(|node| &mut graph.nodes[node].0);
        match (layer.step, last_layer) {
            (Step::Conv(_) | Step::Linear(_), _) => {
                let filters = pending.fold_into(extract_filters(layer)?);
                let next_layer = if matches!(layer.step, Step::Linear(_)) {
                    Layer::Dense(filters)
                } else {
                    ensure!(
                        pending.affine.len() <= 1,
                        "the normalisation before a convolution must have at most 1 channel, which sets the padding value; got {}",
                        pending.affine.len()
                    );
                    // The value that the norm before it turns to zero.
                    let pad_value =
                        pending.affine.first().map_or(0.0, |(scale, shift)| -shift / scale);
                    Layer::Conv(FloatConv {
                        filters,
                        kernel: [3, 3],
                        padding: [[1, 1]; 2],
                        pad_value,
                        pool: [1, 1],
                        residual: Vec::new(),
                    })
                };
                pending = PendingValue::new(graph.push(next_layer, &[pending.value]));
            }
            (
                Step::BatchNorm(_),
                Some(Layer::Conv(FloatConv { filters, .. }) | Layer::Dense(filters)),
            ) if !filters.relu => {
                for (output, (scale, shift)) in extract_affine(layer)?.into_iter().enumerate() {
                    filters.weights.row_mut(output).iter_mut().for_each(|weight| *weight *= scale);
                    filters.bias[output] = scale * filters.bias[output] + shift;
                }
            }
            (Step::BatchNorm(_) | Step::Standardise, _) => pending.affine = extract_affine(layer)?,
            (Step::Relu, Some(Layer::Conv(FloatConv { filters, .. }) | Layer::Dense(filters))) => {
                filters.relu = true
            }
            (Step::Pool, Some(Layer::Conv(conv))) => conv.pool = [2, 2],
            (Step::Flatten | Step::Dropout(_), _) => {}
            (step, _) => {
                bail!("{step:?} must follow a convolution or dense layer that it can be fused into")
            }
        }
    }
    Ok(pending)
}

fn extract_filters(layer: &TrainedLayer) -> Result<Filters> {
    let (weights, bias) = (to_f32_vec(&layer.parameters[0])?, to_f32_vec(&layer.parameters[1])?);
    Ok(Filters::linear(
        MatRef::from_row_major_slice(&weights, bias.len(), weights.len() / bias.len()).to_owned(),
        bias,
    ))
}

fn extract_affine(layer: &TrainedLayer) -> Result<Vec<(f32, f32)>> {
    let inverse_deviations = (&layer.moments[1] + layer.step.epsilon()).rsqrt();
    let scales = layer
        .parameters
        .first()
        .map_or(inverse_deviations.copy(), |gain| gain * &inverse_deviations);
    let centring_shifts = -&scales * &layer.moments[0];
    let shifts =
        layer.parameters.get(1).map_or(centring_shifts.copy(), |bias| bias + &centring_shifts);
    Ok(to_f32_vec(&scales)?.into_iter().zip(to_f32_vec(&shifts)?).collect())
}

#[test]
fn every_architecture_lowers_to_the_same_function() {
    use super::architectures::Architecture;
    use super::network::Mode;
    use tch::{Device, Kind, Tensor};

    let config =
        crate::pipeline::config::Config::parse("preset = 'generated'", "".as_ref()).unwrap();
    let (mels, vector) = (Shape { channels: 1, rows: 128, columns: 131 }, Shape::vector(7));
    let contexts = config
        .contexts
        .models
        .iter()
        .map(|&model| Architecture::for_contexts(model, &config.contexts, 3, false));
    for architecture in contexts.chain([
        Architecture::mlp(&config.moods.audio_mlp, 3),
        Architecture::short_chunk(&config.moods.short_chunk, 3),
    ]) {
        let shape = if architecture.track.contains(&Step::Pool) { mels } else { vector };
        let dims = if shape == mels { vec![1, 128, 131] } else { vec![7] };
        let network = Network::new(&architecture, [&dims, &[5]], Device::Cpu, 1).unwrap();
        for (name, mut tensor) in
            network.state().into_iter().filter(|(_, tensor)| tensor.dim() == 1)
        {
            let _ = if name.ends_with("var") {
                tensor.uniform_(0.5, 2.0)
            } else {
                tensor.uniform_(-1.0, 1.0)
            };
        }
        let [track, user] = [&dims[..], &[5]]
            .map(|dims| Tensor::randn([&[1], dims].concat(), (Kind::Float, Device::Cpu)));
        let expected = to_f32_vec(&network.compute_logits(
            &network.compute_track_features(&track, Mode::default()),
            &user,
            Mode::default(),
        ))
        .unwrap();
        let (LoweredGraphs { audio, head }, track) =
            (lower(&network, shape, Some(5)).unwrap(), to_f32_vec(&track).unwrap());
        let embedding = audio.map_or(track.clone(), |audio| audio.run(&[&track]));
        let actual = head.run(&[&embedding, &to_f32_vec(&user).unwrap()]);
        assert!(
            actual.len() == 3 && actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4),
            "{architecture:?}: {actual:?} {expected:?}"
        );
    }
}
