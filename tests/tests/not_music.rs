//! Speech and noise from ffmpeg's synthesisers, which the model was not trained on.

use tunewhen::library::TrackId;
use tunewhen::playlist::Query;
use tunewhen::{Library, Outcome, Tagger};
use tunewhen_tests::similarity::{EXCERPTS, WHOLE, compute_relative_distance, tag_file};
use tunewhen_tests::{FixtureDirectory, get_sample_path};

const SPEECH_TEXT: &str = "The harbour will stay closed until Thursday while engineers inspect the wall. \
    Ferries leave from the north pier instead, and tickets remain valid. Rain is expected by noon.";

#[test]
fn speech_and_noise_get_no_contexts() {
    let directory = FixtureDirectory::default();
    let text = directory.write("news.txt", SPEECH_TEXT);
    let speech = ["slt", "rms", "awb"]
        .map(|voice| format!("flite=textfile={}:voice={voice}", text.display()));
    let noise =
        ["white", "pink", "brown"].map(|colour| format!("anoisesrc=d=10:c={colour}:seed=1"));
    for (index, source) in speech.iter().chain(&noise).enumerate() {
        let path =
            directory.encode(&format!("{index}.flac"), &[], &format!("-f lavfi -i {source}"));
        assert_eq!(tag_file(&path, EXCERPTS).outcome, Outcome::NotMusic, "{source}");
    }
    let library = Library::open(directory.get_path("library"), Tagger::new().unwrap()).unwrap();
    library.add_path(get_sample_path("floor")).unwrap();
    assert_eq!(library.scan(&[directory.get_path("")], Default::default()).unwrap().analysed, 6);
    let query = Query { words: "sleep".into(), ranked: true, ..Query::default() };
    let picks = library.playlist(&query).unwrap().picks;
    assert!(
        matches!(&picks[..], [pick] if matches!(&pick.track.id, TrackId::Path(path) if path.ends_with("floor.mp3")))
    );
}

#[test]
fn music_in_a_noisy_room_keeps_its_context() {
    let directory = FixtureDirectory::default();
    let room_filter = "-f lavfi -i anoisesrc=d=15:c=pink:a=0.02:seed=1 -filter_complex \
        [0]aecho=0.8:0.9:23|41|67|113:0.4|0.3|0.2|0.1,highpass=150,lowpass=6000[room];[room][1]amix";
    for name in ["floor", "lullaby"] {
        let noisy = tag_file(
            &directory.encode(&format!("{name}.wav"), &[&get_sample_path(name)], room_filter),
            EXCERPTS,
        )
        .outcome;
        let clean = tag_file(&get_sample_path(name), EXCERPTS).outcome;
        let [noisy, clean] =
            [&noisy, &clean].map(|outcome| outcome.tagging().unwrap().contexts.ranked());
        assert!(noisy[..3].iter().any(|(context, _)| *context == clean[0].0), "{name}: {noisy:?}");
    }
}

#[test]
fn mains_hum_and_tones_are_not_music() {
    let directory = FixtureDirectory::default();
    for hz in [50, 60, 100, 120, 440] {
        let sine = format!("sin(2*PI*{hz}*t)");
        let harmonics = format!("{sine}+0.5*sin(4*PI*{hz}*t)+0.3*sin(6*PI*{hz}*t)+0.1*random(0)");
        let sawtooth = format!("2*({hz}*t-floor({hz}*t))");
        for (index, wave) in [sine, harmonics, sawtooth].iter().enumerate() {
            let source = format!("-f lavfi -i aevalsrc=0.2*({wave}):d=7");
            let path = directory.encode(&format!("{hz}-{index}.flac"), &[], &source);
            assert_eq!(tag_file(&path, EXCERPTS).outcome, Outcome::NotMusic, "{wave}");
        }
    }
}

#[test]
fn noise_after_a_track_is_left_out() {
    let (directory, lullaby) = (FixtureDirectory::default(), get_sample_path("lullaby"));
    let append_noise = "-f lavfi -i anoisesrc=d=9:a=0.3:r=16000:seed=1 \
        -filter_complex [0]aresample=16000,pan=mono|c0=c0+c1,atrim=0:14.96[a];[a][1]concat=v=0:a=1";
    let noisy = tag_file(&directory.encode("noisy.wav", &[&lullaby], append_noise), WHOLE);
    assert!(compute_relative_distance(&noisy.outcome, &tag_file(&lullaby, WHOLE).outcome) < 0.08);
}
