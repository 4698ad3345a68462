//! Track identifiers and metadata.

use tunewhen::audio::{Metadata, Part};
use tunewhen::library;

/// Identifies a track in a library.
#[derive(uniffi::Enum)]
pub enum TrackId {
    /// A file that a directory scan found.
    Path {
        /// The file's path.
        path: String,
    },
    /// A track of a catalogue, such as a `content://` URI, or one that the app added.
    App {
        /// The app-defined identifier.
        id: String,
    },
}

#[uniffi::remote(Record)]
#[uniffi(name = "TrackMetadata")]
pub struct Metadata {
    #[uniffi(default)]
    pub title: Option<String>,
    #[uniffi(default)]
    pub artist: Option<String>,
    #[uniffi(default)]
    pub album: Option<String>,
    #[uniffi(default)]
    pub genre: Option<String>,
    #[uniffi(default)]
    pub tempo_bpm: Option<f32>,
}

/// A track in a library.
#[derive(uniffi::Record)]
pub struct Track {
    /// The track's identifier.
    pub id: TrackId,
    /// Stays the same when the track is moved, renamed or retagged.
    pub number: i64,
    /// The track's title, artist and other tags.
    pub metadata: Metadata,
    /// The duration, if known.
    pub duration_s: Option<f64>,
    /// The loudness, if known.
    pub loudness_db: Option<f32>,
    /// True if the last scan did not find the track.
    pub is_missing: bool,
    /// The error message, if the track could not be read.
    pub error: Option<String>,
    /// For a track of a CUE sheet, whose own path is not a file.
    pub part: Option<TrackPart>,
    /// Equal for the copies and encodings of one recording, which share their plays and lessons.
    #[uniffi(default = 0)]
    pub recording: i64,
}

/// The interval of an audio file that a CUE sheet track refers to.
#[derive(uniffi::Record)]
pub struct TrackPart {
    /// The audio file's path.
    pub file: String,
    /// The start of the interval.
    pub start_s: f64,
    /// The end of the interval. If absent, the end of the file.
    pub end_s: Option<f64>,
}

impl From<TrackId> for library::TrackId {
    fn from(id: TrackId) -> Self {
        match id {
            TrackId::Path { path } => Self::Path(path.into()),
            TrackId::App { id } => Self::App(id),
        }
    }
}

impl From<library::TrackId> for TrackId {
    fn from(id: library::TrackId) -> Self {
        match id {
            library::TrackId::Path(path) => Self::Path { path: path.display().to_string() },
            library::TrackId::App(id) => Self::App { id },
        }
    }
}

impl From<library::Track> for Track {
    fn from(track: library::Track) -> Self {
        let library::Track {
            id,
            number,
            recording,
            metadata,
            duration_s,
            loudness_db,
            missing,
            error,
            ..
        } = track;
        let part = id.part().map(|Part { file, start_s, end_s, .. }| TrackPart {
            file: file.display().to_string(),
            start_s,
            end_s,
        });
        Self {
            part,
            id: id.into(),
            number,
            recording,
            metadata,
            duration_s,
            loudness_db,
            is_missing: missing,
            error,
        }
    }
}
