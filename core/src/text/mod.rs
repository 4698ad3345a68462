//! Normalises names, and finds contexts in playlist titles.

mod keywords;
mod names;
mod titles;

pub use keywords::CONTEXT_KEYWORDS;
pub(crate) use names::{ArtistKey, normalise_title};
pub use names::{fold_text, normalise_name};
pub(crate) use titles::list_english_stems;
pub use titles::{find_contexts, title_names_context};
