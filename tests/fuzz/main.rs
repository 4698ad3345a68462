//! Feeds libFuzzer's inputs to the parser that `PARSER` names. `cargo xtask fuzz` runs it.
#![no_main]

mod seeds;

use std::io::Cursor;
use std::sync::LazyLock;
use std::{env, fs, panic};

use tunewhen::audio::{Part, cue_tracks};
use tunewhen::frontend::FrontEndSettings;
use tunewhen::internal::{read_samples, read_windows};
use tunewhen::personal::Profile;
use tunewhen::playlist::Query;
use tunewhen::{Bundle, Kernel, Library, PcmFormat, Result, Tagger};
use tunewhen_tests::{FixtureDirectory, create_synthetic_library};
use xxhash_rust::xxh3::xxh3_64;

static PARSER: LazyLock<String> = LazyLock::new(|| env::var("PARSER").expect("PARSER"));
static FRONT_END: LazyLock<FrontEndSettings> = LazyLock::new(seeds::create_tiny_front_end);
static DIRECTORY: LazyLock<FixtureDirectory> = LazyLock::new(FixtureDirectory::default);
static LIBRARY: LazyLock<Library> =
    LazyLock::new(|| create_synthetic_library(&DIRECTORY.get_path("library"), 8));

libfuzzer_sys::fuzz_target!(init: initialise_fuzzer(), |bytes: &[u8]| {
    let result = match PARSER.as_str() {
        "bundle" => fuzz_bundle(bytes),
        "playlist" => fuzz_import(bytes, "a.m3u"),
        "history" => fuzz_import(bytes, "a.csv"),
        "cue" => fuzz_cue_sheet(bytes),
        "profile" => fuzz_profile(bytes),
        "excerpts" => read_windows(Cursor::new(bytes), &FRONT_END, Some(3), &mut |_| Ok(())).map(drop),
        _ => read_samples(Cursor::new(bytes), |_, _| Ok(())).map(drop),
    };
    if let Err(error) = result {
        let is_unexpected_error = matches!(error.kind(), "internal" | "library") && !is_audio_parser();
        assert!(!is_unexpected_error && !error.to_string().is_empty(), "{error}");
    }
});

fn is_audio_parser() -> bool {
    matches!(PARSER.as_str(), "audio" | "excerpts")
}

fn initialise_fuzzer() {
    let corpus = env::args().next_back().expect("a corpus");
    for (index, seed) in seeds::generate_seeds(&PARSER, &DIRECTORY).iter().enumerate() {
        fs::write(format!("{corpus}/seed-{index}"), seed).expect("a writable corpus");
    }
    // A panic in one of Symphonia's parsers becomes that file's error.
    let default_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !is_audio_parser()
            || panic.location().is_none_or(|location| location.file().starts_with("core/"))
        {
            default_hook(panic);
        }
    }));
}

/// Prepends a header with a valid checksum, so that the input reaches the body's parser.
fn fuzz_bundle(body: &[u8]) -> Result<()> {
    let bytes = [b"TUNEWHEN\x01\0\0\0", &xxh3_64(body).to_le_bytes()[..], body].concat();
    let tagger = Tagger::with_bundle(Bundle::from_bytes(&bytes)?, Kernel::best())?;
    let mut stream = tagger.track_stream(PcmFormat { sample_rate_hz: 4_000, channels: 1 })?;
    stream.push(&[0.5, 0.1, -0.4].repeat(200))?;
    stream.finish().map(drop)
}

fn fuzz_import(bytes: &[u8], name: &str) -> Result<()> {
    LIBRARY.importer()?.import_bytes(bytes, &DIRECTORY.get_path(name)).map(drop)
}

fn fuzz_cue_sheet(bytes: &[u8]) -> Result<()> {
    for track in cue_tracks(&DIRECTORY.write("a.cue", bytes)).expect("a sheet")? {
        if let Some(part) = Part::of(&track).expect("a track that was listed") {
            assert!(part.file.parent() == DIRECTORY.get_path("a").parent());
            assert!(part.end_s.is_none_or(|end_s| end_s > part.start_s));
        }
    }
    Ok(())
}

fn fuzz_profile(bytes: &[u8]) -> Result<()> {
    LIBRARY.restore_profile(&Profile::from_json(bytes)?)?;
    let query = Query { words: "sleep".into(), ..Query::default() };
    let picks = LIBRARY.playlist(&query).expect("a playlist").picks;
    assert!(picks.iter().all(|pick| pick.score.is_finite()));
    LIBRARY.erase_profile(false)
}
