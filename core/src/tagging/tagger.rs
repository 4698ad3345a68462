//! The entry points of tagging.

use std::io::{Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use super::model::Model;
use super::summary::Summary;
use super::{Analysis, LiveTagger, Tagging, TrackStream};
use crate::audio::{Decoder, Length, Part, Plan, Provider, Reader, open_track};
use crate::bundle::Manifest;
use crate::error::ensure_vector;
use crate::frontend::WindowSink;
use crate::{Bundle, Coverage, Error, Job, Kernel, PcmFormat, Result};

/// How a track is analysed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// How much of it is read.
    pub coverage: Coverage,
    /// Also keep the result of each window that is read.
    pub timeline: bool,
    /// To follow the call's progress, or cancel it, from another thread.
    pub job: Option<&'a Job>,
}

/// A loaded model. Clones are cheap, and any number of threads can use one at once.
///
/// Every call blocks, and runs on the calling thread alone.
#[derive(Clone)]
pub struct Tagger {
    pub(crate) model: Arc<Model>,
}

impl Tagger {
    /// The default model, on this processor's fastest kernel.
    pub fn new() -> Result<Self> {
        Self::with_bundle(Bundle::embedded()?, Kernel::best())
    }

    /// Validates `bundle`, and prepares it for `kernel`.
    pub fn with_bundle(bundle: Bundle, kernel: Kernel) -> Result<Self> {
        Ok(Self { model: Arc::new(Model::new(bundle, kernel)?) })
    }

    /// The bundle's settings and labels.
    pub fn manifest(&self) -> &Manifest {
        &self.model.manifest
    }

    /// The kernel that it runs on.
    pub fn kernel(&self) -> Kernel {
        self.model.kernel
    }

    /// As [`Bundle::embedding_space`].
    pub fn embedding_space(&self) -> u64 {
        self.model.embedding_space
    }

    /// Tags a regular file, or a [track of a CUE sheet](crate::audio::cue_tracks). The format is told
    /// from the contents, not the name.
    pub fn tag_path(&self, path: impl AsRef<Path>, options: Options) -> Result<Analysis> {
        let (file, part) = open_track(path.as_ref())?;
        self.tag_part(file, part.as_ref(), options)
    }

    /// Tags the contents of a file.
    pub fn tag_bytes(&self, bytes: &[u8], options: Options) -> Result<Analysis> {
        self.tag_reader(Cursor::new(bytes), options)
    }

    /// Tags all of `reader`, from its start. For a descriptor, pass `File::from(owned_fd)`.
    pub fn tag_reader(
        &self,
        reader: impl Read + Seek + Send + Sync,
        options: Options,
    ) -> Result<Analysis> {
        self.tag_part(reader, None, options)
    }

    fn tag_part(
        &self,
        reader: impl Reader,
        part: Option<&Part>,
        options: Options,
    ) -> Result<Analysis> {
        self.summarise(options, |plan, sink| plan.read_file(reader, part, sink))
    }

    /// Tags a track that the platform opens. Its decoder is used only where tunewhen's cannot be.
    pub fn tag_provided(
        &self,
        id: &str,
        provider: &dyn Provider,
        options: Options,
    ) -> Result<Analysis> {
        self.tag_either(provider.open(id)?, None, || provider.decoder(id), options)
    }

    pub(crate) fn tag_either(
        &self,
        file: Option<Box<dyn Reader>>,
        part: Option<&Part>,
        decoder: impl FnOnce() -> Result<Option<Box<dyn Decoder>>>,
        options: Options,
    ) -> Result<Analysis> {
        let decoder_error = match file.map(|file| self.tag_part(file, part, options)) {
            Some(Err(decoder_error @ Error::Unsupported(_))) => Some(decoder_error),
            Some(result) => return result,
            None => None,
        };
        match (decoder(), decoder_error) {
            (Ok(Some(mut decoder)), _) => {
                self.summarise(options, |plan, sink| plan.read_decoded(&mut *decoder, sink))
            }
            // The built-in decoder's error describes the file better.
            (Ok(None) | Err(Error::Unsupported(_)), Some(decoder_error)) => Err(decoder_error),
            (Ok(None), None) => Err(Error::Unsupported("it has no file and no decoder".into())),
            (Err(error), _) => Err(error),
        }
    }

    fn summarise(
        &self,
        options: Options,
        read: impl FnOnce(Plan, WindowSink) -> Result<Length>,
    ) -> Result<Analysis> {
        let default_job = Job::default();
        let job = options.job.unwrap_or(&default_job);
        let excerpts = (options.coverage == Coverage::Excerpts).then_some(self.manifest().excerpts);
        let mut summary = Summary::new(&self.model, options.timeline);
        let plan =
            Plan { settings: &self.manifest().front_end, excerpts, kernel: self.kernel(), job };
        let length = read(plan, &mut |window| summary.add(window))?;
        job.advance(1.0);
        summary.finish(length)
    }

    /// Starts tagging one track whose PCM the caller pushes.
    pub fn track_stream(&self, format: PcmFormat) -> Result<TrackStream> {
        TrackStream::new(&self.model, format)
    }

    /// Starts tagging an endless stream, such as a microphone.
    pub fn live(&self, format: PcmFormat) -> Result<LiveTagger> {
        LiveTagger::new(&self.model, format)
    }

    /// The embedding of one window's mels, `[band][frame]`.
    pub fn embed(&self, mels: &[f32]) -> Result<Vec<f32>> {
        self.model.audio.run(&[mels])
    }

    /// Scores an embedding from any bundle with the same [`Bundle::embedding_space`].
    pub fn score(&self, embedding: &[f32]) -> Result<Tagging> {
        self.model.score(embedding.to_vec(), None)
    }

    /// The same for a user whose embedding is known, with no library.
    pub fn score_for(&self, embedding: &[f32], user: &[f32]) -> Result<Tagging> {
        ensure_vector("user", user, self.manifest().user_size)?;
        self.model.score(embedding.to_vec(), Some(user))
    }
}
