//! PCM formats and sample types.

use std::ops::RangeInclusive;

use crate::{Error, Result};

pub(super) const SAMPLE_RATES_HZ: RangeInclusive<u32> = 4_000..=768_000;
const CHANNELS: RangeInclusive<usize> = 1..=64;

/// The layout of interleaved PCM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PcmFormat {
    /// Frames per second.
    pub sample_rate_hz: u32,
    /// Samples per frame.
    pub channels: usize,
}

impl PcmFormat {
    /// Accepts 4 to 768 kHz, and 1 to 64 channels.
    pub fn validate(self) -> Result<()> {
        let Self { sample_rate_hz, channels } = self;
        let message = if !SAMPLE_RATES_HZ.contains(&sample_rate_hz) {
            let (low, high) = SAMPLE_RATES_HZ.into_inner();
            format!("a sample rate of {sample_rate_hz} Hz is outside {low} to {high} Hz")
        } else if !CHANNELS.contains(&channels) {
            format!("a channel count of {channels} is outside 1 to {}", CHANNELS.end())
        } else {
            return Ok(());
        };
        Err(Error::Unsupported(message))
    }

    /// How long this many interleaved samples last.
    pub fn duration_s(self, samples: u64) -> f64 {
        (samples / self.channels as u64) as f64 / f64::from(self.sample_rate_hz)
    }

    /// What follows the first `time_s` of these samples. A negative time skips none.
    pub(crate) fn skip(self, samples: &[f32], time_s: f64) -> &[f32] {
        let frames = (time_s * f64::from(self.sample_rate_hz)).round() as usize;
        samples.get(frames.saturating_mul(self.channels)..).unwrap_or_default()
    }
}

/// How PCM is written as bytes. All are little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PcmEncoding {
    /// Signed 16-bit integers.
    S16,
    /// Signed 32-bit integers.
    S32,
    /// 32-bit floats.
    F32,
}

impl PcmEncoding {
    /// The size of one sample.
    pub fn sample_bytes(self) -> usize {
        if self == Self::S16 { 2 } else { 4 }
    }

    /// Replaces `samples` with those in `bytes`. A last, partial one is left out.
    pub fn decode(self, bytes: &[u8], samples: &mut Vec<f32>) {
        let (pairs, quads) = (bytes.as_chunks().0.iter(), bytes.as_chunks().0.iter());
        samples.clear();
        match self {
            Self::S16 => samples.extend(pairs.map(|&bytes| i16::from_le_bytes(bytes).to_f32())),
            Self::S32 => samples.extend(quads.map(|&bytes| i32::from_le_bytes(bytes).to_f32())),
            Self::F32 => samples.extend(quads.map(|&bytes| f32::from_le_bytes(bytes))),
        }
    }
}

/// A PCM sample. Full scale is the type's range for integers, and ±1 for floats.
pub trait Sample: Copy {
    /// The sample, with full scale as ±1.
    fn to_f32(self) -> f32;
}

impl Sample for i16 {
    fn to_f32(self) -> f32 {
        f32::from(self) / 32_768.0
    }
}

impl Sample for i32 {
    fn to_f32(self) -> f32 {
        self as f32 / 2_147_483_648.0
    }
}

impl Sample for f32 {
    /// NaN, infinities and values whose power could overflow count as silence.
    fn to_f32(self) -> f32 {
        if self.abs() <= 1e10 { self } else { 0.0 }
    }
}
