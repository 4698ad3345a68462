//! Times each stage on this device, on one thread. The command line and the apps share it.

mod cores;
mod device;
mod signal;
mod text;
mod timer;

use std::io::Cursor;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::audio::{Plan, Reader};
use crate::frontend::{FrontEnd, Window};
use crate::{Bundle, Error, Job, Kernel, Options, Result, Tagger, contain_panic};
pub use cores::Cores;
pub use device::Device;
use signal::{FORMAT, SyntheticTrack};
use timer::Timer;
pub use timer::{Stage, Sustained};

const STAGES: u32 = 7;

/// What the benchmark measures, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    /// What to call the device in the report.
    pub device_name: Option<&'a str>,
    /// A bundle to time in place of the built-in one.
    pub model: Option<&'a Path>,
    /// The kernel to time.
    pub kernel: Kernel,
    /// The cores to pin the thread to.
    pub cores: Cores,
    /// The contents of an audio file. Without one, the track is a WAV file, which is the quickest
    /// kind to decode.
    pub track: Option<&'a [u8]>,
    /// How long each stage is repeated.
    pub time_per_stage: Duration,
    /// How long to run continuously at the end, to see whether the device slows as it heats.
    pub sustained: Duration,
    /// To follow the benchmark's progress, or cancel it, from another thread.
    pub job: Option<&'a Job>,
}

impl Default for Settings<'_> {
    fn default() -> Self {
        Self {
            device_name: None,
            model: None,
            kernel: Kernel::best(),
            cores: Cores::Any,
            track: None,
            time_per_stage: Duration::from_millis(500),
            sustained: Duration::from_secs(5),
            job: None,
        }
    }
}

/// The result of the benchmark.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The version of tunewhen.
    pub version: &'static str,
    /// The device.
    pub device: Device,
    /// The bundle's name.
    pub model: String,
    /// The kernel's name.
    pub kernel: &'static str,
    /// The cores that the thread was pinned to.
    pub cores: Cores,
    /// Whether the kernel's embedding equals the plain reference kernel's.
    pub matches_reference: bool,
    /// What the stages that are timed per track read.
    pub track: String,
    /// From loading the model to the first window's scores, timed once, before all else.
    pub cold_start_ms: f64,
    /// The times of each stage.
    pub stages: Vec<Stage>,
    /// The share of one core that listening to 48 kHz stereo takes.
    pub real_time_factor: f64,
    /// The times under continuous load.
    pub sustained: Sustained,
    /// Of the whole process since it began, and so of any app around the library.
    pub peak_memory_bytes: Option<u64>,
}

/// Stages that are timed per window run on a synthetic signal.
pub fn measure(settings: &Settings) -> Result<Report> {
    // A thread of its own, so that the caller's is not left pinned.
    let pinned = || {
        contain_panic(|| settings.cores.pin().and_then(|()| measure_on_current_thread(settings)))
    };
    thread::scope(|scope| scope.spawn(pinned).join())
        .unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}

fn measure_on_current_thread(settings: &Settings) -> Result<Report> {
    let Settings { kernel, time_per_stage, sustained, .. } = *settings;
    let default_job = Job::default();
    let job = settings.job.unwrap_or(&default_job);
    let planned = time_per_stage.saturating_mul(STAGES).saturating_add(sustained);
    let mut timer = Timer::new(job, time_per_stage, planned);

    let second = signal::generate_sweep();
    let start_time = Instant::now();
    let bundle = settings.model.map_or_else(Bundle::embedded, Bundle::open)?;
    let tagger = Tagger::with_bundle(bundle.clone(), kernel)?;
    let mut live = tagger.live(FORMAT)?;
    while live.push(&second)?.is_empty() {}
    let cold_start_ms = start_time.elapsed().as_secs_f64() * 1e3;

    let bytes = bundle.to_bytes()?;
    timer.time("load", "model", || Tagger::with_bundle(Bundle::from_bytes(&bytes)?, kernel))?;
    let front = &bundle.manifest.front_end;
    let frames = (front.window_s() * f64::from(FORMAT.sample_rate_hz)).round() as usize;
    let pcm: Vec<i16> = second.iter().copied().cycle().take(frames * FORMAT.channels).collect();
    let (mut front_end, mut mels) = (FrontEnd::with_kernel(front, FORMAT, kernel)?, None);
    timer.time("front-end", "window", || {
        front_end.push(&pcm, &mut |window| {
            mels = window.mels;
            Ok(())
        })
    })?;
    let mels = mels.ok_or_else(|| {
        Error::Model("`level.silence_db` must be below the level of the test signal".into())
    })?;
    let embedding = timer.time("network", "window", || tagger.embed(&mels))?;
    timer.time("scores", "track", || tagger.score(&embedding))?;
    timer.time("live", "window", || live.push(&pcm))?;
    let live_ms = timer.stages.last().map_or(0.0, |stage| stage.median_ms);

    let open = || -> Box<dyn Reader> {
        match settings.track {
            Some(bytes) => Box::new(Cursor::new(bytes)),
            None => Box::new(SyntheticTrack::new(&second)),
        }
    };
    let (excerpts, discard) = (Some(bundle.manifest.excerpts), &mut |_: Window| Ok(()));
    let plan = Plan { settings: front, excerpts, kernel, job: &Job::default() };
    let length = timer.time("file-to-mels", "track", || plan.read_file(open(), None, discard))?;
    timer.time("tag", "track", || tagger.tag_reader(open(), Options::default()))?;
    let sustained = timer.time_sustained_load(sustained, || live.push(&pcm))?;

    let reference = Tagger::with_bundle(bundle.clone(), Kernel::reference())?;
    let kind = settings.track.map_or("synthetic WAV", |bytes| {
        infer::get(bytes).map_or("audio", |kind| kind.extension())
    });
    job.advance(1.0);
    Ok(Report {
        version: env!("CARGO_PKG_VERSION"),
        device: Device::detect(settings.device_name),
        model: bundle.manifest.name.clone(),
        kernel: kernel.name(),
        cores: settings.cores,
        matches_reference: reference.embed(&mels)? == embedding,
        track: format!("{:.0} s of {kind}", length.duration_s),
        cold_start_ms,
        stages: timer.stages,
        real_time_factor: live_ms / 1e3 / front.window_s(),
        sustained,
        peak_memory_bytes: device::peak_memory_bytes(),
    })
}
