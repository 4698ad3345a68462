//! Repeats one workload, for `benches/compare` to time or count. Prints JSON pairs of a name and a
//! median in milliseconds.

mod contention;
mod library;
mod peak;
mod personal;
mod stopwatch;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use ort::session::Session;
use ort::value::TensorRef;
use tunewhen::internal::read_samples;
use tunewhen::{Bundle, Coverage, Kernel, Library, Options, PcmFormat, Tagger};

use stopwatch::Stopwatch;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    work: Workload,
    #[command(flatten)]
    stopwatch: Stopwatch,
    /// A bundle [default: the built-in one]
    #[arg(long, global = true)]
    model: Option<PathBuf>,
    /// [default: the fastest]
    #[arg(long, global = true)]
    kernel: Option<Kernel>,
}

#[derive(Subcommand)]
enum Workload {
    /// Only prints the names of this processor's kernels, fastest first
    Kernels,
    /// The built-in model
    Load,
    /// The audio network, on one window
    Network,
    /// The same in ONNX Runtime, whose library `ORT_DYLIB_PATH` names
    OnnxRuntime { file: PathBuf },
    /// A track
    Tag {
        file: PathBuf,
        #[arg(long)]
        whole: bool,
    },
    /// Only decoding all of a track
    Decode { file: PathBuf },
    /// Listening to 48 kHz stereo, in chunks of 20 ms
    Live { seconds: usize },
    /// A billion int8 products in the kernel's own instructions, with no loads
    Peak,
    /// Queries a library of synthetic tracks and plays, which is made if it is not at this path
    Library { file: PathBuf, tracks: usize },
    /// Personal playlists, the radio and mixes, on a synthetic library that is made if it is not at this path
    Personal { file: PathBuf, tracks: usize },
    /// Playlists from an existing library, while it scans `directory`, imports `history` and erases
    Contention { file: PathBuf, history: PathBuf, directory: PathBuf },
    /// Scans a directory into a library
    Scan { file: PathBuf, directory: PathBuf },
}

fn generate_noise(len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..len).map(|_| random.f32() - 0.5).collect()
}

fn main() -> Result<()> {
    let Arguments { work, mut stopwatch, model, kernel } = Arguments::parse();
    let (bundle, kernel) =
        (model.map_or_else(Bundle::embedded, Bundle::open)?, kernel.unwrap_or_else(Kernel::best));
    let mels = generate_noise(bundle.weights.audio.inputs[0].len());
    let tagger = Tagger::with_bundle(bundle, kernel)?;
    match work {
        Workload::Kernels => {
            println!("{:?}", Kernel::available().map(Kernel::name).collect::<Vec<_>>());
            return Ok(());
        }
        Workload::Load => stopwatch.time("load", Tagger::new)?,
        Workload::Network => stopwatch.time(kernel.name(), || tagger.embed(&mels))?,
        Workload::OnnxRuntime { file } => {
            let environment = ort::init().with_telemetry(false).build()?;
            let builder = Session::builder(&environment)?.with_intra_threads(1);
            let mut session = builder.map_err(ort::Error::<()>::from)?.commit_from_file(file)?;
            let shape = session.inputs()[0]
                .dtype()
                .tensor_shape()
                .context("the model's first input must be a tensor")?
                .clone();
            stopwatch.time("run", || {
                let input = TensorRef::from_array_view((shape.clone(), &mels[..]))?;
                session.run(ort::inputs![input]).map(drop)
            })?;
        }
        Workload::Tag { file, whole } => {
            let coverage = if whole { Coverage::Whole } else { Coverage::Excerpts };
            let options = Options { coverage, ..Options::default() };
            stopwatch.time("tag", || tagger.tag_path(&file, options))?;
        }
        Workload::Decode { file } => {
            stopwatch.time("decode", || read_samples(File::open(&file)?, |_, _| Ok(())))?;
        }
        Workload::Live { seconds } => {
            let mut live = tagger.live(PcmFormat { sample_rate_hz: 48_000, channels: 2 })?;
            let second: Vec<i16> =
                generate_noise(96_000).iter().map(|x| (x * 20_000.0) as i16).collect();
            stopwatch.time("live", || {
                let mut chunks = second.chunks(1_920).cycle().take(50 * seconds);
                chunks.try_for_each(|chunk| live.push(chunk).map(drop))
            })?;
        }
        Workload::Peak => stopwatch.time(kernel.name(), || peak::run_billion_products(kernel))?,
        Workload::Library { file, tracks } => {
            library::time_operations(&mut stopwatch, &file, tracks)?
        }
        Workload::Personal { file, tracks } => {
            personal::time_operations(&mut stopwatch, &file, tracks)?
        }
        Workload::Contention { file, history, directory } => {
            let library = Library::open(file, tagger)?;
            contention::time_playlists(&mut stopwatch, &library, &history, directory)?;
        }
        Workload::Scan { file, directory } => {
            let (library, directories) = (Library::open(file, tagger)?, [directory]);
            stopwatch.time("scan", || library.scan(&directories, Default::default()))?;
        }
    }
    println!("{}", serde_json::to_string(&stopwatch.medians_ms)?);
    Ok(())
}
