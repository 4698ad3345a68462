//! The log-mel spectrogram.

use std::f32::consts::LOG10_E;
use std::f64::consts::TAU;
use std::sync::Arc;

use realfft::num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};
use wide::f32x8;

use super::filterbank::{Band, build_filterbank};
use super::{Logarithm, MelSettings};
use crate::{Error, Result};

/// Frames filtered together, one in each SIMD lane.
const LANES: usize = 8;

/// Computes log-mel frames from mono samples at the settings' rate.
pub struct MelSpectrogram {
    settings: MelSettings,
    fft: Arc<dyn RealToComplex<f32>>,
    hann: Vec<f32>,
    bands: Vec<Band>,
    frame: Vec<f32>,
    spectrum: Vec<Complex32>,
    scratch: Vec<Complex32>,
    power_by_bin: Vec<[f32; LANES]>,
}

impl MelSpectrogram {
    /// Fails if `settings` are invalid.
    pub fn new(settings: &MelSettings) -> Result<Self> {
        settings.validate()?;
        let size = settings.fft_size;
        let fft = RealFftPlanner::new().plan_fft_forward(size);
        let hann = |index: usize| (0.5 - 0.5 * (TAU * index as f64 / size as f64).cos()) as f32;
        Ok(Self {
            settings: settings.clone(),
            hann: (0..size).map(hann).collect(),
            bands: build_filterbank(settings),
            frame: fft.make_input_vec(),
            spectrum: fft.make_output_vec(),
            scratch: fft.make_scratch_vec(),
            power_by_bin: vec![[0.0; LANES]; fft.complex_len()],
            fft,
        })
    }

    /// Returns `[band][frame]` for every frame that fits in `samples`, which are not padded.
    pub fn compute(&mut self, samples: &[f32], power_gain: f32) -> Result<Vec<f32>> {
        let MelSettings { fft_size, hop, scale, logarithm, .. } = self.settings;
        let frames = samples.len().checked_sub(fft_size).map_or(0, |spare| spare / hop + 1);
        let scale = f32x8::splat(scale * power_gain);
        let log_unit = f32x8::splat(match logarithm {
            Logarithm::Natural => 1.0,
            Logarithm::Decimal => LOG10_E,
        });
        let mut mels = vec![0.0; self.bands.len() * frames];
        for first in (0..frames).step_by(LANES) {
            let lanes = LANES.min(frames - first);
            for lane in 0..lanes {
                self.transform(&samples[(first + lane) * hop..][..fft_size], lane)?;
            }
            for (band, row) in self.bands.iter().zip(mels.chunks_exact_mut(frames)) {
                let bins = band.weights.iter().zip(self.power_by_bin.iter().skip(band.first_bin));
                let power = bins.fold(f32x8::ZERO, |sum, (&weight, &power)| {
                    sum + f32x8::splat(weight) * f32x8::from_array(power)
                });
                let logs = ((f32x8::ONE + scale * power).ln() * log_unit).to_array();
                match row[first..].first_chunk_mut() {
                    Some(full) => *full = logs,
                    None => row[first..].copy_from_slice(&logs[..lanes]),
                }
            }
        }
        Ok(mels)
    }

    fn transform(&mut self, samples: &[f32], lane: usize) -> Result<()> {
        for ((tapered, sample), weight) in self.frame.iter_mut().zip(samples).zip(&self.hann) {
            *tapered = sample * weight;
        }
        self.fft
            .process_with_scratch(&mut self.frame, &mut self.spectrum, &mut self.scratch)
            .map_err(|error| Error::Internal(format!("FFT: {error}")))?;
        for (powers, bin) in self.power_by_bin.iter_mut().zip(&self.spectrum) {
            powers[lane] = bin.norm_sqr();
        }
        Ok(())
    }
}
