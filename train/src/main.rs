//! The trainer's command line: parses arguments and calls the library.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tunewhen::Bundle;
use tunewhen_train::{self as train, DataDirectory, LastStage, Project};

#[derive(Parser)]
#[command(name = "tunewhen-train", version, about)]
enum Command {
    /// Generate a small data set, and take it through every stage
    QuickStart(train::DatasetArguments),
    /// Do every stage that is not done yet: dataset, ALS, training, export and report
    Run(Project),
    /// Only turn playlists into pairs
    Dataset(Project),
    /// Stop after factorising the plays
    Als(Project),
    /// Train and report, with no export
    Train(Project),
    /// Print a preset: papers, which describes every setting, contexts, moods, fast or generated
    Preset { name: String },
    /// Evaluate any system's predictions
    Score {
        /// song_id, user_id, and 0 or 1 for each label
        #[arg(long, value_name = "CSV")]
        truth: PathBuf,
        /// The same pairs and labels, in any order, with scores
        #[arg(long, value_name = "CSV")]
        scores: PathBuf,
        /// A score of this or more predicts its label
        #[arg(long, default_value_t = 0.5, allow_negative_numbers = true)]
        threshold: f64,
        #[arg(long)]
        json: bool,
    },
    /// Write synthetic audio, playlists, plays and mood labels, and a config file for them
    Generate(train::DatasetArguments),
    /// Write a large synthetic file of plays
    GeneratePlays(train::PlaysArguments),
    /// Lay 4Q and HetRec out for training, with a config file for each comparison
    Study {
        #[arg(value_name = "DIR")]
        directory: PathBuf,
        #[command(flatten)]
        data: DataDirectory,
    },
    /// Rebuild the default bundle from musicnn and public data
    DefaultModel {
        #[command(flatten)]
        data: DataDirectory,
        /// The bundle to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Rebuild the open bundle, which has no part fitted on research-only data
    OpenModel {
        #[command(flatten)]
        data: DataDirectory,
        /// A directory of freely licensed tracks to calibrate on
        #[arg(long, value_name = "DIR")]
        music: PathBuf,
        /// The bundle to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Measure the quality of a bundle made by `default-model` or `open-model`
    Evaluate {
        #[command(flatten)]
        data: DataDirectory,
        /// The bundle [default: the embedded one]
        #[arg(long, value_name = "FILE")]
        model: Option<PathBuf>,
        /// A directory of whole tracks, on which to compare excerpts with reading everything
        #[arg(long, value_name = "DIR")]
        tracks: Option<PathBuf>,
        /// Measure only personal ranking, the radio and similarity
        #[arg(long, conflicts_with = "tracks")]
        personal: bool,
    },
    /// Write the default model's pruned float network as ONNX
    Onnx {
        #[command(flatten)]
        data: DataDirectory,
        /// Keep the dead filters, as musicnn was published
        #[arg(long)]
        unpruned: bool,
        /// The file to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    #[cfg(feature = "torch")]
    #[command(hide = true)]
    Probe(train::ProbeArguments),
}

fn main() -> ExitCode {
    let Err(error) = execute_command(Command::parse()) else { return ExitCode::SUCCESS };
    // Messages quote the contents of files.
    eprintln!(
        "error: {}",
        format!("{error:#}").replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
    );
    ExitCode::FAILURE
}

fn execute_command(command: Command) -> Result<()> {
    match command {
        Command::QuickStart(data) => {
            Project { config: train::generate_dataset(&data)?, output: None }.run(LastStage::Export)
        }
        Command::Run(project) => project.run(LastStage::Export),
        Command::Dataset(project) => project.run(LastStage::Dataset),
        Command::Als(project) => project.run(LastStage::Als),
        Command::Train(project) => project.run(LastStage::Train),
        Command::Preset { name } => Ok(write!(io::stdout(), "{}", train::get_preset(&name)?)?),
        Command::Score { truth, scores, threshold, json } => {
            let text = train::score_predictions(&truth, &scores, threshold, json)?;
            Ok(write!(io::stdout(), "{text}")?)
        }
        Command::Generate(data) => {
            train::generate_dataset(&data).map(|config| println!("{}", config.display()))
        }
        Command::GeneratePlays(arguments) => train::generate_plays(&arguments),
        Command::Study { directory, data } => train::write_study(&data, &directory),
        Command::DefaultModel { data, output } => {
            save_output(&output, &train::build_default_bundle(&data)?.to_bytes()?)
        }
        Command::OpenModel { data, music, output } => {
            save_output(&output, &train::build_open_bundle(&data, &music)?.to_bytes()?)
        }
        Command::Evaluate { data, model, tracks, personal } => train::evaluate_bundle(
            &data,
            model.map_or_else(Bundle::embedded, Bundle::open)?,
            tracks.as_deref(),
            personal,
        ),
        Command::Onnx { data, unpruned, output } => {
            save_output(&output, &train::export_musicnn_onnx(&data, unpruned)?)
        }
        #[cfg(feature = "torch")]
        Command::Probe(arguments) => train::run_probe(&arguments),
    }
}

fn save_output(path: &Path, bytes: &[u8]) -> Result<()> {
    train::write_bytes(path, bytes)?;
    eprintln!("wrote {} ({} bytes)", path.display(), bytes.len());
    Ok(())
}
