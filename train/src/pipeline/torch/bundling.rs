//! Quantises a trained model, and puts it in a bundle.

use anyhow::{Context, Result, bail};
use tunewhen::bundle::{Bundle, Labels, Manifest, Provenance};
use tunewhen::internal::{Function, Head, Network, Shape};
use tunewhen::{Kernel, Tagger};

use super::inputs::Source;
use super::lower::{LoweredGraphs, lower};
use super::training::{TrainedModel, TrainingContext};
use crate::export::bundle::{MOOD_THRESHOLD, build_audio_bundle};
use crate::export::float::{FloatGraph, Layer};
use crate::export::quantise::quantise;
use crate::io::audio::embed_mels;
use crate::io::embeddings::{Embeddings, Ids};

/// Heads are cheap to calibrate, and each of their inputs sees one value an example.
const HEAD_SAMPLE_COUNT: usize = 4_000;

/// The role of a model in a bundle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ExportForm {
    Contexts,
    Moods,
    MoodsFromFactors,
    /// The model's input is not available on a device.
    OnnxOnly,
}

impl TrainedModel {
    /// A fusion graph always has a user input. It is one unused value if the model has no user branch.
    pub(super) fn lower_network(&self, form: ExportForm, base: &Bundle) -> Result<LoweredGraphs> {
        let inputs = &self.task.inputs;
        let track = match (&inputs.tracks, &inputs.tracks.shape()[..]) {
            (Source::Absent, _) => Shape::vector(base.manifest.embedding_size),
            (_, &[1, rows, columns]) => {
                Shape { channels: 1, rows: rows as usize, columns: columns as usize }
            }
            (table, _) => Shape::vector(table.window_len()),
        };
        lower(
            &self.network,
            track,
            (form == ExportForm::Contexts || !self.network.user.is_empty())
                .then(|| inputs.users.window_len()),
        )
    }

    /// A model with no audio network of its own goes on top of `base`.
    pub(super) fn build_bundle(
        &self,
        training_context: &TrainingContext,
        LoweredGraphs { audio, head }: &LoweredGraphs,
        form: ExportForm,
        base: &Bundle,
    ) -> Result<Bundle> {
        let (inputs, mut bundle) = (&self.task.inputs, base.clone());
        let mut pairs: Vec<_> = self.task.train.rows.iter().collect();
        fastrand::Rng::with_seed(training_context.run.config.seed).shuffle(&mut pairs);
        if let (Some(audio), Source::Mels(mels)) = (audio, &inputs.tracks) {
            let songs: Ids = pairs.iter().map(|pair| pair.song.clone()).collect();
            let read_first_window = |song: &String| {
                Ok(inputs.tracks.read_windows(song)?[..inputs.tracks.window_len()].to_vec())
            };
            let windows = songs
                .iter()
                .take(training_context.run.config.export.calibration_tracks)
                .map(read_first_window)
                .collect::<Result<Vec<_>>>()?;

            let manifest = Manifest {
                front_end: mels.front_end.clone(),
                excerpts: mels.excerpts,
                embedding_size: head.inputs[0].len(),
                ..base.manifest.clone()
            };
            bundle = build_audio_bundle(manifest, audio, &windows)?;
        }
        pairs.truncate(HEAD_SAMPLE_COUNT);
        let songs: Ids = pairs.iter().map(|pair| pair.song.clone()).collect();
        let embeddings = embed_windows(&bundle, &inputs.tracks, &songs)?;
        let users = pairs
            .iter()
            .map(|pair| inputs.users.read_windows(&pair.user))
            .collect::<Result<Vec<_>>>()?;
        let zero_user_embedding = vec![0.0; inputs.users.window_len()];
        let samples = pairs
            .iter()
            .zip(&users)
            .filter_map(|(pair, user)| Some(vec![embeddings.get(&pair.song)?, user]));
        let mut samples: Vec<Vec<&[f32]>> = samples.collect();
        samples.extend(
            embeddings
                .rows()
                .take(HEAD_SAMPLE_COUNT / 20)
                .map(|(_, embedding)| vec![embedding, &zero_user_embedding]),
        );

        let (names, activation) = (self.task.train.labels.clone(), self.network.activation());
        let Bundle { manifest, weights } = &mut bundle;
        match form {
            ExportForm::Contexts => {
                // The threshold of a softmax is 1.5 times the uniform probability.
                let threshold =
                    if activation == Function::Softmax { 1.5 / names.len() as f32 } else { 0.5 };
                (manifest.contexts, manifest.user_size) =
                    (Labels { names, activation, threshold }, zero_user_embedding.len());
                (weights.fusion, weights.item_map, weights.moods_from_factors) =
                    (Some(quantise(head, &samples)?), None, None);
            }
            ExportForm::Moods => {
                manifest.moods = Labels { names, activation, threshold: MOOD_THRESHOLD };
                (weights.moods, weights.mood_network, weights.moods_from_factors) =
                    match extract_linear_head(head) {
                        Some(linear) => (linear, None, None),
                        None => (Head::default(), Some(quantise(head, &samples)?), None),
                    };
            }
            ExportForm::MoodsFromFactors if manifest.moods.names == names => {
                // The base's contexts and item map belong to other factors.
                (manifest.user_size, manifest.contexts.names) = (head.inputs[0].len(), Vec::new());
                (weights.fusion, weights.item_map) = (None, None);
                weights.moods_from_factors = Some(
                    extract_linear_head(head)
                        .context("the `listening-linear` head must be a single dense layer")?,
                );
            }
            _ => bail!(
                "the base bundle must have the same moods from audio; got {:?} (put \"msd\" earlier in `moods.models`)",
                manifest.moods.names
            ),
        }
        manifest.name = self.task.name.clone();
        let [source, terms] =
            ["trained with tunewhen-train", "those of its training data"].map(Into::into);
        manifest.provenance.push(Provenance { part: self.task.name.clone(), source, terms });
        Ok(bundle)
    }
}

fn extract_linear_head(graph: &FloatGraph) -> Option<Head> {
    let [(Layer::Dense(filters), _)] = &graph.nodes[..] else { return None };
    Some(Head {
        weights: filters.weights.row_iter().flat_map(|row| row.iter().copied()).collect(),
        biases: filters.bias.clone(),
    })
}

/// The input of the bundle's head for each song, computed from libtorch's inputs.
pub(crate) fn embed_windows(bundle: &Bundle, tracks: &Source, songs: &Ids) -> Result<Embeddings> {
    use rayon::prelude::*;
    let network = Network::new(&bundle.weights.audio, Kernel::best())?;
    let embed_song = |song: &String| {
        let windows = tracks.read_windows(song)?;
        let embedding = match tracks {
            Source::Absent => vec![0.0; bundle.manifest.embedding_size],
            Source::Table(_) => windows.into_owned(),
            Source::Mels(_) => {
                embed_mels(windows.chunks(tracks.window_len()), |mels| Ok(network.run(&[mels])?))?
            }
        };
        Ok((song.clone(), embedding))
    };
    Ok(Vec::from_iter(songs)
        .into_par_iter()
        .map(embed_song)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .collect())
}

/// Serialises and reloads `bundle`, as a device would load it.
pub(crate) fn reload_as_tagger(bundle: &Bundle) -> Result<Tagger> {
    Ok(Tagger::with_bundle(Bundle::from_bytes(&bundle.to_bytes()?)?, Kernel::best())?)
}
