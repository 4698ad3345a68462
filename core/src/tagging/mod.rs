//! From windows to results: for a file, a pushed track or a live stream.

mod live;
mod model;
mod results;
mod scores;
mod summary;
mod tagger;
mod tempo;
mod track_stream;

pub use live::LiveTagger;
pub(crate) use model::{Model, MoodSource, UserEmbedder};
pub use results::{Analysis, Moment, Outcome, Tagging};
pub use scores::Scores;
pub use tagger::{Options, Tagger};
pub use track_stream::TrackStream;
