//! The user's profile: plays, lessons, imports and personalised scores.

use tunewhen::import;
use tunewhen::personal::{self, Play, Rating};

use crate::convert::{convert_all, saturate_to_i32, to_json, to_system_time};
use crate::error::{Result, run_guarded};
use crate::job::NativeJob;
use crate::library::NativeLibrary;
use crate::results::Tagging;
use crate::track::TrackId;

/// A user's opinion of a recording.
#[uniffi::remote(Enum)]
pub enum Rating {
    /// Ranks the recording last.
    OneStar,
    /// Lowers its rank.
    TwoStars,
    /// Has no effect on its rank.
    ThreeStars,
    /// Raises its rank.
    FourStars,
    /// Raises its rank most.
    FiveStars,
    /// Ranks as five stars.
    Favourite,
    /// Excludes the recording from every playlist, mix and radio.
    Ban,
}

/// The result of importing a playlist or a listening history.
#[derive(uniffi::Record)]
pub struct ImportReport {
    /// A playlist's title. A history has none.
    pub title: Option<String>,
    /// The contexts that the title matches.
    pub contexts: Vec<String>,
    /// The number of entries that matched a library track.
    pub matched: i32,
    /// The number of plays that were added.
    pub new_plays: i32,
    /// Entries that are not in the library, each once.
    pub unmatched: Vec<String>,
}

/// Counts of the data in a library.
#[derive(uniffi::Record)]
pub struct ProfileSummary {
    /// The number of tracks.
    pub tracks: i32,
    /// The number of tracks that the last scan did not find.
    pub missing_tracks: i32,
    /// The number of files that could not be read.
    pub unreadable_files: i32,
    /// The number of plays.
    pub plays: i32,
    /// The number of skips.
    pub skips: i32,
    /// The titles of the stored playlists.
    pub playlists: Vec<String>,
    /// The feedback counts per context.
    pub contexts: Vec<ContextSummary>,
    /// True if the app has set the user embedding.
    pub has_own_embedding: bool,
    /// The number of recordings with a rating, including favourites and bans.
    #[uniffi(default = 0)]
    pub ratings: i32,
}

/// The number of tracks with each kind of feedback for one context.
#[derive(uniffi::Record)]
pub struct ContextSummary {
    /// The context's name.
    pub name: String,
    /// Tracks with a positive lesson.
    pub taught: i32,
    /// Tracks with a negative lesson.
    pub taught_not: i32,
    /// Tracks in playlists whose title matches the context.
    pub in_playlists: i32,
    /// Tracks played in the context.
    pub played: i32,
    /// Tracks skipped in the context.
    pub skipped: i32,
}

#[uniffi::export]
impl NativeLibrary {
    /// Records a play or a skip.
    pub fn record_play(
        &self,
        track: TrackId,
        context: Option<String>,
        skipped: bool,
        at_ms: i64,
    ) -> Result<()> {
        let context = context.as_deref();
        run_guarded(|| {
            self.0.record_play(
                &track.into(),
                Play { at: to_system_time("atMs", at_ms)?, context, skipped },
            )
        })
    }

    /// Sets or clears the rating of `tracks`.
    pub fn rate(&self, tracks: Vec<TrackId>, rating: Option<Rating>) -> Result<()> {
        run_guarded(|| self.0.rate(&convert_all(tracks), rating))
    }

    /// Returns a track's rating.
    pub fn get_rating(&self, track: TrackId) -> Result<Option<Rating>> {
        run_guarded(|| self.0.get_rating(&track.into()))
    }

    /// Labels `tracks` as positive or negative examples of `context`.
    pub fn teach(&self, context: String, tracks: Vec<TrackId>, fits: bool) -> Result<()> {
        run_guarded(|| self.0.teach(&context, &convert_all(tracks), fits))
    }

    /// Deletes lessons, and returns their count. Empty `tracks` selects all of the context's.
    pub fn undo_lessons(&self, context: String, tracks: Vec<TrackId>) -> Result<i32> {
        run_guarded(|| self.0.undo_lessons(&context, &convert_all(tracks)).map(saturate_to_i32))
    }

    /// Stores a playlist, replacing any with the same `source`.
    pub fn learn_playlist(
        &self,
        source: String,
        title: String,
        tracks: Vec<TrackId>,
    ) -> Result<()> {
        run_guarded(|| self.0.learn_playlist(&source, &title, &convert_all(tracks)))
    }

    /// Imports a playlist or a listening history from a file.
    pub fn import_path(&self, path: String, job: &NativeJob) -> Result<ImportReport> {
        run_guarded(|| self.0.importer()?.watched_by(&job.0).import_path(path).map(Into::into))
    }

    /// Imports a playlist or a listening history from memory.
    pub fn import_bytes(
        &self,
        bytes: &[u8],
        name: String,
        job: &NativeJob,
    ) -> Result<ImportReport> {
        run_guarded(|| {
            self.0.importer()?.watched_by(&job.0).import_bytes(bytes, name.as_ref()).map(Into::into)
        })
    }

    /// Sets or clears the app-supplied user embedding.
    pub fn set_user_embedding(&self, embedding: Option<Vec<f32>>) -> Result<()> {
        run_guarded(|| self.0.set_user_embedding(embedding.as_deref()))
    }

    /// Returns the current user embedding.
    pub fn user_embedding(&self) -> Result<Vec<f32>> {
        run_guarded(|| self.0.user_embedding())
    }

    /// Overrides the factors that are predicted from a track's audio.
    pub fn set_listening_factors(&self, track: TrackId, factors: Vec<f32>) -> Result<()> {
        run_guarded(|| self.0.set_listening_factors(&track.into(), &factors))
    }

    /// Returns the personalised scores of an audio embedding.
    pub fn personalise(&self, embedding: Vec<f32>) -> Result<Tagging> {
        run_guarded(|| self.0.personalise(&embedding, None).map(Into::into))
    }

    /// Returns the personalised scores of a track, if it has an embedding.
    pub fn tagging(&self, track: TrackId) -> Result<Option<Tagging>> {
        let id = track.into();
        run_guarded(|| {
            let embedding = self.0.track(&id)?.and_then(|track| track.embedding);
            embedding
                .map(|embedding| self.0.personalise(&embedding, Some(&id)).map(Into::into))
                .transpose()
        })
    }

    /// Returns counts of the stored data.
    pub fn profile_summary(&self) -> Result<ProfileSummary> {
        run_guarded(|| self.0.profile_summary().map(Into::into))
    }

    /// Serialises the profile as JSON.
    pub fn export_profile(&self) -> Result<String> {
        run_guarded(|| to_json(&self.0.export_profile()?))
    }

    /// Restores an exported profile.
    pub fn restore_profile(&self, json: String) -> Result<()> {
        run_guarded(|| self.0.restore_profile(&personal::Profile::from_json(json.as_bytes())?))
    }

    /// Deletes the profile, and also the tracks if `tracks_too` is true.
    pub fn erase_profile(&self, tracks_too: bool) -> Result<()> {
        run_guarded(|| self.0.erase_profile(tracks_too))
    }
}

impl From<import::ImportReport> for ImportReport {
    fn from(report: import::ImportReport) -> Self {
        let import::ImportReport { title, contexts, matched, new_plays, unmatched, .. } = report;
        Self {
            title,
            contexts,
            matched: saturate_to_i32(matched),
            new_plays: saturate_to_i32(new_plays),
            unmatched,
        }
    }
}

impl From<personal::ProfileSummary> for ProfileSummary {
    fn from(summary: personal::ProfileSummary) -> Self {
        Self {
            tracks: saturate_to_i32(summary.tracks),
            missing_tracks: saturate_to_i32(summary.missing_tracks),
            unreadable_files: saturate_to_i32(summary.unreadable_files),
            plays: saturate_to_i32(summary.plays),
            skips: saturate_to_i32(summary.skips),
            playlists: summary.playlists,
            contexts: convert_all(summary.contexts),
            has_own_embedding: summary.has_own_embedding,
            ratings: saturate_to_i32(summary.ratings),
        }
    }
}

impl From<personal::ContextSummary> for ContextSummary {
    fn from(summary: personal::ContextSummary) -> Self {
        let [taught, taught_not, in_playlists, played, skipped] = [
            summary.taught,
            summary.taught_not,
            summary.in_playlists,
            summary.played,
            summary.skipped,
        ]
        .map(saturate_to_i32);
        Self { name: summary.name, taught, taught_not, in_playlists, played, skipped }
    }
}
