//! From an encoded file to front-end windows, decoding only the parts that are needed.

mod codec;
mod container;
mod cue;
mod directory;
mod errors;
mod extensions;
mod file;
mod inspect;
mod length;
mod metadata;
mod packet;
mod provider;
pub(crate) mod reading;
mod source;
mod splice;
mod tags;
mod track;
mod windows;

pub(crate) use cue::SheetCache;
pub(crate) use cue::open_track;
pub use cue::{Part, cue_tracks};
pub use directory::audio_files;
pub(crate) use extensions::has_audio_extension;
pub(crate) use inspect::{Inspection, inspect};
pub use length::Length;
pub(crate) use length::{DURATION_TOLERANCE_S, durations_match};
pub use metadata::Metadata;
pub use provider::{Chunk, Decoder, Provider, Reader, seek_position};
pub use reading::Coverage;
pub(crate) use windows::Plan;

/// Increment it when a decoder can read files that it rejected before, so that scans retry them.
pub(crate) const DECODER_REVISION: u32 = 3;
