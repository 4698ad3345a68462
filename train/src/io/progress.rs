//! Progress bars on standard error.

use indicatif::{ProgressBar, ProgressStyle};

/// The bar is drawn only on a terminal, and is cleared when finished.
pub(crate) fn create_progress_bar(description: &str, len: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len} {eta}");
    ProgressBar::new(len as u64)
        .with_prefix(description.to_owned())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
