//! The user side of the default model, fitted on HetRec: the item map from a track to its listening
//! factors, and the fusion graph's weights on the user embedding.

use std::collections::BTreeMap;

use anyhow::Result;
use tunewhen::internal::{FoldIn, Head, ItemMap};

use crate::als::AlsSettings;
use crate::als::{Factorisation, SparseMatrix};
use crate::default_model::tag_features::build_tag_feature_graph;
use crate::export::float::Filters;
use crate::export::quantise::quantise_with_head;
use crate::public_data::{ArtistTags, CONTEXTS, HetRec, HetRecUser};
use crate::stats::{Ridge, Rows, Softmax, Standardiser, mean_row, normalise_length};

pub(crate) const USER_SIZE: usize = 32;

const MIN_USERS_PER_ARTIST: usize = 3;
const ALS: AlsSettings = AlsSettings {
    rank: USER_SIZE,
    sweeps: 15,
    regularisation: 20.0,
    confidence: 1.0,
    // HetRec has no timestamps to fit this on. 180 days retains the current season's plays and
    // discounts last year's.
    half_life_days: 180.0,
    rating_regularisation: 0.0,
};
const ITEM_MAP_PENALTY: f64 = 1e-3;
const CLASSIFIER_PENALTY: f64 = 0.1;

pub(crate) struct UserModel {
    artists: ArtistTags,
    /// From tag features to listening factors, and the spread of its results over the catalogue.
    item_map: (Ridge, Standardiser),
    fold_in: FoldIn,
    /// The embeddings of the training users.
    embeddings: Vec<Vec<f32>>,
    /// The unit vector of their mean, which encodes only that a user has a history.
    mean_direction: Vec<f32>,
    examples: Vec<Example>,
}

/// A listener who gave an artist a context.
#[derive(Clone)]
pub(crate) struct Example {
    pub artist: u32,
    pub item: Vec<f32>,
    pub user: Vec<f32>,
    pub context: usize,
}

pub(crate) struct UserBranch {
    /// `[context][dimension]`, added to the track's logits.
    pub weights: Vec<Vec<f32>>,
    /// Real listeners' embeddings, to calibrate on.
    pub embeddings: Vec<Vec<f32>>,
}

/// Predicts an example's context from a selection of its features.
pub(crate) struct Classifier {
    pub scaling: Standardiser,
    pub softmax: Softmax,
}

impl UserModel {
    pub(crate) fn fit_all(hetrec: &HetRec) -> Result<Self> {
        Self::fit(&hetrec.listeners.iter().collect::<Vec<_>>(), hetrec.vocabulary_len)
    }

    pub(crate) fn fit(listeners: &[&HetRecUser], vocabulary_len: usize) -> Result<Self> {
        let artists = ArtistTags::count(listeners, vocabulary_len);
        let (catalogue, mut plays) = build_play_matrix(listeners);
        let total_confidence: f32 =
            plays.values_mut().map(|plays| ALS.compute_confidence(*plays)).sum();
        let mut als =
            Factorisation::new(plays, catalogue.len(), vec![false; listeners.len()], &ALS, true, 1);
        (0..ALS.sweeps).try_for_each(|_| als.sweep().map(drop))?;
        let (_, [_, factors]) = als.finish()?;
        let tagged_artists = catalogue
            .iter()
            .zip(factors.chunks(USER_SIZE).map(<[f32]>::to_vec))
            .filter_map(|(&a, f)| Some((artists.features(a, None)?, f)));
        let (features, factors): (Vec<_>, Vec<_>) = tagged_artists.unzip();
        let ridge = Ridge::fit(&features, &factors, &vec![1.0; features.len()], ITEM_MAP_PENALTY)?;

        let predicted = ridge.predict(&features);
        let fold_in = ALS.build_fold_in(&predicted, total_confidence / listeners.len() as f32);
        let item_map = (ridge, Standardiser::fit(&predicted));
        let mut model = Self {
            artists,
            item_map,
            fold_in,
            embeddings: vec![],
            mean_direction: vec![],
            examples: vec![],
        };
        model.embeddings =
            listeners.iter().map(|hetrec_user| model.embed(hetrec_user)).collect::<Result<_>>()?;
        model.mean_direction = normalise_length(mean_row(&model.embeddings));
        let examples = listeners.iter().map(|hetrec_user| model.create_examples(hetrec_user, true));
        model.examples = examples.collect::<Result<Vec<_>>>()?.concat();
        Ok(model)
    }

    fn embed(&self, hetrec_user: &HetRecUser) -> Result<Vec<f32>> {
        let tagged_artists = hetrec_user
            .plays
            .iter()
            .filter_map(|&(a, plays)| Some((self.artists.features(a, None)?, plays)));
        let (features, plays): (Vec<_>, Vec<_>) = tagged_artists.unzip();
        let factors =
            if features.is_empty() { Vec::new() } else { self.item_map.0.predict(&features) };
        Ok(self.fold_in.embed(&factors.iter().map(Vec::as_slice).zip(plays).collect::<Vec<_>>())?)
    }

    /// No example's item features include its own listener's tags.
    pub(crate) fn create_examples(
        &self,
        hetrec_user: &HetRecUser,
        was_fitted_on: bool,
    ) -> Result<Vec<Example>> {
        let (user, mut examples) =
            (self.remove_mean_direction(&self.embed(hetrec_user)?), Vec::new());
        for (&artist, contexts) in &hetrec_user.contexts {
            let Some(item) = self.artists.features(artist, was_fitted_on.then_some(hetrec_user))
            else {
                continue;
            };
            let example =
                |&context| Example { artist, item: item.clone(), user: user.clone(), context };
            examples.extend(contexts.iter().map(example));
        }
        Ok(examples)
    }

    fn remove_mean_direction(&self, vector: &[f32]) -> Vec<f32> {
        let projection: f32 = vector
            .iter()
            .zip(&self.mean_direction)
            .map(|(value, mean_direction)| value * mean_direction)
            .sum();
        vector
            .iter()
            .zip(&self.mean_direction)
            .map(|(value, mean_direction)| value - projection * mean_direction)
            .collect()
    }

    pub(crate) fn fit_classifier(
        &self,
        select_features: impl Fn(&Example) -> Vec<f32>,
    ) -> Classifier {
        let inputs: Vec<Vec<f32>> = self.examples.iter().map(select_features).collect();
        let contexts: Vec<usize> = self.examples.iter().map(|example| example.context).collect();
        let scaling = Standardiser::fit(&inputs);
        let softmax =
            Softmax::fit(&scaling.apply(&inputs), &contexts, CONTEXTS, CLASSIFIER_PENALTY);
        Classifier { scaling, softmax }
    }

    /// The fused classifier's weights on the user embedding. An average user contributes 0, as does
    /// one with no history.
    pub(crate) fn fit_user_branch(&self) -> UserBranch {
        let Classifier { scaling, softmax } =
            self.fit_classifier(|example| [&example.user[..], &example.item].concat());
        let compute_context_weights = |context: usize| {
            let get_weight =
                |input: usize| softmax.coefficient(input, context) / scaling.deviations[input];
            self.remove_mean_direction(&(0..USER_SIZE).map(get_weight).collect::<Vec<_>>())
        };
        UserBranch {
            weights: (0..CONTEXTS).map(compute_context_weights).collect(),
            embeddings: self.embeddings.clone(),
        }
    }

    /// Factors are rescaled to have the same mean and deviation over `reference`, the embeddings of
    /// varied music, as over HetRec's artists.
    pub(crate) fn build_item_map(&self, tags: &Head, reference: &Rows) -> Result<ItemMap> {
        let (ridge, expected) = &self.item_map;
        let (graph, _, features) = build_tag_feature_graph(tags, reference, &[]);
        let actual = Standardiser::fit(&ridge.predict(&features));
        let head = ridge.to_rescaled_head(&actual, |factor| {
            (expected.deviations[factor], expected.means[factor])
        });
        let graph = quantise_with_head(graph, Filters::from_head(&head), reference)?;
        Ok(ItemMap { graph, fold_in: self.fold_in.clone() })
    }
}

/// The ids of the artists with enough users, and the user-by-artist matrix of play counts.
fn build_play_matrix(listeners: &[&HetRecUser]) -> (Vec<u32>, SparseMatrix) {
    let mut user_counts: BTreeMap<u32, usize> = BTreeMap::new();
    listeners
        .iter()
        .flat_map(|l| &l.plays)
        .for_each(|&(artist, _)| *user_counts.entry(artist).or_default() += 1);
    user_counts.retain(|_, user_count| *user_count >= MIN_USERS_PER_ARTIST);
    let catalogue: Vec<u32> = user_counts.into_keys().collect();
    let find_index = |artist: u32| Some(catalogue.binary_search(&artist).ok()? as u32);
    let entries = listeners.iter().zip(0..).flat_map(|(hetrec_user, user)| {
        hetrec_user
            .plays
            .iter()
            .filter_map(move |&(artist, plays)| Some((user, find_index(artist)?, plays)))
    });
    let plays = SparseMatrix::from_entries(listeners.len(), entries);
    (catalogue, plays)
}
