//! Errors, and the containment of panics.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The result of a tunewhen call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message is one line, and names the cause but not the input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file does not exist.
    #[error("no such file")]
    NotFound,
    /// The file cannot be read at present, as when a permission is missing.
    #[error("cannot be read: {0}")]
    Io(io::Error),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// Too much of the file is missing.
    #[error("the file is truncated: {0}")]
    Truncated(String),
    /// The file is malformed.
    #[error("the file is damaged: {0}")]
    Damaged(String),
    /// The format is not supported, or the input is over a limit.
    #[error("{0}")]
    Unsupported(String),
    /// The file has DRM.
    #[error("the file is protected by DRM")]
    Protected,
    /// The track is only in the cloud. Its kind is [`ErrorKind::Protected`] too.
    #[error("the track is only in the cloud")]
    NotDownloaded,
    /// The bundle is invalid.
    #[error("invalid model bundle: {0}")]
    Model(String),
    /// The library's file cannot be used.
    #[error("the library cannot be used: {0}")]
    Library(String),
    /// An argument of the call is invalid.
    #[error("{0}")]
    InvalidArgument(String),
    /// The call's [`Job`](crate::Job) was cancelled.
    #[error("cancelled")]
    Cancelled,
    /// A fault in tunewhen or a decoder, such as a panic.
    #[error("internal error: {0}")]
    Internal(String),
}

/// The category of an [`Error`], without its details.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is documented on the variant of `Error` with its name")]
pub enum ErrorKind {
    NotFound,
    Io,
    Empty,
    Truncated,
    Damaged,
    Unsupported,
    Protected,
    Model,
    Library,
    InvalidArgument,
    Cancelled,
    Internal,
}

/// In the order of the variants. Libraries store these names.
const KIND_NAMES: [(ErrorKind, &str); 12] = [
    (ErrorKind::NotFound, "not-found"),
    (ErrorKind::Io, "io"),
    (ErrorKind::Empty, "empty"),
    (ErrorKind::Truncated, "truncated"),
    (ErrorKind::Damaged, "damaged"),
    (ErrorKind::Unsupported, "unsupported"),
    (ErrorKind::Protected, "protected"),
    (ErrorKind::Model, "model"),
    (ErrorKind::Library, "library"),
    (ErrorKind::InvalidArgument, "invalid-argument"),
    (ErrorKind::Cancelled, "cancelled"),
    (ErrorKind::Internal, "internal"),
];

impl Error {
    /// A stable name for programs to match on, such as `not-found`.
    pub fn kind(&self) -> &'static str {
        KIND_NAMES[ErrorKind::from(self) as usize].1
    }
}

impl From<&Error> for ErrorKind {
    fn from(error: &Error) -> Self {
        match error {
            Error::NotFound => Self::NotFound,
            Error::Io(_) => Self::Io,
            Error::Empty => Self::Empty,
            Error::Truncated(_) => Self::Truncated,
            Error::Damaged(_) => Self::Damaged,
            Error::Unsupported(_) => Self::Unsupported,
            Error::Protected | Error::NotDownloaded => Self::Protected,
            Error::Model(_) => Self::Model,
            Error::Library(_) => Self::Library,
            Error::InvalidArgument(_) => Self::InvalidArgument,
            Error::Cancelled => Self::Cancelled,
            Error::Internal(_) => Self::Internal,
        }
    }
}

impl From<&Failure> for ErrorKind {
    fn from(failure: &Failure) -> Self {
        let entry = KIND_NAMES.iter().find(|(_, name)| *name == failure.kind);
        entry.map_or(Self::Internal, |&(kind, _)| kind)
    }
}

/// An [`Error`] as it is stored and printed.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Failure {
    /// As [`Error::kind`] gives it.
    pub kind: String,
    /// The error's message.
    pub message: String,
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        Self { kind: error.kind().into(), message: error.to_string() }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::NotFound,
            _ => Self::Io(error),
        }
    }
}

/// Returns [`Error::Model`] with the message unless the condition holds.
macro_rules! ensure_model {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Model(format!($($message)+)));
        }
    };
}
pub(crate) use ensure_model;

/// Checks a vector that a caller passed in.
pub(crate) fn ensure_vector(name: &str, values: &[f32], len: usize) -> Result<()> {
    if values.len() == len && values.iter().all(|value| value.is_finite()) {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!(
        "`{name}` must be {len} finite numbers for this model; got {} numbers, of which {} are finite",
        values.len(),
        values.iter().filter(|value| value.is_finite()).count()
    )))
}

/// Runs `operation`, turning a panic into [`Error::Internal`].
pub fn contain_panic<T>(operation: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Err(Error::Internal(text.and_then(|text| text.lines().next()).unwrap_or("panic").into()))
    })
}
