use std::f32::consts::TAU;
use std::path::Path;

use anyhow::Result;

pub(crate) const STYLE_COUNT: usize = 4;
const SAMPLE_RATE_HZ: u32 = 22_050;
/// For each style: lowest pitch in Hz, notes per second, decay rate per second, and noise
/// amplitude.
const STYLES: [[f32; 4]; STYLE_COUNT] = [
    [70.0, 2.2, 6.0, 0.1],
    [700.0, 6.0, 9.0, 0.02],
    [220.0, 0.8, 0.7, 0.005],
    [150.0, 4.0, 3.0, 0.6],
];

/// A tune of random notes, as a WAV file.
pub(crate) fn write_track(path: &Path, style: usize, duration_s: u32, seed: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let [lowest_hz, notes_per_s, decay, noise] =
        STYLES[style].map(|value| value * (0.7 + 0.6 * rng.f32()));
    let format = hound::WavSpec {
        channels: 1,
        sample_rate: SAMPLE_RATE_HZ,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let (mut file, note_len, mut pitch_hz) = (
        hound::WavWriter::create(path, format)?,
        (SAMPLE_RATE_HZ as f32 / notes_per_s) as u32,
        0.0,
    );
    for index in 0..duration_s * SAMPLE_RATE_HZ {
        if index % note_len == 0 {
            pitch_hz = lowest_hz * (rng.u8(..12) as f32 / 12.0).exp2();
        }
        let time_s = (index % note_len) as f32 / SAMPLE_RATE_HZ as f32;
        let tone = (TAU * pitch_hz * time_s).sin();
        let sample =
            (tone + 0.5 * tone.powi(3) + noise * (2.0 * rng.f32() - 1.0)) * (-decay * time_s).exp();
        file.write_sample((8_000.0 * sample) as i16)?;
    }
    Ok(file.finalize()?)
}
