//! The training loop. All randomness derives from the seed and the step index, so a run that
//! resumes from a checkpoint gives the same result as an uninterrupted one.

use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tch::Tensor;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::inputs::Inputs;
use super::network::{Mode, Network, State, restore_state, snapshot_state};
use super::optimiser::Optimiser;
use super::predict::predict;
use crate::io::files::replace_file;
use crate::io::labelled::{LabelTable, Pair};
use crate::io::progress::create_progress_bar;
use crate::pipeline::config::Training;
use crate::pipeline::metrics::{Scored, macro_ap};
use crate::pipeline::results::{Epoch, History};
use crate::pipeline::run::{Run, Stage};

const PREFETCHED_BATCHES: usize = 2;

/// The data and hyperparameters for training one network.
#[derive(Clone)]
pub(crate) struct Task {
    pub name: String,
    pub inputs: Inputs,
    pub training: Training,
    pub train: LabelTable,
    pub validation: LabelTable,
    /// Selects the best epoch by validation average precision instead of validation loss.
    pub selects_by_average_precision: bool,
    pub user_dropout: f64,
    pub is_rounded: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    step: usize,
    /// The summed loss of the current epoch's steps.
    loss_sum: f64,
    history: History,
}

impl Task {
    /// Leaves `network` with its best epoch's weights, which an earlier run may have found already.
    pub(crate) fn fit(&self, run: &Run, stage: &Stage, network: &Network) -> Result<History> {
        let (weights, checkpoint) = (
            stage.directory.join("weights.safetensors"),
            stage.directory.join("checkpoint.safetensors"),
        );
        let history = stage.load_or_compute("history", || {
            let (history, best_state) = self.run_epochs(run, network, &checkpoint)?;
            save_state(&best_state, &weights).map(|()| history)
        });
        let history = history.with_context(|| self.name.clone())?;
        if checkpoint.exists() {
            std::fs::remove_file(checkpoint)?;
        }
        restore_state(network.state(), &Tensor::read_safetensors(weights)?, "")?;
        Ok(history)
    }

    fn run_epochs(
        &self,
        run: &Run,
        network: &Network,
        checkpoint: &Path,
    ) -> Result<(History, State)> {
        let Training { batch, epochs, patience, .. } = self.training;
        // Batch norm cannot learn from a last batch of one.
        let steps_per_epoch = (self.train.rows.len() + batch - 2) / batch;
        ensure!(
            steps_per_epoch > 0 && !self.validation.rows.is_empty(),
            "expected at least 2 training examples and 1 validation example with every input; got {} and {}",
            self.train.rows.len(),
            self.validation.rows.len()
        );
        let mut optimiser = Optimiser::new(network.parameters(), &self.training, steps_per_epoch);
        let (mut progress, mut best_state) =
            (Progress::default(), snapshot_state(&network.state(), ""));
        if checkpoint.exists() {
            let saved = Tensor::read_safetensors(checkpoint)?;
            restore_state(network.state(), &saved, "now.")?;
            restore_state(optimiser.state(), &saved, "optimiser.")?;
            restore_state(
                best_state
                    .iter()
                    .map(|(name, tensor)| (name.clone(), tensor.shallow_clone()))
                    .collect(),
                &saved,
                "best.",
            )?;
            let (_, json) = saved
                .iter()
                .find(|(name, _)| name == "progress")
                .context("expected a `progress` tensor in the checkpoint")?;
            progress = serde_json::from_slice(&Vec::<u8>::try_from(json)?)?;
            eprintln!("{}: resuming at step {}", self.name, progress.step);
        }
        let (mut saved, seed) = (Instant::now(), run.config.seed);
        let should_stop_early = |history: &History| {
            patience.is_some_and(|patience| history.epochs.len() > history.best_epoch + patience)
        };
        while progress.history.epochs.len() < epochs && !should_stop_early(&progress.history) {
            let epoch = progress.history.epochs.len();
            let progress_bar = create_progress_bar(
                &format!("{}: epoch {}", self.name, epoch + 1),
                steps_per_epoch,
            );
            self.for_each_batch(seed, epoch, progress.step % steps_per_epoch..steps_per_epoch, |batch| {
                if saved.elapsed().as_secs_f64() >= run.config.checkpoint_seconds {
                    let json = vec![(
                        "progress".into(),
                        Tensor::from_slice(&serde_json::to_vec(&progress)?),
                    )];
                    let snapshots = [
                        snapshot_state(&network.state(), "now."),
                        snapshot_state(&optimiser.state(), "optimiser."),
                        snapshot_state(&best_state, "best."),
                        json,
                    ];
                    save_state(&snapshots.into_iter().flatten().collect(), checkpoint)?;
                    saved = Instant::now();
                }
                if optimiser.should_restore_best(progress.step) {
                    restore_state(network.state(), &best_state, "")?;
                }
                tch::manual_seed(derive_seed(seed, "dropout", progress.step).cast_signed());
                let loss = self.run_step(network, &mut optimiser, batch, progress.step)?;
                ensure!(loss.is_finite(), "the training loss must be finite; got {loss} (lower `learning_rate`, which is {})", self.training.learning_rate);
                progress.loss_sum += loss;
                progress.step += 1;
                progress_bar.inc(1);
                Ok(())
            })?;
            progress_bar.finish_and_clear();
            let (scores, validation_loss) =
                predict(network, &self.inputs, &self.validation, self.is_rounded)?;
            let validation_ap = macro_ap(&Scored::join(&self.validation, scores)?.row_refs());
            ensure!(
                validation_loss.is_finite() && validation_ap.is_finite(),
                "the validation loss and AP must be finite; got {validation_loss} and {validation_ap} (AP needs at least 1 positive label)"
            );
            let train_loss = std::mem::take(&mut progress.loss_sum) / steps_per_epoch as f64;
            eprintln!(
                "{}: epoch {}, loss {train_loss:.4}; validation loss {validation_loss:.4}, AP {validation_ap:.4}",
                self.name,
                epoch + 1
            );
            let history = &mut progress.history;
            history.epochs.push(Epoch { train_loss, validation_loss, validation_ap });
            let compute_selection_score = |epoch: &Epoch| {
                if self.selects_by_average_precision {
                    epoch.validation_ap
                } else {
                    -epoch.validation_loss
                }
            };
            if epoch == 0
                || compute_selection_score(&history.epochs[epoch])
                    > compute_selection_score(&history.epochs[history.best_epoch])
            {
                (history.best_epoch, best_state) = (epoch, snapshot_state(&network.state(), ""));
            }
        }
        Ok((progress.history, best_state))
    }

    /// Takes one optimiser step, and returns the loss before the update.
    pub(crate) fn run_step(
        &self,
        network: &Network,
        optimiser: &mut Optimiser,
        [tracks, users, targets]: &[Vec<f32>; 3],
        step: usize,
    ) -> Result<f64> {
        let (mode, device) =
            (Mode { is_training: true, is_rounded: self.is_rounded }, network.device);
        let features =
            network.compute_track_features(&self.inputs.tracks.create_tensor(tracks, device), mode);
        let logits = network.compute_logits(
            &features,
            &self.inputs.users.create_tensor(users, device),
            mode,
        );
        let loss =
            network.compute_loss(&logits, &Tensor::from_slice(targets).view_as(&logits).to(device));
        optimiser.update_parameters(&loss, step);
        Ok(loss.try_into()?)
    }

    /// Calls `visit` on each batch. A second thread prefetches the batches from disk.
    fn for_each_batch(
        &self,
        seed: u64,
        epoch: usize,
        batch_indices: std::ops::Range<usize>,
        mut visit: impl FnMut(&[Vec<f32>; 3]) -> Result<()>,
    ) -> Result<()> {
        let seed = derive_seed(seed, "epoch", epoch);
        let mut order: Vec<&Pair> = self.train.rows.iter().collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        let batches = order
            .chunks(self.training.batch)
            .enumerate()
            .filter(|(index, _)| batch_indices.contains(index));
        let (sender, receiver) = mpsc::sync_channel(PREFETCHED_BATCHES);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let read_batch = |(index, pairs)| {
                    self.inputs.read_batch(
                        pairs,
                        self.user_dropout,
                        &mut fastrand::Rng::with_seed(derive_seed(seed, "batch", index)),
                    )
                };
                // `send` fails only if the receiver was dropped after an error.
                let _ = batches.map(read_batch).try_for_each(|batch| sender.send(batch));
            });
            receiver.into_iter().try_for_each(|batch| visit(&batch?))
        })
    }
}

fn derive_seed(seed: u64, purpose: &str, index: usize) -> u64 {
    xxh3_64_with_seed(format!("{purpose} {index}").as_bytes(), seed)
}

pub(crate) fn save_state(state: &State, path: &Path) -> Result<()> {
    replace_file(path, |partial| Ok(Tensor::write_safetensors(state, partial)?))
}
