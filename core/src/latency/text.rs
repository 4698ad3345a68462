//! A report for people.

use std::fmt;

use super::{Report, Stage};

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device, kernel, track, cold_start_ms, sustained, .. } = self;
        writeln!(out, "{}, {kernel} kernel, one thread. The track is {track}.\n", device.cpu)?;
        writeln!(out, "stage         per      median ms    p95 ms    p99 ms    runs")?;
        for Stage { name, per, runs, median_ms, p95_ms, p99_ms } in &self.stages {
            writeln!(
                out,
                "{name:<14}{per:<8}{median_ms:>10.3}{p95_ms:>10.3}{p99_ms:>10.3}{runs:>8}"
            )?;
        }
        let percent = 100.0 * self.real_time_factor;
        writeln!(out, "\nA cold start takes {cold_start_ms:.1} ms.")?;
        writeln!(out, "Listening to 48 kHz stereo takes {percent:.3}% of a core.")?;
        let (duration_s, slowdown) = (sustained.duration_s, sustained.slowdown);
        writeln!(
            out,
            "After {duration_s:.0} s of sustained load, a window takes {slowdown:.2}× as long."
        )?;
        if let Some(bytes) = self.peak_memory_bytes {
            writeln!(out, "The process's memory peaked at {:.1} MB.", bytes as f64 / 1e6)?;
        }
        let verdict = if self.matches_reference { "equal" } else { "DIFFER FROM" };
        writeln!(out, "The kernel's results {verdict} the reference's.")
    }
}
