//! Writes each model as ONNX and, if a device can run it, as a bundle that core has been checked on.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tunewhen::Bundle;

use super::bundling::{ExportForm, embed_windows, reload_as_tagger};
use super::fit::Task;
use super::inputs::Source;
use super::lower::LoweredGraphs;
use super::training::{TrainedModel, TrainingContext};
use crate::io::embeddings::{Embeddings, Ids};
use crate::io::files::write_bytes;
use crate::io::labelled::{LabelTable, Pair};
use crate::pipeline::config::{ContextModel, MoodModel, Schedule, Training, get_variant_name};
use crate::pipeline::item_map::FittedItemMap;
use crate::pipeline::metrics::{Scored, macro_auc};
use crate::pipeline::results::Export;
use crate::pipeline::run::Stage;
use crate::stats::mean;

const FINE_TUNE_LEARNING_RATE_FACTOR: f64 = 0.1;

pub(crate) struct Exporter<'a> {
    training_context: &'a TrainingContext<'a>,
    /// Contains only the files that this run has verified.
    directory: PathBuf,
    exports: Vec<Export>,
}

impl<'a> Exporter<'a> {
    pub(super) fn new(training_context: &'a TrainingContext) -> Result<Self> {
        let directory = training_context.run.directory.join("export");
        // These are hard links or copies. The originals stay in the stage directories.
        for path in crate::io::files::list_files(&directory, &["onnx", "twb"]).unwrap_or_default() {
            fs::remove_file(path)?;
        }
        fs::create_dir_all(&directory)?;
        Ok(Self { training_context, directory, exports: Vec::new() })
    }

    pub(super) fn export(
        &mut self,
        trained: &TrainedModel,
        form: ExportForm,
        base: &Bundle,
        held_out: [&LabelTable; 2],
    ) -> Result<()> {
        let (run, name) = (self.training_context.run, &trained.task.name);
        let msd = self
            .open_exported_bundle(&crate::pipeline::config::get_variant_name(MoodModel::Msd))?
            .filter(|_| form == ExportForm::MoodsFromFactors);
        let base = msd.as_ref().unwrap_or(base);
        let stage_inputs =
            (&trained.stage.key, &run.config.export, xxhash_rust::xxh3::xxh3_64(&base.to_bytes()?));
        let stage = run.open_stage(&format!("exporting/{name}"), &stage_inputs)?;
        let held_out = LabelTable {
            labels: held_out[0].labels.clone(),
            rows: held_out.map(|split| split.rows.clone()).concat(),
        };
        let export =
            stage.load_or_compute("export", || self.write(&stage, trained, form, base, &held_out));
        let export = export.with_context(|| format!("exporting {name}"))?;
        for path in crate::io::files::list_files(&stage.directory, &["onnx", "twb"])? {
            let link = self.directory.join(path.file_name().unwrap_or_default());
            fs::hard_link(&path, &link).or_else(|_| fs::copy(&path, &link).map(drop))?;
        }
        if let Some(Export { float_auc, bundle_auc, mean_score_gap, is_refused, .. }) = export {
            let status = if is_refused { "REFUSED" } else { "exported" };
            eprintln!(
                "{name}: {status}; AUC {bundle_auc:.4} in core and {float_auc:.4} in libtorch, scores {mean_score_gap:.4} apart"
            );
        }
        self.exports.extend(export);
        Ok(())
    }

    /// Also writes `tunewhen.twb`, which joins the models that share the base's audio network.
    pub(crate) fn finish(self) -> Result<Vec<Export>> {
        let fusion = self.open_exported_bundle(&get_variant_name(ContextModel::FrozenFusion))?;
        let [moods, from_factors] = [MoodModel::Msd, MoodModel::ListeningLinear]
            .map(|model| self.open_exported_bundle(&get_variant_name(model)));
        let (has_item_map, moods) =
            (fusion.as_ref().is_some_and(|bundle| bundle.weights.item_map.is_some()), moods?);
        if let Some(mut joined) = fusion.or(moods.clone()) {
            if let Some(Bundle { manifest, weights }) = moods.filter(|moods| *moods != joined) {
                (joined.manifest.moods, joined.weights.moods, joined.weights.mood_network) =
                    (manifest.moods, weights.moods, weights.mood_network);
                joined.manifest.provenance.extend(manifest.provenance.last().cloned());
                joined.weights.moods_from_factors = from_factors?
                    .filter(|_| has_item_map)
                    .and_then(|bundle| bundle.weights.moods_from_factors);
            }
            joined.manifest.name = "trained".into();
            reload_as_tagger(&joined)?;
            write_bytes(&self.directory.join("tunewhen.twb"), joined.to_bytes()?)?;
        }
        Ok(self.exports)
    }

    fn open_exported_bundle(&self, name: &str) -> Result<Option<Bundle>> {
        let path = self.directory.join(name).with_extension("twb");
        Ok(path.exists().then(|| Bundle::open(path)).transpose()?)
    }

    fn write(
        &self,
        stage: &Stage,
        trained: &TrainedModel,
        form: ExportForm,
        base: &Bundle,
        held_out: &LabelTable,
    ) -> Result<Option<Export>> {
        let (training_context, name) = (self.training_context, &trained.task.name);
        let (settings, mut lowered) =
            (&training_context.run.config.export, trained.lower_network(form, base)?);
        let LoweredGraphs { audio, head } = &lowered;
        for (graph, extension) in
            audio.iter().map(|audio| (audio, "audio.onnx")).chain([(head, "onnx")])
        {
            write_bytes(
                &stage.directory.join(name).with_extension(extension),
                crate::export::onnx::export(graph)?,
            )?;
        }
        if form == ExportForm::OnnxOnly {
            return Ok(None);
        }
        let float_scores = Scored::join(held_out, trained.load_or_predict("held-out", held_out)?)?;
        let mut export = Export {
            name: name.clone(),
            float_auc: macro_auc(&float_scores.row_refs()),
            ..Export::default()
        };
        loop {
            let mut bundle = trained.build_bundle(training_context, &lowered, form, base)?;
            let embeddings = self.embed(&bundle, trained, &held_out.rows)?;
            let quantised =
                run_in_core(&bundle, form, &embeddings, &trained.task.inputs.users, held_out)?;
            let scores = |scored: &Scored| {
                scored.rows.iter().flat_map(|row| row.scores.clone()).collect::<Vec<_>>()
            };
            export.bundle_auc = macro_auc(&quantised.row_refs());
            export.mean_score_gap = mean(
                scores(&float_scores)
                    .into_iter()
                    .zip(scores(&quantised))
                    .map(|(a, b)| (a - b).abs()),
            );
            if (export.bundle_auc - export.float_auc).abs() <= settings.max_auc_gap
                && export.mean_score_gap <= settings.max_mean_score_gap
            {
                export.fold_in = self.add_item_map(&mut bundle, trained, held_out)?;
                let bytes = bundle.to_bytes()?;
                write_bytes(&stage.directory.join(name).with_extension("twb"), &bytes)?;
                return Ok(Some(Export { bytes: bytes.len(), ..export }));
            } else if export.is_fine_tuned || settings.fine_tune_epochs == 0 {
                return Ok(Some(Export { is_refused: true, ..export }));
            }
            self.fine_tune(trained, stage)?;
            (lowered, export.is_fine_tuned) = (trained.lower_network(form, base)?, true);
        }
    }

    /// Quantisation-aware fine-tuning, with the float network's scores as targets.
    fn fine_tune(&self, trained: &TrainedModel, export: &Stage) -> Result<()> {
        let (run, Task { name, training, train, validation, .. }) =
            (self.training_context.run, &trained.task);
        let training = Training {
            learning_rate: FINE_TUNE_LEARNING_RATE_FACTOR * training.learning_rate,
            epochs: run.config.export.fine_tune_epochs,
            schedule: Schedule::Exponential,
            weight_decay: 0.0,
            ..training.clone()
        };
        let (train, validation) = (
            trained.load_or_predict("train", train)?,
            trained.load_or_predict("validation", validation)?,
        );
        let name = format!("{name}-rounded");
        let task = Task {
            name,
            training,
            train,
            validation,
            selects_by_average_precision: false,
            user_dropout: 0.0,
            is_rounded: true,
            inputs: trained.task.inputs.clone(),
        };
        task.fit(
            run,
            &run.open_stage(&format!("exporting/{}", task.name), &export.key)?,
            &trained.network,
        )
        .map(drop)
    }

    /// Embeds from the audio files if there are any, so that the check covers the whole device
    /// path.
    fn embed(&self, bundle: &Bundle, trained: &TrainedModel, pairs: &[Pair]) -> Result<Embeddings> {
        let songs: Ids = pairs.iter().map(|pair| pair.song.clone()).collect();
        match &trained.task.inputs.tracks {
            Source::Mels(mels) if mels.is_from_audio => {
                self.training_context.catalogue.embed(self.training_context.run, bundle, &songs)
            }
            tracks => embed_windows(bundle, tracks, &songs),
        }
    }

    /// Adds an item map for fold-in on devices, if the model's user embeddings come from this run's
    /// plays.
    fn add_item_map(
        &self,
        bundle: &mut Bundle,
        trained: &TrainedModel,
        held_out: &LabelTable,
    ) -> Result<Option<(f64, f64)>> {
        let TrainingContext { run, catalogue, listening, plays, .. } = self.training_context;
        let uses_run_factors =
            !trained.network.user.is_empty() && run.config.data.user_embeddings.is_none();
        let Some((listening, plays)) = listening.zip(plays.as_ref()).filter(|_| uses_run_factors)
        else {
            return Ok(None);
        };
        let audio = match &trained.task.inputs.tracks {
            Source::Table(audio) => audio.clone(),
            Source::Absent => catalogue.embed(run, bundle, catalogue.tracks.keys())?,
            Source::Mels(_) => self.embed(
                bundle,
                trained,
                &[&trained.task.train.rows[..], &held_out.rows].concat(),
            )?,
        };
        if audio.ids.is_empty() {
            return Ok(None);
        }
        let fitted_item_map = FittedItemMap::fit(
            &audio,
            &listening.load_song_factors()?,
            catalogue,
            plays,
            &run.config.als,
        )?;
        let users = Source::Table(
            fitted_item_map
                .fold_in(plays, &held_out.rows.iter().map(|pair| pair.user.clone()).collect())?,
        );
        bundle.weights.item_map = Some(fitted_item_map.map);
        let scored = run_in_core(
            bundle,
            ExportForm::Contexts,
            &self.embed(bundle, trained, &held_out.rows)?,
            &users,
            held_out,
        )?;
        Ok(Some((fitted_item_map.explained_variance, macro_auc(&scored.row_refs()))))
    }
}

fn run_in_core(
    bundle: &Bundle,
    form: ExportForm,
    embeddings: &Embeddings,
    users: &Source,
    truth: &LabelTable,
) -> Result<Scored> {
    let (tagger, mut scores) = (reload_as_tagger(bundle)?, truth.clone());
    for Pair { song, user, values } in &mut scores.rows {
        let embedding = embeddings.get(song).with_context(|| {
            format!("expected an embedding from core for song {song:?}; got none")
        })?;
        let scores_for_pair = match (form, &bundle.weights.moods_from_factors) {
            (ExportForm::Contexts, _) => {
                tagger.score_for(embedding, &users.read_windows(user)?)?.contexts.values().to_vec()
            }
            (ExportForm::MoodsFromFactors, Some(head)) => {
                bundle.manifest.moods.activation.apply(&head.logits(embedding))
            }
            _ => tagger.score(embedding)?.moods.values().to_vec(),
        };
        *values = scores_for_pair.into_iter().map(f64::from).collect();
    }
    Scored::join(truth, scores)
}
