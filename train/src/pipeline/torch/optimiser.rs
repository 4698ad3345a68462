//! tch has no Adadelta, and its optimisers cannot be checkpointed, so they are implemented here.

use std::f64::consts::PI;

use tch::{Kind, Tensor};

use super::network::State;
use crate::pipeline::config::{Optimiser as Method, Schedule, Training};

/// TensorFlow's, which the context paper used.
const ADADELTA_RHO: f64 = 0.95;
const ADAM_BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;
const SGD_MOMENTUM: f64 = 0.9;
/// From Won et al.: the fraction of the epochs at which each SGD learning rate begins, restarting
/// from the best weights.
const SGD_PHASES: [(f64, f64); 3] = [(0.4, 1e-3), (0.5, 1e-4), (0.6, 1e-5)];

pub(crate) struct Optimiser<'a> {
    training: &'a Training,
    steps_per_epoch: usize,
    /// Each parameter, with its two moment estimates.
    slots: Vec<[Tensor; 3]>,
}

impl<'a> Optimiser<'a> {
    pub(crate) fn new(
        parameters: Vec<Tensor>,
        training: &'a Training,
        steps_per_epoch: usize,
    ) -> Self {
        let slots = parameters.into_iter().map(|parameter| {
            [
                parameter.shallow_clone(),
                parameter.detach().zeros_like(),
                parameter.detach().zeros_like(),
            ]
        });
        Self { training, steps_per_epoch, slots: slots.collect() }
    }

    pub(crate) fn state(&self) -> State {
        let means = self.slots.iter().flat_map(|slot| &slot[1..]);
        means.enumerate().map(|(index, mean)| (index.to_string(), mean.shallow_clone())).collect()
    }

    /// The steps at which SGD's phases begin, and their rates.
    fn iter_sgd_phases(&self) -> impl Iterator<Item = (usize, f64)> {
        let phases = SGD_PHASES.into_iter().filter(|_| self.training.schedule == Schedule::ThenSgd);
        phases.map(|(epoch_fraction, rate)| {
            (
                (epoch_fraction * self.training.epochs as f64).ceil() as usize
                    * self.steps_per_epoch,
                rate,
            )
        })
    }

    pub(crate) fn should_restore_best(&self, step: usize) -> bool {
        self.iter_sgd_phases().any(|(start, _)| start == step)
    }

    fn compute_learning_rate(&self, step: usize) -> f64 {
        let (Training { learning_rate, decay, decay_steps, epochs, .. }, warm_up_steps) =
            (self.training, self.steps_per_epoch);
        match self.training.schedule {
            Schedule::Exponential => {
                learning_rate
                    * decay.unwrap_or(1.0).powi((step / decay_steps.unwrap_or(1).max(1)) as i32)
            }
            Schedule::Cosine if step < warm_up_steps => {
                learning_rate * (step + 1) as f64 / warm_up_steps as f64
            }
            Schedule::Cosine => {
                learning_rate
                    * 0.5
                    * (1.0
                        + (PI * (step - warm_up_steps) as f64
                            / ((epochs - 1) * warm_up_steps) as f64)
                            .cos())
            }
            Schedule::ThenSgd => self
                .iter_sgd_phases()
                .take_while(|&(start, _)| start <= step)
                .last()
                .map_or(*learning_rate, |(_, rate)| rate),
        }
    }

    /// Steps are counted from 0.
    pub(crate) fn update_parameters(&mut self, loss: &Tensor, step: usize) {
        let gradients = Tensor::run_backward(
            &[loss],
            &self.slots.iter().map(|slot| &slot[0]).collect::<Vec<_>>(),
            false,
            false,
        );
        let (learning_rate, Training { weight_decay, optimiser, .. }) =
            (self.compute_learning_rate(step), self.training);
        let sgd_steps =
            self.iter_sgd_phases().next().and_then(|(start, _)| step.checked_sub(start));
        let _no_gradients = tch::no_grad_guard();
        // Updates are in place: allocating tensors of this size costs more than the arithmetic.
        for ([parameter, first_moment, second_moment], mut gradient) in
            self.slots.iter_mut().zip(gradients)
        {
            if *weight_decay > 0.0 {
                let _ = gradient.addcmul_(
                    parameter,
                    &Tensor::scalar_tensor(*weight_decay, (Kind::Float, parameter.device())),
                );
            }
            let scale = match (sgd_steps, optimiser) {
                (Some(sgd_step), _) => {
                    *first_moment *= if sgd_step == 0 { 0.0 } else { SGD_MOMENTUM };
                    *first_moment += &gradient;
                    gradient += &*first_moment * SGD_MOMENTUM;
                    learning_rate
                }
                (None, Method::Adadelta) => {
                    update_mean_square(first_moment, &gradient, ADADELTA_RHO);
                    let mut ratio = &*second_moment + EPSILON;
                    ratio /= &*first_moment + EPSILON;
                    gradient *= ratio.sqrt_();
                    update_mean_square(second_moment, &gradient, ADADELTA_RHO);
                    learning_rate
                }
                (None, Method::Adam) => {
                    let [first_bias, second_bias] =
                        ADAM_BETAS.map(|beta| 1.0 - beta.powi(step as i32 + 1));
                    let _ = first_moment.lerp_(&gradient, 1.0 - ADAM_BETAS[0]);
                    let _ = second_moment.lerp_(&gradient.square_(), 1.0 - ADAM_BETAS[1]);
                    let _ = second_moment.sqrt_out(&gradient);
                    gradient += EPSILON * second_bias.sqrt();
                    let _ = first_moment.div_out(&gradient, &gradient);
                    learning_rate * second_bias.sqrt() / first_bias
                }
            };
            let _ = parameter.addcmul_(
                &gradient,
                &Tensor::scalar_tensor(-scale, (Kind::Float, gradient.device())),
            );
        }
    }
}

/// Updates the exponential moving average `mean` of the square of `values`.
fn update_mean_square(mean: &mut Tensor, values: &Tensor, decay: f64) {
    *mean *= decay / (1.0 - decay);
    let _ = mean.addcmul_(values, values);
    *mean *= 1.0 - decay;
}

#[test]
fn schedules_follow_the_papers() {
    let config = crate::pipeline::config::Config::parse("", "".as_ref()).unwrap();
    let compute_rates = |training: &Training, steps: [usize; 4]| {
        steps
            .map(|step| Optimiser::new(Vec::new(), training, 10).compute_learning_rate(step) as f32)
    };
    assert_eq!(
        compute_rates(&config.contexts.training, [0, 999, 1_000, 2_000]),
        [0.1, 0.1, 0.095, 0.09025]
    );
    assert_eq!(
        compute_rates(&config.contexts.frozen_training, [0, 9, 10, 155]),
        [1e-4, 1e-3, 1e-3, 5e-4]
    );
    assert_eq!(
        compute_rates(&config.moods.short_chunk.training, [799, 800, 1_000, 1_200]),
        [1e-4, 1e-3, 1e-4, 1e-5]
    );
}
