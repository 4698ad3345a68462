//! Tempo, from the autocorrelation of the onsets in the mel windows that the network reads anyway.

use crate::frontend::FrontEndSettings;

const SLOWEST_BPM: f32 = 60.0;
const FASTEST_BPM: f32 = 200.0;
/// The prior over tempos: its centre, and its standard deviation in octaves.
const USUAL_BPM: f32 = 120.0;
const SPREAD_OCTAVES: f32 = 0.6;

pub(super) struct TempoEstimator {
    frames_per_s: f32,
    window_frames: usize,
    /// For each lag in frames, summed over windows, each scaled to 1 at lag 0.
    correlation: Vec<f32>,
}

impl TempoEstimator {
    pub(crate) fn new(settings: &FrontEndSettings) -> Self {
        let frames_per_s = settings.mel.sample_rate_hz as f32 / settings.mel.hop as f32;
        let lags =
            ((60.0 * frames_per_s / SLOWEST_BPM) as usize + 2).min(settings.window_frames - 1);
        Self { frames_per_s, window_frames: settings.window_frames, correlation: vec![0.0; lags] }
    }

    pub(crate) fn add(&mut self, mels: &[f32]) {
        let mut onsets = vec![0.0; self.window_frames - 1];
        for band in mels.chunks(self.window_frames) {
            for ((onset, before), after) in onsets.iter_mut().zip(band).zip(&band[1..]) {
                *onset += (after - before).max(0.0);
            }
        }
        // A beat seldom falls on a frame, so each onset is spread over two.
        (1..onsets.len()).for_each(|frame| onsets[frame - 1] += onsets[frame]);
        let mean = onsets.iter().sum::<f32>() / onsets.len() as f32;
        onsets.iter_mut().for_each(|onset| *onset -= mean);

        let mut products = vec![0.0; self.correlation.len()];
        for (start, onset) in onsets.iter().enumerate() {
            products
                .iter_mut()
                .zip(&onsets[start..])
                .for_each(|(sum, later)| *sum += onset * later);
        }
        let Some(&energy) = products.first().filter(|&&energy| energy > 0.0) else { return };
        for (lag, (sum, product)) in self.correlation.iter_mut().zip(products).enumerate() {
            *sum += product / energy * onsets.len() as f32 / (onsets.len() - lag) as f32;
        }
    }

    /// `None` if nothing recurs.
    pub(crate) fn estimate_bpm(&self) -> Option<f32> {
        let to_bpm = |lag: f32| 60.0 * self.frames_per_s / lag;
        let peaks = self.correlation.windows(3).zip(1u16..).filter_map(|(around, lag)| {
            let &[before, peak, after] = around else { return None };
            // The top of a parabola through the three.
            let bpm =
                to_bpm(f32::from(lag) + 0.5 * (before - after) / (before - 2.0 * peak + after));
            let prior = (-0.5 * ((bpm / USUAL_BPM).log2() / SPREAD_OCTAVES).powi(2)).exp();
            let is_beat = peak > before.max(0.0) && peak >= after && bpm <= FASTEST_BPM;
            is_beat.then_some((bpm, peak * prior))
        });
        peaks.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(bpm, _)| (bpm * 10.0).round() / 10.0)
    }
}
