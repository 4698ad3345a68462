//! The library's SQLite file. No other module contains SQL.
//!
//! [`Database`] owns the connections, and lends a [`Reader`] or a [`Writer`] for one transaction.
//! Each table's file adds its queries to those two. `migrations/0002.sql` and the later
//! migrations document the schema.

mod change_log;
mod columns;
mod connection;
mod database;
mod encoding;
mod erase;
mod fingerprints;
mod history_index;
mod index_loader;
mod lessons;
mod migrations;
mod playlists;
mod plays;
mod projection;
mod radios;
mod ratings;
mod recordings;
mod stored_track;
mod track_index;
mod tracks;
mod users;

pub(crate) use columns::{LessonState, Origin, Presence, RadioId, RecordingId, TrackRow, UserId};
pub(crate) use connection::{Reader, Writer};
pub(crate) use database::Database;
pub(crate) use erase::EraseScope;
pub(crate) use history_index::{HistoryIndex, TrackHistory};
pub(crate) use lessons::StoredLesson;
pub(crate) use playlists::StoredPlaylist;
pub(crate) use plays::{PlayTotal, StoredPlay};
pub(crate) use radios::RadioEntry;
pub(crate) use ratings::StoredRating;
pub(crate) use stored_track::{
    ContentHash, FileStamp, Freshness, HistoryTrack, NewAnalysis, ScanEntry, StoredTrack,
    TrackState,
};
pub(crate) use track_index::{Artists, TrackIndex};
pub(crate) use tracks::TrackNames;
