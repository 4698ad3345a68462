//! The format of raw PCM, which streams and platform decoders share.

use tunewhen::PcmEncoding;

use crate::convert::check_non_negative;

/// The sample encoding. All are little-endian.
#[uniffi::remote(Enum)]
pub enum PcmEncoding {
    S16,
    S32,
    F32,
}

/// Interleaved PCM, of 4 to 768 kHz and 1 to 64 channels.
#[derive(Clone, Copy, uniffi::Record)]
pub struct PcmFormat {
    /// The number of frames per second.
    pub sample_rate_hz: i32,
    /// The number of channels.
    pub channels: i32,
    /// The sample encoding.
    pub encoding: PcmEncoding,
}

impl PcmFormat {
    pub(crate) fn to_core_format(self) -> tunewhen::Result<tunewhen::PcmFormat> {
        let sample_rate_hz = check_non_negative("PcmFormat.sampleRateHz", self.sample_rate_hz)?;
        let channels = check_non_negative("PcmFormat.channels", self.channels)?;
        Ok(tunewhen::PcmFormat { sample_rate_hz, channels })
    }
}
