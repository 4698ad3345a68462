use std::fs;
use std::io::{self, Read, Seek, SeekFrom};

use tunewhen::{Coverage, Options, Tagger};
use tunewhen_tests::{FixtureDirectory, get_sample_path};

fn list_coverage_options() -> [Options<'static>; 2] {
    [Coverage::Excerpts, Coverage::Whole].map(|coverage| Options { coverage, ..Options::default() })
}

#[test]
fn undecodable_input_is_rejected_with_the_cause() {
    let (directory, tagger) = (FixtureDirectory::default(), Tagger::new().unwrap());
    let picture = directory.encode("cover.png", &[], "-f lavfi -i testsrc -frames 1");
    for (path, kind, expected_message) in [
        (directory.get_path("missing.mp3"), "not-found", "no such file"),
        (directory.write("empty.mp3", ""), "empty", "empty"),
        (
            directory.write("notes.mp3", "la la la\n".repeat(999)),
            "unsupported",
            "not an audio file",
        ),
        (picture, "unsupported", "image/png"),
        (
            directory.encode("film.mp4", &[], "-f lavfi -i testsrc -t 1"),
            "unsupported",
            "no audio track",
        ),
        (
            directory.encode("a.wma", &[&get_sample_path("floor")], "-t 1"),
            "unsupported",
            "Windows Media",
        ),
        (
            directory.encode("a.m4a", &[&get_sample_path("floor")], "-t 1 -ac 6"),
            "unsupported",
            "surround AAC",
        ),
        (
            directory.encode("a.mka", &[&get_sample_path("floor")], "-t 1 -c:a ac3"),
            "unsupported",
            "AC-3",
        ),
        (
            directory.encode("a.wav", &[&get_sample_path("floor")], "-t 1 -ar 2000"),
            "unsupported",
            "2000 Hz",
        ),
        (directory.write("a.m4p", b"\0\0\0\x10ftypM4P \0\0\0\0"), "protected", "DRM"),
        (directory.get_path(""), "unsupported", "not a regular file"),
    ] {
        let error = tagger.tag_path(&path, Options::default()).unwrap_err();
        assert!(
            error.kind() == kind && error.to_string().contains(expected_message),
            "{path:?}: {error:?}"
        );
    }
}

#[test]
fn random_bytes_are_rejected_as_unsupported() {
    let tagger = Tagger::new().unwrap();
    for seed in 0..200 {
        let mut bytes = vec![0; 1 << (12 + seed % 9)];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let result = tagger.tag_bytes(&bytes, Options::default()).map(|a| a.outcome.status());
        assert_eq!(result.map_err(|error| error.kind()), Err("unsupported"), "seed {seed}");
    }
}

#[test]
fn truncated_file_is_tagged_only_if_enough_of_it_remains() {
    let (directory, tagger) = (FixtureDirectory::default(), Tagger::new().unwrap());
    let medley = directory.write_medley();
    for (name, options) in [
        ("constant.mp3", "-compression_level 9"),
        ("variable.mp3", "-q:a 5 -compression_level 9"),
        ("a.flac", ""),
        ("a.wav", ""),
        ("a.aiff", ""),
        ("a.mka", "-c:a flac"),
        ("index-first.m4a", "-c:a alac -movflags faststart"),
    ] {
        let whole = directory.encode(name, &[&medley], options);
        for options in list_coverage_options() {
            for fraction in [0.0001, 0.02, 0.2] {
                let error = tagger
                    .tag_path(directory.write_truncated_copy(&whole, fraction), options)
                    .unwrap_err();
                assert_eq!(error.kind(), "truncated", "{fraction} of {name}: {error}");
            }
            let analysis =
                tagger.tag_path(directory.write_truncated_copy(&whole, 0.9), options).expect(name);
            assert!(analysis.truncated && analysis.outcome.tagging().is_some(), "{name}");
            assert!((45.0..57.0).contains(&analysis.duration_s), "{name}: {}", analysis.duration_s);
        }
    }
}

#[test]
fn truncation_is_detected_without_a_declared_length() {
    let (directory, tagger) = (FixtureDirectory::default(), Tagger::new().unwrap());
    let floor = get_sample_path("floor");
    for name in ["a.ogg", "a.opus"] {
        let whole = directory.encode(name, &[&floor], "");
        let error = tagger
            .tag_path(directory.write_truncated_copy(&whole, 0.1), Options::default())
            .unwrap_err();
        assert_eq!(error.kind(), "truncated", "{name}: {error}");
        assert!(
            tagger
                .tag_path(directory.write_truncated_copy(&whole, 0.8), Options::default())
                .unwrap()
                .truncated
        );
    }
}

#[test]
fn truncated_mp4_that_has_lost_its_index_is_an_error() {
    let (directory, tagger) = (FixtureDirectory::default(), Tagger::new().unwrap());
    let whole = directory.encode("index-last.m4a", &[&get_sample_path("floor")], "-aac_coder fast");
    for fraction in [0.001, 0.5, 0.9] {
        let error = tagger
            .tag_path(directory.write_truncated_copy(&whole, fraction), Options::default())
            .unwrap_err();
        assert_eq!(error.kind(), "truncated", "{fraction}: {error}");
    }
}

/// Inserts a spectral band replication (SBR) fill element before each frame's end element.
fn insert_sbr(mut adts: &[u8]) -> Vec<u8> {
    let mut stream = Vec::new();
    while let Some(header) = adts.first_chunk::<7>() {
        let format_bits =
            |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:08b}")).collect::<String>();
        let frame =
            adts.split_off(..usize::from_str_radix(&format_bits(header)[30..43], 2).unwrap());
        let mut frame = format_bits(frame.unwrap());
        frame.truncate(frame.rfind('1').unwrap() - 2);
        frame += concat!("110", "0010", "1101", "010101010101", "111");
        let len = frame.len().div_ceil(8);
        frame.replace_range(30..43, &format!("{len:013b}"));
        frame += "0000000";
        stream.extend(
            (0..len).map(|offset| u8::from_str_radix(&frame[8 * offset..][..8], 2).unwrap()),
        );
    }
    stream
}

#[test]
fn he_aac_is_rejected_and_aac_lc_at_the_same_rate_is_accepted() {
    let (directory, tagger) = (FixtureDirectory::default(), Tagger::new().unwrap());
    let plain = fs::read(directory.encode(
        "plain.aac",
        &[&get_sample_path("floor")],
        "-ar 22050 -aac_coder fast",
    ))
    .unwrap();
    assert_eq!(tagger.tag_bytes(&plain, Options::default()).unwrap().outcome.status(), "ok");
    let adts = directory.write("he.aac", insert_sbr(&plain));
    for path in [directory.encode("he.m4a", &[&adts], "-c copy"), adts] {
        let error = tagger.tag_path(path, Options::default()).unwrap_err();
        assert!(error.kind() == "unsupported" && error.to_string().contains("HE-AAC"), "{error}");
    }
}

#[test]
fn corrupt_file_gives_a_result_or_a_permanent_error_and_no_panic() {
    let (directory, tagger) = (FixtureDirectory::default(), Tagger::new().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["a.mp3", "a.aac", "a.m4a", "a.flac", "a.ogg", "a.opus", "a.mka", "a.wav", "a.aiff"]
    {
        let valid_bytes =
            fs::read(directory.encode(name, &[&get_sample_path("floor")], "-t 4 -ar 16000"))
                .unwrap();
        let kinds = (0..40).map(|iteration| {
            let mut bytes = valid_bytes.clone();
            for _ in 0..4 {
                // Headers and indexes are at the start or the end of the file.
                let offset = random.usize(..if iteration % 2 == 0 { 200 } else { 1_500 });
                bytes[if iteration % 4 == 3 { valid_bytes.len() - 1 - offset } else { offset }] =
                    random.u8(..);
            }
            tagger.tag_bytes(&bytes, Options::default()).map_or_else(|error| error.kind(), |_| "ok")
        });
        let kinds: Vec<&str> = kinds.collect();
        // `internal` is a panic. Any other kind counts as transient, so every scan would retry it.
        let expected_kinds = ["ok", "damaged", "truncated", "unsupported"];
        assert!(kinds.iter().all(|kind| expected_kinds.contains(kind)), "{name}: {kinds:?}");
        assert!(tagger.tag_bytes(&valid_bytes, Options::default()).is_ok());
    }
}

#[test]
fn corrupt_byte_range_does_not_change_the_top_tag() {
    let tagger = Tagger::new().unwrap();
    let mut bytes = fs::read(get_sample_path("floor")).unwrap();
    let get_top_tag = |bytes: &[u8]| {
        let outcome = tagger.tag_bytes(bytes, Options::default()).unwrap().outcome;
        outcome.tagging().unwrap().tags.ranked()[0].0.to_owned()
    };
    let expected = get_top_tag(&bytes);
    fastrand::Rng::with_seed(1).fill(&mut bytes[50_000..52_000]);
    assert_eq!(get_top_tag(&bytes), expected);
}

struct PanickingReader;

impl Read for PanickingReader {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        panic!("the reader broke")
    }
}

impl Seek for PanickingReader {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Ok(1_000)
    }
}

#[test]
fn panic_while_reading_becomes_an_error() {
    let error = Tagger::new().unwrap().tag_reader(PanickingReader, Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "internal error: the reader broke");
}
