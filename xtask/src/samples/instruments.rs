//! Each instrument is a function of the seconds since its note began. Pitches are MIDI notes.

use std::f32::consts::TAU;

use fastrand::Rng;

fn note_to_hz(note: i32) -> f32 {
    440.0 * 2f32.powf((note - 69) as f32 / 12.0)
}

fn decay(time_s: f32, time_constant_s: f32) -> f32 {
    (-time_s / time_constant_s).exp()
}

/// A sawtooth whose harmonics fade above `cutoff_hz`.
fn saw(hz: f32, cutoff_hz: f32, time_s: f32) -> f32 {
    let harmonics = (1..).map(|n| n as f32).take_while(|n| n * hz < 10_000.0);
    harmonics
        .map(|n| (TAU * n * hz * time_s).sin() / n / (1.0 + (n * hz / cutoff_hz).powi(2)))
        .sum()
}

pub fn kick(time_s: f32) -> f32 {
    let phase_cycles = 48.0 * time_s + 4.5 * (1.0 - decay(time_s, 0.022));
    (TAU * phase_cycles).sin() * decay(time_s, 0.16)
}

/// Exponentially decaying noise. A `brightness` near 1 is a high-pass filter.
pub fn noise_hit(
    random: &mut Rng,
    brightness: f32,
    time_constant_s: f32,
) -> impl FnMut(f32) -> f32 {
    let mut previous = 0.0;
    move |time_s| {
        let white = random.f32() * 2.0 - 1.0;
        (white - brightness * std::mem::replace(&mut previous, white))
            * decay(time_s, time_constant_s)
    }
}

pub fn bass(note: i32) -> impl Fn(f32) -> f32 {
    move |time_s| saw(note_to_hz(note), 200.0 + 1_200.0 * decay(time_s, 0.06), time_s)
}

pub fn stab(note: i32) -> impl Fn(f32) -> f32 {
    move |time_s| {
        let cutoff_hz = 1_200.0 + 5_000.0 * decay(time_s, 0.08);
        let voices =
            [0.992, 1.0, 1.009].map(|detune| saw(note_to_hz(note) * detune, cutoff_hz, time_s));
        voices.iter().sum::<f32>() * decay(time_s, 0.15)
    }
}

/// A struck string: slightly inharmonic partials, of which the higher ones decay faster.
pub fn piano(note: i32) -> impl Fn(f32) -> f32 {
    move |time_s| {
        let partial = |n: f32| {
            let phase = TAU * note_to_hz(note) * n * (1.0 + 2e-4 * n * n) * time_s;
            (phase.sin() + 0.6 * (1.0012 * phase).sin()) * decay(time_s, 1.6 / n.powf(0.7))
                / n.powf(1.7)
        };
        (1..=10).map(|n| partial(n as f32)).sum::<f32>() * (1.0 - decay(time_s, 0.004))
    }
}
