//! Predicts when a user would play a track, with its moods and tags, entirely on the device.
//!
//! ```no_run
//! use tunewhen::{Options, Tagger};
//!
//! let tagger = Tagger::new()?;
//! let analysis = tagger.tag_path("song.mp3", Options::default())?;
//! if let Some(tagging) = analysis.outcome.tagging() {
//!     for (context, score) in tagging.contexts.clear() {
//!         println!("{context} {score:.2}");
//!     }
//! }
//! # Ok::<(), tunewhen::Error>(())
//! ```
//!
//! A track passes through [`audio`], [`frontend`], `network` and [`tagging`], in that order.
//! A [`bundle`] holds the model and every setting that those stages follow. A [`library`]
//! stores the results. [`personal`] learns from the user's history, with [`import`], and
//! [`playlist`] draws on both.

#![warn(missing_docs, unreachable_pub)]

pub mod audio;
mod backup;
pub mod bundle;
pub mod capture;
mod csv_dialect;
mod error;
pub mod frontend;
pub mod import;
#[doc(hidden)]
pub mod internal;
mod job;
pub mod latency;
pub mod library;
mod limits;
mod math;
mod network;
pub mod personal;
pub mod playlist;
mod rating;
mod scan;
mod simd;
mod storage;
mod sync;
pub mod tagging;
mod text;
mod track;

pub use audio::Coverage;
pub use bundle::Bundle;
pub use error::{Error, ErrorKind, Failure, Result, contain_panic};
pub use frontend::{PcmEncoding, PcmFormat, Sample};
pub use job::Job;
pub use library::Library;
pub use simd::Kernel;
pub use tagging::{
    Analysis, LiveTagger, Moment, Options, Outcome, Scores, Tagger, Tagging, TrackStream,
};
