//! Scans of directories and platform catalogues.

use std::path::PathBuf;
use std::sync::Arc;

use tunewhen::audio::Metadata;
use tunewhen::library::{self, Heat, Listed, ScanOptions};

use crate::convert::{check_non_negative, convert_all, saturate_to_i32};
use crate::error::{Result, TunewhenError, run_guarded};
use crate::job::NativeJob;
use crate::library::NativeLibrary;
use crate::provider::{AudioProvider, ForeignProvider};
use crate::track::TrackId;

/// A track as a platform's catalogue describes it.
#[uniffi::remote(Record)]
#[uniffi(name = "ListedTrack")]
pub struct Listed {
    pub id: String,
    /// The track is rescanned when this field, or any later one, changes.
    #[uniffi(default = 0)]
    pub size_bytes: i64,
    #[uniffi(default = 0)]
    pub modified_ms: i64,
    #[uniffi(default = 0.0)]
    pub duration_s: f64,
    /// Absent fields are filled from the file's tags.
    #[uniffi(default)]
    pub metadata: Metadata,
    /// The file's path, so that imported playlists can match it.
    #[uniffi(default)]
    pub location: Option<String>,
}

#[uniffi::remote(Enum)]
pub enum Heat {
    Normal,
    /// A scan runs at a 25% duty cycle.
    Warm,
    /// A scan pauses.
    Hot,
}

/// The number of tracks with each scan outcome.
#[derive(Clone, Copy, uniffi::Record)]
pub struct ScanReport {
    /// Tracks that were analysed.
    pub analysed: i32,
    /// Tracks that have not changed since the previous scan.
    pub unchanged: i32,
    /// Known tracks that were found at a new location.
    pub moved: i32,
    /// Tracks that were not found. Their plays and lessons are kept.
    pub missing: i32,
    /// Tracks that could not be read.
    pub failed: i32,
}

/// A notification from a running scan.
#[derive(uniffi::Enum)]
pub enum ScanEvent {
    /// Progress through the new and changed tracks.
    Progress {
        /// The number of tracks processed.
        done: i32,
        /// The number of tracks to process.
        total: i32,
    },
    /// One track failed. The scan continues.
    Failed {
        /// The track that failed.
        track: TrackId,
        /// The cause.
        error: TunewhenError,
    },
    /// The last event.
    Finished {
        /// The final counts.
        report: ScanReport,
    },
}

/// The callbacks of a scan.
#[uniffi::export(foreign)]
pub trait NativeScanObserver: Send + Sync {
    /// Receives an event.
    fn on_event(&self, event: ScanEvent);

    /// Returns the device's thermal state.
    fn heat(&self) -> Heat;
}

#[uniffi::export]
impl NativeLibrary {
    /// Scans the audio files in `directories`, recursively.
    pub fn scan_directories(
        &self,
        directories: Vec<String>,
        threads: Option<i32>,
        observer: Arc<dyn NativeScanObserver>,
        job: &NativeJob,
    ) -> Result<ScanReport> {
        let directories: Vec<PathBuf> = convert_all(directories);
        run_scan(threads, &*observer, job, |options| self.0.scan(&directories, options))
    }

    /// Scans `tracks`, and marks other tracks whose ids start with `scope` as missing.
    pub fn scan_catalogue(
        &self,
        scope: String,
        tracks: Vec<Listed>,
        provider: Arc<dyn AudioProvider>,
        threads: Option<i32>,
        observer: Arc<dyn NativeScanObserver>,
        job: &NativeJob,
    ) -> Result<ScanReport> {
        let provider = ForeignProvider(provider, &job.0);
        run_scan(threads, &*observer, job, |options| {
            self.0.scan_catalogue(&scope, &tracks, &provider, options)
        })
    }
}

fn run_scan(
    threads: Option<i32>,
    observer: &dyn NativeScanObserver,
    job: &NativeJob,
    scan: impl FnOnce(ScanOptions) -> tunewhen::Result<library::ScanReport>,
) -> Result<ScanReport> {
    let forward_event = |event: library::ScanEvent| match event {
        library::ScanEvent::Progress { done, total } => {
            observer.on_event(ScanEvent::Progress {
                done: saturate_to_i32(done),
                total: saturate_to_i32(total),
            });
        }
        library::ScanEvent::Failed { track, failure } => {
            let error = TunewhenError::new(failure.into(), failure.message.clone());
            observer.on_event(ScanEvent::Failed { track: track.clone().into(), error });
        }
        _ => {}
    };
    run_guarded(|| {
        // Using half of the cores keeps the app responsive.
        let default_threads =
            std::thread::available_parallelism().map_or(1, |cores| cores.get() / 2);
        let threads = threads
            .map_or(Ok(default_threads), |threads| check_non_negative("threads", threads))?;
        let (job, heat) = (&job.0, || observer.heat());
        let counts = scan(ScanOptions {
            threads,
            job: Some(job),
            observer: Some(&forward_event),
            heat: Some(&heat),
        })?;
        job.check()?;
        let [analysed, unchanged, moved, missing, failed] =
            [counts.analysed, counts.unchanged, counts.moved, counts.missing, counts.failed]
                .map(saturate_to_i32);
        let report = ScanReport { analysed, unchanged, moved, missing, failed };
        observer.on_event(ScanEvent::Finished { report });
        Ok(report)
    })
}
