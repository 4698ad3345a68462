//! The on-device latency benchmark.

use std::time::Duration;

use tunewhen::Kernel;
use tunewhen::latency::{self, Cores, Settings};

use crate::convert::{check_non_negative, to_json};
use crate::error::{Result, run_guarded};
use crate::job::NativeJob;

#[uniffi::remote(Enum)]
pub enum Cores {
    Any,
    Big,
    Little,
}

/// The parameters of a benchmark run.
#[derive(uniffi::Record)]
pub struct BenchmarkSettings {
    /// The device name in the report.
    #[uniffi(default)]
    pub device_name: Option<String>,
    /// The contents of an audio file. Defaults to a synthetic WAV file.
    #[uniffi(default)]
    pub track: Option<Vec<u8>>,
    /// The path of the bundle to benchmark. Defaults to the built-in bundle.
    #[uniffi(default)]
    pub bundle_path: Option<String>,
    /// One of `availableKernels()`. Defaults to the fastest.
    #[uniffi(default)]
    pub kernel: Option<String>,
    /// Only Android can pin the benchmark to big or little cores.
    #[uniffi(default)]
    pub cores: Option<Cores>,
    /// The measurement time per stage.
    #[uniffi(default = 1000)]
    pub stage_ms: i32,
    /// The duration of the final full-load phase, which detects thermal throttling.
    #[uniffi(default = 60000)]
    pub sustained_ms: i32,
}

/// The result of a benchmark run.
#[derive(uniffi::Record)]
pub struct BenchmarkReport {
    /// The report in the format of `tunewhen bench --json`.
    pub json: String,
    /// A table, for a monospaced font.
    pub text: String,
    /// True if the network's output equals the reference output.
    pub matches_reference: bool,
}

/// The instruction sets that this processor can run, fastest first.
#[uniffi::export]
pub fn available_kernels() -> Vec<String> {
    Kernel::available().map(|kernel| kernel.name().into()).collect()
}

/// Measures the latency of each stage.
#[uniffi::export]
pub fn native_benchmark(settings: BenchmarkSettings, job: &NativeJob) -> Result<BenchmarkReport> {
    let to_duration = |name: &str, ms: i32| check_non_negative(name, ms).map(Duration::from_millis);
    run_guarded(|| {
        let report = latency::measure(&Settings {
            device_name: settings.device_name.as_deref(),
            model: settings.bundle_path.as_ref().map(AsRef::as_ref),
            kernel: settings.kernel.as_deref().map_or(Ok(Kernel::best()), str::parse)?,
            cores: settings.cores.unwrap_or(Cores::Any),
            track: settings.track.as_deref(),
            time_per_stage: to_duration("stageMs", settings.stage_ms)?,
            sustained: to_duration("sustainedMs", settings.sustained_ms)?,
            job: Some(&job.0),
        })?;
        let matches_reference = report.matches_reference;
        Ok(BenchmarkReport { json: to_json(&report)?, text: report.to_string(), matches_reference })
    })
}
