//! The UniFFI interface for Kotlin and Swift. It converts types and delegates to core.
//!
//! Records, enums and traits are exposed to apps directly. The methods of the `Native…` objects
//! block, so apps use them through the asynchronous wrappers in `android/` and `ios/`. All of them
//! are thread-safe. Integers are signed and times are Unix milliseconds, because Kotlin's unsigned
//! types are inconvenient and `java.time` requires Android 8.
#![cfg(unix)]
#![warn(missing_docs, unreachable_pub)]

mod benchmark;
mod convert;
mod descriptor;
mod discovery;
mod error;
mod job;
mod library;
mod pcm;
mod playlist;
mod profile;
mod provider;
mod radio;
mod results;
mod scan;
mod stream;
mod tagger;
mod track;

pub use benchmark::{BenchmarkReport, BenchmarkSettings, available_kernels, native_benchmark};
pub use descriptor::Descriptor;
pub use discovery::{Mix, SimilarAlbum, SimilarArtist};
pub use error::{SourceError, TunewhenError};
pub use job::NativeJob;
pub use library::NativeLibrary;
pub use pcm::PcmFormat;
pub use playlist::{Pick, Playlist, PlaylistPath, PlaylistQuery, Suggestion};
pub use profile::{ContextSummary, ImportReport, ProfileSummary};
pub use provider::{AudioDecoder, AudioProvider, DecodedPcm};
pub use radio::NativeRadio;
pub use results::{Analysis, Moment, Score, Status, Tagging};
pub use scan::{NativeScanObserver, ScanEvent, ScanReport};
pub use stream::NativeStream;
pub use tagger::{Depth, ModelInfo, ModelSource, NativeTagger};
pub use track::{Track, TrackId, TrackPart};

uniffi::setup_scaffolding!("tunewhen");
