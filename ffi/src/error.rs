//! The errors that cross the FFI boundary, in both directions.

use std::io;

use tunewhen::{Error, ErrorKind};

pub(crate) type Result<T> = std::result::Result<T, TunewhenError>;

/// Why a call failed. The message is one line, and names the cause.
#[derive(Debug, thiserror::Error, uniffi::Error)]
#[uniffi(flat_error)]
pub enum TunewhenError {
    /// The file or track does not exist.
    #[error("{0}")]
    NotFound(String),
    /// The source is temporarily unreadable, for example because a permission is missing.
    #[error("{0}")]
    Io(String),
    /// The file is empty.
    #[error("{0}")]
    Empty(String),
    /// The file ends prematurely.
    #[error("{0}")]
    Truncated(String),
    /// The data is malformed.
    #[error("{0}")]
    Damaged(String),
    /// The format is not supported.
    #[error("{0}")]
    Unsupported(String),
    /// The track has DRM, or is not downloaded.
    #[error("{0}")]
    Protected(String),
    /// The bundle is invalid.
    #[error("{0}")]
    Model(String),
    /// The library's database cannot be used.
    #[error("{0}")]
    Library(String),
    /// An argument is invalid.
    #[error("{0}")]
    InvalidArgument(String),
    /// The asynchronous calls throw the language's own cancellation instead.
    #[error("{0}")]
    Cancelled(String),
    /// A panic was caught. Every object can still be used.
    #[error("{0}")]
    Internal(String),
}

impl TunewhenError {
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        let variant = match kind {
            ErrorKind::NotFound => Self::NotFound,
            ErrorKind::Io => Self::Io,
            ErrorKind::Empty => Self::Empty,
            ErrorKind::Truncated => Self::Truncated,
            ErrorKind::Damaged => Self::Damaged,
            ErrorKind::Unsupported => Self::Unsupported,
            ErrorKind::Protected => Self::Protected,
            ErrorKind::Model => Self::Model,
            ErrorKind::Library => Self::Library,
            ErrorKind::InvalidArgument => Self::InvalidArgument,
            ErrorKind::Cancelled => Self::Cancelled,
            ErrorKind::Internal => Self::Internal,
        };
        variant(message)
    }
}

/// Runs `work`, and converts its error or panic. Every fallible exported function uses this.
pub(crate) fn run_guarded<T>(work: impl FnOnce() -> tunewhen::Result<T>) -> Result<T> {
    tunewhen::contain_panic(work)
        .map_err(|error| TunewhenError::new((&error).into(), error.to_string()))
}

/// The error type of providers and decoders. Any other exception is treated as `Unreadable`.
#[derive(Debug, thiserror::Error, uniffi::Error)]
pub enum SourceError {
    /// The track does not exist.
    #[error("not found")]
    NotFound,
    /// The track has DRM.
    #[error("protected")]
    Protected,
    /// The track is stored only in the cloud.
    #[error("not downloaded")]
    NotDownloaded,
    /// The format is not supported.
    #[error("{reason}")]
    Unsupported {
        /// The error message.
        reason: String,
    },
    /// A transient failure. The next scan retries the track.
    #[error("{reason}")]
    Unreadable {
        /// The error message.
        reason: String,
    },
}

impl From<uniffi::UnexpectedUniFFICallbackError> for SourceError {
    fn from(error: uniffi::UnexpectedUniFFICallbackError) -> Self {
        Self::Unreadable { reason: error.reason.lines().next().unwrap_or_default().into() }
    }
}

impl From<SourceError> for Error {
    fn from(error: SourceError) -> Self {
        match error {
            SourceError::NotFound => Self::NotFound,
            SourceError::Protected => Self::Protected,
            SourceError::NotDownloaded => Self::NotDownloaded,
            SourceError::Unsupported { reason } => Self::Unsupported(reason),
            SourceError::Unreadable { reason } => Self::Io(io::Error::other(reason)),
        }
    }
}
