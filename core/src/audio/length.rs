//! Durations, and how much of a truncated file is enough.

use crate::{Error, Result};

/// A truncated file is analysed if it lasts this long...
const SUFFICIENT_S: f64 = 20.0;
/// ...or has this fraction of its stated duration, and lasts at least `MIN_S`.
const SUFFICIENT_FRACTION: f64 = 2.0 / 3.0;
const MIN_S: f64 = 3.0;
/// The difference in duration that codec padding and coarse seeks explain.
pub(crate) const DURATION_TOLERANCE_S: f64 = 0.4;

/// How much audio a file holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Length {
    /// The duration of the audio that is present.
    pub duration_s: f64,
    /// The file ends before its audio does, as after an interrupted download.
    pub truncated: bool,
}

impl Length {
    pub(super) fn from_measurement(found_s: f64, stated_s: Option<f64>, truncated: bool) -> Self {
        // The stated figure leaves out the encoder's padding.
        let stated_s =
            stated_s.filter(|&stated_s| durations_match(found_s, stated_s) && !truncated);
        Self { duration_s: stated_s.unwrap_or(found_s).max(0.0), truncated }
    }

    pub(super) fn ensure_sufficient(self, stated_s: Option<f64>) -> Result<Self> {
        let Self { duration_s, truncated } = self;
        let needed_s = (SUFFICIENT_FRACTION * stated_s.unwrap_or(0.0)).clamp(MIN_S, SUFFICIENT_S);
        if !truncated || duration_s >= needed_s {
            return Ok(self);
        }
        Err(Error::Truncated(
            match stated_s.filter(|&stated_s| !durations_match(stated_s, duration_s)) {
                Some(stated_s) => format!("it holds {duration_s:.1} s of {stated_s:.1} s"),
                None => format!("it ends after {duration_s:.1} s"),
            },
        ))
    }
}

/// Shorter by more than [`durations_match`] allows.
pub(super) fn is_shorter_than_stated(found_s: f64, stated_s: Option<f64>) -> bool {
    stated_s.is_some_and(|stated_s| found_s < stated_s && !durations_match(found_s, stated_s))
}

/// Whether two durations differ by less than [`DURATION_TOLERANCE_S`].
pub(crate) fn durations_match(one_s: f64, other_s: f64) -> bool {
    (one_s - other_s).abs() < DURATION_TOLERANCE_S
}
