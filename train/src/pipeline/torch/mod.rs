//! Trains and exports the papers' networks, on libtorch.

mod architectures;
mod bundling;
mod contexts;
mod export;
mod fit;
mod inputs;
mod lower;
mod moods;
mod network;
mod optimiser;
mod predict;
pub(crate) mod probe;
mod training;

use anyhow::Result;

use crate::pipeline::catalogue::Catalogue;
use crate::pipeline::dataset::Dataset;
use crate::pipeline::listening::{Listening, read_feedback};
use crate::pipeline::results::Results;
use crate::pipeline::run::Run;
use training::{TrainingContext, select_device};

pub(crate) fn train(
    run: &Run,
    dataset: Option<&Dataset>,
    listening: Option<&Listening>,
    exports: bool,
) -> Result<Results> {
    let config = &run.config;
    let training_context = TrainingContext {
        run,
        device: select_device(config.device)?,
        catalogue: Catalogue::read(&config.data)?,
        base: config.load_base_bundle()?,
        listening,
        plays: config.data.plays.as_ref().map(|_| read_feedback(config)).transpose()?,
    };
    let mut results = Results {
        device: format!("{:?}", training_context.device).to_uppercase(),
        ..Results::default()
    };
    eprintln!("training on {}", results.device);
    let mut exporter = exports.then(|| export::Exporter::new(&training_context)).transpose()?;
    if let Some(dataset) = dataset {
        contexts::train_context_models(
            &training_context,
            dataset,
            exporter.as_mut(),
            &mut results,
        )?;
    }
    results.moods = moods::train_mood_models(&training_context, exporter.as_mut())?;
    results.exports = exporter.map_or(Ok(Vec::new()), export::Exporter::finish)?;
    Ok(results)
}
