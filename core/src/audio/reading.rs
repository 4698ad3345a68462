//! Reads a file, or a platform's decoder, as windows or as samples.

use std::io::{Read, Seek};

use super::cue::Part;
use super::length::{self, Length};
use super::provider::{Chunk, Decoder};
use super::source::with_source;
use super::track::Track;
use super::windows::Plan;
use crate::frontend::{FrontEndSettings, WindowSink};
use crate::{Job, Kernel, PcmFormat, Result};

/// How much of a track to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    /// A few windows spread evenly over it. A short or mostly silent track is read whole.
    #[default]
    Excerpts,
    /// Every window of the track.
    Whole,
}

/// Decodes `reader` from its start, and passes its windows to `sink` in time order.
///
/// `excerpts` is how many windows to spread over the track; `None` reads it all.
pub fn read_windows(
    reader: impl Read + Seek + Send,
    settings: &FrontEndSettings,
    excerpts: Option<usize>,
    sink: WindowSink,
) -> Result<Length> {
    Plan { settings, excerpts, kernel: Kernel::best(), job: &Job::default() }
        .read_file(reader, None, sink)
}

/// Decodes all of `reader`, and passes its interleaved samples to `sink`, a packet at a time.
///
/// The format can change on the way. Stereo Opus comes mixed to mono, unless that would cancel.
pub fn read_samples(
    reader: impl Read + Seek + Send,
    mut sink: impl FnMut(PcmFormat, &[f32]) -> Result<()>,
) -> Result<Length> {
    with_source(reader, &Job::default(), |source| {
        let (mut track, mut samples) = (Track::open(source, None)?, Vec::new());
        track.seek(0.0)?;
        while let Some(Chunk { format, start_s }) = track.read(&mut samples)? {
            sink(format, format.skip(&samples, -start_s))?;
        }
        track.ensure_mostly_decodable().map(|()| track.length)
    })
}

impl Plan<'_> {
    pub(crate) fn read_file(
        self,
        reader: impl Read + Seek + Send,
        part: Option<&Part>,
        sink: WindowSink,
    ) -> Result<Length> {
        with_source(reader, self.job, |source| {
            let mut track = Track::open(source, part)?;
            self.read(&mut track, sink)?;
            track.ensure_mostly_decodable().map(|()| track.length)
        })
    }

    /// Reads the same excerpts as [`Self::read_file`].
    pub(crate) fn read_decoded(
        self,
        decoder: &mut dyn Decoder,
        sink: WindowSink,
    ) -> Result<Length> {
        let stated_s = decoder.duration_s().filter(|duration_s| duration_s.is_finite());
        let found_s = self.read(decoder, sink)?.or(stated_s).unwrap_or_default();
        let is_truncated = length::is_shorter_than_stated(found_s, stated_s);
        Length::from_measurement(found_s, stated_s, is_truncated).ensure_sufficient(stated_s)
    }
}
