//! How a window's sound changes over time, which a network trained only on music does not capture.
//!
//! Music holds its pitches. Speech glides, and pauses several times a second. Noise has no pitches.

use crate::math::{compute_mean_and_deviation, dot};

/// In frames.
const LAGS: [usize; 6] = [2, 4, 8, 16, 32, 64];
/// The bands are divided into this many ranges, and into this many for the shape of the spectrum.
const RANGES: usize = 4;
const SHAPE_RANGES: usize = 12;
/// A harmonic stands out from the bands this far to each side.
const PEAK_DISTANCE_BANDS: usize = 2;
const FLOOR: f32 = 1e-4;
/// Averaging this many frames removes the beats between harmonics that the FFT does not resolve.
const VARIATION_BLOCK_FRAMES: usize = 12;
/// 20 dB, in decimal log-mels.
const LOUD_BAND_RANGE: f32 = 2.0;

/// The number of values that [`compute_texture`] returns.
pub const TEXTURE_LEN: usize = (2 * RANGES + 1) * (LAGS.len() + 1) + 2;

/// [`TEXTURE_LEN`] statistics of log-mels, which are `[band][frame]`.
pub fn compute_texture(mels: &[f32], frames: usize) -> Vec<f32> {
    let bands: Vec<&[f32]> = mels.chunks_exact(frames).collect();
    let range =
        |index: usize, of: usize| &bands[index * bands.len() / of..(index + 1) * bands.len() / of];
    let mut features = Vec::with_capacity(TEXTURE_LEN);
    for bands in (0..RANGES).map(|index| range(index, RANGES)) {
        let peaks = bands.windows(2 * PEAK_DISTANCE_BANDS + 1).map(|near| {
            let sides = near[0].iter().zip(near[2 * PEAK_DISTANCE_BANDS]);
            near[PEAK_DISTANCE_BANDS]
                .iter()
                .zip(sides)
                .map(|(own, (below, above))| own - 0.5 * (below + above))
                .collect()
        });
        features.extend(compute_autocorrelation(peaks));
        features.extend(compute_autocorrelation([subtract_mean(compute_level(bands, frames))]));
    }
    let overall = compute_level(&bands, frames);
    features.extend(compute_autocorrelation((0..SHAPE_RANGES).map(|index| {
        let own = compute_level(range(index, SHAPE_RANGES), frames);
        subtract_mean(own.iter().zip(&overall).map(|(own, overall)| own - overall).collect())
    })));
    let mean_level = compute_mean(overall.iter().copied());
    let moment =
        |power: i32| compute_mean(overall.iter().map(|level| (level - mean_level).powi(power)));
    // The share of pauses, and the skew.
    features.push(compute_mean(overall.iter().map(|&level| f32::from(level < 0.5 * mean_level))));
    features.push(moment(3) / (moment(2) + FLOOR).powf(1.5));
    features
}

/// How much the loudest bands of decimal log-mels vary over time: the mean of their standard
/// deviations. It is near 0 for a hum or a tone, whatever its pitch and harmonics.
pub(crate) fn compute_spectral_variation(mels: &[f32], frames: usize) -> f32 {
    let describe_band = |band: &[f32]| {
        // The first and the last frame can include padding.
        let blocks = band
            .get(1..frames - 1)
            .unwrap_or_default()
            .as_chunks::<VARIATION_BLOCK_FRAMES>()
            .0
            .iter();
        compute_mean_and_deviation(&Vec::from_iter(
            blocks.map(|it| compute_mean(it.iter().copied())),
        ))
    };
    let bands: Vec<(f32, f32)> = mels.chunks_exact(frames).map(describe_band).collect();
    let floor = bands.iter().fold(0.0, |max: f32, band| max.max(band.0)) - LOUD_BAND_RANGE;
    let deviations = bands.iter().filter(|band| band.0 >= floor).map(|band| band.1);
    compute_mean(Vec::from_iter(deviations).into_iter())
}

/// The logarithm of the rows' power, and their correlation with themselves at each lag.
fn compute_autocorrelation(rows: impl IntoIterator<Item = Vec<f32>>) -> impl Iterator<Item = f32> {
    let (mut power, mut products, mut count) = (0.0, [0.0; LAGS.len()], 0.0f32);
    for row in rows {
        let at_lag = |lag: usize| {
            let later = row.get(lag..).unwrap_or_default();
            dot(&row[..later.len()], later) / later.len().max(1) as f32
        };
        (power, count) = (power + at_lag(0), count + 1.0);
        products.iter_mut().zip(LAGS).for_each(|(sum, lag)| *sum += at_lag(lag));
    }
    let power = power / count.max(1.0) + FLOOR;
    [power.ln()].into_iter().chain(products.map(|sum| sum / count.max(1.0) / power))
}

/// The mean of these bands, in each frame.
fn compute_level(bands: &[&[f32]], frames: usize) -> Vec<f32> {
    let (mut sums, share) = (vec![0.0; frames], (bands.len() as f32).recip());
    for band in bands {
        sums.iter_mut().zip(*band).for_each(|(sum, value)| *sum += share * value);
    }
    sums
}

fn subtract_mean(mut row: Vec<f32>) -> Vec<f32> {
    let centre = compute_mean(row.iter().copied());
    row.iter_mut().for_each(|value| *value -= centre);
    row
}

fn compute_mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    (values.len() as f32).recip() * values.sum::<f32>()
}
