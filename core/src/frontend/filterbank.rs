//! Triangular filters of equal area on Slaney's mel scale, from 0 Hz to half the sample rate.

use super::MelSettings;

/// The scale is linear up to here and logarithmic above.
const KNEE_HZ: f64 = 1000.0;
const KNEE_MEL: f64 = 15.0;
/// 27 mels span a ratio of 6.4.
const MELS_PER_NEPER: f64 = 27.0 / 1.856_297_990_365_626;

/// The non-zero part of one filter.
pub(super) struct Band {
    pub first_bin: usize,
    pub weights: Vec<f32>,
}

pub(super) fn build_filterbank(settings: &MelSettings) -> Vec<Band> {
    let rate_hz = f64::from(settings.sample_rate_hz);
    let bin_hz = rate_hz / settings.fft_size as f64;
    let mel_step = to_mel(rate_hz / 2.0) / (settings.bands + 1) as f64;
    let band = |index: usize| {
        let [low, peak, high] = [0, 1, 2].map(|edge| to_hz((index + edge) as f64 * mel_step));
        let first_bin = (low / bin_hz).ceil() as usize;
        let last_bin = ((high / bin_hz) as usize).min(settings.fft_size / 2);
        let weight = |bin: usize| {
            let hz = bin as f64 * bin_hz;
            let height = ((hz - low) / (peak - low)).min((high - hz) / (high - peak));
            (height.max(0.0) * 2.0 / (high - low)) as f32
        };
        Band { first_bin, weights: (first_bin..=last_bin).map(weight).collect() }
    };
    (0..settings.bands).map(band).collect()
}

fn to_mel(hz: f64) -> f64 {
    if hz < KNEE_HZ {
        hz * KNEE_MEL / KNEE_HZ
    } else {
        KNEE_MEL + (hz / KNEE_HZ).ln() * MELS_PER_NEPER
    }
}

fn to_hz(mel: f64) -> f64 {
    if mel < KNEE_MEL {
        mel * KNEE_HZ / KNEE_MEL
    } else {
        KNEE_HZ * ((mel - KNEE_MEL) / MELS_PER_NEPER).exp()
    }
}
