//! What the user tends to play at a time of the day and week.

use std::collections::BTreeMap;
use std::time::SystemTime;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::personal::UserScorer;
use crate::{Error, Result, Scores};

const RECENT_PLAYS: u32 = 2_000;
/// Plays count by a bell curve this many hours wide around the time of day.
const HOURS_SPREAD: f32 = 1.5;
/// Less than this much weight of plays near the time says nothing.
const MIN_PLAYS_WEIGHT: f32 = 0.5;

/// The recent plays, weighted by their proximity to a time.
pub(super) struct Habits {
    /// Of the plays in a named context, by context.
    pub(super) context_weights: Vec<f32>,
    /// Of all other plays, by position.
    pub(super) track_weights: Vec<(usize, f32)>,
}

impl Habits {
    pub(super) fn load(scorer: &UserScorer, time: &ZonedDateTime) -> Result<Self> {
        let plays =
            scorer.database.read(|reader| reader.list_recent_plays(scorer.user, RECENT_PLAYS))?;
        let mut context_weights = vec![0.0; scorer.context_names.len()];
        let mut track_weights: BTreeMap<usize, f32> = BTreeMap::new();
        for play in plays {
            let played_at = Timestamp::from_millisecond(play.at_ms).unwrap_or_default();
            let weight = compute_time_similarity(time.timestamp(), played_at, time.time_zone());
            let is_context = |name: &String| Some(name) == play.context.as_ref();
            if let Some(context) = scorer.context_names.iter().position(is_context) {
                context_weights[context] += weight;
            } else if let Some(position) = scorer.index.find_music_position(play.recording) {
                *track_weights.entry(position).or_default() += weight;
            }
        }
        Ok(Self { context_weights, track_weights: track_weights.into_iter().collect() })
    }

    pub(super) fn sum_track_weights(&self) -> f32 {
        self.track_weights.iter().map(|&(_, weight)| weight).sum()
    }
}

/// An unknown `zone` is the system's.
pub(super) fn to_local_time(time: SystemTime, zone: &str) -> Result<ZonedDateTime> {
    let time = Timestamp::try_from(time)
        .map_err(|error| Error::InvalidArgument(format!("`time` is out of range: {error}")))?;
    Ok(time.to_zoned_datetime(TimeZone::get(zone).unwrap_or_else(|_| TimeZone::system())))
}

/// A play in a named context counts for that alone. Any other counts through its track's scores.
pub(crate) fn suggest_for_time(
    scorer: &UserScorer,
    time: SystemTime,
    zone: &str,
) -> Result<Option<Scores>> {
    let habits = Habits::load(scorer, &to_local_time(time, zone)?)?;
    let track_total = habits.sum_track_weights();
    let total = track_total + habits.context_weights.iter().sum::<f32>();
    let means = scorer.compute_mean_contexts(&habits.track_weights)?;
    let scores = means
        .iter()
        .zip(habits.context_weights)
        .map(|(mean, weight)| (mean * track_total + weight) / total);
    Ok((total >= MIN_PLAYS_WEIGHT).then(|| scorer.label_context_scores(scores.collect())))
}

/// From 1, for the same time on the same weekday, down to 0.
fn compute_time_similarity(one: Timestamp, other: Timestamp, zone: &TimeZone) -> f32 {
    let [one, other] = [one, other].map(|time| zone.to_datetime(time));
    let hours = one.time().duration_since(other.time()).as_secs_f32().abs() / 3_600.0;
    let is_weekend = |day: jiff::civil::DateTime| day.weekday().to_monday_one_offset() > 5;
    let by_day = if one.weekday() == other.weekday() {
        1.0
    } else if is_weekend(one) == is_weekend(other) {
        0.5
    } else {
        0.1
    };
    by_day * (-0.5 * (hours.min(24.0 - hours) / HOURS_SPREAD).powi(2)).exp()
}
