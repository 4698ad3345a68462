//! Tracks that a platform lists, opens and decodes.

use std::assert_matches;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use tunewhen::audio::{Chunk, Decoder, Metadata, Provider, Reader};
use tunewhen::library::{Heat, Listed, ScanEvent, ScanOptions, TrackId};
use tunewhen::personal::Play;
use tunewhen::{Analysis, Error, Job, Library, Options, PcmEncoding, PcmFormat, Result, Tagger};
use tunewhen_tests::{FixtureDirectory, get_sample_path};

const FORMAT: PcmFormat = PcmFormat { sample_rate_hz: 16_000, channels: 1 };

#[derive(Clone, Default)]
struct CatalogueItem {
    file: Option<PathBuf>,
    pcm: Option<Vec<f32>>,
    title: Option<&'static str>,
    modified_ms: i64,
}

#[derive(Default)]
struct FakeProvider {
    items: BTreeMap<&'static str, CatalogueItem>,
    open_count: AtomicUsize,
}

/// Seeks to a position at or before the requested time, as Android's MediaExtractor does.
struct CoarseDecoder {
    pcm: Vec<f32>,
    position: usize,
}

impl Decoder for CoarseDecoder {
    fn duration_s(&self) -> Option<f64> {
        Some(FORMAT.duration_s(self.pcm.len() as u64))
    }

    fn seek(&mut self, time_s: f64) -> Result<()> {
        self.position = time_s as usize * 16_000;
        Ok(())
    }

    fn read(&mut self, samples: &mut Vec<f32>) -> Result<Option<Chunk>> {
        let start_s = FORMAT.duration_s(self.position as u64);
        *samples = self.pcm[self.position..].iter().copied().take(1_000).collect();
        self.position += samples.len();
        Ok((!samples.is_empty()).then_some(Chunk { format: FORMAT, start_s }))
    }
}

impl Provider for FakeProvider {
    fn open(&self, id: &str) -> Result<Option<Box<dyn Reader>>> {
        self.open_count.fetch_add(1, Ordering::Relaxed);
        let file = self.items[id].file.as_ref().map(File::open).transpose()?;
        Ok(file.map(|file| Box::new(file) as _))
    }

    fn decoder(&self, id: &str) -> Result<Option<Box<dyn Decoder>>> {
        match &self.items[id] {
            CatalogueItem { pcm: Some(pcm), .. } => {
                Ok(Some(Box::new(CoarseDecoder { pcm: pcm.clone(), position: 0 })))
            }
            CatalogueItem { file: None, .. } => Err(Error::NotDownloaded),
            _ => Ok(None),
        }
    }
}

impl FakeProvider {
    fn from_items(items: impl IntoIterator<Item = (&'static str, CatalogueItem)>) -> Self {
        Self { items: items.into_iter().collect(), ..Self::default() }
    }

    fn list_tracks(&self) -> Vec<Listed> {
        let listed = |(id, item): (&&str, &CatalogueItem)| Listed {
            id: id.to_string(),
            size_bytes: item.file.as_ref().map_or(0, |file| file.metadata().unwrap().len() as i64),
            modified_ms: item.modified_ms,
            duration_s: item.pcm.as_ref().map_or(0.0, |pcm| FORMAT.duration_s(pcm.len() as u64)),
            metadata: Metadata { title: item.title.map(Into::into), ..Metadata::default() },
            location: Some(format!("/storage/Music/{}.mp3", &id[6..])),
        };
        self.items.iter().map(listed).collect()
    }

    /// Returns the counts `[analysed, unchanged, moved, missing, failed]`.
    fn scan_with(&self, library: &Library, options: ScanOptions) -> [usize; 5] {
        let report = library.scan_catalogue("media/", &self.list_tracks(), self, options).unwrap();
        [report.analysed, report.unchanged, report.moved, report.missing, report.failed]
    }

    fn scan(&self, library: &Library) -> [usize; 5] {
        self.scan_with(library, ScanOptions::default())
    }
}

fn create_file_item(name: &str) -> CatalogueItem {
    CatalogueItem {
        file: Some(get_sample_path(name)),
        modified_ms: name.len() as i64,
        ..CatalogueItem::default()
    }
}

fn create_pcm_item(
    directory: &FixtureDirectory,
    input: PathBuf,
    title: &'static str,
) -> CatalogueItem {
    let raw = directory.encode(&format!("{title}.raw"), &[&input], "-ar 16000 -ac 1 -f s16le");
    let mut pcm = Vec::new();
    PcmEncoding::S16.decode(&fs::read(raw).unwrap(), &mut pcm);
    CatalogueItem { pcm: Some(pcm), title: Some(title), ..CatalogueItem::default() }
}

fn open_library(directory: &FixtureDirectory, name: &str) -> Library {
    Library::open(directory.get_path(name), Tagger::new().unwrap()).unwrap()
}

fn create_app_id(id: &str) -> TrackId {
    TrackId::App(id.into())
}

fn list_played_ids(library: &Library) -> Vec<String> {
    let profile = serde_json::to_value(library.export_profile().unwrap()).unwrap();
    let tracks = profile["tracks"].as_object().unwrap().values();
    tracks.map(|track| track["app_id"].as_str().unwrap_or("no app id").into()).collect()
}

#[test]
fn platform_decoder_gives_the_same_analysis_as_the_file() {
    let (directory, tagger) = (FixtureDirectory::default(), Tagger::new().unwrap());
    let medley = directory.write_medley();
    for (input, name) in [(medley, "excerpts"), (get_sample_path("floor"), "whole")] {
        let wav = directory.encode(&format!("{name}.wav"), &[&input], "-ar 16000 -ac 1");
        let wma = directory.encode(&format!("{name}.wma"), &[&input], "");
        let provider = FakeProvider::from_items([(
            "media/1",
            CatalogueItem { file: Some(wma), ..create_pcm_item(&directory, input, name) },
        )]);
        let options = Options { timeline: true, ..Options::default() };
        let expected: Analysis = tagger.tag_path(wav, options).unwrap();
        assert_eq!(tagger.tag_provided("media/1", &provider, options).unwrap(), expected, "{name}");
    }
}

#[test]
fn rescan_opens_nothing_and_marks_only_its_own_scope_missing() {
    let directory = FixtureDirectory::default();
    let library = open_library(&directory, "library");
    let mut provider = FakeProvider::from_items([
        ("media/1", create_file_item("floor")),
        ("media/2", create_file_item("lullaby")),
    ]);
    library
        .add_reader("media/own", File::open(get_sample_path("floor")).unwrap(), Metadata::default())
        .unwrap();
    let other = FakeProvider::from_items([("cards/1", create_file_item("floor"))]);
    library.add_listed(&other.list_tracks()[0], &other, &Job::default()).unwrap();
    assert_eq!(provider.scan(&library), [2, 0, 0, 0, 0]);
    provider.items.remove("media/2");
    assert_eq!((provider.scan(&library), provider.open_count.into_inner()), ([0, 1, 0, 1, 0], 2));
    let is_missing = |name| library.track(&create_app_id(name)).unwrap().unwrap().missing;
    assert_eq!(["media/2", "media/own", "cards/1"].map(is_missing), [true, false, false]);
}

#[test]
fn plays_follow_their_audio_when_a_new_phone_swaps_the_ids() {
    let directory = FixtureDirectory::default();
    let [floor, lullaby] =
        ["floor", "lullaby"].map(|name| create_pcm_item(&directory, get_sample_path(name), name));
    let pcm_items = [CatalogueItem { modified_ms: 1, ..floor }, lullaby];
    for (index, [one, other]) in
        [[create_file_item("floor"), create_file_item("lullaby")], pcm_items]
            .into_iter()
            .enumerate()
    {
        let library = open_library(&directory, &format!("old{index}"));
        FakeProvider::from_items([("media/1", one.clone()), ("media/2", other.clone())])
            .scan(&library);
        library.record_play(&create_app_id("media/1"), Play::now()).unwrap();
        let profile = library.export_profile().unwrap();

        let new_provider = FakeProvider::from_items([("media/1", other), ("media/2", one)]);
        assert_eq!(new_provider.scan(&library), [0, 0, 2, 0, 0]);
        assert_eq!(list_played_ids(&library), ["media/2"]);

        for scans_first in [false, true] {
            let restored = open_library(&directory, &format!("new{index}{scans_first}"));
            scans_first.then(|| new_provider.scan(&restored));
            restored.restore_profile(&profile).unwrap();
            new_provider.scan(&restored);
            assert_eq!(list_played_ids(&restored), ["media/2"]);
        }
    }
}

#[test]
fn renamed_or_offloaded_track_keeps_its_plays() {
    let directory = FixtureDirectory::default();
    let (library, item) = (
        open_library(&directory, "library"),
        create_pcm_item(&directory, get_sample_path("floor"), "Flor"),
    );
    FakeProvider::from_items([("media/1", item.clone())]).scan(&library);
    library.record_play(&create_app_id("media/1"), Play::now()).unwrap();
    let renamed = CatalogueItem { title: Some("Floor"), ..item };
    assert_eq!(
        FakeProvider::from_items([("media/1", renamed.clone())]).scan(&library),
        [1, 0, 0, 0, 0]
    );

    let mut listing =
        FakeProvider::from_items([("media/1", CatalogueItem { modified_ms: 2, ..renamed })])
            .list_tracks();
    listing[0].size_bytes = 1;
    let offloaded = FakeProvider::from_items([("media/1", CatalogueItem::default())]);
    let report = library.scan_catalogue("media/", &listing, &offloaded, ScanOptions::default());
    assert_eq!((report.unwrap().unchanged, list_played_ids(&library)), (1, vec!["media/1".into()]));
}

#[test]
fn cloud_track_is_reported_as_protected_by_every_scan() {
    let directory = FixtureDirectory::default();
    let (library, provider) = (
        open_library(&directory, "library"),
        FakeProvider::from_items([("media/1", CatalogueItem::default())]),
    );
    let kinds = Mutex::new(Vec::new());
    let observer = |event: ScanEvent| {
        if let ScanEvent::Failed { failure, .. } = event {
            kinds.lock().unwrap().push(failure.kind.clone());
        }
    };
    for _ in 0..2 {
        provider
            .scan_with(&library, ScanOptions { observer: Some(&observer), ..Default::default() });
    }
    assert_eq!(kinds.into_inner().unwrap(), ["protected"; 2]);
    assert_eq!(provider.open_count.into_inner(), 1);
}

#[test]
fn cloud_track_keeps_its_plays_once_it_is_downloaded() {
    for downloaded_id in ["media/1", "media/2"] {
        let directory = FixtureDirectory::default();
        let library = open_library(&directory, "library");
        let scan = |id, item: CatalogueItem| {
            let provider = FakeProvider::from_items([(id, item)]);
            let names = Metadata {
                title: Some("Floor".into()),
                artist: Some("A".into()),
                ..Metadata::default()
            };
            let listed =
                Listed { metadata: names, duration_s: 15.0, ..provider.list_tracks().remove(0) };
            library.scan_catalogue("media/", &[listed], &provider, ScanOptions::default()).unwrap()
        };
        assert_eq!(scan("media/1", CatalogueItem::default()).failed, 1);
        library.record_play(&create_app_id("media/1"), Play::now()).unwrap();
        assert_eq!(scan(downloaded_id, create_file_item("floor")).analysed, 1);
        assert_eq!(list_played_ids(&library), [downloaded_id]);
    }
}

#[test]
fn playlist_of_paths_matches_listed_tracks() {
    let directory = FixtureDirectory::default();
    let library = open_library(&directory, "library");
    FakeProvider::from_items([
        ("media/1", create_file_item("floor")),
        ("media/2", create_file_item("lullaby")),
    ])
    .scan(&library);
    let m3u = b"/storage/Music/1.mp3\nD:\\Music\\2.mp3\n";
    let (job, importer) = (Job::default(), library.importer().unwrap());
    assert_eq!(importer.import_bytes(m3u, "gym.m3u".as_ref()).unwrap().matched, 2);
    job.cancel();
    let cancelled = importer.watched_by(&job).import_bytes(m3u, "car.m3u".as_ref());
    assert_matches!(cancelled, Err(Error::Cancelled));
    assert_eq!(library.profile_summary().unwrap().playlists, ["gym"]);
}

#[test]
fn scan_of_a_hot_device_opens_nothing_and_can_be_cancelled() {
    let directory = FixtureDirectory::default();
    let (library, provider) = (
        open_library(&directory, "library"),
        FakeProvider::from_items([("media/1", create_file_item("floor"))]),
    );
    let (job, poll_count) = (Job::default(), AtomicUsize::new(0));
    let heat = || {
        if poll_count.fetch_add(1, Ordering::Relaxed) == 1 {
            job.cancel();
        }
        Heat::Hot
    };
    let options = ScanOptions { job: Some(&job), heat: Some(&heat), ..ScanOptions::default() };
    assert_eq!(provider.scan_with(&library, options), [0; 5]);
    let warm = ScanOptions { heat: Some(&|| Heat::Warm), ..ScanOptions::default() };
    assert_eq!(
        (provider.scan_with(&library, warm), provider.open_count.into_inner()),
        ([1, 0, 0, 0, 0], 1)
    );
}

#[test]
fn listing_outside_its_scope_or_with_duplicates_is_rejected() {
    let directory = FixtureDirectory::default();
    let (library, provider) = (
        open_library(&directory, "library"),
        FakeProvider::from_items([("media/1", create_file_item("floor"))]),
    );
    for (scope, listing) in [
        ("cards/", provider.list_tracks()),
        ("", [provider.list_tracks(), provider.list_tracks()].concat()),
    ] {
        let result = library.scan_catalogue(scope, &listing, &provider, ScanOptions::default());
        assert_matches!(result, Err(Error::InvalidArgument(_)));
    }
}
