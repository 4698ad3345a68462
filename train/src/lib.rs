//! Trains, evaluates and exports tunewhen's models on a workstation.
//!
//! There are two pipelines. `pipeline` trains on a user's data, and `default_model` builds the
//! built-in bundles. They share `export`, `musicnn`, `public_data` and `synthetic`, and the leaf
//! modules `als`, `stats` and `io`. The public items are the entry points of the commands.
#![warn(missing_docs, unreachable_pub)]

mod als;
mod default_model;
mod export;
mod io;
mod musicnn;
mod pipeline;
mod public_data;
mod stats;
mod synthetic;

pub use default_model::evaluation::evaluate_bundle;
pub use default_model::recipe::{build_default_bundle, build_open_bundle, export_musicnn_onnx};
pub use io::files::write_bytes;
pub use pipeline::config::get_preset;
pub use pipeline::metrics::score_predictions;
pub use pipeline::project::{LastStage, Project};
pub use pipeline::study::write_study;
#[cfg(feature = "torch")]
pub use pipeline::torch::probe::{ProbeArguments, run_probe};
pub use public_data::DataDirectory;
pub use synthetic::plays::{PlaysArguments, generate_plays};
pub use synthetic::{DatasetArguments, generate_dataset};
