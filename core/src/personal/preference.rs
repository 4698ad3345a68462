//! How much the user likes each track, in any context.
//!
//! The unit is one standard deviation of the library's affinities to the user's taste.

use super::exposure::compute_exposure;
use super::user_history::{UserHistory, get_last_event_ms};
use super::user_taste::UserTaste;
use crate::rating::Rating;
use crate::storage::{Artists, RecordingId, TrackHistory, TrackIndex};

/// The limits that many plays or many skips approach.
const TRACK_PLAYS_BONUS: f32 = 0.75;
const TRACK_SKIPS_PENALTY: f32 = 3.0;
const ARTIST_PLAYS_BONUS: f32 = 0.75;
const ARTIST_SKIPS_PENALTY: f32 = 1.5;
/// One track adds at most this many plays or skips to its artist's.
const MAX_COUNT_PER_ARTIST_TRACK: u32 = 4;
/// A track is rejected from this many skips, plus [`REJECTION_SKIPS_PER_PLAY`] for each play.
const REJECTION_SKIPS: u32 = 6;
const REJECTION_SKIPS_PER_PLAY: u32 = 3;
const REJECTION_PENALTY: f32 = 10.0;
/// A smaller term is not given as a reason.
const MIN_EXPLAINED_TASTE: f32 = 0.5;
const MIN_EXPLAINED_ARTIST: f32 = 0.1;

pub(crate) struct Preference {
    pub(crate) history: UserHistory,
    pub(crate) taste: UserTaste,
    /// By position.
    pub(crate) tracks: Vec<TrackPreference>,
    taste_scores: Vec<f32>,
    artist_scores: Vec<f32>,
}

/// The default is that of a user with no history.
#[derive(Clone, Copy, Default)]
pub(crate) struct TrackPreference {
    pub(crate) score: f32,
    /// What a playlist or a radio adds to the score.
    pub(crate) exposure: f32,
    /// It has been played or skipped.
    pub(crate) is_played: bool,
    /// It is banned, has one star, or is nearly always skipped.
    pub(crate) is_rejected: bool,
}

impl TrackPreference {
    pub(crate) fn is_forgotten_favourite(self) -> bool {
        self.exposure > 0.0
    }
}

impl Preference {
    pub(super) fn new(index: &TrackIndex, history: UserHistory, taste: UserTaste) -> Self {
        let (taste_scores, artist_scores) =
            (taste.score_tracks(index), score_artists(index, &history));
        let scores = taste_scores.iter().zip(&artist_scores).map(|(taste, artist)| taste + artist);
        let mut tracks: Vec<_> =
            scores.map(|score| TrackPreference { score, ..Default::default() }).collect();
        for indexed in &history.tracks {
            let (entry, track) =
                (history.get_entry(indexed), &mut tracks[indexed.position as usize]);
            *track = TrackPreference {
                score: track.score + score_track(entry, indexed.decay),
                exposure: compute_exposure(entry, history.now_ms),
                is_played: get_last_event_ms(entry).is_some(),
                is_rejected: is_rejected(entry),
            };
        }
        Self { history, taste, tracks, taste_scores, artist_scores }
    }

    /// The signals that counted for or against a track of `recording`.
    pub(crate) fn explain(
        &self,
        position: usize,
        recording: RecordingId,
    ) -> impl Iterator<Item = String> {
        let track = self.history.find_entry(recording).copied().unwrap_or_default();
        let describe_count = |verb: &str, count: u32| match count {
            0 => None,
            1 => Some(format!("you {verb} it once")),
            _ => Some(format!("you {verb} it {count} times")),
        };
        let describe_sign = |score: f32, limit: f32, [positive, negative]: [&str; 2]| {
            (score.abs() >= limit)
                .then(|| String::from(if score > 0.0 { positive } else { negative }))
        };
        let rating = track.rating.map(|rating| match rating {
            Rating::Favourite => "a favourite".into(),
            _ => format!("you rated it {rating}"),
        });
        let artist_reasons = ["you play this artist", "you skip this artist"];
        // A negative score can also mean only that the track is unlike what the user plays.
        let taste_reasons = ["sounds like music you play", "not your usual sound"];
        [
            rating,
            describe_count("played", track.play_count),
            describe_count("skipped", track.skip_count),
            describe_sign(self.artist_scores[position], MIN_EXPLAINED_ARTIST, artist_reasons),
            describe_sign(self.taste_scores[position], MIN_EXPLAINED_TASTE, taste_reasons),
        ]
        .into_iter()
        .flatten()
    }

    /// The reason that exposure gives for a track, if any.
    pub(crate) fn explain_exposure(&self, position: usize) -> Option<String> {
        let track = self.tracks[position];
        let is_new = !self.history.is_empty() && !track.is_played;
        let reason = track.is_forgotten_favourite().then_some("not played lately");
        reason.or(is_new.then_some("new to you")).map(String::from)
    }
}

fn is_rejected(track: &TrackHistory) -> bool {
    let skip_limit = REJECTION_SKIPS_PER_PLAY.saturating_mul(track.play_count);
    match track.rating {
        Some(rating) => matches!(rating, Rating::Ban | Rating::OneStar),
        None => track.skip_count >= skip_limit.saturating_add(REJECTION_SKIPS),
    }
}

fn score_track(track: &TrackHistory, decay: f32) -> f32 {
    let (plays, skips) = (decay * track.play_count as f32, decay * track.skip_count as f32);
    let rating_score = match track.rating {
        _ if is_rejected(track) => -REJECTION_PENALTY,
        Some(Rating::TwoStars) => -2.5,
        Some(Rating::FourStars) => 1.0,
        Some(Rating::FiveStars | Rating::Favourite) => 2.0,
        _ => 0.0,
    };
    rating_score + TRACK_PLAYS_BONUS * plays / (plays + 5.0)
        - TRACK_SKIPS_PENALTY * skips / (skips + 2.0 * plays + 2.0)
}

/// By position. A track with no artist gets 0.
fn score_artists(index: &TrackIndex, history: &UserHistory) -> Vec<f32> {
    if history.is_empty() {
        return vec![0.0; index.get_track_count()];
    }
    let artists = index.get_artists();
    let mut totals = vec![[0f32; 2]; artists.track_counts.len()];
    for track in history.tracks.iter().filter(|track| track.is_example) {
        let (entry, position) = (history.get_entry(track), track.position as usize);
        let total = &mut totals[artists.numbers[position] as usize];
        for (total, count) in total.iter_mut().zip([entry.play_count, entry.skip_count]) {
            *total += track.decay * count.min(MAX_COUNT_PER_ARTIST_TRACK) as f32;
        }
    }
    totals[Artists::UNKNOWN] = [0.0; 2];
    let score_artist = |&[plays, skips]: &[f32; 2]| {
        ARTIST_PLAYS_BONUS * plays / (plays + 10.0)
            - ARTIST_SKIPS_PENALTY * skips / (skips + 4.0 * plays + 8.0)
    };
    let scores: Vec<f32> = totals.iter().map(score_artist).collect();
    artists.numbers.iter().map(|&number| scores[number as usize]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_track(play_count: u32, skip_count: u32, rating: Option<Rating>) -> TrackHistory {
        TrackHistory { play_count, skip_count, rating, ..TrackHistory::default() }
    }

    #[test]
    fn plays_skips_and_ratings_are_ordered() {
        let ascending = [
            create_track(0, 20, None),
            create_track(9, 0, Some(Rating::TwoStars)),
            create_track(0, 1, None),
            create_track(0, 0, None),
            create_track(10, 1, None),
            create_track(10, 0, None),
            create_track(0, 0, Some(Rating::FourStars)),
            create_track(0, 0, Some(Rating::Favourite)),
        ];
        assert!(ascending.map(|track| score_track(&track, 1.0)).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn plays_or_a_rating_prevent_rejection_by_skips() {
        assert!(is_rejected(&create_track(1, 20, None)));
        assert!(!is_rejected(&create_track(20, 20, None)));
        assert!(!is_rejected(&create_track(0, 20, Some(Rating::Favourite))));
    }
}
