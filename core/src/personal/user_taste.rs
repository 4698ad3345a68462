//! What a user's plays, skips and ratings say about the sound of the music that they like.

use super::taste::{
    MIN_TASTE_SIZE, Taste, find_tastes, fold_in_tastes, keep_heaviest, merge_affinities,
};
use super::user_history::UserHistory;
use crate::Result;
use crate::math::Direction;
use crate::rating::Rating;
use crate::storage::{TrackHistory, TrackIndex};

/// Liked tracks of this total weight give half of the full effect.
const HALF_EFFECT_WEIGHT: f32 = 1.0;
/// Dislikes count by their share of all weights plus this one.
const DISLIKE_PRIOR_WEIGHT: f32 = 3.0;
/// A skip cancels this many plays.
const PLAYS_PER_SKIP: f32 = 0.5;

/// The user embedding in the library's item space: one direction for each taste.
#[derive(Default)]
pub(crate) struct UserTaste {
    /// The liked tracks, which the tastes' members index.
    pub(crate) positions: Vec<usize>,
    pub(crate) tastes: Vec<Taste>,
    directions: Vec<Direction>,
    like_gain: f32,
    /// With its gain.
    disliked: Option<(Direction, f32)>,
}

impl UserTaste {
    pub(super) fn fit(index: &TrackIndex, history: &UserHistory) -> Result<Self> {
        let (mut liked, mut disliked) = (Vec::new(), Vec::new());
        for track in history.tracks.iter().filter(|track| track.is_example) {
            let position = track.position as usize;
            match count_net_plays(history.get_entry(track), track.decay) {
                count if count > 0.0 => liked.push((position, count)),
                count if count < 0.0 => disliked.push((position, -count)),
                _ => {}
            }
        }
        let [like_weight, dislike_weight] = [&liked, &disliked].map(|examples| {
            // This saturates like the logarithm, and is faster over a long history.
            examples.iter().map(|&(_, count)| 3.0 * count / (count + 3.0)).sum::<f32>()
        });
        let (examples, dislikes) =
            (create_examples(index, &mut liked), create_examples(index, &mut disliked));
        if examples.is_empty() && dislikes.is_empty() {
            return Ok(Self::default());
        }
        let (space, tastes) = (index.get_item_space(), find_tastes(&examples, MIN_TASTE_SIZE));
        let dislikes: Vec<_> = dislikes.iter().map(|(factors, w)| (&factors[..], *w)).collect();
        let disliked = (!dislikes.is_empty()).then(|| space.fold_in(&dislikes)).transpose()?;
        let dislike_gain = dislike_weight / (dislike_weight + like_weight + DISLIKE_PRIOR_WEIGHT);
        Ok(Self {
            positions: liked.into_iter().map(|(position, _)| position).collect(),
            directions: fold_in_tastes(space, &examples, &tastes)?,
            tastes,
            like_gain: like_weight / (like_weight + HALF_EFFECT_WEIGHT),
            disliked: disliked.map(|direction| (direction, dislike_gain)),
        })
    }

    /// Every track's score: for a long history, its affinity in standard deviations. A dislike only
    /// lowers scores, since the opposite of what is skipped is not known to be liked.
    pub(super) fn score_tracks(&self, index: &TrackIndex) -> Vec<f32> {
        let disliked = self.disliked.as_ref().map(|(direction, _)| direction);
        let directions = Vec::from_iter(self.directions.iter().chain(disliked));
        if directions.is_empty() {
            return vec![0.0; index.get_track_count()];
        }
        let mut columns = index.compute_affinities(&directions);
        let dislikes = self.disliked.as_ref().and_then(|(_, gain)| Some((columns.pop()?, gain)));
        let mut scores = merge_affinities(columns, &self.tastes);
        scores.resize(index.get_track_count(), 0.0);
        scores.iter_mut().for_each(|score| *score *= self.like_gain);
        if let Some((affinities, gain)) = dislikes {
            scores.iter_mut().zip(affinities).for_each(|(score, it)| *score -= gain * it.max(0.0));
        }
        scores
    }

    /// How much one embedding resembles the nearest taste. 0 if no more than an average track does.
    pub(super) fn compute_affinity(&self, index: &TrackIndex, embedding: &[f32]) -> f32 {
        if self.directions.is_empty() {
            return 0.0;
        }
        let factors = index.get_item_space().compute_factors(embedding);
        let affinities = self.directions.iter().map(|it| it.compute_affinity(&factors));
        self.like_gain * affinities.fold(0.0, f32::max)
    }
}

/// Decayed plays less skips. A rating counts as a number of plays, and a low one overrides them.
fn count_net_plays(track: &TrackHistory, decay: f32) -> f32 {
    let net_count = decay * (track.play_count as f32 - PLAYS_PER_SKIP * track.skip_count as f32);
    match track.rating {
        Some(Rating::Ban | Rating::OneStar) => -2.0,
        Some(Rating::TwoStars) => -1.0,
        Some(Rating::ThreeStars) | None => net_count,
        Some(Rating::FourStars) => net_count.max(0.0) + 2.0,
        Some(Rating::FiveStars | Rating::Favourite) => net_count.max(0.0) + 5.0,
    }
}

/// The factors of the tracks with the highest `counts`, which is reduced to those. The weights are
/// logarithmic, and an artist's total grows with the square root of its track count.
fn create_examples(index: &TrackIndex, counts: &mut Vec<(usize, f32)>) -> Vec<(Vec<f32>, f32)> {
    keep_heaviest(counts);
    let artists: Vec<_> =
        counts.iter().map(|&(position, _)| index.entries[position].artist).collect();
    let create_example = |(&(position, count), artist): (&(usize, f32), &Option<_>)| {
        let track_count = artist.map_or(1, |_| artists.iter().filter(|it| *it == artist).count());
        (index.get_factors(position), count.ln_1p() / (track_count as f32).sqrt())
    };
    counts.iter().zip(&artists).map(create_example).collect()
}
