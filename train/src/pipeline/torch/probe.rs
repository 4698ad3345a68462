//! Takes training steps on random data, for `checks/networks.py` to compare with PyTorch's.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use tch::Tensor;

use super::architectures::Architecture;
use super::fit::{Task, save_state};
use super::inputs::{Inputs, Mels, Source};
use super::moods::create_mlp_training;
use super::network::{Mode, Network, snapshot_state};
use super::optimiser::Optimiser;
use crate::io::labelled::LabelTable;
use crate::pipeline::config::{Config, ContextModel};

const CONTEXT_COUNT: usize = 10;
const MOOD_COUNT: usize = 188;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Model {
    Audio,
    AudioUser,
    Mlp,
    ShortChunk,
}

/// Arguments of the `probe` command.
#[derive(clap::Args)]
pub struct ProbeArguments {
    model: Model,
    /// Settings over the papers', as TOML
    #[arg(long, default_value = "")]
    settings: String,
    #[arg(long)]
    batch: usize,
    #[arg(long)]
    steps: usize,
    /// Where to save the batch, the first logits, and the weights before and after
    #[arg(long)]
    output: Option<PathBuf>,
}

/// Takes the training steps, and prints the loss and duration of each as JSON.
pub fn run_probe(
    &ProbeArguments { model, ref settings, batch, steps, ref output }: &ProbeArguments,
) -> Result<()> {
    let Config { contexts, moods, als, device, .. } = Config::parse(settings, "".as_ref())?;
    let create_vector_source =
        |size: usize| Source::Table([(String::new(), vec![0.0; size])].into_iter().collect());
    let describe_context_model = |model, users| {
        (
            Architecture::for_contexts(model, &contexts, CONTEXT_COUNT, false),
            contexts.training.clone(),
            Mels::empty(&contexts.front_end),
            users,
            CONTEXT_COUNT,
        )
    };
    let (mlp, short_chunk_settings) = (&moods.audio_mlp, &moods.short_chunk);
    let (architecture, training, tracks, users, label_count) = match model {
        Model::Audio => describe_context_model(ContextModel::Audio, Source::Absent),
        Model::AudioUser => {
            describe_context_model(ContextModel::AudioUser, create_vector_source(als.rank))
        }
        Model::Mlp => (
            Architecture::mlp(mlp, MOOD_COUNT),
            create_mlp_training(mlp, batch, moods.mlp_training.epochs),
            create_vector_source(200),
            Source::Absent,
            MOOD_COUNT,
        ),
        Model::ShortChunk => (
            Architecture::short_chunk(short_chunk_settings, MOOD_COUNT),
            short_chunk_settings.training.clone(),
            Mels::empty(&short_chunk_settings.front_end),
            Source::Absent,
            MOOD_COUNT,
        ),
    };
    let mut rng = fastrand::Rng::with_seed(1);
    let [track_values, user_values] = [&tracks, &users].map(|source| {
        (0..batch * source.window_len()).map(|_| 3.0 * rng.f32()).collect::<Vec<_>>()
    });
    let targets: Vec<f32> = (0..batch * label_count)
        .map(|index| f32::from(index % label_count == index / label_count % label_count))
        .collect();
    let network = Network::new(
        &architecture,
        [&tracks.shape(), &users.shape()],
        super::training::select_device(device)?,
        1,
    )?;

    let mut saved_state = Vec::new();
    if output.is_some() {
        let [track_tensor, user_tensor] = [
            tracks.create_tensor(&track_values, network.device),
            users.create_tensor(&user_values, network.device),
        ];
        let logits = network
            .compute_logits(
                &network.compute_track_features(&track_tensor, Mode::default()),
                &user_tensor,
                Mode::default(),
            )
            .detach();
        let named_tensors = [
            ("tracks", track_tensor),
            ("users", user_tensor),
            ("targets", Tensor::from_slice(&targets).view_as(&logits)),
            ("logits", logits),
        ];
        saved_state =
            snapshot_state(&named_tensors.map(|(name, tensor)| (name.into(), tensor)).into(), "");
        saved_state.extend(snapshot_state(&network.state(), "before."));
    }
    let (train, validation) = <(LabelTable, LabelTable)>::default();
    let task = Task {
        name: String::new(),
        inputs: Inputs { tracks, users },
        training,
        train,
        validation,
        selects_by_average_precision: false,
        user_dropout: 0.0,
        is_rounded: false,
    };
    let (mut optimiser, values) = (
        Optimiser::new(network.parameters(), &task.training, 1),
        [track_values, user_values, targets],
    );
    for step in 0..steps {
        let start_time = Instant::now();
        let loss = task.run_step(&network, &mut optimiser, &values, step)?;
        println!(
            "{}",
            serde_json::json!({"loss": loss, "seconds": start_time.elapsed().as_secs_f64()})
        );
    }
    saved_state.extend(snapshot_state(&network.state(), "after."));
    output.as_ref().map_or(Ok(()), |path| save_state(&saved_state, path))
}
