//! A time-aligned acoustic fingerprint, from the mel windows that the network reads anyway.
//!
//! Each cell is the change over time of the energy difference between two adjacent bands, after
//! Haitsma and Kalker (2002). Differences cancel gain and equalisation. A cell stores its sign, and
//! whether it is in the stronger half of its window: lossy coding flips only weak cells.

use std::array;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::settings::FrontEndSettings;
use super::windower::{FAINT_DB, Window};
use crate::{Error, Result};

/// Cells in a frame. They cover the lowest 17/24 of the mel bands: 2.7 kHz in the built-in bundles.
const CELL_COUNT: usize = 16;
const BAND_GROUP_COUNT: usize = 24;
const FRAME_STEP_S: f64 = 0.128;
/// A cell compares this many steps with as many that follow.
const SMOOTHING_STEPS: usize = 4;
/// A mean change of the log-mel values below this is numerical noise.
const MIN_STRONG_CHANGE: f32 = 0.002;
/// On reaching this many windows, every other one is dropped, so that memory stays constant.
const MAX_WINDOWS: usize = 16;
const MAX_ENCODED_BYTES: usize = 16 << 10;

/// Excerpts of two encodings start at slightly different times, and the seek table of a VBR MP3
/// is off by up to 1/512 of its duration.
const MAX_LAG_FRAMES: usize = 9;
/// Beyond this start time, that seek error can exceed the lag search.
const MAX_ALIGNED_START_S: f32 = 420.0;
const MAX_START_DIFFERENCE_S: f32 = 1.0;
/// Bit error rates. Unrelated audio gives about 0.4.
const MAX_SAME_MEAN_ERROR: f32 = 0.075;
const MAX_WINDOW_ERROR: f32 = 0.25;
/// Of 64 bits. Unrelated audio differs in about 30.
const MAX_SIGNATURE_DISTANCE: u32 = 14;

/// About 500 bytes. Libraries and profiles store its postcard encoding, so its fields are a format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    /// Only fingerprints from equal front ends can be compared.
    pub(crate) front_end_identity: u32,
    /// The slopes of the mean spectrum, for finding candidates.
    pub(crate) signature: u64,
    windows: Vec<WindowFingerprint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct WindowFingerprint {
    start_s: f32,
    frames: Vec<Frame>,
}

/// One bit for each cell.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Frame {
    #[serde(with = "postcard::fixint::le")]
    positive: u16,
    #[serde(with = "postcard::fixint::le")]
    strong: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AcousticMatch {
    Same,
    /// Measurably different, but a poor encoding or a coarse seek could explain that.
    Close,
    Different,
    /// The front ends or the excerpts differ, or the audio does not change over time.
    Incomparable,
}

impl Fingerprint {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let decoded = (bytes.len() <= MAX_ENCODED_BYTES).then(|| postcard::from_bytes(bytes).ok());
        decoded.flatten().filter(|decoded: &Self| decoded.windows.len() < MAX_WINDOWS).ok_or_else(
            || {
                Error::Damaged(format!(
                    "an acoustic fingerprint of {} bytes is malformed",
                    bytes.len()
                ))
            },
        )
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_vec(self).map_err(|error| Error::Internal(error.to_string()))
    }

    /// The Hamming distance to `signature`, or `None` if that is too far for a copy.
    pub(crate) fn get_candidate_distance(&self, signature: u64) -> Option<u32> {
        Some((self.signature ^ signature).count_ones())
            .filter(|&bits| bits <= MAX_SIGNATURE_DISTANCE)
    }

    pub(crate) fn compare(&self, other: &Self) -> AcousticMatch {
        let compute_error = |window: &WindowFingerprint| {
            let is_aligned = |candidate: &&WindowFingerprint| {
                (candidate.start_s - window.start_s).abs() < MAX_START_DIFFERENCE_S
            };
            compute_min_error_rate(&window.frames, &other.windows.iter().find(is_aligned)?.frames)
        };
        let errors: Vec<f32> = self.windows.iter().filter_map(compute_error).collect();
        let window_count = self.windows.len().max(other.windows.len());
        if self.front_end_identity != other.front_end_identity || 2 * errors.len() <= window_count {
            return AcousticMatch::Incomparable;
        }
        let mean_error = errors.iter().sum::<f32>() / errors.len() as f32;
        let mismatch_count = errors.iter().filter(|&&error| error > MAX_WINDOW_ERROR).count();
        let is_aligned = self.windows.iter().all(|window| window.start_s <= MAX_ALIGNED_START_S);
        // One window of a VBR MP3 can be out of reach of the lag search, in a quiet passage.
        if mismatch_count == 0 && mean_error <= MAX_SAME_MEAN_ERROR {
            AcousticMatch::Same
        } else if is_aligned && mismatch_count >= errors.len().min(2) {
            AcousticMatch::Different
        } else {
            AcousticMatch::Close
        }
    }
}

/// The share of strong cells whose signs differ, at the best lag. `None` if no cell is strong.
fn compute_min_error_rate(first: &[Frame], second: &[Frame]) -> Option<f32> {
    let compute_error_rate = |early: &[Frame], late: &[Frame]| {
        let (errors, cells) = early.iter().zip(late).fold((0, 0), |(errors, cells), (a, b)| {
            let strong = a.strong | b.strong;
            (
                errors + ((a.positive ^ b.positive) & strong).count_ones(),
                cells + strong.count_ones(),
            )
        });
        (cells as usize >= CELL_COUNT).then(|| errors as f32 / cells as f32)
    };
    // At least two fifths of the frames overlap.
    let max_lag = MAX_LAG_FRAMES.min(first.len().min(second.len()) * 3 / 5);
    let rates = (0..=max_lag).flat_map(|lag| {
        [compute_error_rate(&first[lag..], second), compute_error_rate(first, &second[lag..])]
    });
    rates.flatten().min_by(f32::total_cmp)
}

pub(crate) struct FingerprintBuilder {
    front_end_identity: u32,
    window_frames: usize,
    step_frames: usize,
    group_bands: usize,
    seen_count: usize,
    /// Only every `stride`th window is kept.
    stride: usize,
    windows: Vec<PendingWindow>,
}

struct PendingWindow {
    number: usize,
    level_db: f32,
    band_sums: Vec<f32>,
    fingerprint: WindowFingerprint,
}

impl FingerprintBuilder {
    pub(crate) fn new(settings: &FrontEndSettings) -> Self {
        let mel = &settings.mel;
        let identity = postcard::to_vec(&(mel, settings.window_frames)).unwrap_or_default();
        let frames_per_s = f64::from(mel.sample_rate_hz) / mel.hop as f64;
        Self {
            front_end_identity: xxh3_64(&identity) as u32,
            window_frames: settings.window_frames,
            step_frames: ((FRAME_STEP_S * frames_per_s).round() as usize).max(1),
            group_bands: (mel.bands / BAND_GROUP_COUNT).max(1),
            seen_count: 0,
            stride: 1,
            windows: Vec::new(),
        }
    }

    pub(crate) fn add_window(&mut self, window: &Window) {
        let number = self.seen_count;
        self.seen_count += 1;
        let Some(mels) = window.mels.as_ref().filter(|_| number.is_multiple_of(self.stride)) else {
            return;
        };
        let step_count = self.window_frames / self.step_frames;
        let (mut energies, mut band_sums) = (vec![[0.0; CELL_COUNT + 1]; step_count], Vec::new());
        let bands = mels.chunks(self.window_frames).take((CELL_COUNT + 1) * self.group_bands);
        for (band, values) in bands.enumerate() {
            let mut band_sum = 0.0;
            for (groups, step) in energies.iter_mut().zip(values.chunks(self.step_frames)) {
                let step_sum: f32 = step.iter().sum();
                groups[band / self.group_bands] += step_sum;
                band_sum += step_sum;
            }
            band_sums.push(band_sum);
        }
        let value_count = SMOOTHING_STEPS * self.step_frames * self.group_bands;
        let frames = encode_frames(&energies, MIN_STRONG_CHANGE * value_count as f32);
        let fingerprint = WindowFingerprint { start_s: window.start_s as f32, frames };
        self.windows.push(PendingWindow {
            number,
            level_db: window.level_db(),
            band_sums,
            fingerprint,
        });
        while self.windows.len() == MAX_WINDOWS {
            self.stride *= 2;
            self.windows.retain(|window| window.number.is_multiple_of(self.stride));
        }
    }

    /// `None` if no window is audible and long enough.
    pub(crate) fn finish(mut self) -> Option<Fingerprint> {
        let loudest_db = self.windows.iter().map(|window| window.level_db).reduce(f32::max)?;
        self.windows.retain(|window| {
            window.level_db >= loudest_db - FAINT_DB && !window.fingerprint.frames.is_empty()
        });
        let sum_band = |band| self.windows.iter().map(|window| window.band_sums[band]).sum();
        let spectrum: Vec<f32> = (0..self.windows.first()?.band_sums.len()).map(sum_band).collect();
        let slopes = spectrum.array_windows().take(u64::BITS as usize);
        Some(Fingerprint {
            front_end_identity: self.front_end_identity,
            signature: slopes.fold(0, |bits, [lower, upper]| bits << 1 | u64::from(upper > lower)),
            windows: self.windows.into_iter().map(|window| window.fingerprint).collect(),
        })
    }
}

/// `energies` is `[step][band group]`.
fn encode_frames(energies: &[[f32; CELL_COUNT + 1]], min_strong: f32) -> Vec<Frame> {
    let compute_cells = |steps: &[[f32; CELL_COUNT + 1]; 2 * SMOOTHING_STEPS]| {
        let (before, after) = steps.split_at(SMOOTHING_STEPS);
        let changes: [f32; CELL_COUNT + 1] = array::from_fn(|group| {
            after.iter().zip(before).map(|(a, b)| a[group] - b[group]).sum()
        });
        array::from_fn(|cell| changes[cell + 1] - changes[cell])
    };
    let frames: Vec<[f32; CELL_COUNT]> = energies.array_windows().map(compute_cells).collect();
    let mut magnitudes: Vec<f32> = frames.as_flattened().iter().map(|cell| cell.abs()).collect();
    if magnitudes.is_empty() {
        return Vec::new();
    }
    let middle = magnitudes.len() / 2;
    let threshold = magnitudes.select_nth_unstable_by(middle, f32::total_cmp).1.max(min_strong);
    let pack =
        |bits: [bool; CELL_COUNT]| bits.into_iter().fold(0, |all, bit| all << 1 | u16::from(bit));
    let encode_frame = |cells: &[f32; CELL_COUNT]| Frame {
        positive: pack(cells.map(|cell| cell > 0.0)),
        strong: pack(cells.map(|cell| cell.abs() >= threshold)),
    };
    frames.iter().map(encode_frame).collect()
}
