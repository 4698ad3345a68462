//! The graphs and heads of a bundle.

use serde::{Deserialize, Serialize};

use crate::math::{FoldIn, dot};
use crate::network::Graph;

/// Every learnt parameter of a bundle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    /// From a window's mels to its embedding.
    pub audio: Graph,
    /// From a track's embedding and a user's to context logits. `None` leaves all contexts to
    /// be learnt from the user.
    pub fusion: Option<Graph>,
    /// `None` if users' embeddings are not made on the device.
    pub item_map: Option<ItemMap>,
    /// From a track's embedding to mood logits.
    pub moods: Head,
    /// From a track's embedding to tag logits.
    pub tags: Head,
    /// The same moods from listening factors. It takes the place of `moods` for each track of a
    /// library that an app has given its own factors.
    pub moods_from_factors: Option<Head>,
    /// From a track's embedding to mood logits. It takes the place of `moods`, which is then empty.
    pub mood_network: Option<Graph>,
    /// From an embedding followed by its texture to a logit for each kind of
    /// sound that is not music. Any above zero means that it gets no scores.
    /// `None` takes all sound for music.
    pub not_music: Option<Graph>,
}

/// What the device needs to fold a user's plays into an embedding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemMap {
    /// From a track's embedding to its listening factors.
    pub graph: Graph,
    /// The constants of the fold-in.
    pub fold_in: FoldIn,
}

/// A linear map from a track's embedding, or its factors, to logits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// `[label][embedding dimension]`.
    pub weights: Vec<f32>,
    /// One for each label.
    pub biases: Vec<f32>,
}

impl Head {
    /// One logit for each label.
    pub fn logits(&self, embedding: &[f32]) -> Vec<f32> {
        let rows = self.weights.chunks_exact(embedding.len()).zip(&self.biases);
        rows.map(|(row, bias)| dot(row, embedding) + bias).collect()
    }

    /// One label's weights and bias.
    pub(crate) fn get_row(&self, label: usize) -> (&[f32], f32) {
        let len = self.weights.len() / self.biases.len();
        (&self.weights[label * len..][..len], self.biases[label])
    }
}
