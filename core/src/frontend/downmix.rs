//! Mixes interleaved channels to mono.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use wide::f32x4;

use super::Sample;

/// Above this absolute correlation, the block's own sign decides its polarity.
const STRONG_CORRELATION: f32 = 0.9;
/// Other blocks use a running sum of correlations, which starts positive and decays in
/// about ten seconds.
const INITIAL_CORRELATION_SUM: f32 = 1.0;
const CORRELATION_DECAY: f32 = 0.996;
/// 5.1 and 7.1, in WAV's order, mixed as ITU-R BS.775 does: without the LFE.
const SURROUND: [f32; 8] =
    [1.0, 1.0, SQRT_2, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2, FRAC_1_SQRT_2, FRAC_1_SQRT_2];

/// Averages interleaved channels into mono blocks of a fixed length.
pub(super) struct Downmixer {
    channels: usize,
    block_samples: usize,
    pending: Vec<f32>,
    mono: Vec<f32>,
    correlation_sum: f32,
}

impl Downmixer {
    pub(crate) fn new(channels: usize, block_frames: usize) -> Self {
        let block_samples = channels * block_frames;
        let pending = Vec::with_capacity(block_samples);
        Self {
            channels,
            block_samples,
            pending,
            mono: Vec::with_capacity(block_frames),
            correlation_sum: INITIAL_CORRELATION_SUM,
        }
    }

    /// Consumes samples until a block is full, and returns it. `None` once they run out.
    pub(crate) fn next_block<S: Sample>(&mut self, samples: &mut &[S]) -> Option<&[f32]> {
        let (taken, rest) =
            samples.split_at(samples.len().min(self.block_samples - self.pending.len()));
        *samples = rest;
        self.pending.extend(taken.iter().map(|sample| sample.to_f32()));
        (self.pending.len() == self.block_samples).then(|| self.mix())
    }

    /// Mixes the pending frames, however few.
    pub(crate) fn mix(&mut self) -> &[f32] {
        self.mono.clear();
        if self.channels == 2 {
            let polarity = self.estimate_polarity();
            let (frames, _) = self.pending.as_chunks::<2>();
            self.mono.extend(frames.iter().map(|[left, right]| 0.5 * (left + polarity * right)));
        } else if self.channels == 1 {
            self.mono.extend_from_slice(&self.pending);
        } else if matches!(self.channels, 6 | 8) {
            let mix = |frame: &[f32]| {
                0.5 * frame.iter().zip(SURROUND).map(|(x, gain)| x * gain).sum::<f32>()
            };
            self.mono.extend(self.pending.chunks_exact(self.channels).map(mix));
        } else {
            let frames = self.pending.chunks_exact(self.channels);
            self.mono.extend(frames.map(|frame| frame.iter().sum::<f32>() / self.channels as f32));
        }
        self.pending.clear();
        &self.mono
    }

    /// Channels wired in opposite phase would cancel all that is in the middle.
    fn estimate_polarity(&mut self) -> f32 {
        let correlation = compute_stereo_correlation(&self.pending);
        self.correlation_sum = CORRELATION_DECAY * self.correlation_sum + correlation;
        if correlation.abs() > STRONG_CORRELATION { correlation } else { self.correlation_sum }
            .signum()
    }

    pub(crate) fn reset(&mut self) {
        self.pending.clear();
        self.correlation_sum = INITIAL_CORRELATION_SUM;
    }
}

/// From −1, for one signal in opposite phases, to 1.
pub(crate) fn compute_stereo_correlation(stereo: &[f32]) -> f32 {
    let (mut cross, mut energy) = (f32x4::ZERO, f32x4::ZERO);
    for &[l0, r0, l1, r1] in stereo.as_chunks::<4>().0 {
        let frames = f32x4::from_array([l0, r0, l1, r1]);
        cross += frames * f32x4::from_array([r0, l0, r1, l1]);
        energy += frames * frames;
    }
    cross.reduce_add() / energy.reduce_add().max(f32::MIN_POSITIVE)
}
