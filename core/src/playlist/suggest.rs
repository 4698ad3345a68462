//! Describes a playlist, and suggests changes to it.

use super::builder::build_playlist;
use super::mix_names::capitalise;
use super::request::require_position;
use super::types::{Length, Pick, Query};
use crate::math::EmbeddingStatistics;
use crate::personal::{ContextAdapter, UserScorer};
use crate::storage::StoredTrack;
use crate::track::{Track, TrackId};
use crate::{Error, Result, Scores, Tagger};

const ADDITIONS: usize = 10;
/// Fewer tracks than this have no theme for one of them to stray from.
const MIN_TRACKS_FOR_MISFITS: usize = 4;
/// A misfit is this much less like the others than their median is, where 1 would be as unlike
/// them as an average track of the library.
const MISFIT_GAP: f32 = 0.85;

/// The description of a playlist, with suggested changes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Suggestion {
    /// The mean over its tracks.
    pub contexts: Scores,
    /// A title, such as "Angry metal for workout".
    pub title: String,
    /// Its tracks that are unlike the others.
    pub misfits: Vec<Track>,
    /// Similar tracks that it lacks.
    pub additions: Vec<Pick>,
}

pub(crate) fn suggest_for_tracks(
    scorer: &UserScorer,
    tagger: &Tagger,
    tracks: &[TrackId],
) -> Result<Suggestion> {
    let positions =
        tracks.iter().map(|id| require_position(scorer, id)).collect::<Result<Vec<_>>>()?;
    if positions.is_empty() {
        return Err(Error::InvalidArgument(
            "`tracks` must have at least one track; got none".into(),
        ));
    }
    let weighted: Vec<_> = positions.iter().map(|&position| (position, 1.0)).collect();
    let contexts = scorer.label_context_scores(scorer.compute_mean_contexts(&weighted)?);
    let embeddings: Vec<Vec<f32>> =
        positions.iter().map(|&p| scorer.index.get_embedding(p)).collect();
    let typical = tagger.score(&EmbeddingStatistics::from_embeddings(&embeddings).means)?;
    let misfits: Vec<Option<StoredTrack>> = scorer.database.read(|reader| {
        let misfits = find_misfits(scorer.index.get_statistics(), &embeddings).into_iter();
        misfits
            .map(|misfit| reader.get_track(scorer.index.entries[positions[misfit]].row))
            .collect()
    })?;
    let query = Query {
        like: tracks.into(),
        length: Length::Tracks(ADDITIONS),
        seed: Some(0),
        ..Query::default()
    };
    Ok(Suggestion {
        title: compose_title(&typical.moods, &typical.tags, &contexts),
        contexts,
        misfits: misfits.into_iter().flatten().filter_map(StoredTrack::into_track).collect(),
        additions: build_playlist(scorer, tagger, &query)?.picks,
    })
}

/// Each half of the playlist is judged by the other, so that no track is compared with itself.
fn find_misfits(statistics: &EmbeddingStatistics, embeddings: &[Vec<f32>]) -> Vec<usize> {
    if embeddings.len() < MIN_TRACKS_FOR_MISFITS {
        return Vec::new();
    }
    let by_other_half = [1, 0].map(|start| {
        ContextAdapter::fit(
            statistics,
            embeddings.iter().skip(start).step_by(2).map(|e| (e.clone(), 1.0)),
            true,
        )
    });
    let similarities: Vec<f32> = embeddings
        .iter()
        .enumerate()
        .map(|(at, e)| by_other_half[at % 2].compute_affinity(e))
        .collect();
    let mut sorted = similarities.clone();
    sorted.sort_by(f32::total_cmp);
    let median = sorted[sorted.len() / 2];
    (0..similarities.len())
        .filter(|&at| median > 0.0 && similarities[at] < (1.0 - MISFIT_GAP) * median)
        .collect()
}

/// As in "Angry metal for workout".
fn compose_title(moods: &Scores, tags: &Scores, contexts: &Scores) -> String {
    let best = |scores: &Scores| {
        scores.clear().first().and_then(|(name, _)| name.split('/').next()).map(String::from)
    };
    let words = [
        best(moods),
        best(tags).or(Some("mix".into())),
        best(contexts).map(|context| format!("for {context}")),
    ];
    let title = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    capitalise(&title)
}
