//! What the library learns of its user, immediately and on the device.
//!
//! Lessons, imported playlists and plays in a context adapt that one context to the user's examples.
//! Plays, skips and ratings give a preference, which orders the tracks within any context.

pub(crate) mod co_occurrence;
pub(crate) mod context_adapter;
mod context_preference;
mod evidence;
mod exposure;
mod fusion;
mod history;
mod personaliser;
mod preference;
mod profile;
mod scorer;
mod summary;
mod taste;
mod user_embedding;
mod user_history;
mod user_taste;

pub(crate) use context_adapter::ContextAdapter;
pub(crate) use evidence::{Evidence, list_context_names, list_user_contexts};
pub use history::Play;
pub(crate) use history::{
    get_now_ms, normalise_context_name, normalise_user_name, record_play, store_lessons,
    store_playlist, store_ratings, undo_lessons,
};
pub use personaliser::Personaliser;
pub(crate) use preference::Preference;
pub use profile::Profile;
pub(crate) use profile::{FORMAT_VERSION, SavedLesson, SavedPlay, SavedPlaylist, SavedTrack};
pub(crate) use scorer::UserScorer;
pub(crate) use summary::summarise_profile;
pub use summary::{ContextSummary, ProfileSummary};
pub(crate) use taste::compute_similarities;

pub use crate::rating::Rating;
