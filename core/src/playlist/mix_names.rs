//! Describes a group of tracks by its genre, and by what distinguishes it from the library.

use std::collections::BTreeMap;

use super::types::Pick;
use crate::math::EmbeddingStatistics;
use crate::personal::UserScorer;
use crate::{Result, Scores};

/// Labels that describe no style of music, or do not suit a home screen.
const UNUSED_LABELS: [&str; 8] =
    ["00s", "beautiful", "catchy", "female vocalist", "erotic", "favorites", "sexual", "sexy"];

pub(super) struct Description {
    /// The genre that most of the tracks state, or else their highest tag.
    pub(super) style: String,
    /// Moods and then tags, the most distinctive first.
    pub(super) adjectives: Vec<String>,
}

/// `picks` must not be empty.
pub(super) fn describe_picks(scorer: &UserScorer, picks: &[Pick]) -> Result<Description> {
    let embeddings: Vec<_> = picks.iter().filter_map(|it| it.track.embedding.clone()).collect();
    let typical =
        scorer.model.score(EmbeddingStatistics::from_embeddings(&embeddings).means, None)?;
    let average = scorer.model.score(scorer.index.get_statistics().means.clone(), None)?;
    let is_informative = |tag: &&str| !UNUSED_LABELS.contains(tag);
    let highest_tag = typical.tags.ranked().into_iter().map(|(tag, _)| tag).find(is_informative);
    let style =
        find_majority_genre(picks).or(highest_tag.map(String::from)).unwrap_or("music".into());
    let tags = rank_distinctive_labels(&typical.tags, &average.tags);
    let labels = rank_distinctive_labels(&typical.moods, &average.moods).chain(tags);
    let adjectives = labels.filter(is_informative).filter_map(|label| label.split('/').next());
    let adjectives = adjectives.filter(|adjective| !style.contains(adjective)).map(String::from);
    Ok(Description { adjectives: adjectives.collect(), style })
}

pub(super) fn capitalise(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn find_majority_genre(picks: &[Pick]) -> Option<String> {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for genre in picks.iter().filter_map(|pick| pick.track.metadata.genre.as_deref()) {
        *counts.entry(genre.trim().to_lowercase()).or_default() += 1;
    }
    let is_majority =
        |(genre, count): &(String, usize)| 2 * count > picks.len() && !genre.is_empty();
    counts.into_iter().find(is_majority).map(|(genre, _)| genre)
}

/// In descending order of each label's term in the Kullback-Leibler divergence.
fn rank_distinctive_labels<'a>(
    group: &'a Scores,
    library: &Scores,
) -> impl Iterator<Item = &'a str> {
    let compute_divergence = |(label, score): (&'a str, f32)| {
        (label, score * (score / library.get(label).unwrap_or(score).max(f32::EPSILON)).ln())
    };
    let mut labels: Vec<_> = group.ranked().into_iter().map(compute_divergence).collect();
    labels.sort_by(|a, b| b.1.total_cmp(&a.1));
    labels.into_iter().map(|(label, _)| label)
}
