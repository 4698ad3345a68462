//! Trains each of the run's mood models, all on the same tracks.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tunewhen::Bundle;

use super::architectures::Architecture;
use super::bundling::ExportForm;
use super::export::Exporter;
use super::fit::Task;
use super::inputs::{Inputs, Mels, Source};
use super::training::{TrainedModel, TrainingContext};
use crate::io::embeddings::Embeddings;
use crate::io::files::write_bytes;
use crate::io::hash::{hash_file_metadata, hash_value};
use crate::io::labelled::LabelTable;
use crate::io::table::SONG;
use crate::musicnn::bundle::{MUSICNN, build_musicnn_bundle};
use crate::musicnn::{Checkpoint, Variant};
use crate::pipeline::config::{
    Config, Mlp, MoodModel, Optimiser, Schedule, Training, get_variant_name,
};
use crate::pipeline::metrics::Scored;
use crate::pipeline::moods::{
    MoodSet, MoodsBySong, analysis, join_labels, search::search_hyperparameters,
};
use crate::pipeline::results::{InputKind, ModelResult, MoodResults};
use crate::public_data::DataDirectory;

/// A linear head starts further from its optimum, and is stable at a high learning rate.
const LINEAR_LEARNING_RATE: f64 = 0.02;
const MTT_CALIBRATION_TRACKS: usize = 200;

/// A mood model and its input.
struct ModelInput {
    model: MoodModel,
    source: Source,
    /// The bundle whose embeddings it reads, or else the run's base.
    base: Bundle,
}

/// `None` if the run has no mood labels, or no mood models.
pub(crate) fn train_mood_models(
    training_context: &TrainingContext,
    mut exporter: Option<&mut Exporter>,
) -> Result<Option<MoodResults>> {
    let (Config { data, moods: settings, seed, .. }, catalogue) =
        (&training_context.run.config, &training_context.catalogue);
    let Some(path) = data.mood_labels.as_ref().filter(|_| !settings.models.is_empty()) else {
        return Ok(None);
    };
    let (mut moods_by_song, matching) = join_labels(path, catalogue, settings)?;
    eprintln!("moods: {matching:?}");
    let model_input = settings.models.iter().map(|&model| {
        prepare_model_input(training_context, model, &moods_by_song)
            .with_context(|| get_variant_name(model))
    });
    let model_input = model_input.collect::<Result<Vec<_>>>()?;
    moods_by_song
        .retain(|song, _| model_input.iter().all(|model_input| model_input.source.contains(song)));
    let mood_set = MoodSet::new(&moods_by_song, catalogue, settings, *seed)?;
    let test_pairs = mood_set.collect_test_pairs();
    test_pairs.write(&training_context.run.directory.join("moods/test_set.csv"))?;
    eprintln!(
        "moods: {} tracks have all that the models read, and {} moods have enough of them",
        moods_by_song.len(),
        test_pairs.labels.len()
    );

    let mut models = Vec::new();
    for model_input in &model_input {
        let (mlp, trials) = model_input.select_mlp_settings(training_context, &mood_set)?;
        let mut scores = LabelTable { labels: test_pairs.labels.clone(), rows: Vec::new() };
        let mut history = None;
        for fold in 0..mood_set.folds.len() {
            let suffix = if fold == 0 { String::new() } else { format!("-fold-{}", fold + 1) };
            let (trained, [validation, test]) = (
                model_input.fit(training_context, &mood_set, fold, &mlp, &suffix)?,
                [1, 2].map(|split_index| mood_set.get_split(fold, split_index)),
            );
            scores.rows.extend(trained.load_or_predict("test", &test)?.rows);
            if let Some(exporter) = exporter.as_mut().filter(|_| fold == 0) {
                exporter.export(
                    &trained,
                    model_input.get_export_form(),
                    &model_input.base,
                    [&validation, &test],
                )?;
            }
            history.get_or_insert(trained.history);
        }
        let reads = match model_input.model {
            MoodModel::Msd | MoodModel::Mtt | MoodModel::ShortChunk => InputKind::Audio,
            MoodModel::Listening | MoodModel::ListeningLinear => InputKind::Listening,
            MoodModel::Both => InputKind::Both,
            MoodModel::File => InputKind::Other,
        };
        models.push(ModelResult {
            name: get_variant_name(model_input.model),
            reads,
            history: history.unwrap_or_default(),
            test: Scored::join(&test_pairs, scores)?,
            trials,
        });
    }
    let consistency = training_context
        .plays
        .iter()
        .flat_map(|plays| analysis::compute_consistency_ratios(&mood_set.truth, plays, catalogue))
        .collect();
    Ok(Some(MoodResults { matching, truth: mood_set.truth, consistency, models }))
}

fn prepare_model_input(
    training_context: &TrainingContext,
    model: MoodModel,
    moods_by_song: &MoodsBySong,
) -> Result<ModelInput> {
    let TrainingContext { run, catalogue, .. } = training_context;
    let base = if model == MoodModel::Mtt {
        load_or_build_mtt_bundle(training_context, moods_by_song)?
    } else {
        training_context.base.clone()
    };
    let audio = || catalogue.embed(run, &base, moods_by_song.keys());
    let listening = || -> Result<Embeddings> {
        let factors = training_context
            .listening
            .context("`data.plays` or `data.ratings` must be set; got neither")?
            .load_song_factors()?;
        Ok(moods_by_song
            .keys()
            .filter_map(|song| Some((song.clone(), factors.get(catalogue.get_listening_id(song))?)))
            .collect())
    };
    let source = match model {
        MoodModel::Msd | MoodModel::Mtt => Source::Table(audio()?),
        MoodModel::Listening | MoodModel::ListeningLinear => Source::Table(listening()?),
        MoodModel::Both => {
            let (audio, listening) = (audio()?, listening()?);
            Source::Table(
                audio
                    .rows()
                    .filter_map(|(song, audio_embedding)| {
                        Some((song.clone(), [audio_embedding, listening.get(song)?].concat()))
                    })
                    .collect(),
            )
        }
        MoodModel::File => Source::Table(Embeddings::read_csv(
            run.config
                .data
                .track_embeddings
                .as_ref()
                .context("`data.track_embeddings` must be set for this model")?,
            SONG,
        )?),
        MoodModel::ShortChunk => {
            let settings = &run.config.moods.short_chunk;
            Source::Mels(Mels::load_or_compute(
                run,
                catalogue,
                moods_by_song.keys(),
                (&settings.front_end, settings.excerpts),
                None,
            )?)
        }
    };
    Ok(ModelInput { model, source, base })
}

/// musicnn as it was trained on MagnaTagATune, quantised on the run's unlabelled tracks if there are enough.
fn load_or_build_mtt_bundle(
    training_context: &TrainingContext,
    moods_by_song: &MoodsBySong,
) -> Result<Bundle> {
    let TrainingContext { run, catalogue, .. } = training_context;
    let path =
        run.open_stage("moods/mtt-network", &catalogue.metadata_hash)?.directory.join("mtt.twb");
    if !path.exists() {
        let mut tracks: Vec<_> = catalogue
            .tracks
            .iter()
            .filter_map(|(song, track)| {
                Some((moods_by_song.contains_key(song), track.audio.clone()?))
            })
            .collect();
        fastrand::Rng::with_seed(run.config.seed).shuffle(&mut tracks);
        tracks.sort_by_key(|&(is_labelled, _)| is_labelled);
        let calibration: Vec<_> =
            tracks.into_iter().take(MTT_CALIBRATION_TRACKS).map(|(_, path)| path).collect();
        write_bytes(
            &path,
            build_mtt_bundle(&DataDirectory::new(run.config.data.downloads.clone()), &calibration)?
                .to_bytes()?,
        )?;
    }
    Ok(Bundle::open(path)?)
}

impl ModelInput {
    fn get_export_form(&self) -> ExportForm {
        match self.model {
            MoodModel::Msd | MoodModel::Mtt | MoodModel::ShortChunk => ExportForm::Moods,
            MoodModel::ListeningLinear => ExportForm::MoodsFromFactors,
            _ => ExportForm::OnnxOnly,
        }
    }

    /// The search, if there is one, sees only the first fold's training and validation tracks.
    fn select_mlp_settings(
        &self,
        training_context: &TrainingContext,
        mood_set: &MoodSet,
    ) -> Result<(Mlp, Vec<(Mlp, f64)>)> {
        let Config { moods: settings, seed, .. } = &training_context.run.config;
        let configured_mlp = match self.model {
            MoodModel::ListeningLinear => Mlp {
                layers: 0,
                learning_rate: LINEAR_LEARNING_RATE,
                ..settings.listening_mlp.clone()
            },
            MoodModel::Listening => settings.listening_mlp.clone(),
            _ => settings.audio_mlp.clone(),
        };
        let trials = if matches!(self.model, MoodModel::ListeningLinear | MoodModel::ShortChunk) {
            0
        } else {
            settings.search_trials
        };
        let trials = search_hyperparameters(&settings.space, trials, *seed, |trial, mlp| {
            let suffix = format!("-search/{}", trial + 1);
            // Only its score is kept, since two hundred of the paper's MLPs would fill 30 GB.
            let stage = training_context.run.open_stage(
                &format!("moods/{}{suffix}-score", get_variant_name(self.model)),
                &(self.hash_inputs(training_context, mood_set, 0)?, mlp, &settings.mlp_training),
            )?;
            stage.load_or_compute("score", || {
                let TrainedModel { history, stage, .. } =
                    self.fit(training_context, mood_set, 0, mlp, &suffix)?;
                std::fs::remove_dir_all(stage.directory)?;
                Ok(history.epochs[history.best_epoch].validation_ap)
            })
        })?;
        Ok((
            trials
                .iter()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(configured_mlp, |(best, _)| best.clone()),
            trials,
        ))
    }

    /// A hash of all the data that a fold's model reads.
    fn hash_inputs(
        &self,
        training_context: &TrainingContext,
        mood_set: &MoodSet,
        fold: usize,
    ) -> Result<String> {
        let Config { data, moods, .. } = &training_context.run.config;
        let listening = training_context
            .listening
            .filter(|_| self.get_export_form() != ExportForm::Moods)
            .map(|listening| &listening.stage.key);
        let mels = (self.model == MoodModel::ShortChunk)
            .then_some((&moods.short_chunk.front_end, moods.short_chunk.excerpts));
        let pairs = (&mood_set.truth.labels, &mood_set.folds[fold]);
        hash_value(&(
            pairs,
            listening,
            mels,
            training_context.catalogue.metadata_hash,
            self.base.audio_identity()?,
            hash_file_metadata(&data.track_embeddings)?,
        ))
    }

    fn fit(
        &self,
        training_context: &TrainingContext,
        mood_set: &MoodSet,
        fold: usize,
        mlp: &Mlp,
        suffix: &str,
    ) -> Result<TrainedModel> {
        let (settings, label_count) =
            (&training_context.run.config.moods, mood_set.truth.labels.len());
        let (architecture, training) = match self.model {
            MoodModel::ShortChunk => (
                Architecture::short_chunk(&settings.short_chunk, label_count),
                settings.short_chunk.training.clone(),
            ),
            _ => (
                Architecture::mlp(mlp, label_count),
                create_mlp_training(mlp, settings.mlp_training.batch, settings.mlp_training.epochs),
            ),
        };
        let task = Task {
            name: format!("{}{suffix}", get_variant_name(self.model)),
            inputs: Inputs { tracks: self.source.clone(), users: Source::Absent },
            training,
            train: mood_set.get_split(fold, 0),
            validation: mood_set.get_split(fold, 1),
            selects_by_average_precision: true,
            user_dropout: 0.0,
            is_rounded: false,
        };
        training_context.fit(
            &format!("moods/{}", task.name),
            &self.hash_inputs(training_context, mood_set, fold)?,
            &architecture,
            task,
        )
    }
}

/// Korzeniowski et al. (2020), section 4.4.
pub(crate) fn create_mlp_training(
    &Mlp { learning_rate, weight_decay, .. }: &Mlp,
    batch: usize,
    epochs: usize,
) -> Training {
    let (optimiser, schedule) = (Optimiser::Adam, Schedule::Cosine);
    Training {
        optimiser,
        learning_rate,
        weight_decay,
        schedule,
        decay: None,
        decay_steps: None,
        batch,
        epochs,
        patience: None,
    }
}

fn build_mtt_bundle(data: &DataDirectory, tracks: &[PathBuf]) -> Result<Bundle> {
    let checkpoint =
        Checkpoint::read(&data.fetch_musicnn_dump(Variant::Mtt, &tracks[..tracks.len().min(4)])?)?;
    let source = "musicnn 0.1.0, MTT_musicnn (Pons and Serra 2019)";
    build_musicnn_bundle(&checkpoint, tracks, "musicnn MTT", &[[MUSICNN[0], source, MUSICNN[2]]])
}
