//! Opening a library, and operations on single tracks.

use std::sync::Arc;

use tunewhen::Library;
use tunewhen::audio::Metadata;
use tunewhen::library::Listed;

use crate::error::{Result, run_guarded};
use crate::job::NativeJob;
use crate::provider::{AudioProvider, ForeignProvider};
use crate::stream::NativeStream;
use crate::tagger::NativeTagger;
use crate::track::{Track, TrackId};

/// A database of tracks, plays and lessons.
#[derive(uniffi::Object)]
pub struct NativeLibrary(pub(crate) Library);

#[uniffi::export]
impl NativeLibrary {
    /// Opens or creates the database at `path`.
    #[uniffi::constructor]
    pub fn new(path: String, tagger: &NativeTagger) -> Result<Self> {
        run_guarded(|| Library::open(path, tagger.0.clone()).map(Self))
    }

    /// Returns the same tracks with the history of the user `name`.
    pub fn for_user(&self, name: String) -> Result<Self> {
        run_guarded(|| self.0.for_user(&name).map(Self))
    }

    /// Lists the named users.
    pub fn list_users(&self) -> Result<Vec<String>> {
        run_guarded(|| self.0.list_users())
    }

    /// Analyses and stores one file.
    pub fn add_path(&self, path: String) -> Result<()> {
        run_guarded(|| self.0.add_path(path))
    }

    /// Stores a file only so that a play or a lesson can refer to it.
    pub fn add_path_for_history(&self, path: String) -> Result<()> {
        run_guarded(|| self.0.add_path_for_history(path))
    }

    /// Analyses and stores one catalogue track.
    pub fn add_listed(
        &self,
        track: Listed,
        provider: Arc<dyn AudioProvider>,
        job: &NativeJob,
    ) -> Result<()> {
        run_guarded(|| self.0.add_listed(&track, &ForeignProvider(provider, &job.0), &job.0))
    }

    /// Stores the analysis of a finished track stream.
    pub fn add_stream(
        &self,
        id: String,
        finished: &NativeStream,
        metadata: Metadata,
    ) -> Result<()> {
        run_guarded(|| self.0.add_analysis(&id, &finished.get_core_analysis()?, metadata))
    }

    /// Stores a track with a precomputed embedding.
    pub fn add_embedding(
        &self,
        id: String,
        embedding: Vec<f32>,
        duration_s: f64,
        metadata: Metadata,
    ) -> Result<()> {
        run_guarded(|| self.0.add_embedding(&id, &embedding, duration_s, metadata))
    }

    /// Removes a track, and returns whether it existed.
    pub fn remove(&self, track: TrackId) -> Result<bool> {
        run_guarded(|| self.0.remove(&track.into()))
    }

    /// Looks up a track.
    pub fn track(&self, track: TrackId) -> Result<Option<Track>> {
        run_guarded(|| Ok(self.0.track(&track.into())?.map(Into::into)))
    }
}
