//! The map from a track's audio embedding to its listening factors, which a device folds plays in with.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use tunewhen::Kernel;
use tunewhen::internal::{ItemMap, Network, Shape};

use crate::als::{AlsSettings, Feedback};
use crate::export::float::{Filters, FloatGraph};
use crate::export::quantise::quantise_with_head;
use crate::io::embeddings::{Embeddings, Ids};
use crate::pipeline::catalogue::Catalogue;
use crate::stats::{Standardiser, fit_cross_validated_ridge, mean, mean_row};

const MIN_TRACKS: usize = 20;
/// The training set is subsampled to this size: more tracks do not improve a linear map.
const MAX_TRACKS: usize = 20_000;
const PENALTIES: [f64; 4] = [0.003, 0.03, 0.3, 3.0];

pub(crate) struct FittedItemMap {
    pub map: ItemMap,
    /// The fraction of the factors' variance that the map explains on held-out tracks.
    pub explained_variance: f64,
    /// Predicted factors, keyed by the song ids of the plays.
    predicted: Embeddings,
}

impl FittedItemMap {
    /// `audio` is by song, and `factors` by the ids of the plays.
    pub(crate) fn fit(
        audio: &Embeddings,
        factors: &Embeddings,
        catalogue: &Catalogue,
        plays: &Feedback,
        als: &AlsSettings,
    ) -> Result<Self> {
        let examples = audio.rows().filter_map(|(song, embedding)| {
            let id = catalogue.get_listening_id(song);
            Some((id.to_owned(), (embedding.to_vec(), factors.get(id)?.to_vec())))
        });
        let examples = examples.step_by(audio.ids.len().div_ceil(MAX_TRACKS).max(1));
        let (groups, (inputs, targets)): (Vec<String>, (Vec<_>, Vec<_>)) = examples.unzip();
        ensure!(
            inputs.len() >= MIN_TRACKS,
            "the item map needs at least {MIN_TRACKS} tracks with both audio and plays; got {} (check that their song ids match)",
            inputs.len()
        );
        let (standardiser, weights) = (Standardiser::fit(&inputs), vec![1.0; inputs.len()]);
        let (ridge, held_out) = fit_cross_validated_ridge(
            &standardiser.apply(&inputs),
            &targets,
            &weights,
            &groups,
            &PENALTIES,
        )?;
        let mut filters = Filters::from_head(&ridge.head());
        filters.absorb_input_affine(|input| standardiser.get_affine(input));
        let graph = quantise_with_head(
            FloatGraph::new(vec![Shape::vector(audio.size())]),
            filters,
            &inputs,
        )?;

        let network = Network::new(&graph, Kernel::best())?;
        let predict_factors = |(song, embedding): (&String, &[f32])| {
            Ok((catalogue.get_listening_id(song).to_owned(), network.run(&[embedding])?))
        };
        let predicted: Embeddings = audio.rows().map(predict_factors).collect::<Result<_>>()?;
        let total = |user: usize| {
            get_play_history(plays, user, &predicted)
                .iter()
                .map(|&(_, plays)| f64::from(als.compute_confidence(plays)))
                .sum()
        };
        let mean_total_confidence =
            mean((0..plays.users.len()).map(total).filter(|&total: &f64| total > 0.0));
        let predicted_factors: Vec<_> = predicted.rows().map(|(_, row)| row.to_vec()).collect();
        let fold_in = als.build_fold_in(&predicted_factors, mean_total_confidence as f32);
        let mean_factors = mean_row(&targets);
        let compute_mean_squared_error = |predictions: &mut dyn Iterator<Item = &Vec<f32>>| {
            mean(targets.iter().zip(predictions).flat_map(|(target, prediction)| {
                target.iter().zip(prediction).map(|(t, g)| f64::from(t - g).powi(2))
            }))
        };
        let explained_variance = 1.0
            - compute_mean_squared_error(&mut held_out.iter())
                / compute_mean_squared_error(&mut std::iter::repeat(&mean_factors));
        Ok(Self { map: ItemMap { graph, fold_in }, explained_variance, predicted })
    }

    /// The embeddings that these users' devices would make, from their plays of tracks that have audio.
    pub(crate) fn fold_in(&self, plays: &Feedback, users: &Ids) -> Result<Embeddings> {
        let user_indices: Vec<_> =
            users.iter().filter_map(|id| Some((id, plays.users.get_index_of(id)?))).collect();
        let embed_user = |&(id, user): &(&String, usize)| {
            Ok((
                id.clone(),
                self.map.fold_in.embed(&get_play_history(plays, user, &self.predicted))?,
            ))
        };
        Ok(user_indices
            .par_iter()
            .map(embed_user)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .collect())
    }
}

fn get_play_history<'a>(
    plays: &Feedback,
    user: usize,
    factors: &'a Embeddings,
) -> Vec<(&'a [f32], f32)> {
    let entries = plays.by_user.row(user).iter();
    entries
        .filter_map(|&(song, count)| Some((factors.get(&plays.songs[song as usize])?, count)))
        .collect()
}
