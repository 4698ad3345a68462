//! One file that holds a model: its manifest, its two graphs and its heads.
//!
//! | bytes | content |
//! | --- | --- |
//! | 8 | `TUNEWHEN` |
//! | 4 | format version, little-endian |
//! | 8 | XXH3-64 of all that follows, little-endian |
//! | to the first newline | the [`Manifest`], as JSON |
//! | the rest | the weights, in postcard |

mod manifest;
pub(crate) mod weights;

use std::path::Path;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::ensure_model;
use crate::limits::{ensure_size, read_file};
use crate::math::FoldIn;
use crate::network::Graph;
use crate::{Error, Result};
pub use manifest::{Labels, Manifest, Provenance};
pub(crate) use weights::{Head, Weights};

const MAGIC: &[u8; 8] = b"TUNEWHEN";
const FORMAT_VERSION: u32 = 1;
/// The audio graphs of the built-in bundles: two quantisations of the same float network.
const MUSICNN_IDENTITIES: [u64; 2] = [0xd0c8_4938_c783_8015, 0x2209_42f4_13a8_f327];
const MAX_BUNDLE_MIB: u64 = 256;
const MAX_MANIFEST_BYTES: usize = 4 << 20;

/// A model, as it is stored. [`Tagger::with_bundle`](crate::Tagger::with_bundle) validates and loads it.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    /// Its settings and labels.
    pub manifest: Manifest,
    #[doc(hidden)]
    pub weights: Weights,
}

impl Bundle {
    /// The model that ships with the library.
    pub fn embedded() -> Result<Self> {
        Self::from_bytes(tunewhen_models::DEFAULT_BUNDLE)
    }

    /// The model for commercial use: tags and an embedding, with contexts learnt from the user.
    pub fn embedded_open() -> Result<Self> {
        Self::from_bytes(tunewhen_models::OPEN_BUNDLE)
    }

    /// Reads a bundle of up to 256 MiB.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        match read_file(path.as_ref(), MAX_BUNDLE_MIB) {
            Err(too_large @ Error::Unsupported(_)) => Err(create_model_error(too_large)),
            bytes => Self::from_bytes(&bytes?),
        }
    }

    /// Parses the contents of a bundle file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        ensure_size(bytes.len() as u64, MAX_BUNDLE_MIB).map_err(create_model_error)?;
        let header = bytes.strip_prefix(MAGIC).and_then(|rest| {
            let (version, rest) = rest.split_first_chunk()?;
            let (checksum, body) = rest.split_first_chunk()?;
            Some((u32::from_le_bytes(*version), u64::from_le_bytes(*checksum), body))
        });
        let (version, checksum, body) =
            header.ok_or_else(|| create_model_error("not a tunewhen bundle"))?;
        ensure_model!(
            version == FORMAT_VERSION,
            "its format is version {version}, and this release reads version {FORMAT_VERSION}"
        );
        ensure_model!(checksum == xxh3_64(body), "wrong checksum: damaged or truncated");
        let mut parts = body.splitn(2, |&byte| byte == b'\n');
        let manifest = parts.next().unwrap_or_default();
        ensure_model!(
            manifest.len() <= MAX_MANIFEST_BYTES,
            "the manifest must be at most {MAX_MANIFEST_BYTES} bytes; got {}",
            manifest.len()
        );
        let manifest = serde_json::from_slice(manifest).map_err(create_model_error)?;
        let weights =
            postcard::from_bytes(parts.next().unwrap_or_default()).map_err(create_model_error)?;
        Ok(Self { manifest, weights })
    }

    /// The contents of its bundle file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut body = serde_json::to_vec(&self.manifest).map_err(create_model_error)?;
        body.push(b'\n');
        postcard::to_extend(&self.weights, &mut body).map_err(create_model_error)?;
        let (version, checksum) = (FORMAT_VERSION.to_le_bytes(), xxh3_64(&body).to_le_bytes());
        Ok([MAGIC.as_slice(), &version, &checksum, &body].concat())
    }

    /// A hash of the front end and the audio graph. Bundles with the same identity give exactly the
    /// same embeddings, whatever their heads.
    pub fn audio_identity(&self) -> Result<u64> {
        compute_identity(&(&self.manifest.front_end, &self.weights.audio))
    }

    /// Bundles with the same embedding space can score each other's embeddings. It equals
    /// [`Self::audio_identity`], except that the built-in bundles share one space.
    pub fn embedding_space(&self) -> Result<u64> {
        let identity = self.audio_identity()?;
        Ok(if MUSICNN_IDENTITIES.contains(&identity) { MUSICNN_IDENTITIES[0] } else { identity })
    }

    /// Fails if any weight or setting is NaN or infinite.
    pub(crate) fn ensure_finite(&self) -> Result<()> {
        let Self { manifest, weights } = self;
        let graphs = [
            ("audio", Some(&weights.audio)),
            ("fusion", weights.fusion.as_ref()),
            ("item_map", weights.item_map.as_ref().map(|map| &map.graph)),
            ("mood_network", weights.mood_network.as_ref()),
            ("not_music", weights.not_music.as_ref()),
        ];
        let heads = [
            ("moods", Some(&weights.moods)),
            ("tags", Some(&weights.tags)),
            ("moods_from_factors", weights.moods_from_factors.as_ref()),
        ];
        let fold_in = weights.item_map.iter().map(|map| &map.fold_in).flat_map(|fold_in| {
            let FoldIn { gram, confidence, max_total_confidence, half_life_days } = fold_in;
            [gram, &[*confidence, *max_total_confidence, *half_life_days][..]].concat()
        });
        let thresholds = [&manifest.contexts, &manifest.moods, &manifest.tags].map(|l| l.threshold);
        let level = &manifest.front_end.level;
        let parts = [
            ("fold_in", fold_in.collect()),
            ("threshold", thresholds.into()),
            ("level", level.reference_db.into_iter().chain([level.silence_db]).collect()),
        ];
        let graphs = graphs.map(|(name, graph)| (name, graph.map(Graph::list_floats)));
        let heads =
            heads.map(|(name, head)| (name, head.map(|h| [&h.weights[..], &h.biases].concat())));
        let optional_parts =
            graphs.into_iter().chain(heads).filter_map(|(name, v)| Some((name, v?)));
        for (name, values) in optional_parts.chain(parts) {
            if let Some(value) = values.iter().find(|value| !value.is_finite()) {
                return Err(create_model_error(format!(
                    "every value of `{name}` must be finite; got {value}"
                )));
            }
        }
        Ok(())
    }

    /// Bundles with the same identity give an embedding the same stored scores.
    pub(crate) fn fusion_identity(&self) -> Result<u64> {
        compute_identity(&(
            self.manifest.contexts.activation,
            &self.weights.fusion,
            &self.weights.mood_network,
        ))
    }
}

fn compute_identity(parts: &impl Serialize) -> Result<u64> {
    Ok(xxh3_64(&postcard::to_vec(parts).map_err(create_model_error)?))
}

fn create_model_error(message: impl ToString) -> Error {
    Error::Model(message.to_string())
}
