//! Trains each of the run's context models, all on the same pairs.

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;

use super::architectures::Architecture;
use super::bundling::ExportForm;
use super::export::Exporter;
use super::fit::Task;
use super::inputs::{Inputs, Mels, Source};
use super::training::TrainingContext;
use crate::io::embeddings::{Embeddings, Ids};
use crate::io::hash::hash_file_metadata;
use crate::io::labelled::{LabelTable, Pair};
use crate::io::table::{SONG, USER};
use crate::pipeline::config::{Config, ContextModel, FrozenInput, get_variant_name};
use crate::pipeline::dataset::{Dataset, SPLIT_NAMES};
use crate::pipeline::item_map::FittedItemMap;
use crate::pipeline::metrics::Scored;
use crate::pipeline::results::{InputKind, ModelResult, Results};

pub(crate) fn train_context_models(
    training_context: &TrainingContext,
    dataset: &Dataset,
    mut exporter: Option<&mut Exporter>,
    results: &mut Results,
) -> Result<()> {
    let Config { contexts: settings, data, .. } = &training_context.run.config;
    let mut sources =
        SourceCache { training_context, dataset, mels: None, frozen: None, users: None };
    let inputs = settings
        .models
        .iter()
        .map(|&model| sources.get_model_inputs(model).with_context(|| get_variant_name(model)));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let mut splits = dataset.splits.clone();
    for (split, name) in splits.iter_mut().zip(SPLIT_NAMES) {
        let original_row_count = split.rows.len();
        split.rows.retain(|pair| inputs.iter().all(|inputs| inputs.contains(pair)));
        ensure!(
            !split.rows.is_empty(),
            "the {name} set needs at least 1 pair with every model input; got 0 of {original_row_count} (check that its song and user ids match those of the audio and the plays)"
        );
        results.unreadable_pairs += original_row_count - split.rows.len();
    }
    if results.unreadable_pairs > 0 {
        eprintln!(
            "warning: leaving out {} pairs with no audio or no user embedding",
            results.unreadable_pairs
        );
    }
    let [train, validation, test] = splits;
    let input_file_hash = hash_file_metadata(
        [&data.mels, &data.user_embeddings, &data.track_embeddings].into_iter().flatten(),
    )?;
    let listening = training_context.listening.map(|listening| &listening.stage.key);
    let data_key = (
        &dataset.stage.key,
        listening,
        training_context.catalogue.metadata_hash,
        input_file_hash,
        results.unreadable_pairs,
    );
    let is_multi_label = train.rows.iter().any(|pair| pair.values.iter().sum::<f64>() > 1.0);

    for (&model, inputs) in settings.models.iter().zip(inputs) {
        let (is_frozen, is_cnn) = (
            matches!(model, ContextModel::FrozenAudio | ContextModel::FrozenFusion),
            matches!(inputs.tracks, Source::Mels(_)),
        );
        let select_examples = |split: &LabelTable| {
            if model == ContextModel::Audio { merge_by_track(split) } else { split.clone() }
        };
        let task = Task {
            name: get_variant_name(model),
            inputs,
            training: if is_frozen { &settings.frozen_training } else { &settings.training }
                .clone(),
            train: select_examples(&train),
            validation: select_examples(&validation),
            selects_by_average_precision: false,
            user_dropout: if model == ContextModel::FrozenFusion {
                settings.frozen_user_dropout
            } else {
                0.0
            },
            is_rounded: false,
        };
        let architecture =
            Architecture::for_contexts(model, settings, train.labels.len(), is_multi_label);
        let model_key = (
            is_cnn.then_some(&settings.front_end),
            is_frozen.then_some((settings.frozen_input, training_context.base.audio_identity()?)),
        );
        let trained = training_context.fit(
            &format!("contexts/{}", task.name),
            &(data_key, model_key),
            &architecture,
            task,
        )?;
        results.contexts.push(ModelResult {
            name: get_variant_name(model),
            reads: match (architecture.track.is_empty(), architecture.user.is_empty()) {
                (_, true) => InputKind::Audio,
                (true, _) => InputKind::Listening,
                _ => InputKind::Both,
            },
            history: trained.history.clone(),
            test: Scored::join(&test, trained.load_or_predict("test", &test)?)?,
            trials: Vec::new(),
        });
        let form = if is_frozen && settings.frozen_input == FrozenInput::File {
            ExportForm::OnnxOnly
        } else {
            ExportForm::Contexts
        };
        if let Some(exporter) = &mut exporter {
            exporter.export(&trained, form, &training_context.base, [&validation, &test])?;
        }
    }
    Ok(())
}

/// Each track once, with every context that its users gave it.
fn merge_by_track(split: &LabelTable) -> LabelTable {
    let mut tracks: IndexMap<&String, Pair> = IndexMap::new();
    for pair in &split.rows {
        let merged = tracks.entry(&pair.song).or_insert_with(|| pair.clone());
        merged
            .values
            .iter_mut()
            .zip(&pair.values)
            .for_each(|(merged, &value)| *merged = merged.max(value));
    }
    LabelTable { labels: split.labels.clone(), rows: tracks.into_values().collect() }
}

/// Model inputs, each created on first use.
struct SourceCache<'a> {
    training_context: &'a TrainingContext<'a>,
    dataset: &'a Dataset,
    mels: Option<Source>,
    frozen: Option<Source>,
    users: Option<Source>,
}

impl SourceCache<'_> {
    fn get_model_inputs(&mut self, model: ContextModel) -> Result<Inputs> {
        let (training_context, dataset) = (self.training_context, self.dataset);
        let TrainingContext { run, catalogue, .. } = training_context;
        let (Config { data, contexts, .. }, songs) = (&run.config, dataset.collect_song_ids());
        let mels = || {
            ensure!(
                data.mels.is_some() || !catalogue.tracks.is_empty(),
                "`data.audio` or `data.mels` must be set; got no tracks from either"
            );
            Mels::load_or_compute(
                run,
                catalogue,
                &songs,
                (&contexts.front_end, 1),
                data.mels.as_deref(),
            )
            .map(Source::Mels)
        };
        let frozen = || match contexts.frozen_input {
            FrozenInput::Base => catalogue.embed(
                run,
                &training_context.base,
                catalogue.tracks.keys().chain(&songs).collect::<indexmap::IndexSet<_>>(),
            ),
            FrozenInput::File => Embeddings::read_csv(
                data.track_embeddings
                    .as_ref()
                    .context("`data.track_embeddings` must be set for this model")?,
                SONG,
            ),
        };
        let user_ids: Ids = dataset.pairs().map(|pair| pair.user.clone()).collect();
        let users = || match (&data.user_embeddings, training_context.listening) {
            (Some(path), _) => Embeddings::read_csv(path, USER).map(Source::Table),
            (_, Some(als)) if als.summary.held_out_users > 0 || data.pairs.is_some() => {
                Embeddings::read_csv(&als.stage.directory.join("user_embeddings.csv"), USER)
                    .map(Source::Table)
            }
            (_, Some(_)) => {
                bail!(
                    "expected at least 1 held-out user with plays; got 0 (check that the playlists and the plays have the same user ids)"
                )
            }
            _ => bail!(
                "`data.plays`, `data.ratings` or `data.user_embeddings` must be set; got none"
            ),
        };
        let tracks = match model {
            ContextModel::UserOnly => Source::Absent,
            ContextModel::FrozenAudio | ContextModel::FrozenFusion => {
                get_or_create(&mut self.frozen, || frozen().map(Source::Table))?
            }
            _ => get_or_create(&mut self.mels, mels)?,
        };
        let uses_fold_in = model == ContextModel::FrozenFusion
            && contexts.frozen_input == FrozenInput::Base
            && data.user_embeddings.is_none();
        let users =
            match (model, &tracks, training_context.listening.zip(training_context.plays.as_ref()))
            {
                (
                    ContextModel::Audio | ContextModel::AudioPerPair | ContextModel::FrozenAudio,
                    ..,
                ) => Source::Absent,
                // Train on the folded-in embeddings that devices compute, not on the ALS user
                // factors.
                (_, Source::Table(audio), Some((listening, plays))) if uses_fold_in => {
                    Source::Table(
                        FittedItemMap::fit(
                            audio,
                            &listening.load_song_factors()?,
                            catalogue,
                            plays,
                            &run.config.als,
                        )?
                        .fold_in(plays, &user_ids)?,
                    )
                }
                _ => get_or_create(&mut self.users, users)?,
            };
        Ok(Inputs { tracks, users })
    }
}

fn get_or_create(
    slot: &mut Option<Source>,
    create_source: impl FnOnce() -> Result<Source>,
) -> Result<Source> {
    Ok(match slot {
        Some(source) => source.clone(),
        empty => empty.insert(create_source()?).clone(),
    })
}
