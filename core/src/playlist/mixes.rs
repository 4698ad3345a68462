//! The named playlists of a home screen.

use std::collections::HashSet;
use std::time::SystemTime;

use fastrand::Rng;

use super::builder::build_filtered_playlist;
use super::habits::{Habits, to_local_time};
use super::mix_names::{Description, capitalise, describe_picks};
use super::types::{Length, Pick, Query};
use crate::math::{ClusterLimits, compute_centroid, dot, split_into_clusters};
use crate::personal::{UserScorer, list_user_contexts};
use crate::storage::StoredTrack;
use crate::track::TrackId;
use crate::{Result, Tagger};

/// A mix is dropped if it is shorter than this and than a quarter of the library.
const MIN_PICKS: usize = 5;
/// A mix is dropped if an earlier one has more than this share of its tracks.
const MAX_OVERLAP: f32 = 0.6;
const SEEDS_PER_MIX: usize = 4;
/// The mix for the hour needs plays of this total weight near it.
const MIN_HABIT_WEIGHT: f32 = 3.0;
const MAX_CONTEXT_MIXES: usize = 6;
/// Bounds the time that contexts with too few tracks take.
const MAX_CONTEXT_ATTEMPTS: usize = 8;
const MAX_CLUSTER_MIXES: usize = 4;
const SAMPLE_SIZE: usize = 1_024;

/// From each hour: the name of that part of the day, and the contexts that are offered first. This
/// table is model-labelled, and is not fitted on listening data.
const DAY_PARTS: [(i8, &str, [&str; 2]); 5] = [
    (0, "Night", ["sleep", "night"]),
    (5, "Morning", ["happy", "running"]),
    (12, "Afternoon", ["work", "car"]),
    (17, "Evening", ["relax", "party"]),
    (22, "Night", ["sleep", "night"]),
];

/// The settings of [`Library::mixes`](crate::Library::mixes).
#[derive(Clone, Debug, Default)]
pub struct MixOptions {
    /// Of each mix.
    pub length: Length,
    /// Makes the result repeatable. Without it, each call is different.
    pub seed: Option<u64>,
    /// The time that the mixes are for. The default is now.
    pub at: Option<SystemTime>,
    /// An IANA time zone. An empty or unknown one means the system's.
    pub zone: String,
}

/// A named playlist.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mix {
    /// Distinct among the mixes of one call, and in English.
    pub name: String,
    /// Starts a [radio](crate::Library::radio) of such music. It has `words` or `like`.
    pub query: Query,
    /// In playing order.
    pub picks: Vec<Pick>,
}

struct MixBuilder<'a> {
    scorer: &'a UserScorer<'a>,
    tagger: &'a Tagger,
    length: Length,
    random: Rng,
    mixes: Vec<Mix>,
}

pub(crate) fn build_mixes(
    scorer: &UserScorer,
    tagger: &Tagger,
    options: &MixOptions,
) -> Result<Vec<Mix>> {
    let time = to_local_time(options.at.unwrap_or_else(SystemTime::now), &options.zone)?;
    if scorer.index.list_music_positions().is_empty() {
        return Ok(Vec::new());
    }
    let (_, day_part, timely_contexts) =
        DAY_PARTS[DAY_PARTS.partition_point(|&(hour, ..)| hour <= time.hour()) - 1];
    let random = options.seed.map_or_else(Rng::new, Rng::with_seed);
    let mut builder =
        MixBuilder { scorer, tagger, length: options.length, random, mixes: Vec::new() };
    builder.add_habit_mix(day_part, Habits::load(scorer, &time)?)?;
    builder.add_taste_mixes()?;
    builder.add_exposure_mixes()?;
    builder.add_context_mixes(&timely_contexts)?;
    builder.add_cluster_mixes()?;
    Ok(builder.mixes)
}

impl MixBuilder<'_> {
    /// The context that the user mostly names at this hour, or else music like what they play then.
    fn add_habit_mix(&mut self, day_part: &str, mut habits: Habits) -> Result<()> {
        let track_weight = habits.sum_track_weights();
        let contexts = self.scorer.context_names.iter().zip(habits.context_weights);
        let query = match contexts.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((name, weight)) if weight >= track_weight.max(MIN_HABIT_WEIGHT) => {
                Query { words: name.clone(), ..Query::default() }
            }
            _ if track_weight >= MIN_HABIT_WEIGHT => {
                habits.track_weights.sort_by(|a, b| b.1.total_cmp(&a.1));
                let heaviest = habits.track_weights.iter().take(2 * SEEDS_PER_MIX);
                self.create_seed_query(heaviest.map(|&(position, _)| position))?
            }
            _ => return Ok(()),
        };
        self.add_mix(query, &|_| true, |_| vec![format!("Your {} mix", day_part.to_lowercase())])
    }

    fn add_taste_mixes(&mut self) -> Result<()> {
        let taste = &self.scorer.get_preference()?.taste;
        for members in taste.tastes.iter().map(|taste| &taste.members) {
            let query = self.create_cluster_query(members.iter().map(|&it| taste.positions[it]))?;
            self.add_mix(query, &|_| true, |Description { style, adjectives }| {
                let qualified = adjectives.iter().map(|it| format!("Your {it} {style} mix"));
                [format!("Your {style} mix")].into_iter().chain(qualified).collect()
            })?;
        }
        Ok(())
    }

    fn add_exposure_mixes(&mut self) -> Result<()> {
        let preference = self.scorer.get_preference()?;
        if preference.taste.tastes.is_empty() {
            return Ok(());
        }
        let is_forgotten = |position: usize| preference.tracks[position].is_forgotten_favourite();
        self.add_mix(Query::default(), &is_forgotten, |_| vec!["Rediscover".into()])?;
        let is_unplayed = |position: usize| !preference.tracks[position].is_played;
        self.add_mix(Query::default(), &is_unplayed, |_| vec!["New to you".into()])
    }

    /// First those that the user has examples of, then those for the hour, then by how much of the
    /// user's music, or else of the library, clearly fits.
    fn add_context_mixes(&mut self, timely_contexts: &[&str]) -> Result<()> {
        let (scorer, index) = (self.scorer, &self.scorer.index);
        let user_contexts =
            scorer.database.read(|reader| list_user_contexts(reader, scorer.user))?;
        let (liked, sample) =
            (&scorer.get_preference()?.taste.positions, index.sample_positions(SAMPLE_SIZE));
        let mut contexts = Vec::new();
        for (context, name) in scorer.context_names.iter().enumerate() {
            let threshold = scorer.model.manifest.contexts.threshold;
            let fits = |&&position: &&usize| {
                scorer.has_base_model(context)
                    && index.get_stored_score(position, context) >= threshold
            };
            let counts = [liked, &sample].map(|positions| positions.iter().filter(fits).count());
            if user_contexts.contains(name) || counts[1] > 0 {
                let is_timely = timely_contexts.contains(&name.as_str());
                contexts.push(((user_contexts.contains(name), is_timely, counts), name));
            }
        }
        contexts.sort_by_key(|&(priority, _)| std::cmp::Reverse(priority));
        let max_mix_count = self.mixes.len() + MAX_CONTEXT_MIXES;
        for (_, name) in contexts.into_iter().take(MAX_CONTEXT_ATTEMPTS) {
            if self.mixes.len() < max_mix_count {
                let query = Query { words: name.clone(), ..Query::default() };
                self.add_mix(query, &|_| true, |_| vec![capitalise(name)])?;
            }
        }
        Ok(())
    }

    fn add_cluster_mixes(&mut self) -> Result<()> {
        let positions = self.scorer.index.sample_positions(SAMPLE_SIZE);
        let factors: Vec<_> =
            positions.iter().map(|&it| self.scorer.index.get_factors(it)).collect();
        let examples: Vec<_> = factors.iter().map(|factors| (&factors[..], 1.0)).collect();
        // In a large library, more clusters are found than are shown, and each call shows others.
        let limits = ClusterLimits {
            max_count: 3 * MAX_CLUSTER_MIXES,
            min_size: 3 * MIN_PICKS,
            max_cosine: 1.0,
        };
        let mut clusters = split_into_clusters(&examples, limits);
        self.random.shuffle(&mut clusters);
        for members in clusters.into_iter().take(MAX_CLUSTER_MIXES) {
            let query = self.create_cluster_query(members.into_iter().map(|it| positions[it]))?;
            self.add_mix(query, &|_| true, |Description { style, adjectives }| {
                adjectives.iter().map(|it| capitalise(&format!("{it} {style}"))).collect()
            })?;
        }
        Ok(())
    }

    /// Its seeds are a random few of the half of `positions` that is nearest to their centroid.
    fn create_cluster_query(&mut self, positions: impl Iterator<Item = usize>) -> Result<Query> {
        let tracks: Vec<_> = positions.map(|it| (it, self.scorer.index.get_factors(it))).collect();
        let examples: Vec<_> = tracks.iter().map(|(_, factors)| (&factors[..], 1.0)).collect();
        let centroid = compute_centroid(&examples, &Vec::from_iter(0..examples.len()));
        let mut cosines: Vec<_> =
            tracks.iter().map(|(it, factors)| (dot(factors, &centroid), *it)).collect();
        cosines.sort_by(|a, b| b.0.total_cmp(&a.0));
        let central = cosines.iter().take(cosines.len().div_ceil(2)).map(|&(_, position)| position);
        let seeds = self.random.choose_multiple(central, SEEDS_PER_MIX);
        self.create_seed_query(seeds.into_iter())
    }

    fn create_seed_query(&self, positions: impl Iterator<Item = usize>) -> Result<Query> {
        let rows = positions.map(|position| self.scorer.index.entries[position].row);
        let tracks: Vec<Option<StoredTrack>> =
            self.scorer.database.read(|reader| rows.map(|row| reader.get_track(row)).collect())?;
        let like: Vec<TrackId> = tracks.into_iter().filter_map(|track| track?.id).collect();
        Ok(Query { like, ..Query::default() })
    }

    /// Adds the playlist of `query` and `filter` under the first unused one of its names, unless it
    /// is short, mostly relative, or much like an earlier mix.
    fn add_mix(
        &mut self,
        mut query: Query,
        filter: &dyn Fn(usize) -> bool,
        list_names: impl FnOnce(Description) -> Vec<String>,
    ) -> Result<()> {
        query.length = self.length;
        let seeded = Query { seed: Some(self.random.u64(..)), ..query.clone() };
        let playlist = build_filtered_playlist(self.scorer, self.tagger, &seeded, filter)?;
        let (picks, library_size) = (playlist.picks, self.scorer.index.get_track_count());
        let recordings: HashSet<i64> = picks.iter().map(|pick| pick.track.recording).collect();
        let is_repeat = |mix: &Mix| {
            let shared = mix.picks.iter().filter(|pick| recordings.contains(&pick.track.recording));
            shared.count() as f32 > MAX_OVERLAP * picks.len() as f32
        };
        let min_count = if playlist.is_short { MIN_PICKS.min(library_size.div_ceil(4)) } else { 1 };
        let clear_count = picks.iter().filter(|pick| !pick.is_relative).count();
        if clear_count < min_count.max(picks.len() / 4) || self.mixes.iter().any(is_repeat) {
            return Ok(());
        }
        let mut names = list_names(describe_picks(self.scorer, &picks)?).into_iter();
        if let Some(name) = names.find(|name| self.mixes.iter().all(|mix| mix.name != *name)) {
            if query.words.is_empty() && query.like.is_empty() {
                let step = picks.len().div_ceil(SEEDS_PER_MIX);
                query.like = picks.iter().step_by(step).map(|pick| pick.track.id.clone()).collect();
            }
            self.mixes.push(Mix { name, query, picks });
        }
        Ok(())
    }
}
