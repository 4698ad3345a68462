//! The JSON part of a bundle.

use serde::{Deserialize, Serialize};

use crate::frontend::FrontEndSettings;
use crate::network::Function;

/// The settings and labels of a bundle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The bundle's display name.
    pub name: String,
    /// How audio becomes the network's input.
    pub front_end: FrontEndSettings,
    /// How many windows stand for a track, unless it is read whole.
    pub excerpts: usize,
    /// The number of values in a track's embedding.
    pub embedding_size: usize,
    /// The size of a user's embedding. All zeros is a user with no history.
    pub user_size: usize,
    /// The outputs of the fusion graph.
    pub contexts: Labels,
    /// The mood labels.
    pub moods: Labels,
    /// The tag labels.
    pub tags: Labels,
    /// The source and terms of each part.
    pub provenance: Vec<Provenance>,
}

/// The outputs of the fusion graph or of a head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Labels {
    /// In the order of the outputs.
    pub names: Vec<String>,
    /// From logits to scores.
    pub activation: Function,
    /// The score from which a label clearly applies.
    pub threshold: f32,
}

/// Where one part of the model came from, and on what terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The part of the model.
    pub part: String,
    /// The data or the network that it came from.
    pub source: String,
    /// The terms of use.
    pub terms: String,
}
