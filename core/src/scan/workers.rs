//! Runs a scan on worker threads, and reports its progress.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::diff::ScanDiff;
use super::discovered::DiscoveredTrack;
use super::scanner::{ScanOutcome, TrackScanner};
use super::throttle::{Heat, throttle};
use crate::sync::lock;
use crate::track::TrackId;
use crate::{Error, Failure, Job, Result, contain_panic};

/// The number of tracks with each result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ScanReport {
    /// New or changed audio.
    pub analysed: usize,
    /// Includes retagged files, since their audio is unchanged.
    pub unchanged: usize,
    /// Known audio under a new path or id.
    pub moved: usize,
    /// Tracks in the scanned directories whose files are absent. They are kept.
    pub missing: usize,
    /// Includes files that failed before and have not changed, which are not read again.
    pub failed: usize,
    /// The scan stopped early.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
}

/// What a scan reports while it runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ScanEvent<'a> {
    /// Counts the tracks that the scan must read.
    Progress {
        /// Read so far.
        done: usize,
        /// To read in all.
        total: usize,
    },
    /// One track failed. The scan continues.
    Failed {
        /// The track.
        track: &'a TrackId,
        /// The cause.
        failure: &'a Failure,
    },
}

/// How a scan runs.
#[derive(Clone, Copy, Default)]
pub struct ScanOptions<'a> {
    /// The number of tracks to analyse at once. 0 counts as 1.
    pub threads: usize,
    /// A cancelled scan returns its report so far, and the next scan resumes from there.
    pub job: Option<&'a Job>,
    /// Receives each event. Calls never overlap.
    pub observer: Option<&'a (dyn Fn(ScanEvent) + Sync)>,
    /// Called before each track.
    pub heat: Option<&'a (dyn Fn() -> Heat + Sync)>,
}

/// The state that the workers share.
struct ScanProgress<'a> {
    report: ScanReport,
    done: usize,
    total: usize,
    options: ScanOptions<'a>,
}

/// Reads the tracks of `diff`. A cancellation while that was computed gives an empty report.
pub(crate) fn run_scan(
    scanner: &TrackScanner,
    diff: Result<ScanDiff>,
    options: ScanOptions,
) -> Result<ScanReport> {
    let diff = match diff {
        Err(Error::Cancelled) => {
            return Ok(ScanReport { cancelled: true, ..ScanReport::default() });
        }
        diff => diff?,
    };
    let report = ScanReport { unchanged: diff.unchanged_count, ..ScanReport::default() };
    let mut progress = ScanProgress { report, done: 0, total: diff.tracks_to_read.len(), options };
    for (track, failure) in diff.failures.iter().take_while(|_| !scanner.job.is_cancelled()) {
        progress.record_failure(track, failure);
    }
    progress.emit_progress();

    let progress = Mutex::new(progress);
    let cancelled = match run_workers(scanner, &diff.tracks_to_read, options, &progress) {
        Ok(()) | Err(Error::Cancelled) => scanner.job.is_cancelled(),
        Err(error) => return Err(error),
    };
    let report = lock(&progress).report;
    Ok(ScanReport { missing: diff.count_missing(scanner.database)?, cancelled, ..report })
}

fn run_workers(
    scanner: &TrackScanner,
    tracks: &[DiscoveredTrack],
    options: ScanOptions,
    progress: &Mutex<ScanProgress>,
) -> Result<()> {
    let (next_index, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let scan_tracks = || {
        let mut last_work_time = Duration::ZERO;
        while !has_failed.load(Ordering::Relaxed)
            && let Some(track) = tracks.get(next_index.fetch_add(1, Ordering::Relaxed))
        {
            options.heat.inspect(|heat| throttle(heat, last_work_time, scanner.job));
            scanner.job.check()?;
            let start_time = Instant::now();
            let outcome = scanner.scan_track(track)?;
            last_work_time = start_time.elapsed();
            lock(progress).record_outcome(&track.id, outcome);
        }
        Ok(())
    };
    let run_worker =
        || contain_panic(scan_tracks).inspect_err(|_| has_failed.store(true, Ordering::Relaxed));
    thread::scope(|scope| {
        let workers: Vec<_> =
            (1..options.threads.min(tracks.len())).map(|_| scope.spawn(run_worker)).collect();
        let own_result = run_worker();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .fold(own_result, Result::and)
    })
}

impl ScanProgress<'_> {
    fn record_outcome(&mut self, track: &TrackId, outcome: ScanOutcome) {
        match outcome {
            ScanOutcome::Analysed => self.report.analysed += 1,
            ScanOutcome::Unchanged => self.report.unchanged += 1,
            ScanOutcome::Moved => self.report.moved += 1,
            ScanOutcome::Failed(error) => self.record_failure(track, &Failure::from(&error)),
        }
        self.done += 1;
        self.emit_progress();
    }

    fn record_failure(&mut self, track: &TrackId, failure: &Failure) {
        self.report.failed += 1;
        self.emit_event(ScanEvent::Failed { track, failure });
    }

    fn emit_progress(&self) {
        let Self { done, total, .. } = *self;
        let fraction = if total == 0 { 1.0 } else { done as f64 / total as f64 };
        self.options.job.inspect(|job| job.advance(fraction));
        self.emit_event(ScanEvent::Progress { done, total });
    }

    fn emit_event(&self, event: ScanEvent) {
        self.options.observer.inspect(|observer| observer(event));
    }
}
