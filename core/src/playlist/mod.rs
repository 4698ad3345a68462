//! Playlists, radios and mixes from words, seed tracks and history, and suggestions.
//!
//! A query is resolved to a request, whose terms decide the candidates. The user's preference ranks
//! those, and a selector takes the best under the diversity rules.

mod builder;
mod candidates;
mod diversity;
mod habits;
mod m3u;
mod mix_names;
mod mixes;
mod path;
mod radio;
mod ranking;
mod request;
mod selector;
mod sequencing;
mod similar;
mod steering;
mod suggest;
mod terms;
mod types;
mod words;

pub(crate) use builder::build_playlist;
pub(crate) use habits::suggest_for_time;
pub use m3u::to_m3u8;
pub(crate) use mixes::build_mixes;
pub use mixes::{Mix, MixOptions};
pub use radio::Radio;
pub use similar::{SimilarAlbum, SimilarArtist};
pub(crate) use similar::{find_similar_albums, find_similar_artists};
pub use steering::Feedback;
pub use suggest::Suggestion;
pub(crate) use suggest::suggest_for_tracks;
pub use types::{Length, Pick, Playlist, Query};
