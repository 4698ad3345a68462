//! What core learns from a listener's examples and playlists.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fastrand::Rng;
use tunewhen::internal::{ContextAdapter, EmbeddingStatistics, blend_with_neighbours};

use super::markdown::print_row;
use crate::default_model::heads::ContextModel;
use crate::public_data::{
    DataDirectory, FourQ, Playlist, TrackName, TrackTags, count_contexts, read_playlists,
};
use crate::stats::{
    auc, cross_predict, extract_column, fit_cross_validated_ridge, mean, normalise_length,
};

const EXAMPLES: usize = 5;
const MIN_PLAYLIST_TRACKS: usize = 15;
/// The tags of musicnn's that are moods.
const MOOD_TAGS: [&str; 6] = ["beautiful", "chill", "happy", "mellow", "sad", "sexy"];
const PLAYLISTS_PER_LISTENER: usize = 10;

/// The playlists have no audio, so tag vectors replace embeddings.
struct TagSpace {
    names: Vec<TrackName>,
    features: Vec<Vec<f32>>,
}

impl TagSpace {
    fn positions(&self, playlist: &Playlist) -> Vec<usize> {
        playlist.tracks.iter().filter_map(|name| self.names.binary_search(name).ok()).collect()
    }
}

pub(crate) fn evaluate_on_playlists(
    data: &DataDirectory,
    vocabulary: &[String],
    four_q: &FourQ,
) -> Result<()> {
    let (playlists, tags) = (read_playlists(data)?, TrackTags::read(data, vocabulary)?);
    let listed = playlists.iter().flat_map(|playlist| &playlist.tracks);
    let tagged: BTreeMap<&TrackName, Vec<f32>> = listed
        .filter_map(|name| Some((name, normalise_length(tags.by_track.get(name)?.clone()))))
        .collect();
    let space = TagSpace {
        names: tagged.keys().copied().cloned().collect(),
        features: tagged.into_values().collect(),
    };
    evaluate_corrected_contexts(data, &playlists, &tags, four_q, &space)?;
    evaluate_neighbour_blending(&playlists, vocabulary, &space)
}

/// Teaches five of a playlist's tracks, and ranks the rest of them among all tracks. The base
/// context is refitted without any playlist of that title.
fn evaluate_corrected_contexts(
    data: &DataDirectory,
    playlists: &[Playlist],
    tags: &TrackTags,
    four_q: &FourQ,
    tracks: &TagSpace,
) -> Result<()> {
    let playlists: Vec<&Playlist> =
        playlists.iter().filter(|playlist| playlist.context.is_some()).collect();
    let titles: Vec<String> = playlists
        .iter()
        .map(|playlist| tunewhen::internal::normalise_name(&playlist.title))
        .collect();
    let space = EmbeddingStatistics::from_embeddings(&tracks.features);
    let results = cross_predict(&titles, 0, |fold| {
        let head = ContextModel::fit(count_contexts(data, fold.train(&playlists))?, tags, four_q)?
            .head(&tracks.features);
        let base_logits: Vec<Vec<f32>> =
            tracks.features.iter().map(|features| head.logits(features)).collect();
        let mut rng = Rng::with_seed(0);
        let trial = |playlist: &Playlist| {
            let mut members = tracks.positions(playlist);
            rng.shuffle(&mut members);
            let context = playlist.context.filter(|_| members.len() >= MIN_PLAYLIST_TRACKS)?;
            let (taught, rest) = members.split_at(EXAMPLES);
            let examples = taught.iter().map(|&track| (tracks.features[track].clone(), 1.0));
            let adapter = ContextAdapter::fit(&space, examples, true);
            let others = (0..base_logits.len()).filter(|track| !taught.contains(track));
            let truth: Vec<bool> = others.clone().map(|track| rest.contains(&track)).collect();
            let logits = others.map(|track| {
                let (base_logits, features) =
                    (base_logits[track][context], &tracks.features[track]);
                vec![
                    base_logits,
                    adapter.compute_affinity(features),
                    adapter.compute_logit(base_logits, features),
                ]
            });
            let logits: Vec<Vec<f32>> = logits.collect();
            Some([0, 1, 2].map(|variant| auc(&extract_column(&logits, variant), &truth)))
        };
        Ok(fold.test(&playlists).into_iter().map(trial).collect())
    })?;
    let results: Vec<[f64; 3]> = results.into_iter().flatten().collect();
    for (index, name) in ["the shipped context", "5 examples", "both"].into_iter().enumerate() {
        print_row(
            &format!("AUC over {} playlists, from {name}", results.len()),
            mean(results.iter().map(|r| r[index])),
        );
    }
    Ok(())
}

/// Predicts tracks' mood tags from their other tags, alone and blended with their neighbours in
/// one listener's playlists. The data has no listeners, so each is a random ten playlists.
fn evaluate_neighbour_blending(
    playlists: &[Playlist],
    vocabulary: &[String],
    tracks: &TagSpace,
) -> Result<()> {
    let pick = |features: &Vec<f32>, moods: bool| -> Vec<f32> {
        let selected = features
            .iter()
            .zip(vocabulary)
            .filter(|(_, tag)| MOOD_TAGS.contains(&tag.as_str()) == moods);
        selected.map(|(&value, _)| f32::from(value > 0.0)).collect()
    };
    let (inputs, truth): (Vec<_>, Vec<_>) =
        tracks.features.iter().map(|f| (pick(f, false), pick(f, true))).unzip();
    let artists: Vec<String> = tracks.names.iter().map(|name| name.artist.clone()).collect();
    let (_, alone) =
        fit_cross_validated_ridge(&inputs, &truth, &vec![1.0; inputs.len()], &artists, &[1e-3])?;

    let groups: Vec<Vec<usize>> =
        playlists.iter().map(|playlist| tracks.positions(playlist)).collect();
    for (name, is_blended) in [("alone", false), ("blended with playlist neighbours", true)] {
        let aucs = (0..MOOD_TAGS.len()).map(|mood| {
            let (mut scores, mut has) = (Vec::new(), Vec::new());
            for groups in groups.chunks(PLAYLISTS_PER_LISTENER) {
                let mut logits = extract_column(&alone, mood);
                blend_with_neighbours(&mut logits, if is_blended { groups } else { &[] });
                for &track in groups.iter().flatten().collect::<BTreeSet<_>>() {
                    scores.push(logits[track]);
                    has.push(truth[track][mood] > 0.0);
                }
            }
            auc(&scores, &has)
        });
        print_row(&format!("Mood tags' macro AUC, {name}"), mean(aucs));
    }
    Ok(())
}
