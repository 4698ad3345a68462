//! Contexts, learnt without audio.
//!
//! Tracks in real context playlists are known only by name, but their Last.fm tags share musicnn's
//! vocabulary. A regression from tags to contexts is therefore applied to musicnn's predicted tags.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use tunewhen::internal::{Function, Graph, Head};

use super::calibration::Calibration;
use crate::default_model::tag_features::build_tag_feature_graph;
use crate::default_model::user_model::{USER_SIZE, UserBranch};
use crate::export::float::{Filters, Layer};
use crate::export::quantise::quantise;
use crate::public_data::{Counts, FourQ, TrackTags};
use crate::stats::{
    Ridge, Rows, Standardiser, fit_cross_validated_ridge, normalise_length, normalise_sum,
};

const PENALTIES: [f64; 4] = [3e-4, 1e-3, 3e-3, 1e-2];
/// The sample weight of a track that has no tags and uses its artist's.
const ARTIST_TAGS_WEIGHT: f32 = 0.5;

pub(crate) struct ContextModel {
    ridge: Ridge,
    calibration: Calibration,
}

impl ContextModel {
    /// Excludes 4Q's artists, so that their clips can test it.
    pub(crate) fn fit(counts: Counts, tags: &TrackTags, four_q: &FourQ) -> Result<Self> {
        let test_artists: BTreeSet<&String> = four_q.artists.iter().collect();
        let (mut inputs, mut context_fractions, mut weights, mut artists) =
            (vec![], vec![], vec![], vec![]);
        for (name, counts) in counts {
            let track_tags = tags.by_track.get(&name).map(|tags| (tags, 1.0));
            let artist_tags = tags.by_artist.get(&name.artist).map(|t| (t, ARTIST_TAGS_WEIGHT));
            let Some((tags, weight)) = track_tags.or(artist_tags) else { continue };
            if !test_artists.contains(&name.artist) {
                inputs.push(normalise_length(tags.clone()));
                context_fractions.push(normalise_sum(&counts));
                weights.push(weight);
                artists.push(name.artist);
            }
        }
        ensure!(!inputs.is_empty(), "expected at least 1 playlist track with tags; got 0");
        downweight_prolific_artists(&mut weights, &artists);

        // Square roots keep a track's first context from dominating its second and third.
        let targets: Vec<_> =
            context_fractions.iter().map(|row| Function::RootShare.apply(row)).collect();
        let (ridge, held_out) =
            fit_cross_validated_ridge(&inputs, &targets, &weights, &artists, &PENALTIES)?;
        eprintln!("contexts: fitted on {} tracks", inputs.len());
        // The positives are a context's entries and the negatives all entries, with equal total
        // weight. A score's odds are then the lift of such music in that context, whatever the
        // context's frequency.
        let calibration = Calibration::fit(&held_out, |context| {
            let entries = context_fractions
                .iter()
                .zip(&weights)
                .map(|(context_fractions, weight)| context_fractions[context] * weight);
            [normalise_sum(&entries.collect::<Vec<_>>()), normalise_sum(&weights)]
        });
        Ok(Self { ridge, calibration })
    }

    /// From tag features to context logits, with each context standardised over `reference`.
    pub(crate) fn head(&self, reference: &Rows) -> Head {
        self.calibration.head(&self.ridge, &Standardiser::fit(&self.ridge.predict(reference)))
    }

    /// From a track's embedding and a listener's to context logits, as the sum of a term for each.
    ///
    /// Predicted tags are distributed differently from user-written ones, so contexts are
    /// standardised again over `reference`, the embeddings of varied music.
    pub(crate) fn build_fusion_graph(
        &self,
        tags: &Head,
        reference: &Rows,
        user: &UserBranch,
    ) -> Result<Graph> {
        let (mut graph, feature_index, features) =
            build_tag_feature_graph(tags, reference, &[USER_SIZE]);
        let mut contexts = Filters::from_head(&self.head(&features));
        let width = features[0].len();
        contexts.weights.resize_with(
            contexts.output_count(),
            width + USER_SIZE,
            |context, input| user.weights[context][input - width],
        );
        let joined = graph.push(Layer::Concat, &[feature_index, 1]);
        graph.push(Layer::Dense(contexts), &[joined]);
        let pairs = reference.iter().zip(user.embeddings.iter().cycle());
        quantise(&graph, &pairs.map(|(track, user)| vec![&track[..], user]).collect::<Vec<_>>())
    }
}

/// Makes an artist's total weight proportional to the square root of their track count.
fn downweight_prolific_artists(weights: &mut [f32], artists: &[String]) {
    let mut tracks: BTreeMap<&String, f32> = BTreeMap::new();
    artists.iter().for_each(|artist| *tracks.entry(artist).or_default() += 1.0);
    weights.iter_mut().zip(artists).for_each(|(weight, artist)| *weight /= tracks[artist].sqrt());
}
