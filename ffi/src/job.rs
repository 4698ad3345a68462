//! Progress and cancellation.

/// A thread-safe handle to monitor or cancel one long-running call.
#[derive(Default, uniffi::Object)]
pub struct NativeJob(pub(crate) tunewhen::Job);

#[uniffi::export]
impl NativeJob {
    /// Creates a job with zero progress.
    #[uniffi::constructor]
    pub fn new() -> Self {
        Self::default()
    }

    /// Requests cancellation.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Returns true if cancellation was requested.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Returns the completed fraction, from 0 to 1.
    pub fn progress(&self) -> f32 {
        self.0.progress()
    }
}
