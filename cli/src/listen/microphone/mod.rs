//! The system's audio input.

#[cfg(target_os = "linux")]
mod alsa;
#[cfg(not(target_os = "linux"))]
mod cpal;

use std::time::Duration;

use anyhow::{Result, bail};

#[cfg(target_os = "linux")]
pub use self::alsa::Microphone;
#[cfg(not(target_os = "linux"))]
pub use self::cpal::Microphone;
use crate::text::escape_controls;

const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns the first device whose label contains `name`, ignoring case.
fn select_device<T>(name: &str, devices: impl Iterator<Item = (String, T)>) -> Result<T> {
    let mut labels = Vec::new();
    for (label, device) in devices {
        if label.to_lowercase().contains(&name.to_lowercase()) {
            return Ok(device);
        }
        labels.push(label);
    }
    bail!("--device {name:?} matches no input device; expected a substring of one of {labels:?}")
}

fn print_listening_notice(label: &str) {
    eprintln!("listening to {}; press Ctrl-C to stop", escape_controls(label));
}

fn warn_once_of_overrun(has_warned: &mut bool) {
    if !std::mem::replace(has_warned, true) {
        eprintln!(
            "warning: capture buffer overrun: analysis was too slow, and samples were dropped"
        );
    }
}
