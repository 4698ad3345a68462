//! A validated bundle, and its inference.

use std::sync::Arc;

use super::{Moment, Outcome, Scores, Tagging};
use crate::bundle::{Bundle, Head, Labels, Manifest};
use crate::error::{ensure_model, ensure_vector};
use crate::frontend::{TEXTURE_LEN, Window, compute_spectral_variation, compute_texture};
use crate::math::FoldIn;
use crate::network::{Function, Network, Shape};
use crate::{Kernel, Result};

const MAX_EXCERPTS: usize = 256;
/// A sound with less spectral variation is a hum or a tone. Synthetic mains hum reaches 0.09.
const MIN_SPECTRAL_VARIATION: f32 = 0.11;

/// A bundle, checked and ready to run.
pub(crate) struct Model {
    pub embedding_space: u64,
    pub fusion_identity: u64,
    pub manifest: Manifest,
    pub kernel: Kernel,
    pub audio: Network,
    fusion: Option<Network>,
    /// False if the fusion graph's user input shifts the logits of all tracks alike.
    pub fusion_reorders_tracks: bool,
    pub item_map: Option<UserEmbedder>,
    contexts: Arc<Labels>,
    pub mood_labels: Arc<Labels>,
    mood_head: Head,
    tag_labels: Arc<Labels>,
    pub tag_head: Head,
    pub moods_from_factors: Option<Head>,
    mood_network: Option<Network>,
    not_music: Option<Network>,
}

/// What computes a user embedding from plays.
pub(crate) struct UserEmbedder {
    /// From a track's embedding to its listening factors.
    pub network: Network,
    pub fold_in: FoldIn,
}

/// Where a track's mood logits come from, in order of preference.
pub(crate) enum MoodSource<'a> {
    /// A head on the listening factors that the app set.
    Factors(&'a Head, &'a [f32]),
    /// A network on the embedding. The track index stores its results.
    Network(&'a Network),
    /// A head on the embedding.
    Head(&'a Head),
}

impl MoodSource<'_> {
    pub(crate) fn compute_logits(&self, embedding: &[f32]) -> Result<Vec<f32>> {
        match self {
            Self::Factors(head, factors) => Ok(head.logits(factors)),
            Self::Network(network) => network.run(&[embedding]),
            Self::Head(head) => Ok(head.logits(embedding)),
        }
    }
}

impl Model {
    pub(crate) fn new(bundle: Bundle, kernel: Kernel) -> Result<Self> {
        bundle.ensure_finite()?;
        let (embedding_space, fusion_identity) =
            (bundle.embedding_space()?, bundle.fusion_identity()?);
        let Bundle { manifest, weights } = bundle;
        let model = Self {
            embedding_space,
            fusion_identity,
            kernel,
            audio: Network::new(&weights.audio, kernel)?,
            fusion_reorders_tracks: weights.fusion.as_ref().is_some_and(|graph| {
                manifest.contexts.activation != Function::Sigmoid || !graph.is_additive_in(1)
            }),
            fusion: weights.fusion.map(|graph| Network::new(&graph, kernel)).transpose()?,
            item_map: weights
                .item_map
                .map(|map| {
                    Network::new(&map.graph, kernel)
                        .map(|network| UserEmbedder { network, fold_in: map.fold_in })
                })
                .transpose()?,
            contexts: Arc::new(manifest.contexts.clone()),
            mood_labels: Arc::new(manifest.moods.clone()),
            mood_head: weights.moods,
            tag_labels: Arc::new(manifest.tags.clone()),
            tag_head: weights.tags,
            moods_from_factors: weights.moods_from_factors,
            mood_network: weights.mood_network.map(|g| Network::new(&g, kernel)).transpose()?,
            not_music: weights.not_music.map(|g| Network::new(&g, kernel)).transpose()?,
            manifest,
        };
        model.validate()?;
        Ok(model)
    }

    fn validate(&self) -> Result<()> {
        let Manifest { ref front_end, excerpts, embedding_size, user_size, .. } = self.manifest;
        front_end.validate()?;
        ensure_model!(
            (1..=MAX_EXCERPTS).contains(&excerpts),
            "`excerpts` must be 1 to {MAX_EXCERPTS}; got {excerpts}"
        );
        let mels =
            Shape { channels: 1, rows: front_end.mel.bands, columns: front_end.window_frames };
        ensure_model!(
            self.audio.input_shapes() == [mels] && self.audio.output_len() == embedding_size,
            "the audio graph must map {mels:?} to `embedding_size` ({embedding_size}) values; got {:?} to {}",
            self.audio.input_shapes(),
            self.audio.output_len()
        );
        let inputs = [embedding_size, user_size].map(Shape::vector);
        ensure_model!(
            self.fusion.iter().all(|fusion| fusion.input_shapes() == inputs)
                && self.fusion.as_ref().map_or(0, Network::output_len) == self.contexts.names.len(),
            "the fusion graph must map `embedding_size` ({embedding_size}) and `user_size` ({user_size}) values to {} contexts; got {:?}",
            self.contexts.names.len(),
            self.fusion.as_ref().map(describe_network)
        );
        if let Some(UserEmbedder { network, fold_in }) = &self.item_map {
            ensure_model!(
                network.input_shapes() == &inputs[..1]
                    && network.output_len() == user_size
                    && fold_in.gram.len() == user_size * user_size,
                "the item map must map `embedding_size` ({embedding_size}) values to `user_size` ({user_size}), with a square Gram matrix; got {} and {} values",
                describe_network(network),
                fold_in.gram.len()
            );
        }
        ensure_model!(
            self.mood_network.iter().all(|network| network.input_shapes() == &inputs[..1]
                && network.output_len() == self.mood_labels.names.len()
                && self.mood_labels.activation == Function::Sigmoid),
            "the mood network must map `embedding_size` ({embedding_size}) values to {} sigmoid moods; got {:?} with {:?}",
            self.mood_labels.names.len(),
            self.mood_network.as_ref().map(describe_network),
            self.mood_labels.activation
        );
        ensure_model!(
            self.not_music
                .iter()
                .all(|network| network.input_shapes()
                    == [Shape::vector(embedding_size + TEXTURE_LEN)]),
            "the not-music graph must take {} values; got {:?}",
            embedding_size + TEXTURE_LEN,
            self.not_music.as_ref().map(describe_network)
        );
        let mood_head = self.mood_network.is_none().then_some(&self.mood_head);
        let heads = [
            ("tags", Some(&self.tag_head), &self.tag_labels, embedding_size),
            ("moods", mood_head, &self.mood_labels, embedding_size),
            ("moods_from_factors", self.moods_from_factors.as_ref(), &self.mood_labels, user_size),
        ];
        for (name, head, labels, inputs) in heads {
            let Some(head) = head else { continue };
            let count = labels.names.len();
            ensure_model!(
                inputs > 0 && head.biases.len() == count && head.weights.len() == count * inputs,
                "the head `{name}` must have {count} biases and {count} × {inputs} weights; got {} and {}",
                head.biases.len(),
                head.weights.len()
            );
            // Playlists score one label at a time.
            ensure_model!(
                labels.activation == Function::Sigmoid,
                "the `activation` of `{name}` must be sigmoid; got {:?}",
                labels.activation
            );
        }
        Ok(())
    }

    pub(crate) fn has_not_music_test(&self) -> bool {
        self.not_music.is_some()
    }

    /// The window's embedding, followed by its texture and its spectral variation if the model has a
    /// not-music test. `None` for a silent window.
    pub(crate) fn extract_window_features(&self, window: &Window) -> Result<Option<Vec<f32>>> {
        let Some(mels) = &window.mels else { return Ok(None) };
        let mut features = self.audio.run(&[mels])?;
        if self.not_music.is_some() {
            let frames = self.manifest.front_end.window_frames;
            features.extend(compute_texture(mels, frames));
            features.push(compute_spectral_variation(mels, frames));
        }
        Ok(Some(features))
    }

    /// A `user` of `None` has no history.
    pub(crate) fn score_contexts(&self, embedding: &[f32], user: Option<&[f32]>) -> Result<Scores> {
        let size = self.manifest.embedding_size;
        ensure_vector("embedding", embedding, size)?;
        let no_history = vec![0.0; self.manifest.user_size];
        let run = |fusion: &Network| fusion.run(&[embedding, user.unwrap_or(&no_history)]);
        let logits = self.fusion.as_ref().map(run).transpose()?.unwrap_or_default();
        Ok(Scores::from_logits(&self.contexts, &logits))
    }

    /// `factors` are the track's listening factors, if the app set any.
    pub(crate) fn select_mood_source<'a>(&'a self, factors: Option<&'a [f32]>) -> MoodSource<'a> {
        let factors = factors.filter(|factors| factors.len() == self.manifest.user_size);
        match (self.moods_from_factors.as_ref().zip(factors), &self.mood_network) {
            (Some((head, factors)), _) => MoodSource::Factors(head, factors),
            (None, Some(network)) => MoodSource::Network(network),
            (None, None) => MoodSource::Head(&self.mood_head),
        }
    }

    /// What a library stores, since a network is too slow to run on every track for each playlist:
    /// the contexts for a user with no history, and then the moods of any mood network.
    pub(crate) fn compute_stored_scores(&self, embedding: &[f32]) -> Result<Vec<f32>> {
        let mut scores = self.score_contexts(embedding, None)?.values().to_vec();
        if self.mood_network.is_some() {
            scores.extend(
                Function::Sigmoid.apply(&self.select_mood_source(None).compute_logits(embedding)?),
            );
        }
        Ok(scores)
    }

    pub(crate) fn get_stored_score_count(&self) -> usize {
        self.contexts.names.len() + self.mood_network.as_ref().map_or(0, Network::output_len)
    }

    pub(crate) fn score(&self, embedding: Vec<f32>, user: Option<&[f32]>) -> Result<Tagging> {
        let contexts = self.score_contexts(&embedding, user)?;
        let moods = Scores::from_logits(
            &self.mood_labels,
            &self.select_mood_source(None).compute_logits(&embedding)?,
        );
        let tags = Scores::from_logits(&self.tag_labels, &self.tag_head.logits(&embedding));
        let is_finite = |scores: &Scores| scores.values().iter().all(|value| value.is_finite());
        ensure_model!(
            [&contexts, &moods, &tags].into_iter().all(is_finite),
            "a score overflowed to NaN"
        );
        Ok(Tagging { contexts, moods, tags, embedding })
    }

    /// `features` come from [`Self::extract_window_features`], or are a mean of those.
    pub(crate) fn classify_features(&self, features: Option<Vec<f32>>) -> Result<Outcome> {
        let Some(mut features) = features else { return Ok(Outcome::Silent) };
        if self.is_not_music(&features, 0.0)? {
            return Ok(Outcome::NotMusic);
        }
        features.truncate(self.manifest.embedding_size);
        self.score(features, None).map(Outcome::Tagged)
    }

    /// True for a steady sound, and if a logit of the not-music graph exceeds `margin`.
    pub(crate) fn is_not_music(&self, features: &[f32], margin: f32) -> Result<bool> {
        let Some((network, (&variation, inputs))) =
            self.not_music.as_ref().zip(features.split_last())
        else {
            return Ok(false);
        };
        let logits = network.run(&[inputs])?;
        Ok(variation < MIN_SPECTRAL_VARIATION || logits.iter().any(|&logit| logit > margin))
    }

    pub(crate) fn create_moment(
        &self,
        window: &Window,
        features: Option<Vec<f32>>,
    ) -> Result<Moment> {
        let end_s = window.start_s + self.manifest.front_end.window_s();
        Ok(Moment { start_s: window.start_s, end_s, outcome: self.classify_features(features)? })
    }
}

fn describe_network(network: &Network) -> String {
    format!("{:?} to {}", network.input_shapes(), network.output_len())
}
