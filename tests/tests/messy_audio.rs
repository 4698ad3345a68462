//! Files with junk bytes, unusual tags or incorrect headers give the same result as a clean copy.

use std::fs;
use std::path::{Path, PathBuf};

use tunewhen::library::TrackId;
use tunewhen::{Library, Tagger};
use tunewhen_tests::similarity::assert_same_track;
use tunewhen_tests::{FixtureDirectory, get_sample_path};

const UNTAGGED_MP3_OPTIONS: &str = "-q:a 2 -compression_level 9 -id3v2_version 0";

fn encode_to_bytes(
    directory: &FixtureDirectory,
    name: &str,
    input: &Path,
    options: &str,
) -> Vec<u8> {
    fs::read(directory.encode(name, &[input], options)).unwrap()
}

fn generate_random_bytes(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

/// Returns an ID3v2.3 tag with a cover frame before the title frame.
fn create_id3v2_tag(title: &str, cover: &[u8]) -> Vec<u8> {
    let frame =
        |id: &[u8], body: &[u8]| [id, &(body.len() as u32).to_be_bytes(), &[0, 0], body].concat();
    let frames = [
        frame(b"APIC", &[b"\0image/jpeg\0\x03\0", cover].concat()),
        frame(b"TIT2", &[b"\0", title.as_bytes()].concat()),
    ]
    .concat();
    let size = [21, 14, 7, 0].map(|shift| (frames.len() >> shift) as u8 & 0x7f);
    [b"ID3\x03\0\0", &size[..], &frames].concat()
}

fn create_id3v1_tag(title: &str) -> Vec<u8> {
    format!("TAG{title:\0<125}").into()
}

fn create_ape_tag(title: &str, cover: &[u8]) -> Vec<u8> {
    let item = |flags: u8, key: &str, value: &[u8]| {
        [&(value.len() as u32).to_le_bytes()[..], &[flags, 0, 0, 0], key.as_bytes(), &[0], value]
            .concat()
    };
    let items = [item(2, "Cover Art (Front)", cover), item(0, "Title", title.as_bytes())].concat();
    let encode_header_fields =
        |flags| [2_000, items.len() as u32 + 32, 2, flags, 0, 0].map(u32::to_le_bytes).concat();
    [
        &b"APETAGEX"[..],
        &encode_header_fields(0xa000_0000),
        &items,
        b"APETAGEX",
        &encode_header_fields(0x8000_0000),
    ]
    .concat()
}

fn read_title(directory: &FixtureDirectory, path: PathBuf) -> Option<String> {
    let library = Library::open(directory.get_path("library"), Tagger::new().unwrap()).unwrap();
    library.add_path(&path).unwrap();
    library.track(&TrackId::Path(path)).unwrap().unwrap().metadata.title
}

#[test]
fn junk_and_tags_around_an_mp3_change_nothing() {
    let directory = FixtureDirectory::default();
    let medley = directory.write_medley();
    let mp3 = encode_to_bytes(&directory, "a.mp3", &medley, UNTAGGED_MP3_OPTIONS);
    // Cover data can contain valid MPEG frames.
    let cover =
        [generate_random_bytes(12 << 20), fs::read(get_sample_path("lullaby")).unwrap()].concat();
    for (before, after, expected) in [
        (generate_random_bytes(200_000), vec![], None),
        (b"<html>Your download is starting</html>".to_vec(), generate_random_bytes(50_000), None),
        (
            [create_id3v2_tag("Two", &cover), vec![0; 9_000]].concat(),
            create_id3v1_tag("One"),
            Some("Two"),
        ),
        (
            [create_id3v2_tag("First", &[]), create_id3v2_tag("Second", &[])].concat(),
            vec![],
            Some("First"),
        ),
        (
            [b"ID3\x04\0\0\0\0\0\x7f".to_vec(), generate_random_bytes(127)].concat(),
            create_id3v1_tag("One"),
            Some("One"),
        ),
        (vec![], [create_ape_tag("Ape", &cover), create_id3v1_tag("One")].concat(), Some("Ape")),
    ] {
        let path = directory.write("messy.mp3", [&before[..], &mp3, &after].concat());
        assert_same_track(&path, &medley);
        assert_eq!(read_title(&directory, path).as_deref(), expected);
    }
}

#[test]
fn tags_around_other_formats_change_nothing() {
    let directory = FixtureDirectory::default();
    let medley = directory.write_medley();
    for (name, options) in
        [("a.flac", ""), ("a.m4a", "-c:a alac"), ("a.wav", ""), ("a.ogg", "-c:a flac")]
    {
        let audio =
            encode_to_bytes(&directory, name, &medley, &format!("{options} -map_metadata -1"));
        let path = directory.write(
            name,
            [create_id3v2_tag("Two", &generate_random_bytes(99)), audio, create_id3v1_tag("One")]
                .concat(),
        );
        assert_same_track(&path, &medley);
        assert_eq!(read_title(&directory, path).as_deref(), Some("Two"));
    }
}

#[test]
fn other_formats_give_their_titles() {
    let directory = FixtureDirectory::default();
    for name in ["a.wav", "a.aiff", "a.flac", "a.m4a", "a.ogg", "a.opus"] {
        let path = directory.encode(name, &[&get_sample_path("floor")], "-t 4 -metadata title=Été");
        assert_eq!(read_title(&directory, path).as_deref(), Some("Été"), "{name}");
    }
}

#[test]
fn mp3_that_changes_its_channels_or_rate_is_read_to_the_end() {
    let directory = FixtureDirectory::default();
    let medley = directory.write_medley();
    for (index, first) in ["-ac 1", "-ar 22050"].iter().enumerate() {
        let half = |name: &str, options: &str| {
            let options = format!("{options} -b:a 128k -write_xing 0 -compression_level 9");
            encode_to_bytes(&directory, &format!("{index}{name}.mp3"), &medley, &options)
        };
        let halves = [half("a", &format!("-t 29.95 {first}")), half("b", "-ss 30")];
        assert_same_track(&directory.write("joined.mp3", halves.concat()), &medley);
    }
}

#[test]
fn incorrect_declared_length_is_ignored() {
    let directory = FixtureDirectory::default();
    let medley = directory.write_medley();
    let find_marker_end = |bytes: &[u8], marker: &[u8]| {
        bytes.windows(4).position(|window| window == marker).unwrap() + 4
    };
    for (name, options, marker, offset) in [
        ("variable.mp3", "-b:a 320k -abr 1 -compression_level 9", b"Xing", 4),
        ("constant.mp3", "-b:a 192k -compression_level 9", b"Info", 4),
        ("a.flac", "", b"fLaC", 18),
    ] {
        let bytes = encode_to_bytes(&directory, name, &medley, options);
        let count_offset = find_marker_end(&bytes, marker) + offset;
        let count = u32::from_be_bytes(*bytes[count_offset..].first_chunk().unwrap());
        for wrong_count in [count / 3, count * 10] {
            let patched_bytes =
                [&bytes[..count_offset], &wrong_count.to_be_bytes(), &bytes[count_offset + 4..]]
                    .concat();
            assert_same_track(&directory.write(name, patched_bytes), &medley);
        }
    }
}

#[test]
fn dc_offset_does_not_change_a_quiet_copy() {
    let (directory, lullaby) = (FixtureDirectory::default(), get_sample_path("lullaby"));
    let options = "-af volume=-30dB,dcshift=0.02 -c:a pcm_s24le";
    assert_same_track(&directory.encode("offset.wav", &[&lullaby], options), &lullaby);
}

#[test]
fn wav_and_aiff_are_read_with_any_channel_count_up_to_the_limit() {
    let directory = FixtureDirectory::default();
    let mono = directory.encode("mono.wav", &[&get_sample_path("floor")], "-t 4 -ac 1 -ar 16000");
    for channel_count in [3, 19, 27, 33, 64] {
        let copies: String = (0..channel_count).map(|channel| format!("|c{channel}=c0")).collect();
        for (extension, codec) in
            [("wav", "pcm_s16le"), ("wav", "pcm_f32le"), ("aiff", "pcm_s24be")]
        {
            let options = format!("-af pan={channel_count}C{copies} -c:a {codec}");
            let name = format!("{channel_count}-{codec}.{extension}");
            assert_same_track(&directory.encode(&name, &[&mono], &options), &mono);
        }
    }
}
