//! Orders picks so that consecutive tracks are similar.

use super::diversity::get_artist_key;
use super::types::Pick;
use crate::math::compute_cosine;
use crate::track::Track;

/// Picks are ordered in blocks of this many, which keeps the best early and the time linear.
const BLOCK_LEN: usize = 50;
/// These are added to the cosine distance, which runs from 0 to about 1.
const SAME_ARTIST_COST: f32 = 1.0;
const COST_PER_DB: f32 = 0.01;
const COST_PER_OCTAVE: f32 = 0.3;

/// Greedy nearest-neighbour order, starting from the first pick.
pub(super) fn order_by_similarity(picks: &mut [Pick]) {
    let mut artists: Vec<_> =
        picks.iter().map(|pick| get_artist_key(&pick.track.metadata)).collect();
    for next in 1..picks.len() {
        let compute_cost = |candidate: usize| {
            let repeats_artist =
                artists[candidate].is_some() && artists[candidate] == artists[next - 1];
            compute_transition_cost(&picks[next - 1].track, &picks[candidate].track)
                + SAME_ARTIST_COST * f32::from(repeats_artist)
        };
        let candidates = next..picks.len().min((next + 1).next_multiple_of(BLOCK_LEN));
        let nearest = candidates.map(|c| (compute_cost(c), c)).min_by(|a, b| a.0.total_cmp(&b.0));
        let nearest = nearest.map_or(next, |(_, candidate)| candidate);
        picks.swap(next, nearest);
        artists.swap(next, nearest);
    }
}

fn compute_transition_cost(from: &Track, to: &Track) -> f32 {
    let embeddings = from.embedding.as_deref().zip(to.embedding.as_deref());
    let decibels = from.loudness_db.zip(to.loudness_db).map_or(0.0, |(a, b)| (a - b).abs());
    let octaves =
        from.metadata.tempo_bpm.zip(to.metadata.tempo_bpm).map_or(0.0, |(a, b)| (a / b).log2());
    // Half or double the tempo has the same beat, and so costs nothing.
    1.0 - embeddings.map_or(0.0, |(a, b)| compute_cosine(a, b))
        + COST_PER_DB * decibels
        + COST_PER_OCTAVE * (octaves - octaves.round()).abs()
}
