//! An architecture with its weights, on libtorch.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use tch::{Device, Kind, Reduction, Tensor};
use tunewhen::internal::{Function, WEIGHT_LIMIT};

use super::architectures::{Architecture, Loss, Step};
use crate::export::quantise::NARROW_CHANNELS;

const NORM_MOMENTUM: f64 = 0.1;

/// Named tensors, with the keys of a PyTorch `state_dict`.
pub(crate) type State = Vec<(String, Tensor)>;

#[derive(Clone, Copy, Default)]
pub(crate) struct Mode {
    pub is_training: bool,
    /// Rounds weights and activations as a bundle will, with gradients passed straight through.
    pub is_rounded: bool,
}

pub(crate) struct Layer {
    pub step: Step,
    /// The weight and the bias. Empty for a layer with no parameters.
    pub parameters: Vec<Tensor>,
    /// The running means and variances. Empty unless the layer normalises.
    pub moments: Vec<Tensor>,
}

pub(crate) struct Network {
    pub track: Vec<Layer>,
    pub user: Vec<Layer>,
    pub head: Vec<Layer>,
    pub loss: Loss,
    pub device: Device,
}

impl Network {
    /// `shapes` are those of one example. Weights use He initialisation (He et al. 2015), and are
    /// sampled on the CPU so that they are the same on every device.
    pub(crate) fn new(
        architecture: &Architecture,
        shapes: [&[i64]; 2],
        device: Device,
        seed: u64,
    ) -> Result<Self> {
        tch::manual_seed(seed.cast_signed());
        let (track, track_shape) = build_layers(&architecture.track, shapes[0], device)?;
        let (user, user_shape) = build_layers(&architecture.user, shapes[1], device)?;
        let get_output_width =
            |layers: &[Layer], shape: &[i64]| if layers.is_empty() { 0 } else { shape[0] };
        let (head, _) = build_layers(
            &architecture.head,
            &[get_output_width(&track, &track_shape) + get_output_width(&user, &user_shape)],
            device,
        )?;
        Ok(Self { track, user, head, loss: architecture.loss, device })
    }

    fn iter_named_layers(&self) -> impl Iterator<Item = (String, &Layer)> {
        let branches = [("track", &self.track), ("user", &self.user), ("head", &self.head)];
        branches.into_iter().flat_map(|(name, layers)| {
            layers.iter().enumerate().map(move |(index, layer)| (format!("{name}.{index}"), layer))
        })
    }

    pub(crate) fn parameters(&self) -> Vec<Tensor> {
        self.iter_named_layers()
            .flat_map(|(_, layer)| &layer.parameters)
            .map(Tensor::shallow_clone)
            .collect()
    }

    /// The returned tensors share storage with the network.
    pub(crate) fn state(&self) -> State {
        let name_tensors = |(prefix, layer): (String, &Layer)| {
            let tensors = layer
                .parameters
                .iter()
                .zip(["weight", "bias"])
                .chain(layer.moments.iter().zip(["running_mean", "running_var"]));
            tensors
                .map(|(tensor, name)| (format!("{prefix}.{name}"), tensor.detach()))
                .collect::<State>()
        };
        self.iter_named_layers().flat_map(name_tensors).collect()
    }

    /// `examples` are the training set's inputs to the track branch.
    pub(crate) fn fit_standardisation(&mut self, examples: &Tensor) {
        for layer in self.track.iter_mut().filter(|layer| layer.step == Step::Standardise) {
            layer.moments[0].copy_(&examples.mean_dim(0, false, Kind::Float));
            layer.moments[1].copy_(&examples.var_dim(0, false, false));
        }
    }

    pub(crate) fn compute_track_features(&self, tracks: &Tensor, mode: Mode) -> Tensor {
        forward(&self.track, tracks, mode)
    }

    /// The input to an absent branch is ignored.
    pub(crate) fn compute_logits(
        &self,
        track_features: &Tensor,
        users: &Tensor,
        mode: Mode,
    ) -> Tensor {
        let joined = match (self.track.is_empty(), self.user.is_empty()) {
            (_, true) => track_features.shallow_clone(),
            (true, _) => forward(&self.user, users, mode),
            _ => Tensor::cat(&[track_features, &forward(&self.user, users, mode)], 1),
        };
        forward(&self.head, &joined, mode)
    }

    pub(crate) fn compute_loss(&self, logits: &Tensor, targets: &Tensor) -> Tensor {
        let compute_binary_loss = |reduction| {
            logits.binary_cross_entropy_with_logits::<Tensor>(targets, None, None, reduction)
        };
        match self.loss {
            Loss::CrossEntropy => {
                let target_distribution =
                    targets / targets.sum_dim_intlist(1, true, Kind::Float).clamp_min(1.0);
                -(logits.log_softmax(1, Kind::Float) * target_distribution).sum(Kind::Float)
                    / logits.size()[0]
            }
            Loss::SummedBinary => compute_binary_loss(Reduction::Sum) / logits.size()[0],
            Loss::MeanBinary => compute_binary_loss(Reduction::Mean),
        }
    }

    pub(crate) fn activation(&self) -> Function {
        if self.loss == Loss::CrossEntropy { Function::Softmax } else { Function::Sigmoid }
    }
}

fn build_layers(
    steps: &[Step],
    input_shape: &[i64],
    device: Device,
) -> Result<(Vec<Layer>, Vec<i64>)> {
    let (mut shape, mut layers, options) =
        (input_shape.to_vec(), Vec::new(), (Kind::Float, Device::Cpu));
    for &step in steps {
        let input_count = shape[0];
        let create_constant_tensors = |values: [f64; 2]| {
            values.map(|value| Tensor::full([input_count], value, options)).into()
        };
        let initialise_parameters = |weight: Tensor, fan_in: i64| {
            vec![&weight * (2.0 / fan_in as f64).sqrt(), Tensor::zeros([weight.size()[0]], options)]
        };
        if let Step::Conv(output_count) | Step::Linear(output_count) = step {
            ensure!(
                output_count > 0,
                "a layer's unit or filter count must be positive; got {output_count}"
            );
            shape[0] = output_count;
        }
        let (parameters, moments): (Vec<Tensor>, Vec<Tensor>) = match step {
            Step::BatchNorm(_) => {
                (create_constant_tensors([1.0, 0.0]), create_constant_tensors([0.0, 1.0]))
            }
            Step::Standardise => (Vec::new(), create_constant_tensors([0.0, 1.0])),
            // Channels are stored last, where libtorch's convolutions and pools are fastest.
            Step::Conv(output_count) => (
                initialise_parameters(
                    Tensor::randn([output_count, 3, 3, input_count], options).permute([0, 3, 1, 2]),
                    9 * input_count,
                ),
                Vec::new(),
            ),
            Step::Linear(output_count) => (
                initialise_parameters(
                    Tensor::randn([output_count, input_count], options),
                    input_count,
                ),
                Vec::new(),
            ),
            _ => Default::default(),
        };
        match step {
            Step::Pool => shape[1..].iter_mut().for_each(|side| *side /= 2),
            Step::Flatten => shape = vec![shape.iter().product()],
            _ => {}
        }
        ensure!(
            !shape.contains(&0),
            "each mel dimension must be at least 1 after pooling; input shape {input_shape:?} becomes {shape:?}"
        );
        let parameters = parameters
            .into_iter()
            .map(|tensor| tensor.to(device).set_requires_grad(true))
            .collect();
        layers.push(Layer {
            step,
            parameters,
            moments: moments.into_iter().map(|tensor| tensor.to(device)).collect(),
        });
    }
    Ok((layers, shape))
}

fn forward(layers: &[Layer], input: &Tensor, mode: Mode) -> Tensor {
    layers.iter().fold(
        input.shallow_clone(),
        |x, Layer { step, parameters, moments }| match *step {
            Step::BatchNorm(_) | Step::Standardise => {
                let is_training = mode.is_training && *step != Step::Standardise;
                x.batch_norm(
                    parameters.first(),
                    parameters.get(1),
                    moments.first(),
                    moments.get(1),
                    is_training,
                    NORM_MOMENTUM,
                    step.epsilon(),
                    true,
                )
            }
            Step::Conv(_) | Step::Linear(_) => {
                let (x, weight) = if mode.is_rounded {
                    (round_activations(&x), round_weights(&parameters[0]))
                } else {
                    (x, parameters[0].shallow_clone())
                };
                if x.dim() == 2 {
                    return x.linear(&weight, parameters.get(1));
                }
                // With one channel this copies no data: it only sets channels-last strides.
                let x = if x.size()[1] == 1 {
                    x.squeeze_dim(1).unsqueeze(3).permute([0, 3, 1, 2])
                } else {
                    x
                };
                x.conv2d(&weight, parameters.get(1), 1, 1, 1, 1)
            }
            Step::Pool => x.max_pool2d(2, 2, 0, 1, false),
            Step::Relu => x.relu(),
            Step::Flatten => x.flatten(1, -1),
            Step::Dropout(probability) => x.dropout(probability, mode.is_training),
        },
    )
}

fn round_to_scale(values: &Tensor, scales: &Tensor) -> Tensor {
    let scales = scales.detach().clamp_min(1e-12);
    values + ((values / &scales).round() * &scales - values).detach()
}

fn round_weights(weights: &Tensor) -> Tensor {
    let input_axes: Vec<i64> = (1..weights.dim() as i64).collect();
    round_to_scale(weights, &(weights.abs().amax(&input_axes[..], true) / f64::from(WEIGHT_LIMIT)))
}

fn round_activations(values: &Tensor) -> Tensor {
    let reduced_axes: Vec<i64> = (0..values.dim() as i64).filter(|&axis| axis != 1).collect();
    let may_be_narrow = values.dim() == 4 && values.size()[1] >= NARROW_CHANNELS as i64;
    round_to_scale(
        values,
        &((values.amax(&reduced_axes[..], true).clamp_min(0.0)
            - values.amin(&reduced_axes[..], true).clamp_max(0.0))
            / if may_be_narrow { 127.0 } else { 255.0 }),
    )
}

/// Contiguous CPU copies, as safetensors requires, with `prefix` before their names.
pub(crate) fn snapshot_state(state: &State, prefix: &str) -> State {
    let copy = |tensor: &Tensor| {
        let mut copy = Tensor::empty(tensor.size(), (tensor.kind(), Device::Cpu));
        copy.copy_(tensor);
        copy
    };
    state.iter().map(|(name, tensor)| (format!("{prefix}{name}"), copy(tensor))).collect()
}

/// Copies into each tensor of `state` the tensor of `saved_state` named `prefix` plus its name.
pub(crate) fn restore_state(state: State, saved_state: &State, prefix: &str) -> Result<()> {
    let saved_state: HashMap<&str, &Tensor> = saved_state
        .iter()
        .filter_map(|(name, tensor)| Some((name.strip_prefix(prefix)?, tensor)))
        .collect();
    for (name, mut tensor) in state {
        tensor.f_copy_(saved_state.get(name.as_str()).with_context(|| {
            format!("expected a tensor named `{prefix}{name}` in the checkpoint")
        })?)?;
    }
    Ok(())
}
