//! The stages of a run, in order.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::pipeline::config::Config;
use crate::pipeline::dataset::Dataset;
use crate::pipeline::listening::Listening;

use crate::pipeline::run::Run;

/// A configuration file and the directory of its run.
#[derive(clap::Args)]
pub struct Project {
    /// A TOML file of settings: see `tunewhen-train preset papers`
    pub config: PathBuf,
    /// The run's directory. An interrupted run resumes from its last checkpoint [default: the
    /// config file's path, ending in .run]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
}

/// The last stage to run.
#[derive(Clone, Copy, PartialEq)]
pub enum LastStage {
    /// Turns playlists into pairs.
    Dataset,
    /// Factorises the plays or ratings.
    Als,
    /// Trains the models and writes the report.
    Train,
    /// Also writes bundles and ONNX files.
    Export,
}

impl Project {
    /// Runs every stage up to `last_stage` that is not cached, and prints the output paths.
    pub fn run(self, last_stage: LastStage) -> Result<()> {
        let run = Run::open(
            Config::read(&self.config)?,
            &self.output.unwrap_or(self.config.with_extension("run")),
        )?;

        let dataset = Dataset::load_or_build(&run)?;
        if last_stage == LastStage::Dataset {
            ensure!(dataset.is_some(), "`data.playlists` or `data.pairs` must be set; got neither");
            print_output_path(&run, "dataset");
            return Ok(());
        }
        let listening = Listening::load_or_fit(&run, dataset.as_ref())?;
        if last_stage == LastStage::Als {
            ensure!(listening.is_some(), "`data.plays` or `data.ratings` must be set; got neither");
            print_output_path(&run, "als");
            return Ok(());
        }
        train_and_report(&run, dataset.as_ref(), listening.as_ref(), last_stage)
    }
}

#[cfg(feature = "torch")]
fn train_and_report(
    run: &Run,
    dataset: Option<&Dataset>,
    listening: Option<&Listening>,
    last_stage: LastStage,
) -> Result<()> {
    let results = super::torch::train(run, dataset, listening, last_stage == LastStage::Export)?;
    ensure!(
        !results.contexts.is_empty() || results.moods.is_some(),
        "expected `contexts.models` with `data.playlists` or `data.pairs`, or `moods.models` with `data.mood_labels`; got no model with training data"
    );
    super::report::write_report(run, dataset, listening, &results)?;
    print_output_path(run, "report.html");
    if last_stage == LastStage::Export {
        print_output_path(run, "export");
    }
    let rejected_models: Vec<&str> = results
        .exports
        .iter()
        .filter(|export| export.is_refused)
        .map(|export| &*export.name)
        .collect();
    ensure!(
        rejected_models.is_empty(),
        "no bundle was written for {}: its int8 scores differ from libtorch's by more than `export.max_auc_gap` ({}) or `export.max_mean_score_gap` ({})",
        rejected_models.join(", "),
        run.config.export.max_auc_gap,
        run.config.export.max_mean_score_gap
    );
    Ok(())
}

#[cfg(not(feature = "torch"))]
fn train_and_report(
    _: &Run,
    _: Option<&Dataset>,
    _: Option<&Listening>,
    _: LastStage,
) -> Result<()> {
    anyhow::bail!(
        "this build has no libtorch: `cargo xtask train` sets it up, and runs the trainer with it"
    )
}

fn print_output_path(run: &Run, name: &str) {
    println!("{}", run.directory.join(name).display());
}
