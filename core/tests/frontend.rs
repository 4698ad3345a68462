use std::f32::consts::TAU;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tunewhen::frontend::*;
use tunewhen::internal::{FrontEnd, Window};

fn create_settings(
    mel: (u32, usize, usize, f32, Logarithm),
    window_frames: usize,
) -> FrontEndSettings {
    let (sample_rate_hz, fft_size, hop, scale, logarithm) = mel;
    FrontEndSettings {
        mel: MelSettings { sample_rate_hz, fft_size, hop, bands: 96, scale, logarithm },
        window_frames,
        level: LevelSettings { reference_db: None, silence_db: -70.0 },
        first_excerpt_s: None,
    }
}

fn create_musicnn_settings(window_frames: usize) -> FrontEndSettings {
    create_settings((16_000, 512, 256, 10_000.0, Logarithm::Decimal), window_frames)
}

fn create_normalising_settings() -> FrontEndSettings {
    let level = LevelSettings { reference_db: Some(-16.0), silence_db: -70.0 };
    FrontEndSettings { level, ..create_musicnn_settings(20) }
}

fn create_format(sample_rate_hz: u32, channels: usize) -> PcmFormat {
    PcmFormat { sample_rate_hz, channels }
}

fn compute_windows<'a, S: Sample + 'a>(
    settings: &FrontEndSettings,
    format: PcmFormat,
    chunks: impl IntoIterator<Item = &'a [S]>,
) -> Vec<Window> {
    let mut windows = Vec::new();
    let sink = &mut |window| {
        windows.push(window);
        Ok(())
    };
    let mut front_end = FrontEnd::new(settings, format).unwrap();
    chunks.into_iter().for_each(|chunk| front_end.push(chunk, sink).unwrap());
    front_end.finish(sink).unwrap();
    windows
}

/// Returns the mels of one second of two amplitude-modulated tones. `gains` has one per channel.
fn compute_tone_mels(rate_hz: u32, gains: &[f32]) -> Vec<f32> {
    let tone = |t: f32| {
        (TAU * 440.0 * t).sin() * (TAU * 3.0 * t).sin() + 0.3 * (TAU * 2900.0 * t).sin() * t
    };
    let frames = (0..rate_hz).map(|frame| 0.5 * tone(frame as f32 / rate_hz as f32));
    let pcm: Vec<f32> =
        frames.flat_map(|value| gains.iter().map(move |gain| gain * value)).collect();
    let windows = compute_windows(
        &create_normalising_settings(),
        create_format(rate_hz, gains.len()),
        [&pcm[..]],
    );
    assert_eq!(windows.len(), 3);
    windows.into_iter().flat_map(|window| window.mels.unwrap()).collect()
}

fn compute_max_difference(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

#[test]
fn mels_equal_librosa_for_both_models() {
    #[derive(serde::Deserialize)]
    struct Fixture {
        samples: Vec<i16>,
        musicnn: Vec<f32>,
        context_paper: Vec<f32>,
    }
    let fixture: Fixture =
        serde_json::from_str(include_str!("fixtures/librosa_mels.json")).unwrap();
    let paper = create_settings((22_050, 1024, 1024, 100.0, Logarithm::Natural), 5);
    for (settings, expected) in
        [(create_musicnn_settings(20), fixture.musicnn), (paper, fixture.context_paper)]
    {
        let format = create_format(settings.mel.sample_rate_hz, 1);
        let whole =
            compute_windows(&settings, format, [&fixture.samples[..]]).remove(0).mels.unwrap();
        assert!(compute_max_difference(&whole, &expected) < 1e-4);

        // Frames do not depend on the window boundaries.
        let frames = settings.window_frames;
        let two_frame_settings = FrontEndSettings { window_frames: 2, ..settings };
        let second = compute_windows(&two_frame_settings, format, [&fixture.samples[..]])
            .remove(1)
            .mels
            .unwrap();
        assert_eq!(
            second,
            whole.chunks(frames).flat_map(|row| [row[2], row[3]]).collect::<Vec<_>>()
        );
    }
}

#[test]
fn sample_rate_does_not_change_the_mels() {
    let expected = compute_tone_mels(16_000, &[1.0]);
    for rate_hz in [8_000, 11_025, 22_050, 32_000, 44_100, 44_101, 48_000, 96_000, 192_000] {
        let difference = compute_max_difference(&compute_tone_mels(rate_hz, &[1.0]), &expected);
        assert!(difference < 0.02, "{rate_hz} Hz: {difference}");
    }
}

#[test]
fn sample_rate_does_not_change_the_context_papers_mels() {
    let paper = create_settings((22_050, 1024, 1024, 100.0, Logarithm::Natural), 5);
    let mels = |rate_hz: u32| {
        let angle = |frame| std::f64::consts::TAU * 2_900.0 * f64::from(frame) / f64::from(rate_hz);
        let pcm: Vec<f32> = (0..rate_hz).map(|frame| 0.05 * angle(frame).sin() as f32).collect();
        compute_windows(&paper, create_format(rate_hz, 1), [&pcm[..]]).remove(1).mels.unwrap()
    };
    for rate_hz in [16_000, 44_100, 48_000] {
        let difference = compute_max_difference(&mels(rate_hz), &mels(22_050));
        assert!(difference < 0.02, "{rate_hz} Hz: {difference}");
    }
}

#[test]
fn frequencies_above_the_mel_range_do_not_alias() {
    let compute_peak_mel = |rate_hz: u32, tone_hz: f64| {
        let angle = |frame| std::f64::consts::TAU * tone_hz * f64::from(frame) / f64::from(rate_hz);
        let pcm: Vec<f32> = (0..rate_hz).map(|frame| 0.5 * angle(frame).sin() as f32).collect();
        let mels =
            compute_windows(&create_musicnn_settings(20), create_format(rate_hz, 1), [&pcm[..]])
                .remove(1)
                .mels;
        mels.unwrap_or_default().into_iter().fold(0.0, f32::max)
    };
    for rate_hz in [32_000, 44_100, 48_000, 96_000] {
        assert!(
            (compute_peak_mel(rate_hz, 6_500.0) - compute_peak_mel(16_000, 6_500.0)).abs() < 0.01
        );
        for tone_hz in [9_300.0, 12_000.0, 15_000.0] {
            assert!(compute_peak_mel(rate_hz, tone_hz) < 0.01, "{tone_hz} Hz at {rate_hz} Hz");
        }
    }
}

#[test]
fn window_count_depends_on_duration_and_not_sample_rate() {
    for rate_hz in [4_000, 4_001, 7_919, 15_999, 16_001, 44_056, 47_999, 352_800, 767_999] {
        let pcm: Vec<f32> = (0..rate_hz).map(|frame| (frame as f32 * 0.01).sin()).collect();
        assert_eq!(
            compute_windows(&create_musicnn_settings(2), create_format(rate_hz, 1), [&pcm[..]])
                .len(),
            31,
            "{rate_hz} Hz"
        );
    }
}

#[test]
fn level_channels_and_polarity_do_not_change_the_mels() {
    let expected = compute_tone_mels(48_000, &[1.0]);
    for gains in
        [&[0.01][..], &[1.0, 1.0], &[0.0, 1.0], &[1.0, -1.0], &[1.0, 0.5, 0.0, 0.2, 0.1, 1.0]]
    {
        assert!(
            compute_max_difference(&compute_tone_mels(48_000, gains), &expected) < 0.01,
            "{gains:?}"
        );
    }
}

#[test]
fn dc_offset_dither_and_non_finite_samples_are_silence() {
    for pattern in [[0.0, 0.0], [0.25, 0.25], [3e-5, -3e-5], [f32::NAN, f32::INFINITY]] {
        for rate_hz in [16_000, 44_100] {
            let pcm = pattern.repeat(rate_hz as usize * 9 / 2);
            let settings = FrontEndSettings { window_frames: 187, ..create_normalising_settings() };
            let windows = compute_windows(&settings, create_format(rate_hz, 1), [&pcm[..]]);
            let silent: Vec<bool> = windows.iter().map(|window| window.mels.is_none()).collect();
            assert_eq!(silent, [true; 3], "{pattern:?} at {rate_hz} Hz");
        }
    }
}

#[test]
fn out_of_range_formats_are_rejected() {
    for format in [
        create_format(0, 2),
        create_format(44_100, 0),
        create_format(4_000_000, 1),
        create_format(44_100, 65),
    ] {
        let error = FrontEnd::new(&create_normalising_settings(), format).err().unwrap();
        assert!(error.to_string().contains("is outside"), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn chunk_size_does_not_change_the_windows(
        rate_hz in prop::sample::select(vec![8_000, 16_000, 22_050, 44_100, 48_000]),
        channels in 1..=3usize,
        chunk in prop_oneof![1..8usize, 8..9_000usize],
        seed: u64,
    ) {
        let mut random = fastrand::Rng::with_seed(seed);
        let pcm: Vec<i16> = (0..rate_hz as usize * channels).map(|_| random.i16(..)).collect();
        let format = create_format(rate_hz, channels);
        let whole = compute_windows(&create_normalising_settings(), format, [&pcm[..]]);
        prop_assert_eq!(whole.len(), 3);
        prop_assert!(compute_windows(&create_normalising_settings(), format, pcm.chunks(chunk)) == whole);
    }
}
