//! Divides mono audio into levelled mel windows.

use wide::f32x8;

use super::{FrontEndSettings, MelSpectrogram};
use crate::Result;

/// A window this far below a track's loud ones is a gap, whose hiss levelling would make loud.
pub(crate) const FAINT_DB: f32 = 35.0;
/// A DC offset below this, relative to the window's level, has no effect worth a copy of the samples.
const MAX_OFFSET_DB: f32 = -30.0;

/// Receives each window as it is completed.
pub type WindowSink<'a> = &'a mut dyn FnMut(Window) -> Result<()>;

/// One network input's worth of audio.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// Its time in the stream.
    pub start_s: f64,
    /// Its mean power before levelling, where full scale is 1.
    pub power: f32,
    /// `[band][frame]`, or `None` if the window is silent.
    pub mels: Option<Vec<f32>>,
}

impl Window {
    pub(crate) fn level_db(&self) -> f32 {
        10.0 * self.power.log10()
    }
}

/// Cuts mono audio into back-to-back windows, and levels each on its own, which also removes its DC
/// offset. A gain for the whole track would need all of it first, and would differ between a file and a live stream.
pub(super) struct Windower {
    settings: FrontEndSettings,
    mel: MelSpectrogram,
    samples: Vec<f32>,
    /// The same without their DC offset.
    centred: Vec<f32>,
    /// The number of zeros that complete the last window of a stream.
    end_padding_len: usize,
    emitted: u64,
}

impl Windower {
    pub(crate) fn new(settings: &FrontEndSettings) -> Result<Self> {
        let mel = MelSpectrogram::new(&settings.mel)?;
        let mut windower = Self {
            settings: settings.clone(),
            mel,
            samples: vec![],
            centred: vec![],
            end_padding_len: 0,
            emitted: 0,
        };
        windower.samples.reserve_exact(windower.get_span_samples());
        windower.reset();
        Ok(windower)
    }

    pub(crate) fn settings(&self) -> &FrontEndSettings {
        &self.settings
    }

    pub(crate) fn push(&mut self, mut samples: &[f32], sink: WindowSink) -> Result<()> {
        while let Some(taken) = samples.split_off(..self.get_span_samples() - self.samples.len()) {
            self.samples.extend_from_slice(taken);
            sink(self.emit_window()?)?;
        }
        self.samples.extend_from_slice(samples);
        Ok(())
    }

    pub(crate) fn finish(&mut self, sink: WindowSink) -> Result<()> {
        self.end_padding_len = self.get_span_samples() - self.samples.len();
        self.push(&vec![0.0; self.get_padding_samples()], sink)
    }

    pub(crate) fn reset(&mut self) {
        self.samples.clear();
        self.samples.resize(self.get_padding_samples(), 0.0);
        (self.emitted, self.end_padding_len) = (0, 0);
    }

    /// Frames are centred on their time, so the stream is padded at both ends.
    fn get_padding_samples(&self) -> usize {
        self.settings.mel.fft_size / 2
    }

    /// The samples that one window's frames cover.
    fn get_span_samples(&self) -> usize {
        (self.settings.window_frames - 1) * self.settings.mel.hop + self.settings.mel.fft_size
    }

    fn emit_window(&mut self) -> Result<Window> {
        let level = &self.settings.level;
        // A DC offset starts and ends with a click, so the edges are excluded from the silence test.
        let edge = self.samples.len() / 32;
        let inner = &self.samples[edge..self.samples.len() - edge];
        let (offset, inner_power) = (compute_mean(inner), compute_variance(inner));
        let is_audible = inner_power > to_power(level.silence_db);
        let has_offset = offset * offset > inner_power * to_power(MAX_OFFSET_DB);
        let samples = if level.reference_db.is_some() && has_offset {
            // The padding has no offset.
            let start = if self.emitted == 0 { self.get_padding_samples() } else { 0 };
            let end = self.samples.len().saturating_sub(self.end_padding_len).max(start);
            self.centred.clone_from(&self.samples);
            self.centred[start..end].iter_mut().for_each(|sample| *sample -= offset);
            &self.centred
        } else {
            &self.samples
        };
        let power = compute_variance(samples);
        let gain = level.reference_db.map_or(1.0, |db| to_power(db) / power);
        let mels = is_audible.then(|| self.mel.compute(samples, gain)).transpose()?;
        let start_s = self.emitted as f64 * self.settings.window_s();
        self.samples.drain(..self.settings.window_frames * self.settings.mel.hop);
        self.emitted += 1;
        Ok(Window { start_s, power, mels })
    }
}

fn to_power(db: f32) -> f32 {
    10f32.powf(db / 10.0)
}

fn compute_mean(samples: &[f32]) -> f32 {
    average_vectors(samples, |x| x)
}

fn compute_variance(samples: &[f32]) -> f32 {
    let mean = f32x8::splat(compute_mean(samples));
    average_vectors(samples, |x| (x - mean) * (x - mean))
}

/// The mean of `term` over the whole vectors of `samples`.
fn average_vectors(samples: &[f32], term: impl Fn(f32x8) -> f32x8) -> f32 {
    let vectors = samples.as_chunks::<8>().0.iter().map(|&chunk| f32x8::from_array(chunk));
    let count = (vectors.len() * 8).max(1) as f32;
    vectors.fold(f32x8::ZERO, |sum, x| sum + term(x)).reduce_add() / count
}
