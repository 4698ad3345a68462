//! Counts of what each filtering step dropped.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub steps: Vec<Step>,
    /// Histograms: element `n` counts the pairs, or tracks, with `n` contexts before filtering.
    pub contexts_per_pair: Vec<usize>,
    pub contexts_per_track: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    #[serde(rename = "what")]
    pub description: String,
    pub unit: String,
    pub dropped: usize,
    #[serde(rename = "left")]
    pub remaining: usize,
}

impl Summary {
    pub(crate) fn record_step(
        &mut self,
        description: impl Into<String>,
        unit: &str,
        previous_count: usize,
        remaining: usize,
    ) -> Result<()> {
        let description = description.into();
        eprintln!(
            "dataset: {description}: dropped {} {unit}, leaving {remaining}",
            previous_count - remaining
        );
        ensure!(
            remaining > 0,
            "expected some {unit} to remain after dropping {description}; got 0 of {previous_count}"
        );
        self.steps.push(Step {
            description,
            unit: unit.into(),
            dropped: previous_count - remaining,
            remaining,
        });
        Ok(())
    }
}
