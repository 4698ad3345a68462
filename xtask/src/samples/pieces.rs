use fastrand::Rng;

use super::instruments::{bass, kick, noise_hit, piano, stab};
use super::mix::Mix;

/// Eight bars of four-on-the-floor at 128 beats a minute, in A minor.
pub fn floor() -> Vec<f32> {
    const STEP_S: f32 = 60.0 / 128.0 / 4.0;
    const STEPS: usize = 8 * 16;
    const CHORDS: [[i32; 3]; 4] = [[69, 72, 76], [65, 69, 72], [72, 76, 79], [67, 71, 74]];
    let random = &mut Rng::with_seed(1);
    let mut mix = Mix::new(STEPS as f32 * STEP_S);
    for step in (0..STEPS).filter(|step| [0, 3, 6, 10, 13].contains(&(step % 16))) {
        for note in CHORDS[step / 16 % 4] {
            mix.add(step as f32 * STEP_S, 2.0 * STEP_S, 0.05, stab(note));
        }
    }
    mix.reverberate(0.12, 0.7);
    for step in 0..STEPS {
        let start_s = step as f32 * STEP_S;
        mix.add(start_s, STEP_S, 0.06, noise_hit(random, 1.0, 0.015));
        if step % 4 == 0 {
            mix.add(start_s, 3.0 * STEP_S, 1.0, kick);
        }
        if step % 4 == 2 {
            mix.add(start_s, 2.0 * STEP_S, 0.14, noise_hit(random, 1.0, 0.07));
            mix.add(start_s, 1.7 * STEP_S, 0.4, bass(CHORDS[step / 16 % 4][0] - 36));
        }
        if step % 8 == 4 {
            mix.add(start_s, 2.0 * STEP_S, 0.35, noise_hit(random, -0.3, 0.05));
        }
    }
    mix.master(2.0)
}

/// Four slow bars of broken piano chords under a tune, in D major.
pub fn lullaby() -> Vec<f32> {
    const BAR_S: f32 = 3.6;
    const BARS: [([i32; 6], [i32; 2]); 4] = [
        ([50, 57, 62, 66, 62, 57], [78, 76]),
        ([47, 54, 59, 62, 59, 54], [74, 73]),
        ([43, 50, 55, 59, 62, 59], [71, 74]),
        ([45, 52, 57, 61, 64, 57], [76, 69]),
    ];
    let mut mix = Mix::new(BARS.len() as f32 * BAR_S + 1.0);
    for (bar, (chord, melody)) in BARS.iter().enumerate() {
        for (notes, gain) in [(&chord[..], 0.5), (&melody[..], 0.6)] {
            for (index, &note) in notes.iter().enumerate() {
                let into_bar_s = index as f32 * BAR_S / notes.len() as f32;
                let held_s = BAR_S - into_bar_s + 0.4;
                mix.add(bar as f32 * BAR_S + into_bar_s, held_s, gain, piano(note));
            }
        }
    }
    mix.reverberate(0.1, 0.88);
    mix.master(0.3)
}
