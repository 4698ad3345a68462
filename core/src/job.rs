//! Lets one thread watch and stop another's long call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(10);

/// Give one to a long call, and keep a reference to it on another thread.
#[derive(Debug, Default)]
pub struct Job {
    cancelled: Arc<AtomicBool>,
    progress_bits: AtomicU32,
}

impl Job {
    /// The call stops within milliseconds, and leaves nothing half done.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// An estimate from 0 to 1, which never falls.
    pub fn progress(&self) -> f32 {
        f32::from_bits(self.progress_bits.load(Ordering::Relaxed))
    }

    /// Fails with [`Error::Cancelled`] once it is.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn advance(&self, share: f64) {
        // Positive floats are ordered as their bits are.
        let share = if share > 0.0 { share.min(1.0) as f32 } else { 0.0 };
        self.progress_bits.fetch_max(share.to_bits(), Ordering::Relaxed);
    }

    /// A child of this job: it is cancelled with it, and has progress of its own.
    pub(crate) fn create_child(&self) -> Self {
        Self { cancelled: Arc::clone(&self.cancelled), ..Self::default() }
    }

    /// Sleeps, unless cancelled.
    pub(crate) fn pause(&self, time: Duration) {
        let start_time = Instant::now();
        while !self.is_cancelled() && start_time.elapsed() < time {
            thread::sleep(POLL.min(time));
        }
    }
}
