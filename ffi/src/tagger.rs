//! Loading a model, and tagging single tracks.

use std::sync::Arc;

use tunewhen::{Bundle, Coverage, Kernel, Options, Tagger};

use crate::convert::saturate_to_i32;
use crate::descriptor::Descriptor;
use crate::error::{Result, run_guarded};
use crate::job::NativeJob;
use crate::provider::{AudioProvider, ForeignProvider};
use crate::results::{Analysis, Tagging};

/// The bundle to load.
#[derive(uniffi::Enum)]
pub enum ModelSource {
    /// For research and non-commercial use.
    BuiltIn,
    /// For any use. All of its contexts are learned from the user's feedback.
    BuiltInOpen,
    /// A bundle file.
    BundleFile {
        /// The bundle's path.
        path: String,
    },
    /// A bundle in memory.
    BundleBytes {
        /// The bundle's contents.
        bytes: Vec<u8>,
    },
}

/// The labels and dimensions of a loaded model.
#[derive(uniffi::Record)]
pub struct ModelInfo {
    /// The bundle's name.
    pub name: String,
    /// The context labels.
    pub contexts: Vec<String>,
    /// The mood labels.
    pub moods: Vec<String>,
    /// The tag labels.
    pub tags: Vec<String>,
    /// The length of an audio embedding.
    pub embedding_size: i32,
    /// The length of a user embedding, and of a track's listening factors.
    pub user_size: i32,
    /// The instruction set in use.
    pub kernel: String,
    /// Equal for bundles whose embeddings are interchangeable.
    #[uniffi(default = 0)]
    pub embedding_space: i64,
}

/// How much of a track to read, and to report.
#[derive(Clone, Copy, uniffi::Enum)]
pub enum Depth {
    /// A few windows, distributed across the track.
    Excerpts,
    /// The whole track.
    Whole,
    /// The whole track, with a result for each window.
    Timeline,
}

impl Depth {
    fn to_options(self, job: &NativeJob) -> Options<'_> {
        let coverage =
            if matches!(self, Self::Excerpts) { Coverage::Excerpts } else { Coverage::Whole };
        Options { coverage, timeline: matches!(self, Self::Timeline), job: Some(&job.0) }
    }
}

/// A loaded model.
#[derive(uniffi::Object)]
pub struct NativeTagger(pub(crate) Tagger);

#[uniffi::export]
impl NativeTagger {
    /// Loads a model, with the fastest available kernel.
    #[uniffi::constructor]
    pub fn new(model: ModelSource) -> Result<Self> {
        run_guarded(|| {
            let bundle = match model {
                ModelSource::BuiltIn => Bundle::embedded(),
                ModelSource::BuiltInOpen => Bundle::embedded_open(),
                ModelSource::BundleFile { path } => Bundle::open(path),
                ModelSource::BundleBytes { bytes } => Bundle::from_bytes(&bytes),
            };
            Tagger::with_bundle(bundle?, Kernel::best()).map(Self)
        })
    }

    /// Describes the model.
    pub fn model(&self) -> ModelInfo {
        let manifest = self.0.manifest().clone();
        ModelInfo {
            name: manifest.name,
            contexts: manifest.contexts.names,
            moods: manifest.moods.names,
            tags: manifest.tags.names,
            embedding_size: saturate_to_i32(manifest.embedding_size),
            user_size: saturate_to_i32(manifest.user_size),
            kernel: self.0.kernel().name().into(),
            embedding_space: self.0.embedding_space().cast_signed(),
        }
    }

    /// Tags a file.
    pub fn tag_path(&self, path: String, depth: Depth, job: &NativeJob) -> Result<Analysis> {
        run_guarded(|| self.0.tag_path(path, depth.to_options(job)).map(Into::into))
    }

    /// Tags the contents of a file.
    pub fn tag_bytes(&self, bytes: &[u8], depth: Depth, job: &NativeJob) -> Result<Analysis> {
        run_guarded(|| self.0.tag_bytes(bytes, depth.to_options(job)).map(Into::into))
    }

    /// Tags an open file. The caller retains ownership of the descriptor.
    pub fn tag_descriptor(
        &self,
        file: Descriptor,
        depth: Depth,
        job: &NativeJob,
    ) -> Result<Analysis> {
        run_guarded(|| {
            self.0.tag_reader(file.open_borrowed(&job.0)?, depth.to_options(job)).map(Into::into)
        })
    }

    /// Tags a track that `provider` opens or decodes.
    pub fn tag_provided(
        &self,
        id: String,
        provider: Arc<dyn AudioProvider>,
        depth: Depth,
        job: &NativeJob,
    ) -> Result<Analysis> {
        let provider = ForeignProvider(provider, &job.0);
        run_guarded(|| self.0.tag_provided(&id, &provider, depth.to_options(job)).map(Into::into))
    }

    /// Computes the scores of an audio embedding.
    pub fn score(&self, embedding: Vec<f32>) -> Result<Tagging> {
        run_guarded(|| self.0.score(&embedding).map(Into::into))
    }
}
