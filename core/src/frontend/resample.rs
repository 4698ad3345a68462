//! A polyphase resampler, no finer than the mels need. On ARM an FFT resampler takes several times
//! the instructions, as CD rates need transforms of awkward sizes.

use std::f32::consts::PI;

use wide::f32x8;

use crate::Kernel;
use crate::simd::filter::{LANES, Lanes, PARTS, STEP};

/// A block's parts share their filters. Each lasts from 10 to 40 ms.
const MAX_PARTS_PER_S: usize = 100;
const MIN_PARTS_PER_S: usize = 25;
/// A filter spans this many output samples, which blurs only the top few mel bands.
const SPAN: usize = 32;
const MIN_TAPS: usize = 64;
/// As a share of the lower Nyquist frequency.
const CUTOFF: f32 = 0.97;

/// Resamples mono blocks, with the filter's delay taken out.
pub(super) struct Resampler {
    kernel: Kernel,
    /// The input samples in a part.
    part_len: usize,
    /// For each group of a part's outputs, where its taps start in `input`.
    starts: Vec<usize>,
    /// The groups take these in turn. There are none when the two rates are equal.
    filters: Vec<Vec<Lanes>>,
    /// The end of the block before, this block, and zeros for the last group to overhang.
    input: Vec<f32>,
    history_len: usize,
    output: Vec<f32>,
    /// In output samples: the filter's delay, and how much of it is still to be discarded.
    delay: usize,
    delay_left: usize,
}

impl Resampler {
    pub(crate) fn new(from_hz: u32, to_hz: u32, kernel: Kernel) -> Self {
        let (from_hz, to_hz) = (from_hz as usize, to_hz as usize);
        let (part_len, outputs) = compute_part_lens(from_hz, to_hz);
        let taps = (SPAN * from_hz).div_ceil(to_hz).max(MIN_TAPS).next_multiple_of(LANES);
        let delay = (taps / 2 * outputs).div_ceil(part_len);
        let lead = (delay * part_len).div_ceil(outputs);
        // In units of 1 / `outputs` of an input sample.
        let first = lead * outputs - delay * part_len;
        let times: Vec<usize> = (0..outputs).map(|index| first + index * part_len).collect();
        let groups = times.chunks(LANES);
        let repeats = |count: &usize| (count * LANES * part_len).is_multiple_of(outputs);
        let period = (1..groups.len()).find(repeats).unwrap_or(groups.len());
        let cutoff = CUTOFF * (to_hz as f32 / from_hz as f32).min(1.0);
        let filter = |times: &[usize]| {
            let offset = |time: usize| time / outputs - times[0] / outputs;
            let len = (offset(times[times.len() - 1]) + taps).next_multiple_of(STEP);
            let mut filter = vec![[0.0; LANES]; len];
            for (lane, &time) in times.iter().enumerate() {
                let weights =
                    design_low_pass(taps, cutoff, (time % outputs) as f32 / outputs as f32);
                for (lanes, weight) in filter[offset(time)..].iter_mut().zip(weights) {
                    lanes[lane] = weight;
                }
            }
            filter
        };
        let filters = groups.clone().take(if from_hz == to_hz { 0 } else { period }).map(filter);
        let history_len = lead + taps / 2 - 1;
        let overhang = (LANES * part_len).div_ceil(outputs) + STEP;
        Self {
            kernel,
            part_len,
            filters: filters.collect(),
            starts: groups.map(|times| times[0] / outputs).collect(),
            input: vec![0.0; history_len + PARTS * part_len + overhang],
            history_len,
            output: vec![0.0; PARTS * outputs],
            delay,
            delay_left: delay,
        }
    }

    /// The length of the blocks that [`Self::process`] takes.
    pub(crate) fn block_len(&self) -> usize {
        PARTS * self.part_len
    }

    pub(crate) fn process<'a>(&'a mut self, block: &'a [f32]) -> &'a [f32] {
        if self.filters.is_empty() {
            return block;
        }
        self.input.copy_within(block.len()..block.len() + self.history_len, 0);
        self.input[self.history_len..][..block.len()].copy_from_slice(block);
        let kernel = self.kernel;
        kernel.vectorised(
            #[inline(always)]
            || self.filter(kernel),
        );
        &self.output[std::mem::take(&mut self.delay_left)..]
    }

    #[inline(always)]
    fn filter(&mut self, kernel: Kernel) {
        let outputs = self.output.len() / PARTS;
        let filters = self.starts.iter().zip(self.filters.iter().cycle());
        for (first, (start, filter)) in (0..).step_by(LANES).zip(filters) {
            let parts = std::array::from_fn(|part| &self.input[part * self.part_len + start..]);
            for (part, sum) in kernel.filter(filter, parts).into_iter().enumerate() {
                let rest = &mut self.output[part * outputs + first..(part + 1) * outputs];
                match rest.first_chunk_mut() {
                    Some(full) => *full = sum,
                    None => rest.copy_from_slice(&sum[..rest.len()]),
                }
            }
        }
    }

    /// Takes the last, partial block, and returns the rest of the output.
    pub(crate) fn finish(&mut self, partial: &[f32]) -> Vec<f32> {
        if self.filters.is_empty() {
            return partial.to_vec();
        }
        let (delayed_len, block_len) = (self.delay - self.delay_left, self.block_len());
        let remaining_len = delayed_len + (partial.len() * self.output.len()).div_ceil(block_len);
        let mut padded = partial.to_vec();
        padded.resize(2 * block_len, 0.0);
        let mut tail = Vec::new();
        for block in padded.chunks(block_len) {
            tail.extend_from_slice(self.process(block));
        }
        tail.truncate(remaining_len);
        tail
    }

    pub(crate) fn reset(&mut self) {
        self.input.fill(0.0);
        self.delay_left = self.delay;
    }
}

/// The input and output samples in a part. Their ratio is exact for the usual rates. For an odd one
/// it is the nearest, which is within half an input sample in 40 ms.
fn compute_part_lens(from_hz: usize, to_hz: usize) -> (usize, usize) {
    let shortest = to_hz / MAX_PARTS_PER_S;
    let with_inputs = |outputs: usize| {
        let exact = outputs as f64 * from_hz as f64 / to_hz as f64;
        ((exact.round() / exact - 1.0).abs(), exact.round() as usize, outputs)
    };
    let candidates = (shortest..=to_hz / MIN_PARTS_PER_S).map(with_inputs);
    let best = candidates.min_by(|a, b| a.0.total_cmp(&b.0));
    let (_, inputs, outputs) = best.unwrap_or_else(|| with_inputs(shortest));
    (inputs, outputs)
}

/// A sinc under a Blackman window, centred `fraction` of a sample past tap `taps / 2 - 1`.
fn design_low_pass(taps: usize, cutoff: f32, fraction: f32) -> impl Iterator<Item = f32> {
    let centre = (taps / 2 - 1) as f32 + fraction;
    let weights = (0..taps).step_by(LANES).map(|first| {
        // The nudge keeps the centre's sinc from being 0 / 0.
        let offsets = std::array::from_fn(|lane| (first + lane) as f32 - centre + 1e-7);
        let angles = f32x8::from_array(offsets) * PI;
        let cosines = (angles * (2.0 / taps as f32)).cos();
        (angles * cutoff).sin() / angles * ((cosines * 0.16 + 0.5) * cosines + 0.34)
    });
    let weights: Vec<f32x8> = weights.collect();
    let total: f32 = weights.iter().map(|weights| weights.reduce_add()).sum();
    weights.into_iter().flat_map(move |weights| (weights / total).to_array())
}
