//! Scores single tracks for the library's user.

use super::context_preference::ContextPreference;
use super::scorer::UserScorer;
use super::user_taste::UserTaste;
use crate::track::TrackId;
use crate::{Result, Tagging};

/// The logit that each standard deviation of affinity to the user's taste adds to a context.
const TASTE_GAIN: f32 = 0.2;

/// What the library knew of its user when this was created. Threads can share one.
pub struct Personaliser<'a> {
    scorer: UserScorer<'a>,
    preferences: Vec<ContextPreference>,
    taste: UserTaste,
}

impl<'a> Personaliser<'a> {
    pub(crate) fn new(scorer: UserScorer<'a>) -> Result<Self> {
        let taste = UserTaste::fit(&scorer.index, &scorer.load_history()?)?;
        Ok(Self { taste, preferences: scorer.load_context_preferences()?, scorer })
    }

    /// As [`Library::personalise`](crate::Library::personalise).
    pub fn score(&self, embedding: &[f32], id: Option<&TrackId>) -> Result<Tagging> {
        let Self { scorer, preferences, taste } = self;
        let position = id.map(|id| scorer.find_track_position(id)).transpose()?.flatten();
        let mut tagging = scorer.model.score(embedding.to_vec(), None)?;
        let offset = TASTE_GAIN * taste.compute_affinity(&scorer.index, embedding);
        tagging.contexts = scorer.label_context_scores(scorer.score_contexts(
            preferences,
            embedding,
            position,
            offset,
        )?);
        if let Some(position) = position {
            tagging.moods = scorer.score_moods(embedding, position)?;
        }
        Ok(tagging)
    }
}
