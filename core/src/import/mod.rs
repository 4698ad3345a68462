//! Learns from the playlists and listening histories that other programs write.

mod detection;
mod entry;
mod histories;
mod importer;
mod matcher;
mod playlists;
mod source;
mod table;
mod time;
mod xspf;

pub use importer::{ImportReport, Importer};
pub use time::parse_time;
