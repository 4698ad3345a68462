//! Lowers the rank of what was just played, and raises that of favourites that have not been.

use super::user_history::{DAY_MS, HOUR_MS, get_last_event_ms};
use crate::rating::Rating;
use crate::storage::TrackHistory;

/// In the units of [`Preference`](super::Preference), for a track that was played within the hour.
const RECENCY_PENALTY: f32 = 8.0;
const RECENCY_HALF_LIFE_HOURS: f32 = 24.0;
/// After this, the penalty is under 0.01.
const RECENCY_LIMIT_MS: i64 = 10 * DAY_MS;
const FORGOTTEN_BONUS: f32 = 1.0;
const FORGOTTEN_AFTER_MS: i64 = 60 * DAY_MS;
/// Without a rating, a favourite has this many more plays than skips.
const MIN_FAVOURITE_PLAYS: u32 = 5;

/// The term that is added to a track's ranking key.
pub(super) fn compute_exposure(track: &TrackHistory, now_ms: i64) -> f32 {
    match get_age_ms(track, now_ms) {
        // Whole hours, so that consecutive calls give the same result.
        Some(age_ms @ ..RECENCY_LIMIT_MS) => {
            -RECENCY_PENALTY * (-((age_ms / HOUR_MS) as f32) / RECENCY_HALF_LIFE_HOURS).exp2()
        }
        _ => FORGOTTEN_BONUS * f32::from(is_forgotten_favourite(track, now_ms)),
    }
}

fn is_forgotten_favourite(track: &TrackHistory, now_ms: i64) -> bool {
    let is_favourite = match track.rating {
        Some(rating) => matches!(rating, Rating::FourStars | Rating::FiveStars | Rating::Favourite),
        None => track.play_count.saturating_sub(track.skip_count) >= MIN_FAVOURITE_PLAYS,
    };
    is_favourite && get_age_ms(track, now_ms) >= Some(FORGOTTEN_AFTER_MS)
}

/// The time from the last play or skip. One in the future counts by its distance too, so that a
/// wrong clock does not suppress a track for years.
fn get_age_ms(track: &TrackHistory, now_ms: i64) -> Option<i64> {
    get_last_event_ms(track).map(|event_ms| now_ms.saturating_sub(event_ms).saturating_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_after_days(play_count: u32, days: i64) -> f32 {
        let track = TrackHistory { play_count, last_played_ms: Some(0), ..TrackHistory::default() };
        compute_exposure(&track, days * DAY_MS)
    }

    #[test]
    fn recency_penalty_halves_each_day() {
        assert_eq!([0, 1, 2, 30].map(|days| compute_after_days(1, days)), [-8.0, -4.0, -2.0, 0.0]);
    }

    #[test]
    fn only_a_favourite_returns_after_two_months() {
        assert_eq!([4, 5].map(|play_count| compute_after_days(play_count, 60)), [0.0, 1.0]);
        assert_eq!(compute_after_days(5, 59), 0.0);
    }
}
