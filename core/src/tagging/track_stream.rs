//! Tags one track from pushed PCM.

use std::sync::Arc;

use super::Analysis;
use super::model::Model;
use super::summary::Summary;
use crate::audio::Length;
use crate::frontend::FrontEnd;
use crate::{PcmFormat, Result, Sample};

/// Tags one track from pushed PCM, using all of it, in constant memory.
pub struct TrackStream {
    format: PcmFormat,
    front_end: FrontEnd,
    summary: Summary,
    samples: u64,
}

impl TrackStream {
    pub(super) fn new(model: &Arc<Model>, format: PcmFormat) -> Result<Self> {
        let front_end = FrontEnd::with_kernel(&model.manifest.front_end, format, model.kernel)?;
        Ok(Self { format, front_end, summary: Summary::new(model, false), samples: 0 })
    }

    /// Takes interleaved samples, in chunks of any size.
    pub fn push<S: Sample>(&mut self, samples: &[S]) -> Result<()> {
        self.samples += samples.len() as u64;
        self.front_end.push(samples, &mut |window| self.summary.add(window))
    }

    /// Ends the track, and returns its analysis.
    pub fn finish(mut self) -> Result<Analysis> {
        self.front_end.finish(&mut |window| self.summary.add(window))?;
        let duration_s = self.format.duration_s(self.samples);
        self.summary.finish(Length { duration_s, truncated: false })
    }
}
