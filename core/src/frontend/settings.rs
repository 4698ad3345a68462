//! The parameters of the front end.

use serde::{Deserialize, Serialize};

use super::pcm::SAMPLE_RATES_HZ;
use crate::Result;
use crate::error::ensure_model;

const MAX_FFT_SIZE: usize = 1 << 15;
const MAX_BANDS: usize = 512;
const MAX_WINDOW_FRAMES: usize = 1 << 13;
/// These two bound the work for each second of audio.
const MIN_WINDOW_S: f64 = 0.02;
const MAX_OVERLAP: usize = 32;

/// The settings that determine the network's input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrontEndSettings {
    /// The mel spectrogram.
    pub mel: MelSettings,
    /// The number of mel frames in a window.
    pub window_frames: usize,
    /// Level normalisation and the silence threshold.
    pub level: LevelSettings,
    /// If set, excerpts are consecutive from this time, unless the track is too short for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_excerpt_s: Option<f64>,
}

/// `log(1 + scale × power)` of Slaney mels over centred Hann frames, as librosa computes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MelSettings {
    /// The rate to which audio is resampled.
    pub sample_rate_hz: u32,
    /// The samples in a frame.
    pub fft_size: usize,
    /// The samples between the starts of two frames.
    pub hop: usize,
    /// The number of mel bands.
    pub bands: usize,
    /// The factor of the power inside the logarithm.
    pub scale: f32,
    /// The base of the logarithm.
    pub logarithm: Logarithm,
}

/// The base of a logarithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Logarithm {
    /// Base e.
    Natural,
    /// Base 10.
    Decimal,
}

/// Levels are a window's RMS, less any DC offset, in decibels of full scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LevelSettings {
    /// Each window is brought to this level. `None` leaves it as it is.
    pub reference_db: Option<f32>,
    /// A window below this level is silent.
    pub silence_db: f32,
}

impl FrontEndSettings {
    /// The time from the start of one window to the start of the next.
    pub fn window_s(&self) -> f64 {
        (self.window_frames * self.mel.hop) as f64 / f64::from(self.mel.sample_rate_hz)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let frames = self.window_frames;
        ensure_model!(
            (1..=MAX_WINDOW_FRAMES).contains(&frames),
            "`window_frames` must be 1 to {MAX_WINDOW_FRAMES}; got {frames}"
        );
        let start_s = self.first_excerpt_s.unwrap_or(0.0);
        ensure_model!(
            (0.0..f64::INFINITY).contains(&start_s),
            "`first_excerpt_s` must be finite and at least 0; got {start_s}"
        );
        self.mel.validate()?;
        ensure_model!(
            self.window_s() >= MIN_WINDOW_S,
            "`window_frames` must last at least {MIN_WINDOW_S} s; got a window of {} s",
            self.window_s()
        );
        Ok(())
    }
}

impl MelSettings {
    pub(super) fn validate(&self) -> Result<()> {
        let &Self { sample_rate_hz, fft_size, hop, bands, scale, .. } = self;
        ensure_model!(
            SAMPLE_RATES_HZ.contains(&sample_rate_hz),
            "`mel.sample_rate_hz` must be in {SAMPLE_RATES_HZ:?}; got {sample_rate_hz}"
        );
        ensure_model!(
            (2..=MAX_FFT_SIZE).contains(&fft_size),
            "`mel.fft_size` must be 2 to {MAX_FFT_SIZE}; got {fft_size}"
        );
        ensure_model!(
            (fft_size.div_ceil(MAX_OVERLAP)..=fft_size).contains(&hop),
            "`mel.hop` must be between 1/{MAX_OVERLAP} of `fft_size` ({fft_size}) and all of it; got {hop}"
        );
        ensure_model!(
            (1..=MAX_BANDS).contains(&bands),
            "`mel.bands` must be 1 to {MAX_BANDS}; got {bands}"
        );
        ensure_model!(
            scale > 0.0 && scale.is_finite(),
            "`mel.scale` must be finite and positive; got {scale}"
        );
        Ok(())
    }
}
