//! Input over a limit is rejected with an error that names the limit. Below the limit, cost depends
//! on the requested analysis and not on the file size.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};

use tunewhen::personal::Profile;
use tunewhen::{Bundle, Job, Options};
use tunewhen_tests::similarity::{EXCERPTS, TAGGER};
use tunewhen_tests::{FixtureDirectory, create_synthetic_library, get_sample_path};

#[test]
fn text_over_a_limit_is_rejected() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 1);
    let importer = library.importer().unwrap();
    for (text, expected_message) in [
        (format!("#EXTM3U\n{}", "a\n".repeat(3_000_001)).into_bytes(), "3 million lines"),
        (format!("[{}{{}}]", "{},".repeat(3_000_001)).into(), "3 million objects"),
        (format!("<playlist>{}", "<a>".repeat(100_000)).into(), "64 deep"),
        (format!("[{{\"ts\":{}", "[".repeat(100_000)).into(), "JSON"),
        (b"#EXTM3U\ncaf\xe9.mp3".into(), "line 2 is not UTF-8"),
    ] {
        let error = importer.import_bytes(&text, "a".as_ref()).unwrap_err().to_string();
        assert!(error.contains(expected_message), "{error}");
    }
    let huge = directory.get_path("huge");
    File::create(&huge).unwrap().set_len(1 << 30).unwrap();
    assert!(importer.import_path(&huge).unwrap_err().to_string().contains("256 MiB"));
    assert!(Bundle::open(&huge).unwrap_err().to_string().contains("256 MiB"));
    for (json, expected_message) in
        [("[".repeat(9_000_000), "8 million"), (r#"{"tunewhen_profile": 9}"#.into(), "newer")]
    {
        assert!(
            Profile::from_json(json.as_bytes()).unwrap_err().to_string().contains(expected_message)
        );
    }
}

/// Counts the bytes read, and cancels `job` at the tenth read.
struct CountingReader<'a> {
    file: File,
    job: Option<&'a Job>,
    bytes_read: u64,
    read_count: u32,
}

impl<'a> CountingReader<'a> {
    fn new(file: File, job: Option<&'a Job>) -> Self {
        Self { file, job, bytes_read: 0, read_count: 0 }
    }
}

impl Read for CountingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_count += 1;
        self.job.iter().filter(|_| self.read_count == 10).for_each(|job| job.cancel());
        self.file.read(buffer).inspect(|&count| self.bytes_read += count as u64)
    }
}

impl Seek for CountingReader<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

/// Creates a sparse RF64 file of 16 kHz mono, with music only at the excerpt positions.
fn create_long_wav(directory: &FixtureDirectory, hours: u64) -> File {
    let short = fs::read(directory.encode(
        &format!("{hours}.wav"),
        &[&get_sample_path("floor")],
        "-ar 16000 -ac 1 -rf64 always",
    ))
    .unwrap();
    let start = short.windows(4).position(|id| id == b"data").unwrap() + 8;
    let (path, len) = (directory.get_path("long"), hours * 3_600 * 32_000);
    let mut file = File::create(&path).unwrap();
    file.write_all(&[&short[..28], &len.to_le_bytes(), &short[36..start]].concat()).unwrap();
    file.set_len(start as u64 + len).unwrap();
    let excerpts = TAGGER.manifest().excerpts as u64;
    for part in 0..excerpts {
        file.seek(SeekFrom::Start(start as u64 + len / 4 / excerpts * (4 * part + 2) - 200_000))
            .unwrap();
        file.write_all(&short[start..]).unwrap();
    }
    File::open(path).unwrap()
}

#[test]
fn bytes_read_are_bounded_up_to_the_duration_limit() {
    let directory = FixtureDirectory::default();
    let mut reader = CountingReader::new(create_long_wav(&directory, 100), None);
    let analysis = TAGGER.tag_reader(&mut reader, EXCERPTS).unwrap();
    assert!(analysis.duration_s == 360_000.0 && analysis.outcome.status() == "ok");
    assert!(reader.bytes_read < 1 << 20, "{}", reader.bytes_read);
    let error = TAGGER.tag_reader(create_long_wav(&directory, 241), EXCERPTS).unwrap_err();
    assert!(error.to_string().contains("240 hours"), "{error}");
}

#[test]
fn format_probe_is_bounded_and_stops_at_the_read_after_a_cancel() {
    let directory = FixtureDirectory::default();
    let zeros = directory.get_path("zeros.mp3");
    File::create(&zeros).unwrap().set_len(1 << 32).unwrap();
    let mut reader = CountingReader::new(File::open(&zeros).unwrap(), None);
    assert_eq!(TAGGER.tag_reader(&mut reader, EXCERPTS).unwrap_err().kind(), "unsupported");
    assert!(reader.bytes_read < 5 << 20, "{}", reader.bytes_read);

    let job = Job::default();
    let mut reader = CountingReader::new(File::open(&zeros).unwrap(), Some(&job));
    let error =
        TAGGER.tag_reader(&mut reader, Options { job: Some(&job), ..EXCERPTS }).unwrap_err();
    assert_eq!((error.kind(), reader.read_count), ("cancelled", 10));
}

#[test]
fn header_over_the_size_limit_is_rejected() {
    let directory = FixtureDirectory::default();
    let cover = directory.write("cover.bin", vec![1; 65 << 20]);
    let options = format!("-t 4 -attach {} -metadata:s:t mimetype=image/png", cover.display());
    let error = TAGGER
        .tag_path(directory.encode("a.mka", &[&get_sample_path("floor")], &options), EXCERPTS)
        .unwrap_err();
    assert!(error.to_string().contains("over 64 MiB"), "{error}");
}
