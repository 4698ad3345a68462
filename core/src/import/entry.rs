//! The records that the parsers produce.

use std::fmt::Display;

use jiff::Timestamp;

use crate::{Error, Result};

/// A track as another program names it.
#[derive(Default)]
pub(super) struct Entry {
    pub(super) location: Option<String>,
    pub(super) artist: Option<String>,
    pub(super) title: Option<String>,
}

pub(super) struct ImportedPlay {
    pub(super) entry: Entry,
    pub(super) at: Timestamp,
    pub(super) skipped: bool,
}

/// Receives each play of a history, in the order of the file.
pub(super) type PlaySink<'a> = &'a mut dyn FnMut(ImportedPlay) -> Result<()>;

pub(super) struct ImportedPlaylist {
    pub(super) title: Option<String>,
    pub(super) entries: Vec<Entry>,
}

impl Entry {
    pub(super) fn from_names(artist: &str, title: &str) -> Self {
        Self {
            location: None,
            artist: Some(artist.trim().into()),
            title: Some(title.trim().into()),
        }
    }

    pub(super) fn describe(&self) -> String {
        let names: Vec<&str> =
            [&self.artist, &self.title].into_iter().flatten().map(String::as_str).collect();
        self.location.clone().unwrap_or_else(|| names.join(" - "))
    }
}

pub(super) fn create_line_error(line: usize, cause: impl Display) -> Error {
    Error::Damaged(format!("line {line}: {cause}"))
}
