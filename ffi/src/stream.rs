//! Streaming PCM input. It is passed as borrowed bytes, without a copy.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::try_cast_slice;
use tunewhen::{Error, LiveTagger, PcmEncoding, Sample, TrackStream};

use crate::convert::{convert_all, saturate_to_i32};
use crate::error::{Result, run_guarded};
use crate::pcm::PcmFormat;
use crate::results::{Analysis, Moment};
use crate::tagger::NativeTagger;

/// The number of FFI calls per second of audio. A call from Kotlin costs as much as analysing 20 ms
/// of audio, so the wrappers batch their chunks.
const BATCHES_PER_S: usize = 4;

enum State {
    Live(Box<LiveTagger>),
    Track(Box<TrackStream>),
    Finished(Option<Box<tunewhen::Analysis>>),
}

/// An unbounded live stream, or a single track.
#[derive(uniffi::Object)]
pub struct NativeStream {
    format: tunewhen::PcmFormat,
    encoding: PcmEncoding,
    state: Mutex<State>,
}

#[uniffi::export]
impl NativeStream {
    /// Creates a live stream if `is_live` is true, and otherwise a track stream.
    #[uniffi::constructor]
    pub fn new(tagger: &NativeTagger, format: PcmFormat, is_live: bool) -> Result<Self> {
        run_guarded(|| {
            let (encoding, format) = (format.encoding, format.to_core_format()?);
            let state = match is_live {
                true => State::Live(tagger.0.live(format)?.into()),
                false => State::Track(tagger.0.track_stream(format)?.into()),
            };
            Ok(Self { format, encoding, state: Mutex::new(state) })
        })
    }

    /// Returns the number of bytes to buffer for each push.
    pub fn batch_bytes(&self) -> i32 {
        let frames = self.format.sample_rate_hz as usize / BATCHES_PER_S;
        saturate_to_i32(frames * self.format.channels * self.encoding.sample_bytes())
    }

    /// Consumes whole samples, and returns the results that they complete. A track stream returns
    /// none.
    pub fn push(&self, pcm: &[u8]) -> Result<Vec<Moment>> {
        run_guarded(|| {
            if !pcm.len().is_multiple_of(self.encoding.sample_bytes()) {
                return Err(Error::InvalidArgument(format!(
                    "the length of `pcm` must be a multiple of the sample size ({} bytes); got {}",
                    self.encoding.sample_bytes(),
                    pcm.len()
                )));
            }
            self.lock_state().push_bytes(self.encoding, pcm).map(convert_all)
        })
    }

    /// Consumes the remaining PCM, and returns the final results.
    pub fn finish(&self, pcm: &[u8]) -> Result<Vec<Moment>> {
        run_guarded(|| {
            let mut state = self.lock_state();
            let mut moments = state.push_bytes(self.encoding, pcm)?;
            match std::mem::replace(&mut *state, State::Finished(None)) {
                State::Live(live) => moments.extend(live.finish()?),
                State::Track(track) => *state = State::Finished(Some(track.finish()?.into())),
                State::Finished(_) => {}
            }
            Ok(convert_all(moments))
        })
    }

    /// Returns the analysis of a finished track stream.
    pub fn analysis(&self) -> Result<Analysis> {
        run_guarded(|| self.get_core_analysis().map(Into::into))
    }
}

impl NativeStream {
    pub(crate) fn get_core_analysis(&self) -> tunewhen::Result<tunewhen::Analysis> {
        match &*self.lock_state() {
            State::Finished(Some(analysis)) => Ok(*analysis.clone()),
            _ => Err(Error::InvalidArgument(
                "`stream` must be a finished track stream; got an unfinished or live stream".into(),
            )),
        }
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn push<S: Sample>(&mut self, samples: &[S]) -> tunewhen::Result<Vec<tunewhen::Moment>> {
        match self {
            Self::Live(live) => live.push(samples),
            Self::Track(track) => track.push(samples).map(|()| Vec::new()),
            Self::Finished(_) => Err(Error::InvalidArgument(
                "the stream must be open to accept PCM; it has been finished".into(),
            )),
        }
    }

    /// All supported targets are little-endian, so aligned samples are read without a copy.
    fn push_bytes(
        &mut self,
        encoding: PcmEncoding,
        pcm: &[u8],
    ) -> tunewhen::Result<Vec<tunewhen::Moment>> {
        let in_place = match encoding {
            PcmEncoding::S16 => try_cast_slice::<u8, i16>(pcm).map(|samples| self.push(samples)),
            PcmEncoding::S32 => try_cast_slice::<u8, i32>(pcm).map(|samples| self.push(samples)),
            PcmEncoding::F32 => try_cast_slice::<u8, f32>(pcm).map(|samples| self.push(samples)),
        };
        in_place.unwrap_or_else(|_| {
            let mut samples = Vec::new();
            encoding.decode(pcm, &mut samples);
            self.push(&samples)
        })
    }
}
