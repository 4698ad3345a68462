//! Audio that the platform opens or decodes.

use std::sync::Arc;

use tunewhen::audio::{Chunk, Decoder, Provider, Reader};
use tunewhen::{Job, Result};

use crate::descriptor::Descriptor;
use crate::error::SourceError;
use crate::pcm::PcmFormat;

/// Opens tracks by id. A scan calls it from several threads at once.
#[uniffi::export(foreign)]
pub trait AudioProvider: Send + Sync {
    /// Returns the track's file, which tunewhen closes, or none if only decoded audio is available.
    fn open_file(&self, id: String) -> Result<Option<Descriptor>, SourceError>;

    /// Returns a decoder. Called only if there is no file, or tunewhen does not support its format.
    fn open_decoder(&self, id: String) -> Result<Option<Arc<dyn AudioDecoder>>, SourceError>;
}

/// A platform decoder, initially positioned at the start of its track. Used by one thread.
#[uniffi::export(foreign)]
pub trait AudioDecoder: Send + Sync {
    /// Returns the track's duration. If it is unknown, the whole track is read.
    fn duration_s(&self) -> Option<f64>;

    /// Seeks to `time_s`, or to any earlier position.
    fn seek(&self, time_s: f64) -> Result<(), SourceError>;

    /// Returns the next chunk, or none at the end of the track.
    fn read(&self) -> Result<Option<DecodedPcm>, SourceError>;

    /// Releases the decoder's resources. No call follows this one.
    fn dispose(&self);
}

/// A chunk of a decoder's output.
#[derive(uniffi::Record)]
pub struct DecodedPcm {
    /// The format of `bytes`.
    pub format: PcmFormat,
    /// The position of the first sample in the track.
    pub start_s: f64,
    /// Interleaved samples.
    pub bytes: Vec<u8>,
}

pub(crate) struct ForeignProvider<'a>(pub(crate) Arc<dyn AudioProvider>, pub(crate) &'a Job);

impl Provider for ForeignProvider<'_> {
    fn open(&self, id: &str) -> Result<Option<Box<dyn Reader>>> {
        self.0.open_file(id.into())?.map(|descriptor| descriptor.open_owned(self.1)).transpose()
    }

    fn decoder(&self, id: &str) -> Result<Option<Box<dyn Decoder>>> {
        Ok(self.0.open_decoder(id.into())?.map(|decoder| Box::new(ForeignDecoder(decoder)) as _))
    }
}

struct ForeignDecoder(Arc<dyn AudioDecoder>);

impl Decoder for ForeignDecoder {
    fn duration_s(&self) -> Option<f64> {
        self.0.duration_s()
    }

    fn seek(&mut self, time_s: f64) -> Result<()> {
        Ok(self.0.seek(time_s)?)
    }

    fn read(&mut self, samples: &mut Vec<f32>) -> Result<Option<Chunk>> {
        let Some(DecodedPcm { format, start_s, bytes }) = self.0.read()? else { return Ok(None) };
        format.encoding.decode(&bytes, samples);
        Ok(Some(Chunk { format: format.to_core_format()?, start_s }))
    }
}

impl Drop for ForeignDecoder {
    fn drop(&mut self) {
        // An exception from the app becomes a panic, which would abort the process during
        // unwinding.
        let _ = tunewhen::contain_panic(|| {
            self.0.dispose();
            Ok(())
        });
    }
}
