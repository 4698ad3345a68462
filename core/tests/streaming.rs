use tunewhen::capture::CaptureBuffer;
use tunewhen::{Bundle, Kernel, Outcome, PcmFormat, Tagger};

const MONO: PcmFormat = PcmFormat { sample_rate_hz: 16_000, channels: 1 };
const WINDOW_SAMPLES: usize = 187 * 256;

fn generate_noise(window_count: usize) -> Vec<i16> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..window_count * WINDOW_SAMPLES).map(|_| random.i16(-4_000..4_000)).collect()
}

fn generate_tone(window_count: usize) -> Vec<i16> {
    (0..window_count * WINDOW_SAMPLES)
        .map(|index| ((index % 64) as f32 / 10.186).sin() * 8e3)
        .map(|x| x as i16)
        .collect()
}

/// Returns a tagger without the `not_music` classifier, so that it scores noise too.
fn create_ungated_tagger(kernel: Kernel) -> Tagger {
    let mut bundle = Bundle::embedded().unwrap();
    bundle.weights.not_music = None;
    Tagger::with_bundle(bundle, kernel).unwrap()
}

fn get_embedding(outcome: &Outcome) -> &[f32] {
    &outcome.tagging().unwrap().embedding
}

fn tag_pcm(tagger: &Tagger, pcm: &[i16]) -> Outcome {
    let mut stream = tagger.track_stream(MONO).unwrap();
    stream.push(pcm).unwrap();
    stream.finish().unwrap().outcome
}

fn compute_distance(a: &Outcome, b: &Outcome) -> f32 {
    get_embedding(a).iter().zip(get_embedding(b)).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
}

#[test]
fn every_kernel_gives_the_default_model_the_same_result() {
    let compute_result = |kernel| tag_pcm(&create_ungated_tagger(kernel), &generate_noise(1));
    let expected = compute_result(Kernel::reference());
    assert!(expected.tagging().is_some());
    Kernel::available()
        .for_each(|kernel| assert!(compute_result(kernel) == expected, "{kernel:?}"));
}

#[test]
fn silent_short_and_non_music_input_gets_no_scores() {
    let tagger = Tagger::new().unwrap();
    assert_eq!(tag_pcm(&tagger, &vec![0; 2 * WINDOW_SAMPLES]), Outcome::Silent);
    assert_eq!(tag_pcm(&tagger, &generate_noise(1)[..WINDOW_SAMPLES / 2]), Outcome::TooShort);
    assert_eq!(tag_pcm(&tagger, &[]), Outcome::TooShort);
    assert_eq!(tag_pcm(&tagger, &generate_noise(1)), Outcome::NotMusic);
}

#[test]
fn samples_that_are_not_finite_count_as_zero() {
    let tagger = create_ungated_tagger(Kernel::best());
    let compute_result = |inserted_samples: [f32; 4]| {
        let mut pcm: Vec<f32> =
            generate_tone(2).into_iter().map(tunewhen::Sample::to_f32).collect();
        pcm[1_000..1_004].copy_from_slice(&inserted_samples);
        tagger.live(MONO).unwrap().push(&pcm).unwrap()
    };
    let expected = compute_result([0.0; 4]);
    assert!(expected[0].outcome.tagging().is_some());
    assert_eq!(compute_result([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX]), expected);
}

#[test]
fn silent_windows_do_not_change_the_result() {
    let tagger = create_ungated_tagger(Kernel::best());
    let padded = [generate_noise(1), vec![0; 3 * WINDOW_SAMPLES]].concat();
    assert_eq!(tag_pcm(&tagger, &padded), tag_pcm(&tagger, &generate_noise(1)));
}

#[test]
fn stored_embedding_gives_the_same_scores() {
    let tagger = create_ungated_tagger(Kernel::best());
    let outcome = tag_pcm(&tagger, &generate_tone(1));
    assert_eq!(Some(&tagger.score(get_embedding(&outcome)).unwrap()), outcome.tagging());
    assert_eq!(tagger.score(&[0.0; 3]).unwrap_err().kind(), "invalid-argument");
    assert_eq!(tagger.score(&[f32::NAN; 200]).unwrap_err().kind(), "invalid-argument");
}

#[test]
fn live_results_are_smoothed_and_reset_after_silence() {
    let tagger = create_ungated_tagger(Kernel::best());
    let pcm =
        [generate_noise(2), generate_tone(3), vec![0; WINDOW_SAMPLES], generate_noise(1)].concat();
    let mut live = tagger.live(MONO).unwrap();
    let moments = [live.push(&pcm).unwrap(), live.finish().unwrap()].concat();
    let [_, before, early_tone, _, late_tone, gap, after] = &moments[..] else {
        panic!("expected 7 results; got {}", moments.len())
    };
    assert!((gap.start_s - 14.96).abs() < 1e-9 && gap.outcome == Outcome::Silent);

    let (noise, tone) = (tag_pcm(&tagger, &generate_noise(1)), tag_pcm(&tagger, &generate_tone(1)));
    let compute_relative_distance =
        |outcome| compute_distance(outcome, &tone) / compute_distance(&noise, &tone);
    assert!(compute_relative_distance(&before.outcome) > 0.9);
    assert!((0.4..0.8).contains(&compute_relative_distance(&early_tone.outcome)));
    assert!(compute_relative_distance(&late_tone.outcome) < 0.4);
    assert_eq!(after.outcome, noise);
}

#[test]
fn live_memory_does_not_grow() {
    let mut live =
        Tagger::new().unwrap().live(PcmFormat { sample_rate_hz: 8_000, ..MONO }).unwrap();
    let pcm = generate_noise(1);
    live.push(&pcm).unwrap();
    let usage = allocation_counter::measure(|| {
        (0..3).for_each(|_| assert_eq!(live.push(&pcm).unwrap().len(), 2))
    });
    assert_eq!(usage.bytes_current, 0);
}

#[test]
fn capture_never_allocates_and_drops_whole_chunks_when_full() {
    let mut buffer = Box::<CaptureBuffer>::default();
    let (mut writer, mut reader) = buffer.split();
    let chunk = [16_384i16, -16_384].repeat(25_000);
    let usage = allocation_counter::measure(|| (0..3).for_each(|_| writer.write(&chunk)));
    assert_eq!(usage.count_total, 0);
    assert_eq!(reader.dropped_samples(), 50_000);

    let mut samples = Vec::new();
    reader.read(&mut samples);
    assert!(samples == [0.5, -0.5].repeat(50_000));
    writer.write(&[0.25f32]);
    reader.read(&mut samples);
    assert_eq!(samples, [0.25]);
}
