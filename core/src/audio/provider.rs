//! Audio that only the platform can open, or can decode.

use std::io::{self, Read, Seek, SeekFrom};

use crate::{PcmFormat, Result};

/// A seekable source of a file's bytes.
pub trait Reader: Read + Seek + Send + Sync {}
impl<R: Read + Seek + Send + Sync> Reader for R {}

/// Where a seek leads, for a [`Reader`] that keeps its own position.
pub fn seek_position(to: SeekFrom, position: u64, len: u64) -> io::Result<u64> {
    let position = match to {
        SeekFrom::Start(offset) => Some(offset),
        SeekFrom::Current(offset) => position.checked_add_signed(offset),
        SeekFrom::End(offset) => len.checked_add_signed(offset),
    };
    position.ok_or_else(|| io::ErrorKind::InvalidInput.into())
}

/// Opens tracks by an app's own ids, such as `content://` URIs.
pub trait Provider: Sync {
    /// The track's file, or `None` if the platform hands out only decoded audio.
    fn open(&self, id: &str) -> Result<Option<Box<dyn Reader>>>;

    /// Asked for only if there is no file, or it is in a format that tunewhen does not decode.
    fn decoder(&self, _id: &str) -> Result<Option<Box<dyn Decoder>>> {
        Ok(None)
    }
}

/// A platform's decoder, at the start of its track.
pub trait Decoder {
    /// `None` has the track read whole.
    fn duration_s(&self) -> Option<f64>;

    /// Goes to this time, or to any before it.
    fn seek(&mut self, time_s: f64) -> Result<()>;

    /// Replaces `samples` with the next interleaved ones. `None` at the end.
    fn read(&mut self, samples: &mut Vec<f32>) -> Result<Option<Chunk>>;
}

/// Describes the samples of one [`Decoder::read`].
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    /// Their sample rate and channel count.
    pub format: PcmFormat,
    /// The time of the first one in the track.
    pub start_s: f64,
}
