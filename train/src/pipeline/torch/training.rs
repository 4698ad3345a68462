//! The state that a run's models share, and a trained model.

use anyhow::{Result, ensure};
use tch::Device;
use tunewhen::Bundle;

use super::architectures::{Architecture, Step};
use super::fit::Task;
use super::network::Network;
use super::predict;
use crate::als::Feedback;
use crate::io::labelled::LabelTable;
use crate::pipeline::catalogue::Catalogue;
use crate::pipeline::config;
use crate::pipeline::listening::Listening;
use crate::pipeline::results::History;
use crate::pipeline::run::{Run, Stage};

/// The inputs that all models of a run share.
pub(crate) struct TrainingContext<'a> {
    pub run: &'a Run,
    pub device: Device,
    pub catalogue: Catalogue,
    pub base: Bundle,
    pub listening: Option<&'a Listening>,
    /// `None` with ratings, which a device cannot fold in.
    pub plays: Option<Feedback>,
}

pub(crate) struct TrainedModel {
    pub task: Task,
    pub network: Network,
    pub stage: Stage,
    pub history: History,
}

pub(crate) fn select_device(requested: config::Device) -> Result<Device> {
    let device =
        if requested == config::Device::Cpu { Device::Cpu } else { Device::cuda_if_available() };
    ensure!(
        requested != config::Device::Cuda || device.is_cuda(),
        "`device = \"cuda\"` needs at least 1 CUDA device; libtorch found 0"
    );
    if device.is_cuda() {
        // cuDNN's benchmark mode may select a different algorithm after a resume.
        tch::Cuda::cudnn_set_benchmark(false);
    }
    Ok(device)
}

impl TrainingContext<'_> {
    /// `data_key` identifies the task's data in the cache key. `directory` is relative to the run
    /// directory.
    pub(crate) fn fit(
        &self,
        directory: &str,
        data_key: &impl serde::Serialize,
        architecture: &Architecture,
        task: Task,
    ) -> Result<TrainedModel> {
        let settings_key = format!("{architecture:?} {:?}", (&task.training, task.user_dropout));
        let stage = self.run.open_stage(directory, &(data_key, settings_key))?;
        let shapes = [task.inputs.tracks.shape(), task.inputs.users.shape()];
        let mut network = Network::new(
            architecture,
            [&shapes[0], &shapes[1]],
            self.device,
            self.run.config.seed,
        )?;
        if architecture.track.contains(&Step::Standardise) {
            let tracks = &task.inputs.tracks;
            let rows = task
                .train
                .rows
                .iter()
                .map(|pair| tracks.read_windows(&pair.song))
                .collect::<Result<Vec<_>>>()?;
            network.fit_standardisation(&tracks.create_tensor(&rows.concat(), self.device));
        }
        let history = task.fit(self.run, &stage, &network)?;
        Ok(TrainedModel { task, network, stage, history })
    }
}

impl TrainedModel {
    /// Predictions are cached in the stage directory as `NAME.csv`, which `tunewhen-train score`
    /// reads.
    pub(crate) fn load_or_predict(&self, name: &str, truth: &LabelTable) -> Result<LabelTable> {
        let path = self.stage.directory.join(name).with_extension("csv");
        if !path.exists() {
            predict::predict(&self.network, &self.task.inputs, truth, false)?.0.write(&path)?;
        }
        LabelTable::read_scores(&path)
    }
}
