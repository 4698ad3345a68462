//! Scores tracks for the library's user.

use std::sync::{Arc, OnceLock};

use super::co_occurrence::{blend_with_neighbours, load_groups};
use super::context_preference::ContextPreference;
use super::evidence::{list_context_names, load_evidence};
use super::fusion::fuse_highest_logits;
use super::history::get_now_ms;
use super::preference::Preference;
use super::user_embedding::load_user_embedding;
use super::user_history::UserHistory;
use super::user_taste::UserTaste;
use crate::bundle::Head;
use crate::math::{dot, logit, sigmoid};
use crate::storage::{Database, TrackIndex, UserId};
use crate::tagging::{Model, MoodSource};
use crate::track::TrackId;
use crate::{Result, Scores};

/// A context is adapted to this many of its latest plays and skips.
const CONTEXT_PLAY_LIMIT: u32 = 2_000;

/// A snapshot of the track index, with the user's history loaded on demand. Tracks are identified
/// by their positions in the index.
pub(crate) struct UserScorer<'a> {
    pub(crate) database: &'a Database,
    pub(crate) model: &'a Model,
    pub(crate) user: UserId,
    pub(crate) index: Arc<TrackIndex>,
    /// The model's contexts, in its order, and then the user's own.
    pub(crate) context_names: Vec<String>,
    preference: OnceLock<Arc<Preference>>,
    user_embedding: OnceLock<Option<Vec<f32>>>,
    neighbour_groups: OnceLock<Vec<Vec<usize>>>,
}

impl<'a> UserScorer<'a> {
    pub(crate) fn new(database: &'a Database, model: &'a Model, user_name: &str) -> Result<Self> {
        let (user, context_names) = database.read_as(user_name, |reader, user| {
            Ok((user, list_context_names(reader, user, &model.manifest)?))
        })?;
        Ok(Self {
            database,
            model,
            user,
            context_names,
            index: database.get_track_index(model)?,
            preference: OnceLock::new(),
            user_embedding: OnceLock::new(),
            neighbour_groups: OnceLock::new(),
        })
    }

    pub(crate) fn get_preference(&self) -> Result<&Arc<Preference>> {
        get_or_load(&self.preference, || {
            let history = self.load_history()?;
            let taste = UserTaste::fit(&self.index, &history)?;
            Ok(Arc::new(Preference::new(&self.index, history, taste)))
        })
    }

    pub(super) fn load_history(&self) -> Result<UserHistory> {
        Ok(UserHistory::new(&self.index, self.database.get_history_index(self.user)?, get_now_ms()))
    }

    /// The position of the track, or else of another copy of its recording.
    pub(crate) fn find_track_position(&self, id: &TrackId) -> Result<Option<usize>> {
        self.database.read(|reader| {
            let Some(row) = reader.find_track(id)? else { return Ok(None) };
            let copy = reader.get_recording(row)?.and_then(|id| self.index.find_music_position(id));
            Ok(self.index.find_position(row).filter(|&p| self.index.entries[p].is_music).or(copy))
        })
    }

    /// `None` for a user with no history.
    pub(crate) fn get_user_embedding(&self) -> Result<Option<&[f32]>> {
        let load = || {
            self.database
                .read(|reader| load_user_embedding(reader, self.user, self.model, &self.index))
        };
        get_or_load(&self.user_embedding, load).map(Option::as_deref)
    }

    fn get_neighbour_groups(&self) -> Result<&[Vec<usize>]> {
        let load = || self.database.read(|reader| load_groups(reader, self.user, &self.index));
        get_or_load(&self.neighbour_groups, load).map(Vec::as_slice)
    }

    pub(crate) fn has_base_model(&self, context: usize) -> bool {
        context < self.model.manifest.contexts.names.len()
    }

    pub(crate) fn load_context_preference(&self, context: usize) -> Result<ContextPreference> {
        let name = &self.context_names[context];
        let evidence = self
            .database
            .read(|reader| load_evidence(reader, self.user, name, CONTEXT_PLAY_LIMIT))?;
        let threshold = self.model.manifest.contexts.threshold;
        Ok(ContextPreference::fit(&self.index, &evidence, self.has_base_model(context), threshold))
    }

    pub(crate) fn load_context_preferences(&self) -> Result<Vec<ContextPreference>> {
        (0..self.context_names.len()).map(|context| self.load_context_preference(context)).collect()
    }

    /// Every track's score for a context, before the user's examples of it.
    pub(crate) fn compute_base_scores(&self, context: usize) -> Result<Vec<f32>> {
        let positions = 0..self.index.get_track_count();
        if !self.has_base_model(context) {
            return Ok(vec![0.5; positions.len()]);
        } else if self.model.fusion_reorders_tracks
            && let Some(user_embedding) = self.get_user_embedding()?
        {
            let mut logits = self.get_stored_logits(context);
            let music_positions = self.index.list_music_positions().to_vec();
            fuse_highest_logits(&mut logits, music_positions, |position| {
                let embedding = self.index.get_embedding(position);
                let scores = self.model.score_contexts(&embedding, Some(user_embedding))?;
                Ok(logit(scores.values()[context]))
            })?;
            return Ok(logits.into_iter().map(sigmoid).collect());
        }
        Ok(positions.map(|position| self.index.get_stored_score(position, context)).collect())
    }

    fn get_stored_logits(&self, label: usize) -> Vec<f32> {
        (0..self.index.get_track_count())
            .map(|p| logit(self.index.get_stored_score(p, label)))
            .collect()
    }

    /// Every track's logit for one label of a head, from its audio alone.
    pub(crate) fn compute_head_logits(&self, head: &Head, label: usize) -> Vec<f32> {
        let (weights, bias) = head.get_row(label);
        let products = self.index.project_embeddings(&[weights]).into_iter().flatten();
        products.map(|product| product + bias).collect()
    }

    /// Every track's logit for a mood, blended with its neighbours in the user's history.
    pub(crate) fn compute_mood_logits(&self, mood: usize) -> Result<Vec<f32>> {
        let mut logits = match self.model.select_mood_source(None) {
            MoodSource::Head(head) => self.compute_head_logits(head, mood),
            _ => self.get_stored_logits(self.model.manifest.contexts.names.len() + mood),
        };
        if self.model.moods_from_factors.is_some() {
            let replace_logits = |recording, factors: Vec<f32>| {
                if let MoodSource::Factors(head, factors) =
                    self.model.select_mood_source(Some(&factors))
                {
                    let (weights, bias) = head.get_row(mood);
                    for &position in self.index.find_copies(recording) {
                        logits[position] = dot(weights, factors) + bias;
                    }
                }
            };
            self.database.read(|reader| reader.for_each_listening_factors(replace_logits))?;
        }
        blend_with_neighbours(&mut logits, self.get_neighbour_groups()?);
        Ok(logits)
    }

    /// One track's score for every context. `position` is `None` for audio outside the library.
    /// `offset` is added to the logits of the bundle's contexts.
    pub(super) fn score_contexts(
        &self,
        preferences: &[ContextPreference],
        embedding: &[f32],
        position: Option<usize>,
        offset: f32,
    ) -> Result<Vec<f32>> {
        let fused = self.model.score_contexts(embedding, self.get_user_embedding()?)?;
        let compute_score = |(context, preference): (usize, &ContextPreference)| {
            let base_score = fused.values().get(context).copied();
            if preference.is_neutral() && offset == 0.0 {
                return base_score.unwrap_or(0.0);
            }
            let base_logit = base_score.map_or(0.0, |score| logit(score) + offset);
            let adapted = preference.adjust_logit(base_logit, embedding);
            sigmoid(
                position.map_or(adapted, |position| preference.apply_evidence(position, adapted)),
            )
        };
        Ok(preferences.iter().enumerate().map(compute_score).collect())
    }

    /// The weighted mean of the context scores of the tracks at these positions.
    pub(crate) fn compute_mean_contexts(&self, weighted: &[(usize, f32)]) -> Result<Vec<f32>> {
        let (preferences, mut means) =
            (self.load_context_preferences()?, vec![0.0; self.context_names.len()]);
        let total = weighted.iter().map(|&(_, weight)| weight).sum::<f32>().max(f32::MIN_POSITIVE);
        for &(position, weight) in weighted {
            let scores = self.score_contexts(
                &preferences,
                &self.index.get_embedding(position),
                Some(position),
                0.0,
            )?;
            means.iter_mut().zip(scores).for_each(|(mean, score)| *mean += score * weight / total);
        }
        Ok(means)
    }

    pub(crate) fn label_context_scores(&self, scores: Vec<f32>) -> Scores {
        let pairs = self.context_names.iter().cloned().zip(scores).collect();
        Scores::from_pairs(pairs, &self.model.manifest.contexts)
    }

    /// One track's logits for every mood: from its listening factors if it can, else from its audio.
    fn compute_track_mood_logits(&self, embedding: &[f32], position: usize) -> Result<Vec<f32>> {
        let (model, recording) = (self.model, self.index.entries[position].recording);
        let factors = match model.moods_from_factors {
            Some(_) => self.database.read(|reader| reader.get_listening_factors(recording))?,
            None => None,
        };
        let labels = model.manifest.contexts.names.len()..model.get_stored_score_count();
        match model.select_mood_source(factors.as_deref()) {
            MoodSource::Network(_) => Ok(labels
                .map(|label| logit(self.index.get_stored_score(position, label)))
                .collect()),
            source => source.compute_logits(embedding),
        }
    }

    /// The moods of the track at `position`, blended with its neighbours in the user's history.
    pub(super) fn score_moods(&self, embedding: &[f32], position: usize) -> Result<Scores> {
        let own_groups =
            self.get_neighbour_groups()?.iter().filter(|group| group.contains(&position));
        let mut groups: Vec<Vec<usize>> = own_groups.cloned().collect();
        let mut members: Vec<usize> = groups.iter().flatten().copied().chain([position]).collect();
        members.sort_unstable();
        members.dedup();
        let find_member = |position: usize| members.partition_point(|&member| member < position);
        groups.iter_mut().flatten().for_each(|member| *member = find_member(*member));
        let logits_by_member = members.iter().map(|&member| match member == position {
            true => self.compute_track_mood_logits(embedding, member),
            false => self.compute_track_mood_logits(&self.index.get_embedding(member), member),
        });
        let logits_by_member = logits_by_member.collect::<Result<Vec<_>>>()?;
        let labels = &self.model.mood_labels;
        let blend_mood = |mood: usize| {
            let mut logits: Vec<f32> = logits_by_member.iter().map(|logits| logits[mood]).collect();
            blend_with_neighbours(&mut logits, &groups);
            logits[find_member(position)]
        };
        Ok(Scores::from_logits(
            labels,
            &(0..labels.names.len()).map(blend_mood).collect::<Vec<_>>(),
        ))
    }
}

fn get_or_load<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
}
