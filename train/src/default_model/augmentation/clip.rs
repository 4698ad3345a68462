//! A short mono clip, held in memory for augmentation before feature extraction.

use std::cell::RefCell;
use std::fs::File;
use std::path::Path;

use anyhow::Result;
use realfft::RealFftPlanner;
use realfft::num_complex::Complex32;
use tunewhen::internal::{FrontEnd, compute_texture, read_samples};
use tunewhen::{PcmFormat, Tagger};

pub(crate) const SAMPLE_RATE_HZ: usize = 16_000;
/// About as long as a track's excerpts together.
pub(crate) const CLIP_S: usize = 24;
const MIN_CLIP_S: usize = 4;

thread_local!(static PLANNER: RefCell<RealFftPlanner<f32>> = RefCell::default());

/// Whole seconds, at [`SAMPLE_RATE_HZ`].
pub(crate) struct Clip(pub Vec<f32>);

impl Clip {
    /// Up to `max_clip_count` clips, from these files one after another. Any at another rate than the first is left out.
    pub(crate) fn read(paths: &[impl AsRef<Path>], max_clip_count: usize) -> Result<Vec<Self>> {
        let (mut mono, mut rate_hz) = (Vec::new(), SAMPLE_RATE_HZ);
        for path in paths {
            if mono.len() >= max_clip_count * CLIP_S * rate_hz {
                break;
            }
            read_samples(File::open(path)?, |format, samples| {
                if mono.is_empty() {
                    rate_hz = format.sample_rate_hz as usize;
                }
                if rate_hz == format.sample_rate_hz as usize {
                    mono.extend(
                        samples.chunks(format.channels).map(|frame| frame.iter().sum::<f32>()),
                    );
                }
                Ok(())
            })?;
        }
        mono.truncate(mono.len() / rate_hz * rate_hz);
        let parts = mono.chunks(CLIP_S * rate_hz).filter(|part| part.len() >= MIN_CLIP_S * rate_hz);
        let resample = |part: &[f32]| {
            let len = part.len() / rate_hz * SAMPLE_RATE_HZ;
            Self::from_spectrum(compute_spectrum(part.to_vec(), part.len())?, len)
        };
        parts.take(max_clip_count).map(resample).collect()
    }

    /// Bins are dropped or added to suit `len`. Its level is brought to −20 dBFS.
    pub(crate) fn from_spectrum(mut bins: Vec<Complex32>, len: usize) -> Result<Self> {
        bins.resize(len / 2 + 1, Complex32::ZERO);
        (bins[0], bins[len / 2]) = (Complex32::ZERO, Complex32::ZERO);
        let mut samples = vec![0.0; len];
        PLANNER
            .with_borrow_mut(|planner| planner.plan_fft_inverse(len))
            .process(&mut bins, &mut samples)?;
        let gain = 0.1 / compute_rms(&samples).max(f32::MIN_POSITIVE);
        Ok(Self(samples.into_iter().map(|sample| gain * sample).collect()))
    }

    /// The embedding of each window that is not silent, followed by its texture.
    pub(crate) fn extract_window_features(&self, tagger: &Tagger) -> Result<Vec<Vec<f32>>> {
        let (settings, mut features) = (&tagger.manifest().front_end, Vec::new());
        let format = PcmFormat { sample_rate_hz: SAMPLE_RATE_HZ as u32, channels: 1 };
        FrontEnd::new(settings, format)?.push(&self.0, &mut |window| {
            if let Some(mels) = window.mels {
                features.push(
                    [tagger.embed(&mels)?, compute_texture(&mels, settings.window_frames)].concat(),
                );
            }
            Ok(())
        })?;
        Ok(features)
    }
}

/// The real FFT of `samples`, zero-padded to `len`.
pub(crate) fn compute_spectrum(mut samples: Vec<f32>, len: usize) -> Result<Vec<Complex32>> {
    let fft = PLANNER.with_borrow_mut(|planner| planner.plan_fft_forward(len));
    let mut bins = fft.make_output_vec();
    samples.resize(len, 0.0);
    fft.process(&mut samples, &mut bins)?;
    Ok(bins)
}

pub(crate) fn compute_rms(samples: &[f32]) -> f32 {
    (samples.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>() / samples.len() as f64)
        .sqrt() as f32
}
