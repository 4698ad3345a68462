//! Simulates a loudspeaker, a room and a phone's microphone, and generates ambient noise.

use std::f32::consts::TAU;
use std::ops::Range;

use anyhow::Result;
use fastrand::Rng;
use realfft::num_complex::Complex32;

use super::clip::{CLIP_S, Clip, SAMPLE_RATE_HZ, compute_rms, compute_spectrum};

/// The time that reverberation takes to fall by 60 dB.
const REVERBERATION_S: Range<f32> = 0.2..0.8;
const DIRECT_TO_REVERBERANT_DB: Range<f32> = -4.0..10.0;
const LOW_CUT_HZ: Range<f32> = 80.0..300.0;
const HIGH_CUT_HZ: Range<f32> = 4_000.0..9_000.0;
const SIGNAL_TO_NOISE_DB: Range<f32> = 15.0..35.0;
const RESONANCES: usize = 3;
const RESONANCE_DB: Range<f32> = -5.0..5.0;

/// Applies a random room response, loudspeaker and microphone response, and background noise.
pub(crate) fn simulate_room(clip: &Clip, rng: &mut Rng) -> Result<Clip> {
    let (len, decay_s) = (clip.0.len(), sample_uniform(rng, REVERBERATION_S));
    let envelope =
        |index: usize| db_to_amplitude(-60.0 * index as f32 / (decay_s * SAMPLE_RATE_HZ as f32));
    let mut response: Vec<f32> =
        (0..SAMPLE_RATE_HZ).map(|index| sample_uniform(rng, -1.0..1.0) * envelope(index)).collect();
    let reverberant = compute_rms(&response) * (response.len() as f32).sqrt();
    response[0] = reverberant * db_to_amplitude(sample_uniform(rng, DIRECT_TO_REVERBERANT_DB));

    let (frequency_response, room) =
        (sample_frequency_response(rng), compute_spectrum(response, len)?);
    let bins = compute_spectrum(clip.0.clone(), len)?.into_iter().zip(room).enumerate();
    let bins =
        bins.map(|(bin, (signal, room))| signal * room * frequency_response(bin_to_hz(bin, len)));
    let filtered = Clip::from_spectrum(bins.collect(), len)?;
    let (noise, gain) = (
        generate_coloured_noise(len, rng)?,
        db_to_amplitude(-sample_uniform(rng, SIGNAL_TO_NOISE_DB)),
    );
    Ok(Clip(filtered.0.iter().zip(noise.0).map(|(signal, noise)| signal + gain * noise).collect()))
}

/// Coloured noise, with optional amplitude modulation and mains hum.
pub(crate) fn generate_ambient_noise(rng: &mut Rng) -> Result<Clip> {
    let mut clip = generate_coloured_noise(CLIP_S * SAMPLE_RATE_HZ, rng)?;
    let mut sample_optional =
        |range: Range<f32>| if rng.u8(..3) == 0 { sample_uniform(rng, range) } else { 0.0 };
    let (modulation_depth, modulation_hz, hum) =
        (sample_optional(0.2..0.9), 0.1 + sample_optional(0.0..0.5), sample_optional(0.02..0.5));
    let (mains_hz, partials) = ([50, 60][rng.usize(..2)], rng.usize(1..8));
    let compute_hum_sample = |index: usize| {
        let partial = |n: usize| {
            (TAU * (n * mains_hz * index % SAMPLE_RATE_HZ) as f32 / SAMPLE_RATE_HZ as f32).sin()
                / n as f32
        };
        hum * (1..=partials).map(partial).sum::<f32>()
    };
    let hum: Vec<f32> = (0..SAMPLE_RATE_HZ).map(compute_hum_sample).collect();
    for (index, sample) in clip.0.iter_mut().enumerate() {
        *sample *= 1.0
            + modulation_depth * (TAU * modulation_hz * index as f32 / SAMPLE_RATE_HZ as f32).sin();
        *sample += hum[index % SAMPLE_RATE_HZ];
    }
    Ok(clip)
}

/// Stationary noise with a random spectral slope, from blue to brown.
fn generate_coloured_noise(len: usize, rng: &mut Rng) -> Result<Clip> {
    let slope = sample_uniform(rng, -1.1..0.3);
    let mut sample_component = || sample_uniform(rng, -1.0..1.0);
    let bins = (0..=len / 2).map(|bin| {
        Complex32::new(sample_component(), sample_component())
            * bin_to_hz(bin, len).max(30.0).powf(slope)
    });
    Clip::from_spectrum(bins.collect(), len)
}

/// The gain of a loudspeaker and a microphone at each frequency.
fn sample_frequency_response(rng: &mut Rng) -> impl Fn(f32) -> f32 + use<> {
    let (low_hz, high_hz) = (sample_uniform(rng, LOW_CUT_HZ), sample_uniform(rng, HIGH_CUT_HZ));
    let resonances = [(); RESONANCES]
        .map(|()| (sample_uniform(rng, 8.0..12.5), sample_uniform(rng, RESONANCE_DB)));
    move |hz| {
        let octave = hz.log2();
        let peaks = resonances.map(|(centre, db)| db / (1.0 + (2.0 * (octave - centre)).powi(2)));
        let band = (1.0 + (low_hz / hz).powi(4)) * (1.0 + (hz / high_hz).powi(4));
        db_to_amplitude(peaks.iter().sum()) / band.sqrt()
    }
}

fn bin_to_hz(bin: usize, len: usize) -> f32 {
    bin.max(1) as f32 * SAMPLE_RATE_HZ as f32 / len as f32
}

fn db_to_amplitude(db: f32) -> f32 {
    10f32.powf(db / 20.0)
}

fn sample_uniform(rng: &mut Rng, range: Range<f32>) -> f32 {
    range.start + rng.f32() * (range.end - range.start)
}
