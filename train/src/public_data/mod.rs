//! The public data behind the default model: download and parsing.

mod artist_tags;
mod directory;
mod four_q;
mod hetrec;
mod names;
mod playlists;
pub(crate) mod sets;
mod track_tags;

pub(crate) use artist_tags::ArtistTags;
pub use directory::DataDirectory;
pub(crate) use four_q::FourQ;
pub(crate) use hetrec::{HetRec, HetRecUser};
pub(crate) use names::TrackName;
pub(crate) use playlists::{CONTEXTS, Counts, Playlist, count_contexts, read_playlists};
pub(crate) use track_tags::TrackTags;

use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

/// Names are only matched on their ASCII letters, so invalid UTF-8 is replaced.
fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("reading {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read_csv<Row: DeserializeOwned>(path: &Path) -> Result<Vec<Row>> {
    let text = read_text(path)?;
    let rows: csv::Result<_> = csv::Reader::from_reader(text.as_bytes()).deserialize().collect();
    rows.with_context(|| format!("reading {}", path.display()))
}
