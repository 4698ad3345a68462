//! An endless queue that follows the user's feedback.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::candidates::{Candidate, Candidates, Mode};
use super::diversity::{ArtistCap, DiversityFilter};
use super::request::Request;
use super::selector::{Selection, Selector};
use super::steering::{Feedback, compute_steering};
use super::types::{Pick, Query};
use crate::personal::{Play, UserScorer, record_play, store_ratings};
use crate::rating::Rating;
use crate::storage::{
    Database, RadioEntry, RadioId, Reader, StoredTrack, TrackIndex, TrackRow, UserId, Writer,
};
use crate::track::TrackId;
use crate::{Error, Result, Tagger};

/// The artist cap of a playlist applies to every run of this many tracks.
const ARTIST_WINDOW_LEN: usize = 20;
/// Another edition of a song is excluded for this many tracks.
const SONG_WINDOW_LEN: usize = 50;
/// Older feedback has a weight under 1%.
const MAX_FEEDBACK_COUNT: usize = 50;
const MAX_LOOKAHEAD: usize = 100;

/// An endless queue of tracks. See [`Library::radio`](crate::Library::radio).
///
/// It stores its state in the library after each call, unless another call is writing. It then does
/// so with the next one.
pub struct Radio {
    database: Arc<Database>,
    tagger: Tagger,
    user_name: String,
    definition: Definition,
    /// `None` until it has been stored.
    id: Option<RadioId>,
    /// The oldest first.
    feedback: Vec<(TrackRow, Feedback)>,
    queue: Queue,
    /// The sequence number of the first entry that has not been stored.
    first_unsaved_sequence: i64,
    pool: Pool,
}

#[derive(Serialize, Deserialize)]
struct Definition {
    request: Request,
    /// That of the seeds' embeddings.
    embedding_space: u64,
}

#[derive(Clone, Default)]
struct Queue {
    /// The served tracks that must not be repeated yet, the oldest first.
    entries: VecDeque<RadioEntry>,
    next_sequence: i64,
    /// The last of those, for the diversity rules.
    recent_tracks: VecDeque<StoredTrack>,
    played_run_len: usize,
}

/// What depends on the positions of one version of the track index.
struct Pool {
    change_sequence: i64,
    candidates: Candidates,
    /// By position. `None` after new feedback.
    steering: Option<Vec<f32>>,
}

impl Pool {
    fn new(scorer: &UserScorer, request: &Request) -> Result<Self> {
        let candidates = Candidates::find(scorer, request, Mode::Radio)?;
        Ok(Self { change_sequence: scorer.index.change_sequence, candidates, steering: None })
    }
}

impl Radio {
    pub(crate) fn start(
        database: &Arc<Database>,
        tagger: &Tagger,
        user_name: &str,
        query: &Query,
    ) -> Result<Self> {
        if let Some((from, to)) = &query.path {
            let message = format!("a radio's `path` must be absent; got {from} to {to}");
            return Err(Error::InvalidArgument(message));
        }
        let scorer = UserScorer::new(database, &tagger.model, user_name)?;
        let request = Request::resolve(&scorer, tagger, query)?;
        let definition = Definition { request, embedding_space: tagger.model.embedding_space };
        let mut radio = Self::new(database, tagger, user_name, definition, &scorer)?;
        radio.save_if_idle()?;
        Ok(radio)
    }

    /// `None` if the user has no stored radio, or if its seeds are from another embedding space.
    pub(crate) fn resume(
        database: &Arc<Database>,
        tagger: &Tagger,
        user_name: &str,
    ) -> Result<Option<Self>> {
        let Some(stored) = database.read_as(user_name, |reader, user| reader.get_radio(user))?
        else {
            return Ok(None);
        };
        let definition: Definition = parse_json(&stored.definition)?;
        let Request { like, unlike, .. } = &definition.request;
        if definition.embedding_space != tagger.model.embedding_space
            && like.len() + unlike.len() > 0
        {
            return Ok(None);
        }
        let scorer = UserScorer::new(database, &tagger.model, user_name)?;
        let mut radio = Self::new(database, tagger, user_name, definition, &scorer)?;
        let recent = &stored.entries[stored.entries.len().saturating_sub(SONG_WINDOW_LEN)..];
        radio.queue.recent_tracks = database.read(|reader| {
            recent.iter().filter_map(|&(_, row)| reader.get_track(row).transpose()).collect()
        })?;
        radio.queue.next_sequence = recent.last().map_or(0, |&(sequence, _)| sequence + 1);
        radio.first_unsaved_sequence = radio.queue.next_sequence;
        radio.queue.entries = stored.entries.into();
        (radio.id, radio.feedback) = (Some(stored.id), parse_json(&stored.feedback)?);
        Ok(Some(radio))
    }

    /// Takes the next track. `None` only if no track of the library fits the query.
    pub fn next_track(&mut self) -> Result<Option<Pick>> {
        let (mut picks, queue) = self.plan_picks(1)?;
        self.queue = queue;
        self.save_if_idle()?;
        Ok(picks.pop())
    }

    /// The next `count` tracks, up to 100, without taking them. Feedback or a change to the library's
    /// tracks changes them.
    pub fn peek(&mut self, count: usize) -> Result<Vec<Pick>> {
        if count > MAX_LOOKAHEAD {
            let message = format!("`count` must be at most {MAX_LOOKAHEAD}; got {count}");
            return Err(Error::InvalidArgument(message));
        }
        Ok(self.plan_picks(count)?.0)
    }

    /// Stores the feedback in the user's history, and steers the radio by it. If the query names one
    /// context, a play or a skip is recorded in that context.
    pub fn record_feedback(&mut self, track: &TrackId, feedback: Feedback) -> Result<()> {
        let context = self.pool.candidates.context.as_deref();
        let (id, all_feedback) = self.database.write_as(&self.user_name, |writer, user| {
            let rate =
                |rating| store_ratings(writer, user, std::slice::from_ref(track), Some(rating));
            match feedback {
                Feedback::Favourite => rate(Rating::Favourite)?,
                Feedback::Ban => rate(Rating::Ban)?,
                Feedback::Played | Feedback::Skipped => {
                    let play =
                        Play { context, skipped: feedback == Feedback::Skipped, ..Play::now() };
                    record_play(writer, user, track, play)?;
                }
            }
            let kept = &self.feedback[self.feedback.len().saturating_sub(MAX_FEEDBACK_COUNT - 1)..];
            let all_feedback = [kept, &[(writer.require_track(track)?, feedback)]].concat();
            Ok((self.save(writer, user, &all_feedback)?, all_feedback))
        })?;
        (self.feedback, self.pool.steering) = (all_feedback, None);
        self.mark_saved(id);
        Ok(())
    }

    fn new(
        database: &Arc<Database>,
        tagger: &Tagger,
        user_name: &str,
        definition: Definition,
        scorer: &UserScorer,
    ) -> Result<Self> {
        Ok(Self {
            database: database.clone(),
            tagger: tagger.clone(),
            user_name: user_name.into(),
            pool: Pool::new(scorer, &definition.request)?,
            definition,
            id: None,
            feedback: Vec::new(),
            queue: Queue::default(),
            first_unsaved_sequence: 0,
        })
    }

    /// Returns the next `count` picks, and the queue after them.
    fn plan_picks(&mut self, count: usize) -> Result<(Vec<Pick>, Queue)> {
        let scorer = UserScorer::new(&self.database, &self.tagger.model, &self.user_name)?;
        let (index, request) = (&*scorer.index, &self.definition.request);
        if self.pool.change_sequence != index.change_sequence {
            self.pool = Pool::new(&scorer, request)?;
        }
        let Pool { candidates, steering, .. } = &mut self.pool;
        let steering = steering.get_or_insert_with(|| score_steering(index, &self.feedback));
        let (mut picks, mut queue) = (Vec::new(), self.queue.clone());
        scorer.database.read(|reader| {
            while picks.len() < count {
                match queue.select_next(&scorer, reader, request, candidates, steering)? {
                    Some(pick) => picks.push(pick),
                    None if queue.entries.is_empty() => break,
                    None => queue.release_older_half(),
                }
            }
            Ok(())
        })?;
        Ok((picks, queue))
    }

    fn save_if_idle(&mut self) -> Result<()> {
        let save = |writer: &Writer| {
            // After an erase, a stored radio must not create its user again.
            let user = match self.id {
                Some(_) => UserId::default(),
                None => writer.ensure_user(&self.user_name)?,
            };
            self.save(writer, user, &self.feedback)
        };
        if let Some(id) = self.database.write_if_idle(save)? {
            self.mark_saved(id);
        }
        Ok(())
    }

    fn save(
        &self,
        writer: &Writer,
        user: UserId,
        feedback: &[(TrackRow, Feedback)],
    ) -> Result<RadioId> {
        let id = match self.id {
            Some(id) => id,
            None => writer.insert_radio(user, &to_json(&self.definition)?)?,
        };
        let Queue { entries, next_sequence, .. } = &self.queue;
        let unsaved = entries.iter().rev().take_while(|it| it.0 >= self.first_unsaved_sequence);
        let first_sequence = entries.front().map_or(*next_sequence, |&(sequence, _)| sequence);
        writer.update_radio(
            id,
            &to_json(&feedback)?,
            first_sequence,
            &Vec::from_iter(unsaved.copied()),
        )?;
        Ok(id)
    }

    fn mark_saved(&mut self, id: RadioId) {
        (self.id, self.first_unsaved_sequence) = (Some(id), self.queue.next_sequence);
    }
}

impl Queue {
    /// Appends the best candidate that has not been served.
    fn select_next(
        &mut self,
        scorer: &UserScorer,
        reader: &Reader,
        request: &Request,
        candidates: &Candidates,
        steering: &[f32],
    ) -> Result<Option<Pick>> {
        let (index, kinds) = (&*scorer.index, candidates.requested_kinds.clone());
        let mut diversity = DiversityFilter::new(index, ARTIST_WINDOW_LEN, kinds, ArtistCap::None);
        diversity.add_seeds(reader, request)?;
        for (age, track) in self.recent_tracks.iter().rev().enumerate() {
            let position = index.find_position(track.row).filter(|_| age + 1 < ARTIST_WINDOW_LEN);
            diversity.add_pick(position, track);
            if let (0, Some(position)) = (age, position) {
                diversity.defer_artist(position);
            }
        }
        let is_served = self.mark_served(reader, index)?;
        let unserved = candidates.tracks.iter().filter(|it| !is_served[it.position]);
        let mut selector = Selector::new(scorer, &candidates.ranking, Some(diversity));
        selector.played_run_len = self.played_run_len;
        selector.set_candidates(
            unserved
                .map(|&Candidate { position, key }| Candidate {
                    position,
                    key: key + steering.get(position).copied().unwrap_or(0.0),
                })
                .collect(),
        );
        let Some(Selection { stored, pick, .. }) = selector.select_next(reader, f32::INFINITY)?
        else {
            return Ok(None);
        };
        self.entries.push_back((self.next_sequence, stored.row));
        self.recent_tracks.push_back(stored);
        self.recent_tracks.drain(..self.recent_tracks.len().saturating_sub(SONG_WINDOW_LEN));
        (self.next_sequence, self.played_run_len) =
            (self.next_sequence + 1, selector.played_run_len);
        Ok(Some(pick))
    }

    /// By position, whether a copy of the track's recording has been served.
    fn mark_served(&self, reader: &Reader, index: &TrackIndex) -> Result<Vec<bool>> {
        let mut is_served = vec![false; index.get_track_count()];
        for &(_, row) in &self.entries {
            let recording = match index.find_position(row) {
                Some(position) => Some(index.entries[position].recording),
                None => reader.get_recording(row)?,
            };
            for &position in recording.into_iter().flat_map(|it| index.find_copies(it)) {
                is_served[position] = true;
            }
        }
        Ok(is_served)
    }

    /// Allows repeats, once the candidates have run out.
    fn release_older_half(&mut self) {
        self.entries.drain(..self.entries.len().div_ceil(2));
        let rows: HashSet<TrackRow> = self.entries.iter().map(|&(_, row)| row).collect();
        self.recent_tracks.retain(|track| rows.contains(&track.row));
    }
}

/// By position. Empty if there is no feedback.
fn score_steering(index: &TrackIndex, feedback: &[(TrackRow, Feedback)]) -> Vec<f32> {
    let add_factors = |&(row, feedback): &(TrackRow, Feedback)| {
        Some((index.get_factors(index.find_position(row)?), feedback))
    };
    let direction = compute_steering(&Vec::from_iter(feedback.iter().filter_map(add_factors)));
    direction
        .and_then(|direction| index.compute_affinities(&[&direction]).pop())
        .unwrap_or_default()
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Internal(error.to_string()))
}

fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| Error::Library(format!("the stored radio is damaged: {error}")))
}
