use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use tunewhen::internal::read_samples;
use tunewhen::{Options, PcmFormat, Tagger};
use tunewhen_tests::similarity::{
    EXCERPTS, TAGGER, WHOLE, assert_same_track, compute_relative_distance, tag_file,
};
use tunewhen_tests::{FixtureDirectory, get_sample_path};

macro_rules! same_result_as_wav {
    ($($test:ident: $name:literal, $options:literal;)+) => {$(
        #[test]
        fn $test() {
            let directory = FixtureDirectory::default();
            let original = directory.write_medley();
            assert_same_track(&directory.encode($name, &[&original], $options), &original);
        }
    )+};
}

same_result_as_wav! {
    constant_bit_rate_mp3: "a.mp3", "-b:a 192k";
    variable_bit_rate_mp3: "a.mp3", "-q:a 2";
    variable_bit_rate_mp3_with_no_header: "a.mp3", "-q:a 2 -write_xing 0";
    mpeg_2_mp3: "a.mp3", "-ar 22050 -b:a 96k";
    aac_in_mp4: "a.m4a", "-aac_coder fast -b:a 192k";
    aac_in_adts: "a.aac", "-aac_coder fast -b:a 192k";
    alac: "a.m4a", "-c:a alac";
    flac_at_96_khz: "a.flac", "-ar 96000 -sample_fmt s32";
    vorbis: "a.ogg", "-c:a libvorbis -q:a 5";
    opus: "a.opus", "-c:a libopus -b:a 128k -compression_level 2";
    surround_opus: "a.opus", "-c:a libopus -ac 6 -compression_level 0";
    opus_in_webm: "a.webm", "-c:a libopus -b:a 128k -compression_level 2";
    aiff: "a.aiff", "";
    float_wav_24_db_quieter: "a.wav", "-af volume=-24dB -c:a pcm_f32le -ar 48000 -ac 1";
    flac_named_as_mp3: "a.MP3", "-f flac";
    mp3_with_no_extension: "a", "-f mp3 -b:a 192k -compression_level 9";
    constant_bit_rate_mp3_with_no_header: "a.mp3", "-b:a 192k -write_xing 0 -compression_level 9";
    mp3_in_wav: "a.wav", "-c:a libmp3lame -b:a 192k -compression_level 9";
    mp2: "a.mp2", "";
    fragmented_mp4: "a.m4a", "-c:a alac -frag_duration 2000000 -movflags empty_moov";
    mp4_with_video_first: "a.mp4", "-f lavfi -i testsrc=d=60:s=64x64:r=2 -map 1 -map 0 -c:a alac";
    ogg_with_video: "a.ogg", "-f lavfi -i testsrc=d=60:s=64x64:r=2 -map 1 -map 0 -c:a flac";
    flac_in_matroska: "a.mka", "-c:a flac";
    matroska_written_as_a_stream: "a.mka", "-c:a flac -live 1";
    matroska_that_starts_late: "a.mka", "-c:a flac -output_ts_offset 500";
    flac_written_as_a_stream: "a.flac", "-seekable 0";
    caf: "a.caf", "";
    wav_of_24_bits: "a.wav", "-c:a pcm_s24le";
    wav_of_doubles: "a.wav", "-c:a pcm_f64le";
    rf64: "a.wav", "-rf64 always";
    wav_written_as_a_stream: "a.wav", "-seekable 0";
    aiff_written_as_a_stream: "a.aiff", "-seekable 0";
    wav_at_16_khz: "a.wav", "-ar 16000";
    wav_at_384_khz: "a.wav", "-ar 384000 -ac 1";
    surround_flac_with_a_loud_lfe: "a.flac", "-f lavfi -i sine=40:d=60 -filter_complex amerge,pan=5.1|FL=c0|FR=c1|LFE=4*c2";
    one_silent_channel: "a.wav", "-af pan=stereo|c1=0.5*c0+0.5*c1";
    channels_in_opposite_phase: "a.wav", "-af pan=stereo|c0=c0|c1=-1*c1";
}

#[test]
fn wav_with_a_placeholder_length_is_read_to_the_end() {
    let directory = FixtureDirectory::default();
    let original = directory.write_medley();
    let mut bytes = fs::read(&original).unwrap();
    let data = bytes.windows(4).position(|tag| tag == b"data").unwrap();
    for size in [u32::MAX, 0x7fff_f000, 0, 100_000] {
        bytes[4..8].copy_from_slice(&size.saturating_add(data as u32).to_le_bytes());
        bytes[data + 4..data + 8].copy_from_slice(&size.to_le_bytes());
        assert_same_track(&directory.write("piped.wav", &bytes), &original);
    }
}

#[test]
fn wide_stereo_with_inverted_polarity_is_corrected() {
    let directory = FixtureDirectory::default();
    let wide = "-af pan=stereo|c0=c0|c1=c0,adelay=0|700,pan=stereo|c0=c0+0.3*c1|c1=c1+0.3*c0";
    let wide = directory.encode(
        "wide.wav",
        &[&directory.write_medley()],
        &format!("{wide} -c:a pcm_f32le"),
    );
    assert_same_track(&directory.encode("a.wav", &[&wide], "-af pan=stereo|c0=c0|c1=-1*c1"), &wide);
}

#[test]
fn low_fidelity_wav_matches_its_flac_transcode() {
    let directory = FixtureDirectory::default();
    let medley = directory.write_medley();
    for (index, codec_options) in
        ["pcm_u8", "pcm_mulaw", "adpcm_ms", "adpcm_ima_wav", "pcm_s16le -ar 8000"]
            .iter()
            .enumerate()
    {
        let low_fidelity =
            directory.encode(&format!("{index}.wav"), &[&medley], &format!("-c:a {codec_options}"));
        assert_same_track(
            &low_fidelity,
            &directory.encode(&format!("{index}.flac"), &[&low_fidelity], ""),
        );
    }
}

#[test]
fn chained_ogg_streams_with_one_serial_number_are_read_to_the_end() {
    let directory = FixtureDirectory::default();
    let medley = directory.write_medley();
    let [short, long] = [20, 60].map(|seconds| {
        let options = format!("-t {seconds} -fflags +bitexact -c:a libvorbis -q:a 6");
        fs::read(directory.encode(&format!("{seconds}.ogg"), &[&medley], &options)).unwrap()
    });
    for (first, second, expected_s) in
        [(&short, &long, 80.0), (&long, &short, 80.0), (&long, &long, 120.0)]
    {
        let joined = directory.write("joined", [&first[..], second].concat());
        let duration_s = tag_file(&joined, EXCERPTS).duration_s;
        assert!((duration_s - expected_s).abs() < 0.2, "{duration_s} s, not {expected_s}");
    }
}

#[test]
fn concatenated_files_are_read_to_the_end() {
    let directory = FixtureDirectory::default();
    let medley = directory.write_medley();
    for extension in ["mp3", "ogg"] {
        let part =
            |name| fs::read(directory.encode(&format!("{name}.{extension}"), &[&medley], "-t 40"));
        let joined = directory.write("joined", [part("a").unwrap(), part("b").unwrap()].concat());
        for options in [EXCERPTS, WHOLE] {
            let analysis = tag_file(&joined, options);
            assert!(
                (analysis.duration_s - 80.0).abs() < 0.3,
                "{extension}: {}",
                analysis.duration_s
            );
            assert!(analysis.timeline.last().unwrap().end_s > 75.0);
        }
    }
}

#[test]
fn path_reader_bytes_and_pushed_pcm_agree_exactly() {
    let directory = FixtureDirectory::default();
    let wav = directory.encode("a.wav", &[&get_sample_path("floor")], "-ac 2");
    let options = Options::default();
    let expected = tag_file(&wav, options);
    assert_eq!(TAGGER.tag_bytes(&fs::read(&wav).unwrap(), options).unwrap(), expected);
    let mut file = File::open(&wav).unwrap();
    file.seek(SeekFrom::Start(999)).unwrap();
    assert_eq!(TAGGER.tag_reader(&file, options).unwrap(), expected);

    let raw = fs::read(directory.encode("a.raw", &[&wav], "-f s16le")).unwrap();
    let pcm: Vec<i16> = raw.as_chunks().0.iter().map(|&bytes| i16::from_le_bytes(bytes)).collect();
    let mut stream =
        TAGGER.track_stream(PcmFormat { sample_rate_hz: 44_100, channels: 2 }).unwrap();
    pcm.chunks(333).for_each(|chunk| stream.push(chunk).unwrap());
    let pushed = stream.finish().unwrap();
    assert_eq!(pushed.outcome, expected.outcome);
    assert!((pushed.duration_s - expected.duration_s).abs() < 1e-6);
}

struct CountingReader {
    inner: Cursor<Vec<u8>>,
    bytes_read: usize,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|count| self.bytes_read += count)
    }
}

impl Seek for CountingReader {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.inner.seek(position)
    }
}

#[test]
fn excerpts_are_spread_over_the_track_and_skip_the_rest() {
    let directory = FixtureDirectory::default();
    for (index, rate) in ["-b:a 256k", "-b:a 256k -write_xing 0", "-q:a 0"].iter().enumerate() {
        let options = format!("-af apad=whole_dur=16,aloop=13:705600 {rate} -compression_level 9");
        let bytes = fs::read(directory.encode(
            &format!("{index}.mp3"),
            &[&get_sample_path("floor")],
            &options,
        ))
        .unwrap();
        let (len, mut reader) =
            (bytes.len(), CountingReader { inner: Cursor::new(bytes), bytes_read: 0 });
        let analysis = TAGGER.tag_reader(&mut reader, EXCERPTS).unwrap();
        let midpoints_s =
            analysis.timeline.iter().map(|moment| (moment.start_s + moment.end_s) / 2.0);
        assert_eq!(
            midpoints_s.map(f64::round).collect::<Vec<_>>(),
            [16., 48., 80., 112., 144., 176., 208.]
        );
        assert!(reader.bytes_read < len / 5, "{rate}: {} of {len} bytes", reader.bytes_read);
    }
}

#[test]
fn ogg_seek_does_not_read_the_skipped_pages() {
    let directory = FixtureDirectory::default();
    let wav = directory.encode("a.wav", &[&directory.write_medley()], "-af aloop=4:2550000");
    let expected = tag_file(&wav, EXCERPTS);
    for codec_options in
        ["libvorbis -q:a 6 -page_duration 200000", "libopus -b:a 192k -compression_level 0"]
    {
        let path = directory.encode(
            &format!("{}.ogg", &codec_options[..5]),
            &[&wav],
            &format!("-c:a {codec_options}"),
        );
        let bytes = fs::read(path).unwrap();
        let (len, mut reader) =
            (bytes.len(), CountingReader { inner: Cursor::new(bytes), bytes_read: 0 });
        let analysis = TAGGER.tag_reader(&mut reader, EXCERPTS).unwrap();
        assert!(
            compute_relative_distance(&analysis.outcome, &expected.outcome) < 0.08,
            "{codec_options}"
        );
        assert!(
            reader.bytes_read < len / 4,
            "{codec_options}: {} of {len} bytes",
            reader.bytes_read
        );
    }
}

#[test]
fn ogg_of_any_paging_gives_the_same_windows() {
    let directory = FixtureDirectory::default();
    let uneven = "-af adelay=200000:all=1,apad=pad_dur=50 -ar 16000";
    let wav = directory.encode("a.wav", &[&directory.write_medley()], uneven);
    let comment = directory.write("tags", format!(";FFMETADATA1\ncomment={}", "x".repeat(200_000)));
    let large_headers = format!("-i {} -map_metadata 1", comment.display());
    for (index, options) in
        ["-page_duration 1", "-page_duration 9000000", &large_headers].iter().enumerate()
    {
        let ogg =
            directory.encode(&format!("{index}.ogg"), &[&wav], &format!("{options} -c:a flac"));
        assert_eq!(
            tag_file(&ogg, EXCERPTS).timeline,
            tag_file(&wav, EXCERPTS).timeline,
            "{options}"
        );
    }
}

#[test]
fn opus_with_inverted_polarity_does_not_cancel_in_the_downmix() {
    let directory = FixtureDirectory::default();
    let (medley, opus) = (directory.write_medley(), "-c:a libopus -b:a 128k -compression_level 2");
    let inverted =
        directory.encode("a.opus", &[&medley], &format!("-af pan=stereo|c0=c0|c1=-1*c1 {opus}"));
    assert_same_track(&inverted, &medley);
}

#[test]
fn opus_that_changes_polarity_does_not_cancel_in_the_downmix() {
    let directory = FixtureDirectory::default();
    let medley = directory.write_medley();
    let flip = "aeval=val(0)|val(1)*(1-2*between(t\\,20.3\\,44))";
    let options = format!("-af {flip} -c:a libopus -b:a 128k -compression_level 2");
    let opus = directory.encode("a.opus", &[&medley], &options);
    for options in [EXCERPTS, WHOLE] {
        let distance = compute_relative_distance(
            &tag_file(&opus, options).outcome,
            &tag_file(&medley, options).outcome,
        );
        assert!(distance < 0.08, "{:?}: {distance}", options.coverage);
    }
    let (mut time_s, mut lost_s) = (0.0, 0.0);
    read_samples(File::open(opus).unwrap(), |format, samples| {
        let chunk_s = (samples.len() / format.channels) as f64 / 48_000.0;
        time_s += chunk_s;
        lost_s += if format.channels == 1 && time_s > 20.3 { chunk_s } else { 0.0 };
        Ok(())
    })
    .unwrap();
    assert!(lost_s < 0.15, "{lost_s}");
}

#[test]
fn opus_starts_after_its_pre_skip() {
    let (directory, floor) = (FixtureDirectory::default(), get_sample_path("floor"));
    let opus = directory.encode("a.opus", &[&floor], "-c:a libopus -compression_level 2");
    let (actual, expected) =
        (tag_file(&opus, WHOLE), tag_file(&directory.encode("a.wav", &[&opus], ""), WHOLE));
    assert!((actual.duration_s - expected.duration_s).abs() < 0.002, "{} s", actual.duration_s);
    for (actual, expected) in actual.timeline.iter().zip(&expected.timeline) {
        assert!(
            compute_relative_distance(&actual.outcome, &expected.outcome) < 0.04,
            "{} s",
            actual.start_s
        );
    }
}

#[test]
fn noise_above_the_mel_range_does_not_alias_in_opus() {
    let (directory, floor) = (FixtureDirectory::default(), get_sample_path("floor"));
    let hiss = "anoisesrc=r=44100:a=0.2:seed=1,firequalizer=gain=-120*lt(f\\,11000)[hiss]";
    let options =
        format!("-filter_complex {hiss};[0][hiss]amix=duration=first -c:a libopus -b:a 192k");
    let noisy = tag_file(&directory.encode("a.opus", &[&floor], &options), WHOLE);
    let distance = compute_relative_distance(&noisy.outcome, &tag_file(&floor, WHOLE).outcome);
    assert!(distance < 0.08, "{distance}");
}

#[test]
fn opus_with_an_undefined_channel_layout_is_rejected() {
    let directory = FixtureDirectory::default();
    for name in ["a.opus", "a.mka"] {
        let options = "-t 4 -ac 2 -c:a libopus -mapping_family 255";
        let error = TAGGER
            .tag_path(directory.encode(name, &[&get_sample_path("floor")], options), EXCERPTS)
            .unwrap_err();
        assert!(error.kind() == "unsupported" && error.to_string().contains("Opus"), "{error}");
    }
}

#[test]
fn long_matroska_file_seeks_to_the_correct_positions() {
    let directory = FixtureDirectory::default();
    let wav = directory.encode(
        "a.wav",
        &[&directory.write_medley()],
        "-ac 1 -af aresample=8000,aloop=29:470000",
    );
    let bytes = fs::read(directory.encode("a.mka", &[&wav], "-c:a copy")).unwrap();
    let (len, mut reader) =
        (bytes.len(), CountingReader { inner: Cursor::new(bytes), bytes_read: 0 });
    let analysis = TAGGER.tag_reader(&mut reader, EXCERPTS).unwrap();
    assert!(compute_relative_distance(&analysis.outcome, &tag_file(&wav, EXCERPTS).outcome) < 0.03);
    assert!(reader.bytes_read < len / 3, "{} of {len} bytes", reader.bytes_read);
}

#[test]
fn music_that_the_excerpts_miss_is_still_found() {
    let directory = FixtureDirectory::default();
    let hidden = directory.encode(
        "a.flac",
        &[&get_sample_path("lullaby")],
        "-af apad=whole_dur=400 -ar 16000",
    );
    let analysis = tag_file(&hidden, EXCERPTS);
    assert!(
        compute_relative_distance(
            &analysis.outcome,
            &tag_file(&get_sample_path("lullaby"), WHOLE).outcome
        ) < 0.2
    );
}

#[test]
fn noise_before_a_hidden_track_is_excluded() {
    let (directory, [floor, lullaby]) =
        (FixtureDirectory::default(), ["floor", "lullaby"].map(get_sample_path));
    let gap = "-f lavfi -i anoisesrc=r=44100:a=0.001:d=119.68:seed=1 -filter_complex [0][2][1]concat=3:0:1";
    let hidden = directory.encode("hidden.flac", &[&floor, &lullaby], gap);
    let plain = directory.encode("plain.flac", &[&floor, &lullaby], "-filter_complex concat=2:0:1");
    for options in [EXCERPTS, WHOLE] {
        let distance = compute_relative_distance(
            &tag_file(&hidden, options).outcome,
            &tag_file(&plain, WHOLE).outcome,
        );
        assert!(distance < 0.15, "{:?}: {distance}", options.coverage);
    }
}

#[test]
fn bundle_can_set_the_first_excerpt_time() {
    let (directory, mut bundle) =
        (FixtureDirectory::default(), tunewhen::Bundle::embedded().unwrap());
    (bundle.manifest.excerpts, bundle.manifest.front_end.first_excerpt_s) = (1, Some(30.0));
    let tagger = Tagger::with_bundle(bundle, tunewhen::Kernel::best()).unwrap();
    let start_s = |path| tagger.tag_path(path, EXCERPTS).unwrap().timeline[0].start_s.round();
    assert_eq!([directory.write_medley(), get_sample_path("floor")].map(start_s), [30.0, 6.0]);
}
