//! How callers name a track, and what the library says of one.

use std::fmt;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::audio::{Metadata, Part};

/// How a caller names a track.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TrackId {
    /// A file that a scan found.
    Path(PathBuf),
    /// A track that an app added.
    App(String),
}

/// What the library knows of one track.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Track {
    /// Its path, or the app's id.
    pub id: TrackId,
    /// Stays the same when the file is moved, renamed or retagged.
    pub number: i64,
    /// Equal for the copies and encodings of one recording, which share their plays and lessons.
    /// It changes when a scan finds that two recordings are one.
    pub recording: i64,
    /// Its tempo is the stated one, or else the estimate.
    pub metadata: Metadata,
    /// `None` if it has not been analysed.
    pub duration_s: Option<f64>,
    /// The RMS level of its audible windows, in dBFS.
    pub loudness_db: Option<f32>,
    /// `None` if it is silent, too short, not music or unreadable, or has been analysed only in
    /// another embedding space.
    pub embedding: Option<Vec<f32>>,
    /// The last scan of its directory did not find it.
    pub missing: bool,
    /// Why it could not be read.
    pub error: Option<String>,
}

impl TrackId {
    /// For a track of a CUE sheet, what a player should play. It reads the sheet.
    pub fn part(&self) -> Option<Part> {
        let Self::Path(path) = self else { return None };
        Part::of(path).ok()?
    }

    /// The ids under which a scan may have stored this track, the likeliest first. For a path, those
    /// are its absolute form, its Unicode normal forms, and the target of its symbolic links.
    pub(crate) fn list_spellings(&self) -> impl Iterator<Item = Self> {
        let (first, path) = match self {
            Self::Path(path) => (Self::Path(resolve_path(path)), Some(path)),
            Self::App(_) => (self.clone(), None),
        };
        let alternatives =
            path.into_iter().flat_map(|path| list_equivalent_paths(&resolve_path(path)));
        std::iter::once(first).chain(alternatives.map(Self::Path))
    }

    pub(crate) fn to_key(&self) -> Vec<u8> {
        match self {
            Self::Path(path) => get_path_key(path),
            Self::App(id) => [b"a", id.as_bytes()].concat(),
        }
    }

    pub(crate) fn from_key(key: &[u8]) -> Self {
        match key {
            [b'f', path @ ..] => Self::Path(path_from_bytes(path)),
            _ => Self::App(String::from_utf8_lossy(key.get(1..).unwrap_or_default()).into()),
        }
    }
}

impl fmt::Display for TrackId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(formatter),
            Self::App(id) => id.fmt(formatter),
        }
    }
}

fn list_equivalent_paths(path: &Path) -> Vec<PathBuf> {
    let canonical = path.canonicalize().ok();
    let normal_forms = path
        .to_str()
        .filter(|text| !text.is_ascii())
        .map(|text| [text.nfc().collect::<String>(), text.nfd().collect()]);
    let mut paths: Vec<PathBuf> = normal_forms.into_iter().flatten().map(PathBuf::from).collect();
    // A normal form can name another file.
    paths.retain(|other| canonical.is_none() || canonical == other.canonicalize().ok());
    paths.extend(canonical);
    paths
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

pub(crate) fn get_path_key(path: &Path) -> Vec<u8> {
    [b"f", path.as_os_str().as_encoded_bytes()].concat()
}

/// Absolute, and without `.` or `..`. Links are not resolved: they cannot be once a drive is
/// unplugged, and a track's name must not depend on that.
pub(crate) fn resolve_path(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        if part == std::path::Component::ParentDir {
            if resolved.is_symlink() {
                resolved = resolved.canonicalize().unwrap_or(resolved);
            }
            resolved.pop();
        } else {
            resolved.push(part);
        }
    }
    resolved
}
