//! A few valid inputs for each parser.

use tunewhen::Bundle;
use tunewhen::frontend::FrontEndSettings;
use tunewhen::internal::{
    ChannelScale, Conv, Dense, Epilogue, Function, Graph, Head, Op, Quantiser, Shape,
};
use tunewhen_tests::{FixtureDirectory, get_sample_path};

const PLAYLISTS: [&str; 3] = [
    "#EXTM3U\n#PLAYLIST:Gym\n#EXTINF:1,Artist 0 - Song 1\nfile:///a/%C3%A9.mp3\r\n..\\b\\c.mp3\n2",
    "[playlist]\nPlaylistName=Car\nFile1=3\nTitle1=Artist 0 - Song 3",
    "<?xml version='1.0'?><playlist><title>a&amp;b</title><track><location>%31</location><creator><![CDATA[x]]></creator></track></playlist>",
];
const HISTORIES: [&str; 5] = [
    "Plays\nuts;artist;track\n1706724300;Artist 0;\"Song 1\"\n;;",
    "Artist 0,,Song 1,31 Jan 2024 18:05\nA,,B,13/01/2024 6:05 PM",
    r#"{"listened_at":1706724300,"track_metadata":{"artist_name":"Artist 0","track_name":"Song 1"}}"#,
    r#"[{"ts":"2024-01-31T18:05:00+01:00[Europe/Paris]","artistName":"Artist 0","trackName":"Song 1","msPlayed":9,"skipped":true}]"#,
    "#AUDIOSCROBBLER/1.1\n#TZ/UTC\nArtist 0\t\tSong 1\t1\t200\tL\t1706724300\t",
];
const CUE_SHEET: &str = "REM GENRE Pop\nPERFORMER \"A\"\nFILE \"a.wav\" WAVE\nTRACK 01 AUDIO\nTITLE \"B\"\n\
    INDEX 01 00:00:00\nTRACK 02 AUDIO\nINDEX 00 01:00:00\nINDEX 01 01:02:74\nFILE b.flac BINARY\nTRACK 03 MODE1/2352";
const PROFILE: &str = r#"{"tunewhen_profile":1,"tracks":{"1":{"app_id":"1"},"2":{"path":"/a","fingerprint":"ff","nominal_s":2.5,"title":"b","artist":"c"}},"plays":[[1,"2024-01-31T18:05:00Z",false,"sleep"]],"lessons":[[2,"nap",true]],"playlists":[{"source":"a","title":"Sleep","tracks":[1,2]}],"user_embedding":[1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.5]}"#;
const AUDIO: [(&str, &str); 7] = [
    ("a.mp3", "-q:a 9 -write_id3v1 1"),
    ("b.mp3", "-b:a 8k -write_xing 0"),
    ("a.aac", "-write_apetag 1"),
    ("a.wav", "-rf64 always"),
    ("b.wav", "-c:a adpcm_ms"),
    ("a.aiff", "-write_id3v2 1"),
    ("a.flac", "-metadata_header_padding 4"),
];
/// Each has many seek points.
const SEEKABLE: [(&str, &str); 5] = [
    ("a.opus", "-b:a 6k -page_duration 100000"),
    ("a.ogg", "-c:a libvorbis -q:a -1 -page_duration 100000"),
    ("a.webm", "-ac 2 -b:a 12k -cluster_time_limit 300"),
    ("a.mp3", "-b:a 8k"),
    ("b.mp3", "-q:a 9"),
];

pub fn generate_seeds(parser: &str, directory: &FixtureDirectory) -> Vec<Vec<u8>> {
    let encode = |seconds: f32, (name, options)| {
        let options = format!("-t {seconds} -ar 8000 -ac 1 -metadata title=a {options}");
        std::fs::read(directory.encode(name, &[&get_sample_path("floor")], &options))
            .expect("a new file")
    };
    match parser {
        "bundle" => vec![create_tiny_bundle_body()],
        "playlist" => PLAYLISTS.map(Into::into).into(),
        "history" => HISTORIES.map(Into::into).into(),
        "cue" => {
            directory.write("a.flac", "");
            vec![CUE_SHEET.into()]
        }
        "profile" => vec![PROFILE.into()],
        "excerpts" => SEEKABLE.map(|file| encode(4.0, file)).into(),
        _ => AUDIO.map(|file| encode(0.3, file)).into(),
    }
}

/// Returns settings whose windows last 64 ms.
pub fn create_tiny_front_end() -> FrontEndSettings {
    let mut settings = Bundle::embedded_open().expect("the open model").manifest.front_end;
    let mel = &mut settings.mel;
    (mel.sample_rate_hz, mel.fft_size, mel.hop, mel.bands) = (4_000, 64, 32, 4);
    FrontEndSettings { window_frames: 8, ..settings }
}

/// Returns the body, without the header, of a bundle that uses every op. Its weights are arbitrary.
fn create_tiny_bundle_body() -> Vec<u8> {
    let scale = ChannelScale { scale: 0.1, bias: 0.0, post_scale: 1.0, post_bias: 0.0 };
    let epilogue = |channels| Epilogue { channels: vec![scale; channels], relu: true };
    let quantisers = |channels| vec![Quantiser { scale: 0.1, zero_point: 0 }; channels];
    let mut audio =
        Graph { inputs: vec![Shape { channels: 1, rows: 4, columns: 8 }], nodes: vec![] };
    let mels = audio.push(Op::Quantise(quantisers(1)), &[0]);
    let conv = Conv {
        narrow_input: true,
        kernel: [1, 3],
        padding: [[0, 0], [1, 1]],
        pad_values: vec![0],
        pool: [1, 1],
        weights: vec![1; 3],
        epilogue: epilogue(1),
        residual: vec![(0, 1.0)],
    };
    let filtered = audio.push(Op::Conv(conv), &[mels, mels]);
    let joined = audio.push(Op::Concat, &[mels, filtered]);
    let pooled = audio.push(Op::MaxAndMean(quantisers(2)), &[joined]);
    let rounded = audio.push(Op::Quantise(quantisers(4)), &[pooled]);
    let dense = Dense { weights: vec![1; 8], epilogue: epilogue(2), requantise: false };
    let logits = audio.push(Op::Dense(dense), &[rounded]);
    audio.push(Op::Apply(Function::Softmax), &[logits]);

    let Bundle { mut manifest, mut weights } = Bundle::embedded_open().expect("the open model");
    (manifest.front_end, manifest.embedding_size) = (create_tiny_front_end(), 2);
    manifest.tags.names.truncate(1);
    manifest.provenance.clear();
    (weights.audio, weights.tags) = (audio, Head { weights: vec![1.0; 2], biases: vec![0.0] });
    Bundle { manifest, weights }.to_bytes().expect("a bundle").split_off(20)
}
