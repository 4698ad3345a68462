use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tunewhen::Kernel;
use tunewhen::latency::{self, Cores, Settings};

use crate::json;
use crate::options::CommonOptions;

/// By default the sustained load runs for this multiple of the time per stage.
const SUSTAINED_STAGES: u32 = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// The track to time [default: a synthetic WAV file]
    file: Option<PathBuf>,
    /// Force an instruction set, such as neon, sdot, avx2 or reference [default: the fastest]
    #[arg(long, value_name = "NAME")]
    kernel: Option<Kernel>,
    /// Pin to the big or the little cores, on Android and Linux
    #[arg(long, value_name = "KIND", default_value = "any")]
    cores: Cores,
    /// Measurement time per stage
    #[arg(long, value_name = "N", default_value_t = 500)]
    milliseconds: u32,
    /// Duration of the final sustained load [default: ten times the time per stage]
    #[arg(long, value_name = "N")]
    sustained_seconds: Option<u32>,
    /// The device name in the report [default: the processor name]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    common: CommonOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let read_file =
        |path: &PathBuf| std::fs::read(path).with_context(|| path.display().to_string());
    let track = arguments.file.as_ref().map(read_file).transpose()?;
    let time_per_stage = Duration::from_millis(arguments.milliseconds.into());
    let sustained = arguments.sustained_seconds.map(|seconds| Duration::from_secs(seconds.into()));
    let report = latency::measure(&Settings {
        device_name: arguments.name.as_deref(),
        model: arguments.common.model.as_deref(),
        kernel: arguments.kernel.unwrap_or_else(Kernel::best),
        cores: arguments.cores,
        track: track.as_deref(),
        time_per_stage,
        sustained: sustained.unwrap_or(SUSTAINED_STAGES * time_per_stage),
        job: None,
    })?;
    if arguments.common.json {
        json::print_record(&report)?;
    } else {
        write!(io::stdout(), "{report}")?;
    }
    ensure!(
        report.matches_reference,
        "the output of kernel `{}` differs from that of `reference`; expected identical output",
        report.kernel
    );
    Ok(ExitCode::SUCCESS)
}
